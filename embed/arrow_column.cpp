#include "embed/arrow_column.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

#include "base/arithmetic.h"
#include "embed/failure.h"

namespace flowjit::embed {
namespace {

constexpr int64_t kDay = kNanos.day();
constexpr int32_t kInlineViewBytes = 12;
constexpr const char* kOutOfRange = "the value is out of range";

// Arrow does not promise alignment.
template <typename T>
T load(const char* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

// Calls `use` with a zero of the C++ type that stores an integer of at most 8 bytes.
template <typename Use>
auto with_integer(const Format& format, Use use) {
  const bool is_unsigned = format.storage == Storage::Unsigned;
  switch (format.width) {
    case 1:
      return is_unsigned ? use(uint8_t{}) : use(int8_t{});
    case 2:
      return is_unsigned ? use(uint16_t{}) : use(int16_t{});
    case 4:
      return is_unsigned ? use(uint32_t{}) : use(int32_t{});
    default:
      return is_unsigned ? use(uint64_t{}) : use(int64_t{});
  }
}

Int128 load_integer(const char* bytes, const Format& format) {
  if (format.width > 8) return load<Int128>(bytes);
  return with_integer(format, [bytes]<typename T>(T) { return Int128{load<T>(bytes)}; });
}

double half_to_double(uint16_t bits) {
  const int exponent = bits >> 10 & 0x1F;
  const int fraction = bits & 0x3FF;
  double size =
      exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 0x1F) size = fraction == 0 ? INFINITY : NAN;
  return (bits & 0x8000) != 0 ? -size : size;
}

double load_real(const char* bytes, int width, bool as_written) {
  if (width == 8) return load<double>(bytes);
  if (width == 2) return half_to_double(load<uint16_t>(bytes));
  double value = load<float>(bytes);
  if (as_written) {
    std::array<char, 32> text{};
    std::from_chars(text.data(), std::to_chars(text.begin(), text.end(), load<float>(bytes)).ptr,
                    value);
  }
  return value;
}

Cell read_interval(const char* stored) {
  if (load<int32_t>(stored) != 0) return {.fault = "an interval of months has no fixed length"};
  return Cell::of_nanos(kDuration,
                        Int128{load<int32_t>(stored + 4)} * kDay + load<int64_t>(stored + 8));
}

Cell read_string_view(const ArrowArray& array, const char* stored) {
  const auto size = load<int32_t>(stored);
  const char* text = stored + 4;
  if (size < 0 || size > kInlineViewBytes) {
    const auto buffer = load<int32_t>(stored + 8);
    const auto offset = load<int32_t>(stored + 12);
    const auto* sizes = static_cast<const char*>(array.buffers[array.n_buffers - 1]);
    if (size < 0 || buffer < 0 || buffer >= array.n_buffers - 3 || offset < 0 ||
        int64_t{offset} + size > load<int64_t>(sizes + 8 * int64_t{buffer})) {
      return {.fault = "the string view points outside its buffers"};
    }
    text = static_cast<const char*>(array.buffers[2 + buffer]) + offset;
  }
  return {kString, Datum::of_text({text, static_cast<size_t>(size)})};
}

// False if one is unsound, as that of a null may be.
bool pack_views(const ArrowArray& array, const char* views, size_t rows, PackedText* texts) {
  constexpr size_t kViewBytes = 16;
  const auto buffers = static_cast<uint64_t>(array.n_buffers - 3);
  const auto* const sizes = static_cast<const char*>(array.buffers[array.n_buffers - 1]);
  // The buffer of the last text that lay apart, which mostly has the next one too.
  uint64_t buffer = 0;
  uint64_t start = 0;
  uint64_t length = 0;
  const auto pack_carefully = [&](size_t row) {
    const char* const view = views + row * kViewBytes;
    const Cell cell = read_string_view(array, view);
    texts[row] = PackedText::borrow(cell.datum.text.view());
    if (cell.fault != nullptr || cell.datum.text.size <= kInlineViewBytes)
      return cell.fault == nullptr;
    buffer = load<uint32_t>(view + 8);
    start = std::bit_cast<uint64_t>(array.buffers[2 + buffer]);
    length = std::clamp<int64_t>(load<int64_t>(sizes + 8 * buffer), 0, PackedText::kMaxSize);
    return true;
  };
  // Packing reads 16 bytes, which only the last view does not have after its size.
  for (size_t row = 0; row + 1 < rows; ++row) {
    const char* const view = views + row * kViewBytes;
    const uint64_t size = load<uint32_t>(view);
    TextPacker::fetch_ahead(std::bit_cast<uint64_t>(view));
    if (buffers == 0) {
      if (size > kInlineViewBytes) return false;
      texts[row] = TextPacker::pack_short(view + 4, size);
      continue;
    }
    const uint64_t if_apart = -uint64_t{size > kInlineViewBytes};
    const uint64_t offset = load<uint32_t>(view + 12);
    const uint64_t is_elsewhere =
        (load<uint32_t>(view + 8) ^ buffer) | (length - (offset + size + kViewBytes)) >> 63;
    if ((is_elsewhere & if_apart) != 0) [[unlikely]] {
      if (!pack_carefully(row)) return false;
      continue;
    }
    const auto own = std::bit_cast<uint64_t>(view + 4);
    const uint64_t bytes = own ^ ((own ^ (start + offset)) & if_apart);
    TextPacker::fetch_ahead(bytes);
    texts[row] = TextPacker::pack_padded(std::bit_cast<const char*>(bytes), size);
  }
  return rows == 0 || pack_carefully(rows - 1);
}

template <typename Stored, typename Widen>
const void* widen(const char* stored, size_t count, std::vector<int64_t>& words, Widen widen_one) {
  words.resize(count);
  for (size_t index = 0; index < count; ++index) {
    words[index] = std::bit_cast<int64_t>(widen_one(load<Stored>(stored + index * sizeof(Stored))));
  }
  return words.data();
}

// What Format::multiplier is for values that are in our own unit.
int64_t unit_of(Type type, Precision precision) {
  return counts_ticks(type) ? 1000 / precision.microsecond() : 1;
}

// Null if there is no quick way.
const void* widen_integers(const Format& format, Type type, Precision precision, const char* stored,
                           size_t count, std::vector<int64_t>& words) {
  if (format.width > 8) return nullptr;
  return with_integer(format, [&]<typename T>(T) -> const void* {
    if (format.type == kInt && type == kFloat) {
      return widen<T>(stored, count, words, [](T value) { return static_cast<double>(value); });
    }
    if (format.type != type || type.kind == TypeKind::Decimal) return nullptr;
    const int64_t multiplier = format.multiplier / unit_of(type, precision);
    if (multiplier == 0) {
      bool is_finer = false;
      widen<int64_t>(stored, count, words, [&is_finer](int64_t nanos) {
        is_finer |= nanos % 1000 != 0;
        return kNanos.to_micros(nanos);
      });
      return is_finer && !precision.drops_digits() ? nullptr : words.data();
    }
    bool overflowed = false;
    widen<T>(stored, count, words, [&overflowed, multiplier](T value) {
      int64_t product = 0;
      overflowed |= __builtin_mul_overflow(value, multiplier, &product);
      return product;
    });
    return overflowed ? nullptr : words.data();
  });
}

bool all_set(const uint8_t* bits, int64_t begin, size_t count) {
  const int64_t last = begin + static_cast<int64_t>(count) - 1;
  // Whole bytes are enough: a stray null beside the rows only costs the faster loop.
  return std::all_of(bits + begin / 8, bits + last / 8,
                     [](uint8_t byte) { return byte == 0xFF; }) &&
         static_cast<uint8_t>(~bits[last / 8] << (7 - last % 8)) == 0;
}

const char* text_of(const ArrowArray& array) {
  return array.buffers[2] != nullptr ? static_cast<const char*>(array.buffers[2]) : "";
}

}  // namespace

bool ArrowColumnReader::Level::is_valid(int64_t row) const {
  return validity == nullptr || bit_at(validity, offset + row);
}

const char* ArrowColumnReader::Level::at(int64_t row, int width) const {
  return static_cast<const char*>(array->buffers[1]) + (offset + row) * width;
}

ArrowColumnReader::Level ArrowColumnReader::enter(const ArrowArray* array, int64_t first,
                                                  int64_t rows, int64_t buffers) const {
  const bool sound = array != nullptr && array->offset >= 0 && array->length >= first &&
                     array->length - first >= rows && array->n_buffers >= buffers &&
                     (buffers == 0 || array->buffers != nullptr) &&
                     (buffers < 2 || rows == 0 || array->buffers[1] != nullptr);
  if (!sound) misuse(fmt::format("the batch's column {} does not match its schema", column_.name));
  const void* validity = buffers > 0 && array->null_count != 0 ? array->buffers[0] : nullptr;
  return {array, first + array->offset, static_cast<const uint8_t*>(validity)};
}

ArrowColumnReader::Level ArrowColumnReader::enter_values(const ArrowArray* array, int64_t first,
                                                         int64_t rows, const Format& format) const {
  switch (format.storage) {
    case Storage::Null:
      return enter(array, first, rows, 0);
    case Storage::Members:
    case Storage::FixedList:
      return enter(array, first, rows, 1);
    case Storage::Offsets:
    case Storage::Views:
    case Storage::ListViews:
      return enter(array, first, rows, 3);
    default:
      return enter(array, first, rows, 2);
  }
}

ArrowColumnReader::ArrowColumnReader(const ArrowColumn& column, const ArrowArray& batch,
                                     const Zone& zone)
    : column_(column), zone_(zone), batch_rows_(batch.length) {
  const ArrowArray* array = &batch;
  int64_t first = 0;
  for (const int64_t child : column.path) {
    const Level parent = enter(array, first, batch.length, 1);
    if (parent.validity != nullptr) parents_with_nulls_.push_back(parent);
    first = parent.offset;
    array =
        child < array->n_children && array->children != nullptr ? array->children[child] : nullptr;
  }
  open(array, first, batch.length);
}

ArrowColumnReader::ArrowColumnReader(const ArrowColumn& column, const ArrowArray* array,
                                     int64_t first, int64_t rows, const Zone& zone)
    : column_(column), zone_(zone), batch_rows_(rows) {
  open(array, first, rows);
}

void ArrowColumnReader::open(const ArrowArray* array, int64_t first, int64_t rows) {
  const Format& format = column_.format;
  leaf_ = enter_values(array, first, rows, column_.dictionary_index.value_or(format));
  if (column_.dictionary_index) {
    const ArrowArray* values = array->dictionary;
    rows = values != nullptr ? values->length : 0;
    dictionary_ = enter_values(values, 0, rows, format);
  }
  if (format.type.is_nested() && format.storage != Storage::Offsets) {
    open_parts(column_.dictionary_index ? dictionary_ : leaf_, rows);
  }
}

std::optional<ColumnView> ArrowColumnReader::view(Type type, size_t begin, size_t rows,
                                                  std::vector<int64_t>& words) const {
  const Format& format = column_.format;
  if (column_.dictionary_index || !parents_with_nulls_.empty() || format.storage == Storage::Null ||
      format.type.is_blob() || (format.is_local && !zone_.is_utc())) {
    return std::nullopt;
  }
  ColumnView view = nulls_of(begin, rows);
  const char* stored = leaf_.at(static_cast<int64_t>(begin), format.width);
  const bool fits = format.type == type && format.multiplier == unit_of(type, zone_.precision()) &&
                    format.width == (type.kind == TypeKind::Decimal ? 16 : 8) &&
                    format.storage != Storage::Unsigned &&
                    std::bit_cast<uintptr_t>(stored) % 8 == 0;
  if (format.type == kBool && format.storage != Storage::Bits) return std::nullopt;
  if (fits || (format.type == kBool && type == kBool)) {
    view.values = stored;
  } else if (format.storage == Storage::Signed || format.storage == Storage::Unsigned) {
    view.values = widen_integers(format, type, zone_.precision(), stored, rows, words);
  } else if (format.storage == Storage::Real && format.width == 4 && type == kFloat) {
    view.values = widen<float>(stored, rows, words, [](float value) { return double{value}; });
  }
  if (view.values == nullptr) return std::nullopt;
  return view;
}

ColumnView ArrowColumnReader::nulls_of(size_t begin, size_t rows) const {
  ColumnView view{.bit_offset = leaf_.offset + static_cast<int64_t>(begin)};
  if (leaf_.validity != nullptr && !all_set(leaf_.validity, view.bit_offset, rows)) {
    view.validity = leaf_.validity;
  }
  return view;
}

bool ArrowColumnReader::pack(const Level& level, int64_t begin, size_t rows, TextPacker& packer,
                             ColumnView& view) const {
  const Format& format = column_.format;
  const char* const stored = level.at(begin, format.width);
  if (format.storage == Storage::Views) {
    if (!pack_views(*level.array, stored, rows, packer.start(rows))) return false;
    packer.finish(rows, view);
    return true;
  }
  return format.width == 4
             ? packer.pack_offsets<int32_t>(stored, text_of(*level.array), rows, view)
             : packer.pack_offsets<int64_t>(stored, text_of(*level.array), rows, view);
}

// Only if the batch has rows enough to pay for it.
bool ArrowColumnReader::pack_dictionary() {
  constexpr int64_t kEntriesPerRow = 8;
  const int64_t entries = dictionary_.array->length;
  if (entries_.values == nullptr && entries != 0 && entries <= kEntriesPerRow * batch_rows_ &&
      dictionary_.validity == nullptr) {
    pack(dictionary_, 0, entries, entry_packer_, entries_);
  }
  return entries_.values != nullptr;
}

std::optional<ColumnView> ArrowColumnReader::texts(Type type, size_t begin, size_t rows,
                                                   TextPacker& packer) {
  const Format& format = column_.format;
  // A host's JSON has yet to be checked.
  if (format.type != type || (type == kJson && !column_.is_sound) || !parents_with_nulls_.empty() ||
      (format.storage != Storage::Offsets && format.storage != Storage::Views)) {
    return std::nullopt;
  }
  ColumnView view = nulls_of(begin, rows);
  if (!column_.dictionary_index) {
    if (!pack(leaf_, static_cast<int64_t>(begin), rows, packer, view)) return std::nullopt;
    return view;
  }
  if (!pack_dictionary()) return std::nullopt;
  const std::span entries(static_cast<const PackedText*>(entries_.values),
                          dictionary_.array->length);
  PackedText* const texts = packer.start(rows);
  const char* const codes = leaf_.at(static_cast<int64_t>(begin), column_.dictionary_index->width);
  const bool is_sound = with_integer(*column_.dictionary_index, [&]<typename T>(T) {
    for (size_t row = 0; row < rows; ++row) {
      const auto code = static_cast<uint64_t>(int64_t(load<T>(codes + row * sizeof(T))));
      if (code < entries.size()) [[likely]] {
        texts[row] = entries[code];
      } else if (leaf_.is_valid(static_cast<int64_t>(begin + row))) {
        return false;
      } else {
        texts[row] = {};
      }
    }
    return true;
  });
  view.values = texts;
  view.form = entries_.form;
  return is_sound ? std::optional(view) : std::nullopt;
}

Cell ArrowColumnReader::read(size_t row, bool as_written) const {
  const auto index = static_cast<int64_t>(row);
  for (const Level& parent : parents_with_nulls_) {
    if (!parent.is_valid(index)) return {};
  }
  if (!column_.dictionary_index) return read_value(leaf_, index, as_written);
  if (!leaf_.is_valid(index)) return {};
  const Format& format = *column_.dictionary_index;
  const Int128 entry = load_integer(leaf_.at(index, format.width), format);
  if (entry < 0 || entry >= dictionary_.array->length) {
    return {.fault = "the index is outside the dictionary"};
  }
  return read_value(dictionary_, static_cast<int64_t>(entry), as_written);
}

Cell ArrowColumnReader::read_value(const Level& level, int64_t row, bool as_written) const {
  const Format& format = column_.format;
  if (format.storage == Storage::Null || !level.is_valid(row)) return {};
  if (nesting_) return read_nested(level, row);
  const char* stored = level.at(row, format.width);
  switch (format.storage) {
    case Storage::Fixed:
      return {kBytes, Datum::of_text({stored, static_cast<size_t>(format.width)})};
    case Storage::Bits:
      return {kBool, Datum::of_bool(bit_at(stored, level.offset + row))};
    case Storage::Real:
      return {kFloat, Datum::of_float(load_real(stored, format.width, as_written))};
    case Storage::Unsigned: {
      const Int128 value = load_integer(stored, format);
      if (value > INT64_MAX) return {decimal_type(0), Datum::of_decimal(value)};
      return {kInt, Datum::of_int(static_cast<int64_t>(value))};
    }
    case Storage::Offsets: {
      const Int128 begin = load_integer(stored, format);
      const Int128 end = load_integer(stored + format.width, format);
      if (begin < 0 || end < begin) return {.fault = "the string's offsets go backwards"};
      if (end - begin > PackedText::kMaxSize) return {.fault = "the string has 2 GiB or more"};
      return {format.type, Datum::of_text({text_of(*level.array) + static_cast<size_t>(begin),
                                           static_cast<size_t>(end - begin)})};
    }
    case Storage::Views: {
      Cell cell = read_string_view(*level.array, stored);
      if (cell.fault == nullptr) cell.type = format.type;
      return cell;
    }
    case Storage::Interval:
      return read_interval(stored);
    default:
      return read_signed(stored);
  }
}

Cell ArrowColumnReader::read_signed(const char* stored) const {
  const Format& format = column_.format;
  Int128 value = load_integer(stored, format);
  const bool too_wide = format.width == 32 && load<Int128>(stored + 16) != (value < 0 ? -1 : 0);
  if (too_wide || __builtin_mul_overflow(value, format.multiplier, &value)) {
    return {.fault = kOutOfRange};
  }
  if (format.type.kind == TypeKind::Decimal) return {format.type, Datum::of_decimal(value)};
  if (format.type == kBool) return {kBool, Datum::of_bool(value != 0)};
  if (counts_ticks(format.type)) return Cell::of_nanos(format.type, value, format.is_local);
  return {format.type, Datum::of_int(static_cast<int64_t>(value))};
}

}  // namespace flowjit::embed
