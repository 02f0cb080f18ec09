#include "io/formats/decoder.h"

#include <fmt/format.h>

#include <algorithm>

#include "io/files/path_columns.h"
#include "io/formats/convert.h"
#include "io/formats/escape.h"
#include "io/formats/records.h"

namespace flowjit::io {

Decoder::Decoder(const SourceSpec& spec, std::vector<Field> fields, Layout layout,
                 std::vector<PathValue> constants)
    : spec_(spec), fields_(std::move(fields)), layout_(std::move(layout)) {
  layout_.keeps_times = !spec.options.time_format.empty();
  const bool kafka = is_kafka(spec.addresses.front());
  first_extra_ = layout_.is_keyed()
                     ? std::ranges::count_if(fields_, [](auto& field) { return field.use.used; })
                     : layout_.names.size();
  stride_ = first_extra_ + (kafka ? kMessageColumns.size() : 0);
  int json_cells = 0;
  for (Field& field : fields_) {
    const std::string& column = field.column.name;
    const auto* extra = std::ranges::find(kMessageColumns, column);
    layout_.reads_tombstones |=
        kafka && column == kDeletedColumn &&
        (field.use.used || std::ranges::count(spec.declared, column, &Column::name) > 0);
    field.padded |= layout_.padded || spec.options.trim;
    for (size_t dot = column.find('.'); dot != std::string::npos; dot = column.find('.', dot + 1)) {
      parents_.insert(column.substr(0, dot));
    }
    int& cell = cell_of_field_.emplace_back(kUnused);
    const auto constant = std::ranges::find(constants, column, &PathValue::name);
    constants_.push_back(constant != constants.end() ? constant->value : std::nullopt);
    if (std::optional<std::string>& value = constants_.back()) {
      if (field.is_number()) value = std::string(without_padding(*value));
      constant_bytes_ += value->size();
    }
    if (!field.use.used) {
      cell_of_path_[column] = kUnused;
      if (field.use.type.has_parts()) unused_wholes_.insert(column);
    } else if (kafka && extra != kMessageColumns.end()) {
      cell = static_cast<int>(first_extra_ + (extra - kMessageColumns.begin()));
    } else if (layout_.is_keyed()) {
      cell = cell_of_path_[column] = json_cells++;
      if (field.use.type.has_parts() || (field.is_blank && spec.widens)) wholes_.insert(column);
    } else if (const std::optional<size_t> place = find_name(layout_.names, column)) {
      cell = static_cast<int>(*place);
    } else {
      cell = kMissing;
      if (constant == constants.end()) missing_.push_back(column);
    }
  }
  const auto last = std::ranges::find_if(fields_, [this](const Field& field) {
    return field.omissible && find_name(layout_.names, field.column.name) == layout_.required - 1;
  });
  layout_.last_omissible = last != fields_.end() && layout_.required > 1;
}

// A flat output needs a column for each field of an object that has any.
bool Decoder::is_read_whole(const std::string& path) const {
  for (size_t dot = path.find('.'); dot != std::string::npos; dot = path.find('.', dot + 1)) {
    const std::string whole = path.substr(0, dot);
    if (wholes_.contains(whole) && !(spec_.forms.flat && parents_.contains(whole))) return true;
  }
  return false;
}

int Decoder::cell_for(const std::string& path, JsonScanner::Want want, Chunk& chunk) const {
  using enum JsonScanner::Want;
  if (want == Parent)
    return wholes_.contains(path) && parents_.contains(path) ? cell_of_path_.at(path) : kUnused;
  const bool is_parent = parents_.contains(path);
  const auto entry = cell_of_path_.find(path);
  if (entry != cell_of_path_.end() && !(is_parent && unused_wholes_.contains(path)))
    return entry->second;
  if (is_parent && want == Null) return JsonScanner::kOnlyNull;
  const bool has_fields_in_its_place = want == Object && (is_parent || spec_.forms.flat);
  std::optional<StrayField>& stray = is_parent ? chunk.stray_parent : chunk.stray;
  if (!stray && !has_fields_in_its_place && !is_read_whole(path)) stray = {path, chunk.rows};
  return kUnused;
}

void Decoder::scan(Chunk& chunk, Buffer<Cell>& cells) const {
  const size_t stride = stride_;
  const auto next_row = [&] {
    return cells.reserve((chunk.rows + 1) * stride + 1) + chunk.rows * stride;
  };
  if (!layout_.is_keyed()) return scan_by_position(chunk, layout_, next_row);
  const auto find_cell = [&](const std::string& path, JsonScanner::Want want) {
    return cell_for(path, want, chunk);
  };
  scan_by_key(chunk, layout_, find_cell,
              [&] { return std::fill_n(next_row(), stride, Cell{}) - stride; });
}

void Decoder::decode(Chunk& chunk) const {
  thread_local Buffer<Cell> cells;
  chunk.valid_utf8 = is_utf8(chunk.view());
  chunk.rewind();
  scan(chunk, cells);
  chunk.text.reserve(chunk.spare + constant_bytes_ + Chunk::kPadding);
  if (!chunk.messages.empty()) {
    const Message* message = chunk.messages.data();
    for (size_t row = 0; row < chunk.rows; ++row) {
      while (message->offset != chunk.labels[row]) ++message;
      std::ranges::copy(message->extras, &cells[row * stride_ + first_extra_]);
    }
  }
  chunk.columns.resize(fields_.size());
  for (size_t i = 0; i < fields_.size() && chunk.rows > 0; ++i) {
    if (cell_of_field_[i] == kUnused) continue;
    const Cell constant = constants_[i] ? chunk.add_spare(*constants_[i]) : Cell{};
    if (constants_[i]) chunk.valid_utf8 &= is_utf8(*constants_[i]);
    for (size_t row = 0; constants_[i] && layout_.is_keyed() && row < chunk.rows; ++row) {
      Cell& cell = cells[row * stride_ + cell_of_field_[i]];
      if (cell.kind() == Cell::Missing) cell = constant;
    }
    const CellColumn column = cell_of_field_[i] == kMissing
                                  ? CellColumn{&constant, 0}
                                  : CellColumn{&cells[cell_of_field_[i]], stride_};
    convert(chunk, i, column, fields_[i], spec_);
  }
  chunk.sort_faults();
}

OwnedSchema schema_of(std::span<const Column> columns, const Zone& zone,
                      std::span<const ColumnUse> uses) {
  // One pair: FLOWJIT_NANOSECONDS and no value, each after its length.
  constexpr const char* kFiner = "\1\0\0\0\23\0\0\0flowjit:nanoseconds\0\0\0\0";
  std::vector<ExportedField> fields;
  for (const Column& column : columns) {
    const Type type = uses.empty() ? column.type : uses[fields.size()].batch_type();
    fields.push_back({column.name, type, column.finer_than_micros ? kFiner : nullptr});
  }
  return OwnedSchema(export_schema(std::move(fields), zone));
}

OwnedArray export_rows(std::shared_ptr<Chunk> chunk, std::span<const Field> fields, size_t begin,
                       size_t end) {
  std::vector<Type> types(fields.size());
  OwnedBatch batch{end, std::vector<ColumnView>(fields.size())};
  for (size_t index = 0; index < fields.size(); ++index) {
    types[index] = fields[index].use.batch_type();
    batch.columns[index] = chunk->columns[index].values.view();
  }
  batch.memory = std::move(chunk);
  return OwnedArray(export_batch(types, batch, begin));
}

}  // namespace flowjit::io
