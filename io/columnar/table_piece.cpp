#include "io/columnar/table_piece.h"

#include "embed/convert.h"
#include "flowjit/frames.h"
#include "io/columnar/cells.h"
#include "io/formats/cell_reader.h"
#include "runtime/columns/arrow_metadata.h"

namespace flowjit::io::columnar {
namespace {

std::optional<Datum> value_of(const std::string& text, const Field& field, const SourceSpec& spec) {
  const Type type = field.use.type;
  if (type == kTime) {
    const std::optional<WrittenTime> time = CellReader(field, spec).read_time(text);
    const std::optional<int64_t> instant = time ? instant_of(*time, spec.zone) : std::nullopt;
    if (instant) return Datum::of_int(*instant);
  }
  if (type.is_blob()) return std::nullopt;
  return embed::Converter(type, spec.zone).convert({kString, Datum::of_text(text)});
}

template <typename Node>
Owned<Node> only_child(const Owned<Node>& parent) {
  return Owned<Node>(parent.get().children[0]);
}

}  // namespace

Slice::Column constant_column(const std::optional<std::string>& text, const Field& field,
                              int64_t rows, const SourceSpec& spec) {
  static const std::string parsed = with_metadata(nullptr, FLOWJIT_PARSE, "");
  const std::optional<Datum> value = text ? value_of(*text, field, spec) : Datum();
  const Type type = !value ? kString : value->null ? Type{} : field.use.type;
  const auto column = std::make_shared<ColumnBuffer>(type);
  for (int64_t row = 0; row < rows && type != Type{}; ++row) {
    column->append(value ? *value : Datum::of_text(*text));
  }
  const OwnedBatch batch{static_cast<size_t>(rows), {column->view()}, column};
  return {only_child(OwnedSchema(export_schema({{"", type, parsed.data()}}, spec.zone))),
          only_child(OwnedArray(export_batch({&type, 1}, batch)))};
}

TablePiece::TablePiece(int64_t first_label, int64_t rows)
    : first_label_(first_label),
      schema_{.format = "+s", .name = "", .release = [](ArrowSchema* /*borrowed*/) {}},
      rows_{.length = rows,
            .n_buffers = 1,
            .buffers = &no_nulls_,
            .release = [](ArrowArray* /*borrowed*/) {}} {}

void TablePiece::add(std::string name, std::shared_ptr<const Slice::Column> column, int64_t begin) {
  ArrowArray values = column->values.get();
  values.offset += begin;
  values.length = rows_.length;
  if (values.null_count != 0) values.null_count = -1;
  const ArrowSchema field = column->field.get();
  children_.push_back({std::move(name), std::move(column), field, values});
}

Piece TablePiece::piece() {
  for (Child& child : children_) {
    child.field.name = child.name.c_str();
    fields_.push_back(&child.field);
    arrays_.push_back(&child.values);
  }
  schema_.n_children = rows_.n_children = std::ssize(children_);
  schema_.children = fields_.data();
  rows_.children = arrays_.data();
  return {
      .kind = Piece::Kind::Rows, .rows = &rows_, .first_label = first_label_, .schema = &schema_};
}

std::vector<std::string> TablePiece::texts(int64_t first_label, int64_t end_label,
                                           const Zone& zone) const {
  return rows_as_json(schema_, rows_, first_label - first_label_, end_label - first_label_, zone);
}

}  // namespace flowjit::io::columnar
