#include "runtime/columns/text_packer.h"

namespace flowjit {

void TextPacker::finish(size_t rows, ColumnView& view) {
  const std::span texts(texts_.data(), rows);
  uint64_t tails = 0;
  for (const PackedText& text : texts) tails |= text.tail;
  view.values = texts.data();
  view.text = nullptr;
  view.form = tails >= PackedText::kLongTag ? TextForm::Packed : TextForm::Short;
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
