#include "hosts/io/records.h"

#include <fmt/core.h>

namespace flowjit::io {

std::string csv_fault(const CsvRecord& record, const Layout& layout) {
  if (record.fault != nullptr) return record.fault;
  if (record.fields >= layout.required && !record.surplus) return {};
  std::string counts =
      fmt::format("it has {} field{}, not {}", record.fields, record.fields == 1 ? "" : "s",
                  record.surplus ? layout.names.size() : layout.required);
  if (!record.surplus) return counts;
  return counts + "; quote a field that holds the separator, or give --delimiter or --header-line";
}

}  // namespace flowjit::io
