#include "io/files/path_columns.h"

#include <algorithm>

#include "io/inference/evidence.h"
#include "io/text.h"

namespace flowjit::io {

std::string_view without_padding(std::string_view value) {
  return value.size() == 2 && value[0] == '0' && is_digit(value[1]) ? value.substr(1) : value;
}

std::vector<Field> path_fields(std::span<const ListedFile> files, const SourceSpec& spec) {
  std::vector<std::string> names;
  std::vector<Evidence> evidence;
  for (size_t i = 0; i < files.size(); ++i) {
    for (const auto& [name, value] : path_values(files[i].path)) {
      const size_t index = std::ranges::find(names, name) - names.begin();
      if (index == names.size()) {
        if (index == kMaxColumns || !is_utf8(name)) continue;
        names.push_back(name);
        evidence.emplace_back(name, /*is_named=*/true, spec);
      }
      if (!value) continue;
      evidence[index].observe(without_padding(*value), Cell::Quoted, static_cast<int64_t>(i));
    }
  }
  std::vector<Field> fields;
  for (const std::string& name : names) fields.push_back({.column = {name}});
  for (const Column& column : spec.declared) {
    if (const std::optional<size_t> index = find_name(names, column.name)) {
      fields[*index].column.type = column.type;
      fields[*index].declared = true;
    }
  }
  const Evidence::Context context{.spec = spec,
                                  .describe = [&](int64_t file) { return files[file].path; }};
  for (size_t i = 0; i < fields.size(); ++i) {
    evidence[i].conclude(context, fields[i]);
    fields[i].is_blank = fields[i].column.type == Type{};
  }
  return fields;
}

}  // namespace flowjit::io
