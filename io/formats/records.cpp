#include "io/formats/records.h"

#include <fmt/core.h>

namespace flowjit::io {

std::string csv_fault(const CsvRecord& record, const Layout& layout) {
  if (record.fault != nullptr) return record.fault;
  const size_t least = layout.required - layout.last_omissible;
  if (record.fields >= least && !record.surplus) return {};
  std::string counts =
      fmt::format("it has {} field{}, not {}", record.fields, record.fields == 1 ? "" : "s",
                  record.surplus ? layout.names.size() : least);
  if (!record.surplus) return counts;
  return counts + "; quote a field that holds the separator, or give --delimiter or --header-line";
}

}  // namespace flowjit::io
