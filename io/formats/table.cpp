#include "io/formats/table.h"

#include "io/formats/escape.h"

namespace flowjit::io {
namespace {

// A longer value is shown whole, but pushes only its own row out of line.
constexpr size_t kWidestColumn = 80;
// Spare width on a live stream, so that the next longer value does not bring another header.
constexpr size_t kSlack = 2;

bool is_number(Type type) { return !type.is_blob() && type != kTime && type != kBool; }

}  // namespace

Table::Table(const RowWriter& writer) : writer_(writer), widths_(writer.columns().size()) {
  for (const RowWriter::Column& column : writer.columns()) names_.push_back(printable(column.name));
  widen(names_, 0);
}

void Table::add(const ArrowArray& rows, int64_t row) {
  Row& cells = page_.emplace_back();
  for (size_t i = 0; i < names_.size(); ++i) {
    cells.push_back(printable(writer_.text(rows, i, row).value_or("null")));
  }
}

bool Table::widen(const Row& row, size_t slack) {
  bool widened = false;
  for (size_t i = 0; i < row.size(); ++i) {
    const size_t width = std::min(display_width(row[i]), kWidestColumn);
    if (width <= widths_[i]) continue;
    widths_[i] = width + slack;
    widened = true;
  }
  return widened;
}

void Table::append(const Row& row, std::string& out) const {
  for (size_t i = 0; i < row.size(); ++i) {
    const size_t padding = widths_[i] - std::min(widths_[i], display_width(row[i]));
    const bool right = is_number(writer_.columns()[i].type);
    out.append((i > 0 ? 2 : 0) + (right ? padding : 0), ' ').append(row[i]);
    if (!right && i + 1 < row.size()) out.append(padding, ' ');
  }
  out += '\n';
}

std::string Table::take_page(bool last) {
  std::string out;
  if (names_.empty() || (page_.empty() && (started_ || !last))) {
    page_.clear();
    return out;
  }
  bool widened = false;
  for (const Row& row : page_) widened |= widen(row, started_ ? kSlack : 0);
  if (widened || !started_) {
    if (started_) out += '\n';
    Row rules;
    for (const size_t width : widths_) rules.emplace_back(width, '-');
    append(names_, out);
    append(rules, out);
    started_ = true;
  }
  for (const Row& row : page_) append(row, out);
  page_.clear();
  return out;
}

}  // namespace flowjit::io
