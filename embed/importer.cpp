#include "embed/importer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "embed/convert.h"
#include "embed/failure.h"

namespace flowjit::embed {
namespace {

constexpr uint8_t kNoValidRows = 0;

bool all_in_range(Type type, const ColumnView& view, size_t rows, Precision precision) {
  if (type == kTime) {
    const auto* times = static_cast<const uint64_t*>(view.values);
    const uint64_t first = precision.times().first, last = precision.times().last;
    const auto outside = [=](uint64_t time) { return time - first > last - first; };
    if (std::none_of(times, times + rows, outside)) return true;
  } else if (type.kind != TypeKind::Decimal) {
    return true;
  }
  for (size_t row = 0; row < rows; ++row) {
    if (!in_range(type, view.at(type, row), precision)) return false;
  }
  return true;
}

bool has_large_floats(const ColumnView& view, size_t rows) {
  return std::ranges::any_of(std::span(static_cast<const double*>(view.values), rows),
                             [](double value) { return std::abs(value) >= 0x1p53; });
}

// Columns mostly come in the same order each time, so the search starts after the last match.
const ArrowColumn* find(std::span<const ArrowColumn> columns, const std::string& name,
                        size_t& next) {
  for (size_t tried = 0; tried < columns.size(); ++tried) {
    const ArrowColumn& column = columns[next++ % columns.size()];
    if (column.name == name) return &column;
  }
  return nullptr;
}

}  // namespace

Importer::Importer(const InputLayout& layout, const Zone& zone)
    : layout_(layout), zone_(zone), views_(layout.columns.size()) {
  for (size_t index = 0; index < layout.columns.size(); ++index) {
    const InputLayout::Column& column = layout.columns[index];
    if (column.used && column.numbers_rows) {
      numbered_ = index;
    } else if (column.used) {
      columns_.push_back({index, ColumnBuffer(column.type), Converter(column.type, zone),
                          TextPacker(column.is_key)});
    }
  }
}

void Importer::fill_row_numbers(int64_t first, size_t rows) {
  row_numbers_.resize(rows);
  std::iota(row_numbers_.begin(), row_numbers_.end(), first);
  views_[numbered_.value()] = {.values = row_numbers_.data()};
}

void Importer::check_type(size_t column, Type pushed, bool is_parsed) const {
  const InputLayout::Column& wanted = layout_.columns[column];
  // Text for a number, or the reverse, is a mistake unless the query asked for it.
  const bool crosses_text = (pushed == kString) != (wanted.type == kString);
  if (pushed == Type{} || (can_convert(pushed, wanted.type) &&
                           (!crosses_text || is_parsed || wanted.converts || wanted.type == kTime ||
                            wanted.type.kind >= TypeKind::Bytes))) {
    return;
  }
  misuse(
      fmt::format("column {} has the type {}, but the program was compiled for {}; declare the "
                  "type with `input` to have it converted",
                  wanted.name, type_name(pushed), type_name(wanted.type)));
}

void Importer::open(const ArrowSchema* schema, const ArrowArray* batch) {
  readers_.clear();
  host_faults_.reset();
  arrow_columns_ = flatten(schema);
  require(batch != nullptr, "the batch is null");
  require(batch->release != nullptr, "the batch has been released");
  require(batch->length >= 0 && batch->n_children == schema->n_children,
          "the batch does not match its schema");
  size_t next = 0;
  for (const Column& column : columns_) {
    const std::string& name = layout_.columns[column.index].name;
    const ArrowColumn* found = find(arrow_columns_, name, next);
    if (found == nullptr) misuse(fmt::format("the batch has no column {}", name));
    if (!found->unusable.empty()) {
      misuse(fmt::format("column {} cannot be read: {}", name, found->unusable));
    }
    check_type(column.index, found->format.type, found->is_parsed);
    readers_.emplace_back(*found, *batch, zone_);
  }
  if (const ArrowColumn* faults = find(arrow_columns_, FLOWJIT_FAULT, next)) {
    require(faults->format.type == kString, "the batch's column " FLOWJIT_FAULT " is not of text");
    host_faults_.emplace(*faults, *batch, zone_);
  }
}

bool Importer::takes_any_order() const {
  for (size_t used = 0; zone_.changes_clocks() && used < columns_.size(); ++used) {
    if (columns_[used].converted.type() == kTime && !readers_[used].has_instants()) return false;
  }
  return true;
}

void Importer::keep_texts() {
  for (Column& column : columns_) {
    const Type type = column.converted.type();
    if (!type.is_blob() || column.converted.bytes() == 0) continue;
    kept_texts_.push_back(std::exchange(column.converted, ColumnBuffer(type)));
  }
}

void Importer::check(const flowjit_value* values, size_t column_count, size_t rows) const {
  if (column_count != views_.size()) {
    misuse(fmt::format("a row has {} values, but the input has {} columns", column_count,
                       views_.size()));
  }
  require(values != nullptr || rows == 0 || column_count == 0, "the values are null");
  for (const Column& column : columns_) {
    const auto kind = number_of(to_c(column.converted.type(), kMicros).kind);
    for (size_t row = 0; row < rows; ++row) {
      const flowjit_value& value = values[row * column_count + column.index];
      if (number_of(value.type.kind) != kind || kind == FLOWJIT_DECIMAL || kind > FLOWJIT_JSON) {
        const Type pushed = from_c(value.type);
        check_type(column.index, pushed.is_nested() ? kJson : pushed);
      }
      if (value.type.kind == FLOWJIT_STRING || value.type.kind >= FLOWJIT_BYTES) {
        require(view_of(value.as.text).size() <= PackedText::kMaxSize, "a text has 2 GiB or more");
      }
    }
  }
}

// Only a declaration lets an int be rounded to a float.
bool Importer::must_stay_exact(const Column& column, Type pushed) const {
  return pushed == kInt && column.converted.type() == kFloat &&
         !layout_.columns[column.index].is_declared;
}

void Importer::append(Column& column, size_t row, const Cell& cell) {
  const Type type = column.converted.type();
  if (cell.type == type && !counts_ticks(type) && type.kind != TypeKind::Decimal && type != kJson) {
    return column.converted.append(cell.datum);
  }
  std::optional<Datum> datum = column.converter.convert(cell);
  if (must_stay_exact(column, cell.type) && !cell.datum.null && datum &&
      static_cast<Int128>(datum->real) != cell.datum.integer) {
    datum.reset();
  }
  column.converted.append(datum.value_or(Datum{}));
  const std::string& name = layout_.columns[column.index].name;
  if (cell.fault != nullptr) {
    faults_.push_back({row, fmt::format("column {}: {}", name, cell.fault)});
  } else if (!datum) {
    faults_.push_back({row, column.converter.explain_misfit(layout_.name, name, cell)});
  }
}

void Importer::view_converted(Column& column, size_t rows) {
  ColumnView& view = views_[column.index] = column.converted.view();
  if (!column.converted.type().is_blob()) return;
  column.packer.pack_offsets<int64_t>(view.values, view.text, rows, view);
}

const ColumnView* Importer::finish_slice() {
  std::ranges::stable_sort(faults_, {}, &Fault::row);
  faults_.erase(std::ranges::unique(faults_, {}, &Fault::row).begin(), faults_.end());
  return views_.data();
}

const ColumnView* Importer::import_arrow(size_t begin, size_t rows) {
  faults_.clear();
  for (size_t row = 0; host_faults_ && row < rows; ++row) {
    const Datum cause = host_faults_->read(begin + row, false).datum;
    if (!cause.null) faults_.push_back({row, std::string(cause.text.view())});
  }
  for (size_t used = 0; used < columns_.size(); ++used) {
    Column& column = columns_[used];
    const Type type = column.converted.type();
    const std::optional<ColumnView> view =
        type.is_blob() ? readers_[used].texts(type, begin, rows, column.packer)
                       : readers_[used].view(type, begin, rows, column.widened);
    const bool may_have_rounded =
        view && must_stay_exact(column, readers_[used].type()) && has_large_floats(*view, rows);
    if (view && !may_have_rounded &&
        (layout_.columns[column.index].range_checked ||
         all_in_range(type, *view, rows, zone_.precision()))) {
      views_[column.index] = *view;
      continue;
    }
    column.converted.clear();
    for (size_t row = 0; row < rows; ++row) {
      append(column, row, readers_[used].read(begin + row, type != kFloat));
    }
    view_converted(column, rows);
  }
  return finish_slice();
}

const ColumnView* Importer::import_values(const flowjit_value* values, size_t rows) {
  faults_.clear();
  for (Column& column : columns_) {
    column.converted.clear();
    for (size_t row = 0; row < rows; ++row) {
      const flowjit_value& value = values[row * views_.size() + column.index];
      append(column, row, from_c(value));
    }
    view_converted(column, rows);
  }
  return finish_slice();
}

const ColumnView* Importer::borrow_row(const flowjit_value* values) {
  faults_.clear();
  for (Column& column : columns_) {
    const flowjit_value& value = values[column.index];
    const Type type = column.converted.type();
    ColumnView& view = views_[column.index] = {.values = column.cell.data()};
    if (type.is_blob()) view.form = TextForm::Packed;
    if (value.type.kind == FLOWJIT_NULL) {
      column.cell = {};
      view.validity = &kNoValidRows;
    } else if (value.type.kind != to_c(type, zone_.precision()).kind || type.has_parts()) {
      return nullptr;
    } else if (type.is_blob()) {
      column.cell =
          std::bit_cast<decltype(column.cell)>(PackedText::borrow(view_of(value.as.text)));
    } else if (type == kBool) {
      column.cell[0] = value.as.integer != 0 ? 1 : 0;
    } else {
      view.values = &value.as;
      if (type.kind == TypeKind::Decimal && value.type.scale != type.scale) return nullptr;
      if (!all_in_range(type, view, 1, zone_.precision())) return nullptr;
    }
  }
  return views_.data();
}

std::vector<LocalTimes> Importer::local_times() const {
  std::vector<LocalTimes> times;
  times.reserve(columns_.size());
  for (const Column& column : columns_) times.push_back(column.converter.local_times);
  return times;
}

void Importer::set_local_times(const std::vector<LocalTimes>& times) {
  for (size_t at = 0; at < columns_.size(); ++at) columns_[at].converter.local_times = times[at];
}

GuessedTimes Importer::guessed_times() const {
  GuessedTimes guessed;
  for (const Column& column : columns_) guessed += column.converter.local_times.guessed();
  return guessed;
}

void Importer::save(snapshot::Part& part) const {
  for (const Column& column : columns_) {
    if (!zone_.changes_clocks() || column.converted.type() != kTime) continue;
    const LocalTimes::Saved saved = column.converter.local_times.save();
    part.numbers["local times of " + layout_.columns[column.index].name] = {saved.begin(),
                                                                            saved.end()};
  }
}

void Importer::restore(const snapshot::Reader& reader) {
  for (Column& column : columns_) {
    const std::span<const int64_t> numbers =
        reader.part.all("local times of " + layout_.columns[column.index].name);
    LocalTimes::Saved saved;
    if (numbers.size() != saved.size()) continue;
    std::ranges::copy(numbers, saved.begin());
    for (const size_t time : LocalTimes::kSavedTimes)
      saved[time] = reader.conversion.time(saved[time]);
    column.converter.local_times = LocalTimes::restore(saved);
  }
}

}  // namespace flowjit::embed
