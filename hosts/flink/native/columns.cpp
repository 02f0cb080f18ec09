#include "hosts/flink/native/columns.h"

#include <cstring>
#include <limits>
#include <stdexcept>

namespace flowjit::flink {
namespace {

constexpr size_t kWord = sizeof(int64_t);
constexpr int kHalfWord = 32;

std::string_view text_of(const Columns& columns, int64_t word) {
  return {columns.text.data() + (word >> kHalfWord), static_cast<uint32_t>(word)};
}

}  // namespace

Columns::Columns(std::span<const Type> types) {
  for (const Type type : types) columns.push_back({type});
}

void Columns::resize(size_t count) {
  rows = count;
  for (Column& column : columns) {
    column.words.resize(count * column.width());
    column.nulls.resize(count);
  }
}

void Columns::clear() {
  resize(0);
  text.clear();
}

Datum Columns::at(size_t column, size_t row) const {
  const Column& from = columns[column];
  if (from.nulls[row] != 0) return {};
  if (from.type == kString) return Datum::of_text(text_of(*this, from.words[row]));
  Datum datum{.null = false};
  std::memcpy(&datum.decimal, &from.words[row * from.width()], from.width() * kWord);
  return datum;
}

void Columns::set(Column& column, size_t row, const Datum& datum) {
  column.nulls[row] = datum.null ? 1 : 0;
  if (datum.null) return;
  if (column.type != kString) {
    std::memcpy(&column.words[row * column.width()], &datum.decimal, column.width() * kWord);
    return;
  }
  if (text.size() + datum.text.size > std::numeric_limits<int32_t>::max()) {
    throw std::length_error("a batch has more than 2 GiB of text, which Java cannot hold");
  }
  column.words[row] = static_cast<int64_t>(text.size() << kHalfWord | datum.text.size);
  text += datum.text.view();
}

void Columns::add_nulls(size_t count) {
  for (Column& column : columns) column.nulls.resize(rows + count, 1);
  resize(rows + count);
}

void Columns::fill(Column& column, size_t first, const ColumnView& view) {
  const size_t count = rows - first;
  const bool is_words = column.type != kString && column.type != kBool && column.type != Type{};
  if (view.validity == nullptr && is_words) {
    std::memcpy(column.words.data() + first * column.width(), view.values,
                count * column.width() * kWord);
    std::memset(column.nulls.data() + first, 0, count);
    return;
  }
  for (size_t row = 0; row < count; ++row) set(column, first + row, view.at(column.type, row));
}

void Columns::append(std::span<const ColumnView> views, size_t count) {
  const size_t first = rows;
  resize(first + count);
  for (size_t index = 0; index < columns.size(); ++index) fill(columns[index], first, views[index]);
}

const ColumnView* Gatherer::gather(const Columns& from, std::span<const int64_t> rows) {
  buffers_.resize(from.columns.size());
  views_.clear();
  for (const Columns::Column& column : from.columns) {
    ColumnBuffer& to = buffers_[views_.size()];
    to.reset(column.type);
    const int64_t* const words = column.words.data();
    int64_t* const out = to.resize(rows.size());
    if (column.type == kString) {
      for (size_t at = 0; at < rows.size(); ++at) {
        to.set_text(at, column.nulls[rows[at]] == 0 ? text_of(from, words[rows[at]]) : "");
      }
    } else if (column.type == kBool) {
      auto* const bytes = reinterpret_cast<uint8_t*>(out);
      for (size_t at = 0; at < rows.size(); ++at) bytes[at] = words[rows[at]] != 0 ? 1 : 0;
      pack_bits(bytes, rows.size());
    } else if (column.width() == 2) {
      for (size_t at = 0; at < rows.size(); ++at)
        std::memcpy(&out[2 * at], &words[2 * rows[at]], 2 * kWord);
    } else {
      for (size_t at = 0; at < rows.size(); ++at) out[at] = words[rows[at]];
    }
    const bool has_nulls =
        from.rows != 0 && std::memchr(column.nulls.data(), 1, from.rows) != nullptr;
    for (size_t at = 0; has_nulls && at < rows.size(); ++at) {
      if (column.nulls[rows[at]] != 0) to.set_null(at);
    }
    views_.push_back(to.view());
  }
  return views_.data();
}

}  // namespace flowjit::flink
