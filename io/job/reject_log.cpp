#include "io/job/reject_log.h"

#include <fmt/format.h>

#include <array>

#include "io/formats/escape.h"
#include "io/text.h"

namespace flowjit::job {
namespace {

constexpr std::array<std::string_view, 6> kNames{"file",  "line",   "column",
                                                 "value", "reason", "row"};
constexpr size_t kLineField = 1;
using Fields = std::array<std::string, kNames.size()>;

char delimiter_of(io::Format format) { return format == io::Format::Tsv ? '\t' : ','; }

std::string json_line(const Fields& fields) {
  std::string line;
  for (size_t index = 0; index < fields.size(); ++index) {
    line += fmt::format("{}\"{}\":", index == 0 ? '{' : ',', kNames[index]);
    if (fields[index].empty()) {
      line += "null";
    } else if (index == kLineField) {
      line += fields[index];
    } else {
      io::append_json_string(line, fields[index]);
    }
  }
  return line + "}\n";
}

std::string csv_line(const Fields& fields, char delimiter, bool escape_formulas) {
  std::string line;
  for (const std::string& field : fields) {
    if (!field.empty()) io::append_csv_field(line, field, delimiter, escape_formulas);
    line += delimiter;
  }
  line.back() = '\n';
  return line;
}

}  // namespace

RejectLog::RejectLog(const std::string& path, bool escape_formulas, bool checkpointed,
                     std::string_view resume)
    : file_(path, checkpointed, resume),
      format_(io::format_of_path(path).value_or(io::Format::Csv)),
      escape_formulas_(escape_formulas) {
  // Among other messages, as on /dev/stderr, a header would be noise.
  if (format_ != io::Format::JsonLines && file_.empty() && path != "/dev/stderr") {
    file_.write(io::joined(kNames, std::string(1, delimiter_of(format_))) + "\n");
  }
}

void RejectLog::add(const io::BadRow& row) {
  const Fields fields{row.file,   row.line == io::BadRow::kNoLine ? "" : std::to_string(row.line),
                      row.column, row.value,
                      row.reason, row.text};
  const std::string line = format_ == io::Format::JsonLines
                               ? json_line(fields)
                               : csv_line(fields, delimiter_of(format_), escape_formulas_);
  file_.write(file_.is_terminal() ? io::printable_lines(line) : line);
}

std::string bad_row_message(const io::BadRow& row) {
  std::string message = row.file;
  if (row.line != io::BadRow::kNoLine) message += fmt::format(":{}", row.line);
  message += io::item_suffix(row.item) + ": ";
  if (!row.column.empty()) message += fmt::format("column `{}`: ", io::printable(row.column));
  message += row.reason;
  if (!row.text.empty()) message += "\n  the row: " + io::in_quotes(row.text);
  return message;
}

}  // namespace flowjit::job
