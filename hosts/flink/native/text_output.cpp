#include "hosts/flink/native/text_output.h"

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
  for (io::Column& column : columns) {
    column = {in.text(), in.type()};
    types_.push_back(column.type);
  }
  rows_ = Columns(types_);
  writer_.emplace(io::schema_of(columns, spec.zone).get(), format, spec);
}

std::string_view TextOutput::lines() {
  order_.resize(rows_.rows);
  std::iota(order_.begin(), order_.end(), 0);
  const ColumnView* views = gatherer_.gather(rows_, order_);
  const OwnedArray rows(export_batch(types_, {rows_.rows, {views, views + types_.size()}}));
  text_.clear();
  writer_->write(rows.get(), 0, rows.get().length, text_);
  return text_.view();
}

std::optional<std::string> TextOutput::text(size_t column) const {
  const Datum datum = rows_.at(column, 0);
  if (datum.null) return std::nullopt;
  return to_text(rows_.columns[column].type, datum, zone_);
}

}  // namespace flowjit::flink
