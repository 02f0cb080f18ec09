#include "runtime/columns/text_packer.h"

namespace flowjit {

void TextPacker::describe(bool has_long_texts, ColumnView& view) const {
  view.values = texts_.data();
  view.text = nullptr;
  view.form = has_long_texts ? TextForm::Packed : TextForm::Short;
}

// Most columns are all short or all long, and those take a shorter way.
template <typename Offset>
bool TextPacker::pack_offsets(const void* offsets, const char* text, size_t rows,
                              ColumnView& view) {
  const auto offset = [offsets](size_t row) {
    Offset at = 0;
    std::memcpy(&at, static_cast<const char*>(offsets) + row * sizeof at, sizeof at);
    return static_cast<uint64_t>(int64_t{at});
  };
  const uint64_t last = offset(rows);
  uint64_t sizes = 0;
  uint64_t over_inline = 0;
  for (size_t row = 0; row < rows; ++row) {
    sizes |= offset(row + 1) - offset(row);
    over_inline |= offset(row + 1) - offset(row) - (PackedText::kInlineBytes + 1);
  }
  if (sizes > PackedText::kMaxSize || offset(0) > last || last > INT64_MAX) return false;

  PackedText* const texts = start(rows);
  size_t padded = rows;
  for (; padded != 0 && last - offset(padded - 1) < sizeof(PackedText); --padded) {
    texts[padded - 1] =
        PackedText::borrow({text + offset(padded - 1), offset(padded) - offset(padded - 1)});
  }
  const auto pack_each = [&](auto pack) {
    for (uint64_t row = 0, begin = offset(0); row < padded; ++row) {
      const uint64_t end = offset(row + 1);
      fetch_ahead(std::bit_cast<uintptr_t>(text) + begin);
      texts[row] = pack(text + begin, end - begin);
      begin = end;
    }
  };
  if (sizes <= PackedText::kInlineBytes) {
    pack_each([](const char* bytes, size_t size) { return pack_short(bytes, size); });
    describe(/*has_long_texts=*/false, view);
  } else if (hashes_ && over_inline <= PackedText::kMaxSize) {
    pack_each([](const char* bytes, size_t size) {
      return PackedText{bytes, PackedText::kLongTag | size | PackedText::hash_bits(bytes, size)};
    });
    describe(/*has_long_texts=*/true, view);
  } else {
    pack_each([](const char* bytes, size_t size) { return pack_padded(bytes, size); });
    finish(rows, view);
  }
  return true;
}

template bool TextPacker::pack_offsets<int32_t>(const void*, const char*, size_t, ColumnView&);
template bool TextPacker::pack_offsets<int64_t>(const void*, const char*, size_t, ColumnView&);

void TextPacker::finish(size_t rows, ColumnView& view) {
  const std::span texts(texts_.data(), rows);
  uint64_t tails = 0;
  for (const PackedText& text : texts) tails |= text.tail;
  describe(tails >= PackedText::kLongTag, view);
  if (!hashes_ || view.form == TextForm::Short) return;
  for (PackedText& text : texts) {
    // A short text hashes its own two words, to no effect.
    const uint64_t if_long = -(text.tail >> 63);
    const auto own = std::bit_cast<uint64_t>(&text);
    const uint64_t bytes = own ^ ((own ^ std::bit_cast<uint64_t>(text.data)) & if_long);
    const size_t size = 16 ^ ((16 ^ (text.tail & PackedText::kMaxSize)) & if_long);
    text.tail |= PackedText::hash_bits(std::bit_cast<const char*>(bytes), size) & if_long;
  }
}

}  // namespace flowjit
