#include "runtime/columns/batch.h"
#include "base/arithmetic.h"
#include "runtime/columns/packed_text.h"

#include <cstring>

namespace flowjit {
namespace {}  // namespace

bool ColumnView::is_null(size_t row) const {
  return validity != nullptr && !bit_at(validity, bit_offset + row);
}

Datum ColumnView::at(Type type, size_t row) const {
  if (is_null(row)) return {};
  const auto* words = static_cast<const int64_t*>(values);
  switch (type.held_as()) {
    case TypeKind::Null:
      return {};
    case TypeKind::Bool:
      return Datum::of_bool(bit_at(values, bit_offset + row));
    case TypeKind::Float:
      return Datum::of_float(static_cast<const double*>(values)[row]);
    case TypeKind::Decimal: {
      Int128 decimal = 0;
      std::memcpy(&decimal, words + 2 * row, sizeof decimal);
      return Datum::of_decimal(decimal);
    }
    case TypeKind::String:
      if (form != TextForm::Offsets) {
        return Datum::of_text(static_cast<const PackedText*>(values)[row].view());
      }
      return Datum::of_text({text + words[row], static_cast<size_t>(words[row + 1] - words[row])});
    default:
      return Datum::of_int(words[row]);
  }
}

}  // namespace flowjit
