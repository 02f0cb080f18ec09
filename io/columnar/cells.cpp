#include "io/columnar/cells.h"

#include <fmt/format.h>

#include <cmath>
#include <cstring>
#include <unordered_set>

#include "base/arithmetic.h"
#include "embed/arrow_column.h"
#include "io/formats/escape.h"

namespace flowjit::io::columnar {
namespace {

// A struct of one borrowed child.
template <typename Node>
Node parent_of(Node** child, Node parent) {
  parent.n_children = 1;
  parent.children = child;
  parent.release = [](Node* /*borrowed*/) {};
  return parent;
}

embed::ArrowColumn imported(const ArrowSchema& field) {
  auto* child = const_cast<ArrowSchema*>(&field);
  const ArrowSchema parent = parent_of(&child, {.format = "+s"});
  return embed::flatten(&parent).at(0);
}

class Cells {
 public:
  Cells(const ArrowSchema& field, const ArrowArray& values, const Zone& zone)
      : column_(imported(field)),
        child_(const_cast<ArrowArray*>(&values)),
        batch_(
            parent_of(&child_, {.length = values.length, .n_buffers = 1, .buffers = &no_nulls_})),
        reader_(column_, batch_, zone) {}
  Cells(const Cells&) = delete;
  Cells& operator=(const Cells&) = delete;

  embed::Cell at(int64_t row) { return reader_.read(row, /*as_written=*/true); }

 private:
  embed::ArrowColumn column_;
  const void* no_nulls_ = nullptr;
  ArrowArray* child_;
  ArrowArray batch_;
  embed::ArrowColumnReader reader_;
};

void append_cell(std::string& out, const embed::Cell& cell, const Zone& zone) {
  for (const Precision precision : {kMicros, kNanos}) {
    const Zone exact = zone.with(precision);
    embed::Converter converter(cell.type, exact);
    const std::optional<Datum> value = converter.convert(cell);
    if (!value || value->null) continue;
    const std::string text = to_text(cell.type, *value, exact);
    const bool is_word = cell.type == kFloat && !std::isfinite(value->real);
    if (is_word || cell.type == kString || cell.type == kTime || cell.type == kBytes) {
      return append_json_string(out, text);
    }
    out += text;
    return;
  }
  out += "null";
}

template <typename IsFormat, typename Test>
int64_t first_that(const ArrowSchema& field, const ArrowArray& values, int64_t begin, int64_t end,
                   IsFormat is_format, Test test) {
  const auto has_one = [&](const ArrowSchema* inner, const ArrowArray* all) {
    return first_that(*inner, *all, 0, all->length, is_format, test) < all->length;
  };
  if (field.dictionary != nullptr)
    return has_one(field.dictionary, values.dictionary) ? begin : end;
  for (int64_t child = 0; child < field.n_children; ++child) {
    if (has_one(field.children[child], values.children[child])) return begin;
  }
  if (!is_format(std::string_view(field.format))) return end;
  const auto* valid =
      static_cast<const uint8_t*>(values.null_count != 0 ? values.buffers[0] : nullptr);
  for (int64_t row = values.offset + begin; row < values.offset + end; ++row) {
    int64_t value = 0;
    std::memcpy(&value, static_cast<const char*>(values.buffers[1]) + 8 * row, sizeof value);
    if (test(value) && (valid == nullptr || bit_at(valid, row))) {
      return row - values.offset;
    }
  }
  return end;
}

}  // namespace

std::vector<FileColumn> columns_of(const ArrowSchema& schema) {
  std::vector<FileColumn> columns;
  std::unordered_set<std::string> names;
  for (const ArrowSchema* field : std::span(schema.children, schema.n_children)) {
    const std::string given =
        *field->name != 0 ? field->name : fmt::format("column{}", columns.size() + 1);
    FileColumn& column = columns.emplace_back(FileColumn{given});
    for (int copy = 2; !names.insert(column.name).second; ++copy) {
      column.name = fmt::format("{}_{}", given, copy);
    }
    embed::ArrowColumn read = imported(*field);
    column.unusable = std::move(read.unusable);
    if (column.unusable.empty()) column.type = read.format.type;
  }
  return columns;
}

ColumnBuffer converted(const Slice::Column* values, int64_t rows, Type type, const Zone& zone) {
  ColumnBuffer column(type);
  embed::Converter converter(type, zone);
  std::optional<Cells> cells;
  if (values != nullptr) cells.emplace(values->field.get(), values->values.get(), zone);
  for (int64_t row = 0; row < rows; ++row) {
    column.append(cells ? converter.convert(cells->at(row)).value_or(Datum()) : Datum());
  }
  return column;
}

std::vector<std::string> rows_as_json(const ArrowSchema& schema, const ArrowArray& rows,
                                      int64_t begin, int64_t end, const Zone& zone) {
  const Zone finest = zone.with(kNanos);
  std::vector<std::string> texts(end - begin, "{");
  for (int64_t column = 0; column < schema.n_children; ++column) {
    std::string key = column == 0 ? "" : ",";
    append_json_string(key, schema.children[column]->name);
    Cells cells(*schema.children[column], *rows.children[column], finest);
    for (int64_t row = begin; row < end; ++row) {
      append_cell(texts[row - begin].append(key).append(":"), cells.at(row), zone);
    }
  }
  for (std::string& text : texts) text += '}';
  return texts;
}

int64_t first_finer(const ArrowSchema& field, const ArrowArray& values, int64_t begin,
                    int64_t end) {
  return first_that(
      field, values, begin, end,
      [](std::string_view format) {
        return format.starts_with("tsn") || format == "tDn" || format == "ttn";
      },
      [](int64_t nanos) { return nanos % 1000 != 0; });
}

int64_t first_vast(const ArrowSchema& field, const ArrowArray& values, int64_t begin, int64_t end) {
  if (field.n_children > 0) return end;
  return first_that(
      field, values, begin, end, [](std::string_view format) { return format == "L"; },
      [](int64_t value) { return value < 0; });
}

}  // namespace flowjit::io::columnar
