#include "hosts/flink/native/text_output.h"

#include <array>
#include <numeric>

#include "hosts/flink/native/fields.h"
#include "hosts/flink/native/source_query.h"
#include "io/source.h"

namespace flowjit::flink {

TextOutput::TextOutput(std::string_view request) {
  FieldReader in(request);
  zone_ = read_query(in.text()).query.zone;
  const io::SinkSpec spec{.zone = zone_, .escape_formulas = in.flag()};
  const io::Format format = io::format_named(in.text()).value();
  std::vector<io::Column> columns(in.count());
  std::vector<Type> types;
  for (io::Column& column : columns) {
    column = {in.text(), in.type()};
    types.push_back(column.type);
  }
  rows_ = Columns(types);
  ArrowSchema schema;
  io::export_schema(columns, spec.zone, &schema);
  writer_.emplace(schema, format, spec);
  schema.release(&schema);
}

std::string_view TextOutput::lines() {
  order_.resize(rows_.rows);
  std::iota(order_.begin(), order_.end(), 0);
  const ColumnView* views = gatherer_.gather(rows_, order_);
  const size_t width = rows_.columns.size();
  std::vector<std::array<const void*, 3>> buffers(width);
  std::vector<ArrowArray> children(width);
  std::vector<ArrowArray*> pointers(width);
  for (size_t index = 0; index < width; ++index) {
    buffers[index] = {views[index].validity, views[index].values, views[index].text};
    children[index] = {.null_count = -1, .buffers = buffers[index].data()};
    pointers[index] = &children[index];
  }
  text_.clear();
  writer_->write({.children = pointers.data()}, 0, static_cast<int64_t>(rows_.rows), text_);
  return text_.view();
}

std::optional<std::string> TextOutput::text(size_t column) const {
  const Datum datum = rows_.at(column, 0);
  if (datum.null) return std::nullopt;
  return to_text(rows_.columns[column].type, datum, zone_);
}

}  // namespace flowjit::flink
