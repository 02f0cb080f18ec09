#include "io/parts/row_paths.h"

#include <fmt/format.h>

#include <numeric>

#include "base/value_text.h"
#include "io/error.h"
#include "io/formats/escape.h"
#include "io/inference/field.h"
#include "io/text.h"

namespace flowjit::io {

RowPaths::RowPaths(const PathTemplate& paths, const columnar::Shape& shape)
    : paths_(&paths), zone_(shape.zone), kept_(shape.names.size()) {
  std::iota(kept_.begin(), kept_.end(), 0);
  for (const PathTemplate::Field& field : paths.fields()) {
    const std::optional<size_t> column = find_name(shape.names, field.column);
    if (!column) {
      throw UsageError(fmt::format(
          "--output has {{{0}}}, but the results have no such column; they have {1}. For the "
          "braces themselves, write {{{{{0}}}}}",
          printable(field.column), printable(joined(shape.names))));
    }
    const Type type = shape.types[*column];
    if (!field.time_format.empty() && type != kTime) {
      throw UsageError(
          fmt::format("--output gives {{{}}} a time's format, but it is {}; leave the format out",
                      printable(field.column), a_type(type)));
    }
    columns_.push_back(*column);
    types_.push_back(type);
    if (field.is_hive) std::erase(kept_, *column);
  }
  if (kept_.empty() && !columns_.empty()) {
    throw UsageError(
        "the folders of --output hold all the columns, so its files would have none; add a column "
        "to the results, or leave one out of the path");
  }
}

void RowPaths::key_of(std::span<const ColumnView> columns, size_t row, std::string& key) const {
  const auto add = [&](const auto& value) {
    key.append(reinterpret_cast<const char*>(&value), sizeof value);
  };
  key.clear();
  for (size_t field = 0; field < columns_.size(); ++field) {
    const Type type = types_[field];
    const Datum value = type == Type{} ? Datum() : columns[columns_[field]].at(type, row);
    add(value.null);
    if (value.null) continue;
    if (type.is_blob()) {
      add(static_cast<uint32_t>(value.text.size));
      key += value.text.view();
    } else if (type.kind == TypeKind::Decimal) {
      add(value.decimal);
    } else if (const std::string& format = paths_->fields()[field].time_format;
               !format.empty() && format.find('f') == std::string::npos) {
      add(floor_div(value.integer, zone_.precision().second()));
    } else {
      add(value.integer);
    }
  }
}

std::string RowPaths::text_of(size_t field, const Datum& value) const {
  constexpr std::string_view kMidnight = "T00:00:00";
  const std::string& format = paths_->fields()[field].time_format;
  if (!format.empty()) return format_time(value.integer, format, zone_);
  std::string text = to_text(types_[field], value, zone_);
  const size_t clock = types_[field] == kTime ? text.find(kMidnight) : std::string::npos;
  if (clock != std::string::npos && text[clock + kMidnight.size()] != '.') text.resize(clock);
  return text;
}

PathTemplate::Path RowPaths::path_of(std::span<const ColumnView> columns, size_t row) const {
  std::vector<std::optional<std::string>> values(columns_.size());
  for (size_t field = 0; field < columns_.size(); ++field) {
    if (types_[field] == Type{}) continue;
    const Datum value = columns[columns_[field]].at(types_[field], row);
    if (!value.null) values[field] = text_of(field, value);
  }
  return paths_->fill(values);
}

}  // namespace flowjit::io
