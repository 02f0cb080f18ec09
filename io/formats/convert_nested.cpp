#include <fmt/format.h>

#include "base/json_string.h"
#include "io/formats/convert.h"
#include "io/formats/plain_json.h"
#include "io/text.h"
#include "runtime/nested/json_reader.h"
#include "runtime/nested/json_text.h"

namespace flowjit::io {
namespace {

class NestedCells {
 public:
  NestedCells(const Field& field, const SourceSpec& spec)
      : field_(field),
        spec_(spec),
        type_(field.use.type),
        reader_(spec.zone, field.declared ? JsonReader::Fit::Loose : JsonReader::Fit::Exact),
        plain_(type_, reader_) {}

  // The value lasts until the next call.
  std::optional<Datum> read(std::string_view text, Cell::Kind kind) {
    if (kind == Cell::JsonToken && type_ != kBytes) {
      if (type_ == kJson) return Datum::of_text(text);
      const std::optional<std::string_view> plain = plain_.read(text);
      return plain ? Datum::of_text(*plain) : reader_.read(text, type_);
    }
    if (kind == Cell::Missing || (kind == Cell::Bare && trimmed(text).empty())) return Datum{};
    if (type_ == kBytes) {
      const std::optional<std::string> bytes =
          kind != Cell::JsonToken ? from_base64(trimmed(text)) : std::nullopt;
      return bytes ? std::optional(Datum::of_text(made_ = *bytes)) : std::nullopt;
    }
    // Only a declaration says that a string holds JSON.
    if (kind == Cell::JsonString && (type_ == kJson || !field_.declared))
      return reader_.read(made_ = json_string(text), type_);
    return is_null_marker(trimmed(text), spec_.options) ? Datum{} : reader_.read(text, type_);
  }

  std::string misfit(std::string_view text, Cell::Kind kind) const {
    const Type wider = kind >= Cell::JsonString && type_ != kBytes ? kJson : kString;
    return fmt::format("{}; to accept it, declare {}",
                       type_ == kBytes ? in_quotes(text) + " is not Base64" : reader_.misfit(),
                       declaration(spec_, field_.column.name, wider));
  }

 private:
  const Field& field_;
  const SourceSpec& spec_;
  Type type_;
  JsonReader reader_;
  PlainJson plain_;
  std::string made_;
};

}  // namespace

void convert_nested(Chunk& chunk, size_t index, CellColumn cells, const Field& field,
                    const SourceSpec& spec) {
  NestedCells reader(field, spec);
  ColumnBuffer& out = chunk.columns[index].values;
  out.resize(chunk.rows);
  for (size_t row = 0; row < chunk.rows; ++row) {
    const Cell cell = cells[row];
    const std::string_view text = cell.in(chunk.text.data());
    const std::optional<Datum> value = reader.read(text, cell.kind());
    const bool is_null = !value || value->null;
    out.set_text(row, is_null ? "" : value->text.view());
    if (is_null) out.set_null(row);
    if (!value)
      chunk.faults.push_back({row, field.column.name, std::string(text),
                              reader.misfit(text, cell.kind()), index, cell.kind()});
  }
}

}  // namespace flowjit::io
