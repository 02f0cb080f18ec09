#include "io/formats/records.h"

#include <fmt/format.h>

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

std::string_view item_fault(std::string_view item, std::string_view fault) {
  if (!item.starts_with('{')) {
    return "this item is not an object; to make each a row, convert them with jq -c '.[] | {value: "
           ".}'";
  }
  return fault.substr(0, fault.find("; each line"));
}

void add_fault(Chunk& chunk, std::string_view reason) {
  chunk.faults.push_back({.row = chunk.rows, .reason = std::string(reason)});
  if (chunk.stray && chunk.stray->row == chunk.rows) chunk.stray.reset();
}

}  // namespace flowjit::io
