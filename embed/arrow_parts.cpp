// Reads Arrow's lists, maps and structs into nested values.

#include <fmt/format.h>

#include <cstring>

#include "embed/arrow_column.h"
#include "embed/failure.h"

namespace flowjit::embed {
namespace {

int64_t load_offset(const void* offsets, int64_t index, int width) {
  const char* const stored = static_cast<const char*>(offsets) + index * width;
  int32_t narrow = 0;
  int64_t wide = 0;
  width == sizeof narrow ? std::memcpy(&narrow, stored, sizeof narrow)
                         : std::memcpy(&wide, stored, sizeof wide);
  return narrow + wide;
}

}  // namespace

void ArrowColumnReader::open_parts(const Level& level, int64_t rows) {
  const ArrowArray& array = *level.array;
  const bool lacks_sizes =
      column_.format.storage == Storage::ListViews && rows > 0 && array.buffers[2] == nullptr;
  if (array.n_children != std::ssize(column_.parts) ||
      (array.n_children > 0 && array.children == nullptr) || lacks_sizes) {
    misuse(fmt::format("the batch's column {} does not match its schema", column_.name));
  }
  nesting_ = std::make_unique<Nesting>();
  for (const ArrowColumn& part : column_.parts) {
    const ArrowArray* child = array.children[nesting_->parts.size()];
    nesting_->parts.push_back(
        column_.format.storage == Storage::Members
            ? ArrowColumnReader(part, child, level.offset, rows, zone_)
            : ArrowColumnReader(part, child, 0, child != nullptr ? child->length : 0, zone_));
    nesting_->converters.emplace_back(part.format.type, zone_);
  }
}

Cell ArrowColumnReader::read_nested(const Level& level, int64_t row) const {
  PartsWriter& out = nesting_->out;
  out.clear();
  const PartsWriter::Open value = out.open();
  if (!add_parts(level, row, out, nesting_->fault)) return {.fault = nesting_->fault.c_str()};
  return {type(), Datum::of_text(out.close(value).view())};
}

bool ArrowColumnReader::add_parts(const Level& level, int64_t row, PartsWriter& out,
                                  std::string& fault) const {
  const auto [storage, width] = std::pair(column_.format.storage, column_.format.width);
  if (storage == Storage::Members) {
    for (size_t part = 0; part < column_.parts.size(); ++part) {
      if (!add_part(part, row, out, fault)) return false;
    }
    return true;
  }
  const int64_t at = level.offset + row;
  const void* const* buffers = level.array->buffers;
  const Int128 begin =
      storage == Storage::FixedList ? Int128{at} * width : load_offset(buffers[1], at, width);
  const Int128 end = storage == Storage::List        ? load_offset(buffers[1], at + 1, width)
                     : storage == Storage::FixedList ? begin + width
                                                     : begin + load_offset(buffers[2], at, width);
  if (begin < 0 || end < begin || end > nesting_->parts[0].batch_rows_) {
    fault = "the list's offsets lie outside its elements";
    return false;
  }
  const ArrowColumnReader& entries = nesting_->parts[0];
  for (auto element = static_cast<int64_t>(begin); element < end; ++element) {
    if (type().kind == TypeKind::Map &&
        (!entries.leaf_.is_valid(element) || entries.column_.dictionary_index ||
         entries.nesting_->parts[0].read(element, false).datum.null)) {
      fault = "a key of the map is null";
      return false;
    }
    if (!add_part(0, element, out, fault)) return false;
  }
  return true;
}

bool ArrowColumnReader::add_part(size_t part, int64_t row, PartsWriter& out,
                                 std::string& fault) const {
  const ArrowColumnReader& reader = nesting_->parts[part];
  const Type type = reader.type();
  const Cell cell = reader.read(row, false);
  const bool is_as_held =
      cell.type == type && (type.kind <= TypeKind::Float || type == kString || type.is_nested());
  Converter& converter = nesting_->converters[part];
  const std::optional<Datum> value = is_as_held ? cell.datum : converter.convert(cell);
  if (cell.fault != nullptr || !value) {
    fault = cell.fault != nullptr ? cell.fault : "in it, " + converter.misfit(cell);
    return false;
  }
  out.add(type, *value);
  if (out.size() <= kMaxValueBytes) return true;
  fault = fmt::format("the value is past the limit of {} MiB", kMaxValueBytes >> 20);
  return false;
}

}  // namespace flowjit::embed
