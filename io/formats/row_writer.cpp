#include "io/formats/row_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/arithmetic.h"
#include "base/value_text.h"
#include "io/formats/escape.h"
#include "io/text.h"
#include "runtime/columns/arrow_export.h"
#include "runtime/nested/json_text.h"

namespace flowjit::io {
namespace {

class Values {
 public:
  Values(const ArrowArray& rows, size_t column, Type type) : type_(type) {
    const ArrowArray& array = *rows.children[column];
    offset_ = rows.offset + array.offset;
    if (type == Type{}) return;
    validity_ = array.null_count != 0 ? static_cast<const char*>(array.buffers[0]) : nullptr;
    values_ = static_cast<const char*>(array.buffers[1]);
    if (type.is_blob()) text_ = static_cast<const char*>(array.buffers[2]);
  }

  TypeKind kind() const { return type_.kind; }
  bool is_null(int64_t row) const {
    return kind() == TypeKind::Null || (validity_ != nullptr && !bit(validity_, row));
  }
  std::string_view string(int64_t row) const {
    return {text_ + at<int64_t>(row), text_ + at<int64_t>(row + 1)};
  }
  int64_t time(int64_t row) const { return at<int64_t>(row); }
  bool is_json_string(int64_t row) const {
    return kind() == TypeKind::Time ||
           (kind() == TypeKind::Float && !std::isfinite(at<double>(row)));
  }

  // Anything but a string. `out` has room for kMaxValueText.
  char* write(char* out, int64_t row, const Zone& zone) {
    switch (kind()) {
      case TypeKind::Bool:
        return bit(values_, row) ? std::copy_n("true", 4, out) : std::copy_n("false", 5, out);
      case TypeKind::Int:
        return write_int(out, at<int64_t>(row));
      case TypeKind::Float:
        return write_float(out, at<double>(row));
      case TypeKind::Decimal:
        return write_decimal(out, at<Int128>(row), type_.scale);
      case TypeKind::Time:
        return write_repeated_time(out, time(row), zone);
      case TypeKind::Duration:
        return write_duration(out, at<int64_t>(row), zone.precision());
      default:
        return out;
    }
  }

 private:
  bool bit(const char* bits, int64_t row) const { return bit_at(bits, offset_ + row); }

  template <typename T>
  T at(int64_t row) const {
    T value;
    std::memcpy(&value, values_ + (offset_ + row) * sizeof(T), sizeof(T));
    return value;
  }

  // All the keys of a window have the same bounds.
  char* write_repeated_time(char* out, int64_t time, const Zone& zone) {
    if (time_size_ == 0 || time != time_) {
      time_ = time;
      time_size_ = write_time(time_text_, time, zone) - time_text_;
    }
    std::memcpy(out, time_text_, kMaxValueText);
    return out + time_size_;
  }

  Type type_;
  int64_t offset_ = 0;
  const char* validity_ = nullptr;
  const char* values_ = nullptr;
  const char* text_ = nullptr;
  int64_t time_ = 0;
  size_t time_size_ = 0;
  char time_text_[kMaxValueText] = {};
};

// A reader takes the commonest of these in the header for the delimiter, and a header of one name
// for a title if a line below has more. So there, text that holds any of them is quoted.
char separator_in(std::string_view text, char otherwise) {
  const auto found = std::ranges::find_if(
      text, [](char c) { return c == ',' || c == ';' || c == '\t' || c == '|'; });
  return found != text.end() ? *found : otherwise;
}

// A reader skips `,,` as a spreadsheet's blank row, so three nulls are written `"",,`. An empty
// string and two nulls would look the same. Then a null that is no string is quoted too, as in
// `"","",`, or among strings alone the row is `"" ,,`. Returns the row's new end.
char* mark_empty_row(char* begin, char* end, std::span<const RowWriter::Column> columns) {
  std::string row(begin, end);
  if (row.size() == columns.size() - 1) {
    row.insert(0, "\"\"");
  } else if (row.starts_with("\"\"") && columns.size() > 1) {
    const auto other =
        std::ranges::find_if(columns, [](auto& column) { return !column.type.is_blob(); });
    if (other == columns.end()) {
      row.insert(2, " ");
    } else {
      row.insert(2 + (other - columns.begin()), "\"\"");
    }
  }
  return begin + row.copy(begin, row.size());
}

}  // namespace

RowWriter::RowWriter(const ArrowSchema& schema, Format format, const SinkSpec& spec)
    : delimiter_(format == Format::JsonLines ? '\0'
                 : format == Format::Tsv     ? '\t'
                                             : ','),
      escape_formulas_(spec.escape_formulas) {
  retype(schema, spec.zone);
}

std::string RowWriter::why_fixed(const ArrowSchema& schema) const {
  return delimiter_ == 0 || schema.n_children == std::ssize(columns_)
             ? ""
             : "an output's columns are fixed";
}

void RowWriter::retype(const ArrowSchema& schema, const Zone& zone) {
  zone_ = zone;
  columns_.clear();
  for (const ArrowSchema* child : std::span(schema.children, schema.n_children)) {
    std::string prefix;
    if (delimiter_ == 0) {
      prefix = columns_.empty() ? "{" : ",";
      append_json_string(prefix, child->name);
      prefix += ':';
    } else if (!columns_.empty()) {
      prefix = delimiter_;
    }
    columns_.push_back({child->name, exported_type(*child), std::move(prefix)});
  }
}

std::string RowWriter::header() const {
  std::string out;
  if (delimiter_ == 0 || columns_.empty()) return out;
  for (const Column& column : columns_) {
    out += column.prefix;
    append_csv_field(out, column.name, separator_in(column.name, delimiter_), escape_formulas_);
  }
  return out + '\n';
}

void RowWriter::write(const ArrowArray& rows, int64_t begin, int64_t end, TextBuffer& out) const {
  constexpr size_t kPunctuation = 8;
  const bool json = delimiter_ == 0;
  const bool is_lone = !json && columns_.size() == 1;
  const std::string_view null = json ? "null" : "";
  const std::string_view line_end = !json ? "\n" : columns_.empty() ? "{}\n" : "}\n";
  TextBuffer spelled;
  std::vector<Values> columns;
  columns.reserve(columns_.size());
  for (size_t i = 0; i < columns_.size(); ++i) columns.emplace_back(rows, i, columns_[i].type);
  for (int64_t row = begin; row < end; ++row) {
    const size_t start = out.view().size();
    for (size_t i = 0; i < columns.size(); ++i) {
      Values& values = columns[i];
      const std::string& prefix = columns_[i].prefix;
      const bool is_null = values.is_null(row);
      const bool is_string = !is_null && columns_[i].type.is_blob();
      std::string_view text = is_string ? values.string(row) : "";
      if (is_string && values.kind() != TypeKind::String) [[unlikely]] {
        const Datum value = Datum::of_text(text);
        if (json) {
          out.append(prefix);
          write_json(out, columns_[i].type, value, zone_);
          continue;
        }
        spelled.clear();
        write_json(spelled, columns_[i].type, value, zone_);
        text = spelled.view();
        if (values.kind() == TypeKind::Bytes) text = text.substr(1, text.size() - 2);
      }
      char* at = out.room(prefix.size() + escaped_size(text.size()) + kMaxValueText + kPunctuation);
      *at = prefix[0];
      if (json) prefix.copy(at, prefix.size());
      at += prefix.size();
      if (is_null) {
        at += null.copy(at, null.size());
      } else if (is_string) {
        const char separator = is_lone ? separator_in(text, delimiter_) : delimiter_;
        at = json ? write_json_string(at, text)
                  : write_csv_field(at, text, separator, escape_formulas_);
      } else if (json && values.is_json_string(row)) {
        *at++ = '"';
        at = values.write(at, row, zone_);
        *at++ = '"';
      } else {
        at = values.write(at, row, zone_);
      }
      out.end_at(at);
    }
    char* at = out.room(kPunctuation);
    if (const size_t size = out.view().size() - start; size <= columns.size() + 1) [[unlikely]] {
      if (!json && !columns.empty()) at = mark_empty_row(at - size, at, columns_);
    }
    for (const char c : line_end) *at++ = c;
    out.end_at(at);
  }
}

std::optional<std::string> RowWriter::text(const ArrowArray& rows, size_t column,
                                           int64_t row) const {
  Values values(rows, column, columns_[column].type);
  if (values.is_null(row)) return std::nullopt;
  const Type type = columns_[column].type;
  if (type.is_blob()) return to_text(type, Datum::of_text(values.string(row)), zone_);
  char buffer[kMaxValueText];
  return std::string(buffer, values.write(buffer, row, zone_));
}

std::optional<int64_t> RowWriter::time(const ArrowArray& rows, size_t column, int64_t row) const {
  const Values values(rows, column, columns_[column].type);
  return values.is_null(row) ? std::nullopt
                             : std::optional(zone_.precision().to_micros(values.time(row)));
}

}  // namespace flowjit::io
