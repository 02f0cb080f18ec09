#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace flowjit {

static_assert(std::endian::native == std::endian::little);

// A string in two words, as rows and records have it. Up to 15 bytes lie inline, padded with zeros,
// with their count in the last byte. A longer one is an address, and a tail with its size and
// perhaps its hash. So keys hash as two words, and most that differ do so there. All zeros is the
// empty string.
struct PackedText {
  static constexpr size_t kInlineBytes = 15;
  static constexpr int kTagShift = 56;
  static constexpr uint64_t kLongTag = uint64_t{1} << 63;
  static constexpr int kHashShift = 31;
  static constexpr size_t kMaxSize = (size_t{1} << kHashShift) - 1;

  const char* data = nullptr;  // Of a long text.
  uint64_t tail = 0;

  // A long text stays where it is.
  static PackedText borrow(std::string_view text) {
    if (text.size() > kInlineBytes) return {text.data(), kLongTag | text.size()};
    PackedText packed;
    text.copy(reinterpret_cast<char*>(&packed), text.size());
    packed.tail |= uint64_t{text.size()} << kTagShift;
    return packed;
  }

  bool is_long() const { return tail >= kLongTag; }
  bool lacks_hash() const { return tail >> kHashShift == kLongTag >> kHashShift; }

  std::string_view view() const {
    if (is_long()) return {data, tail & kMaxSize};
    return {reinterpret_cast<const char*>(this), tail >> kTagShift};
  }

  // The tail as a key has it.
  uint64_t hashed_tail() const {
    return lacks_hash() ? tail | hash_bits(data, tail & kMaxSize) : tail;
  }

  // Of 16 bytes or more, in their place in the tail. They are never all zeros.
  static uint64_t hash_bits(const char* bytes, size_t size) {
    // The address of code differs from run to run, so nobody can prepare texts that collide.
    const uint64_t seed = reinterpret_cast<uintptr_t>(&borrow) * 0x9E3779B97F4A7C15;
    const auto mix = [&](uint64_t hash, size_t at) {
      uint64_t words[2];
      std::memcpy(words, bytes + at, sizeof words);
      const auto product = static_cast<__uint128_t>(words[0] ^ seed) * (words[1] ^ hash);
      return static_cast<uint64_t>(product ^ product >> 64);
    };
    uint64_t hash = mix(std::rotl(seed, 32), 0);
    for (size_t at = 16; at + 16 < size; at += 16) hash = mix(hash, at);
    return (mix(hash, size - 16) >> 32 | 1) << kHashShift;
  }
};

}  // namespace flowjit
