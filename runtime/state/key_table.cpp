#include "runtime/state/key_table.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <cstring>
#include <functional>

#include "runtime/state/stored_text.h"

namespace flowjit::state {
namespace {

// 2^64 over the golden ratio, which spreads consecutive ints with almost no collisions.
constexpr uint64_t kFirstMultiplier = 0x9E3779B97F4A7C15;

// The index of an empty table. It is never written.
constexpr std::array<Ref, 2> kNoSlots{};

uint64_t word_at(const std::byte* key, size_t offset) {
  return *reinterpret_cast<const uint64_t*>(key + offset);
}

uint64_t hash_key(const Layout& layout, const std::byte* key, uint64_t multiplier) {
  uint64_t hash = 0;
  const auto mix = [&](uint64_t word) { hash = KeyTable::mix(hash, word, multiplier); };
  for (const Field& field : layout.keys()) {
    if (field.storage == Storage::Text && field.in<PackedText>(key).is_long()) {
      mix(0);
      mix(field.in<PackedText>(key).hashed_tail());
      continue;
    }
    mix(word_at(key, field.offset));
    if (field.storage != Storage::Word) mix(word_at(key, field.offset + sizeof hash));
  }
  return hash;
}

}  // namespace

// A collision costs a mispredicted branch, so small tables stay sparse. Large ones save memory.
size_t KeyTable::keys_that_fit(size_t slot_count) const {
  return slot_count < sparse_slots_ ? slot_count / 8 : slot_count / 2;
}

KeyTable::KeyTable(const Layout& layout, Meter& meter, bool often_misses)
    : RecordPool(layout, meter),
      sparse_slots_(often_misses ? 1 << 21 : 1 << 15),
      has_text_(std::ranges::any_of(layout.keys(),
                                    [](const Field& key) { return key.storage == Storage::Text; })),
      is_one_word_(layout.key_words() == 1) {
  multiplier = kFirstMultiplier;
  shrink();
}

inline uint64_t KeyTable::home_of(const std::byte* key) const {
  return (is_one_word_ ? word_at(key, 0) * multiplier : hash_key(layout(), key, multiplier)) >>
         shift;
}

inline bool KeyTable::same_key(const std::byte* a, const std::byte* b) const {
  constexpr size_t kNullByte = sizeof(int64_t);
  return is_one_word_ ? word_at(a, 0) == word_at(b, 0) && a[kNullByte] == b[kNullByte]
                      : same_fields(a, b);
}

bool KeyTable::same_fields(const std::byte* a, const std::byte* b) const {
  if (layout().key_size() == 0 || std::memcmp(a, b, layout().key_size()) == 0) return true;
  return has_text_ && std::ranges::all_of(layout().keys(), [&](const Field& field) {
           if (a[field.null_offset] != b[field.null_offset]) return false;
           if (field.storage == Storage::Text) {
             return field.in<StoredText>(a).view() == field.in<StoredText>(b).view();
           }
           return std::memcmp(a + field.offset, b + field.offset, size_of(field.storage)) == 0;
         });
}

Ref KeyTable::find(const std::byte* key) const {
  uint64_t slot = home_of(key);
  while (slots[slot] != 0 && !same_key(at(slots[slot]), key)) slot = (slot + 1) & mask;
  return slots[slot];
}

Ref KeyTable::insert(const std::byte* key) {
  assert(find(key) == 0);
  const Ref ref = create(key);
  link(ref);
  return ref;
}

void KeyTable::reserve(size_t keys) {
  size_t slot_count = 8;
  while (keys_that_fit(slot_count) < keys) slot_count *= 2;
  if (slot_count > mask + 1) rebuild(slot_count, 0);
}

void KeyTable::grant_room() {
  // Only `link` notices a bad multiplier.
  constexpr size_t kMostRoom = 256;
  room = std::min({spare_records(), keys_that_fit(mask + 1) - linked, kMostRoom});
}

void KeyTable::hash_texts(Ref ref) const {
  if (!has_text_) return;
  for (const Field& field : layout().keys()) {
    if (field.storage != Storage::Text) continue;
    field.in<PackedText>(at(ref)).tail = field.in<PackedText>(at(ref)).hashed_tail();
  }
}

void KeyTable::relink(Ref from, Ref to) {
  hash_texts(to);
  slots[slot_of(from)] = to;
}

Ref KeyTable::find_or_insert(const std::byte* key) {
  const Ref found = find(key);
  return found != 0 ? found : insert(key);
}

void KeyTable::prefetch_slot(const std::byte* key) const {
  __builtin_prefetch(slots + home_of(key));
}

void KeyTable::prefetch_record(const std::byte* key) const {
  const Ref ref = slots[home_of(key)];
  if (records == nullptr) return;
  // An absent key is about to be appended.
  const std::byte* const record = at(ref != 0 ? ref : static_cast<Ref>(next));
  __builtin_prefetch(record);
  __builtin_prefetch(
      std::bit_cast<const void*>(std::bit_cast<uintptr_t>(record) + layout().size() - 1));
}

size_t KeyTable::place(Ref ref) {
  size_t passed = 0;
  uint64_t slot = home_of(at(ref));
  for (; slots[slot] != 0; slot = (slot + 1) & mask) ++passed;
  slots[slot] = ref;
  return passed;
}

void KeyTable::link(Ref ref) {
  room = 0;
  hash_texts(ref);
  if (linked >= keys_that_fit(mask + 1)) {
    rebuild(std::max<size_t>(2 * (mask + 1), 8), ref);
  } else if (collisions > 4 * linked + mask / 8 + 64) {
    // Keys with some strides cluster under any one multiplier, so take another.
    multiplier = (std::rotl(multiplier, kRotation) + 1) * kFirstMultiplier | 1;
    rebuild(mask + 1, ref);
  }
  collisions += place(ref);
  ++linked;
}

void KeyTable::rebuild(size_t slot_count, Ref unlinked) {
  const std::span<Ref> old(slots, slots == kNoSlots.data() ? 0 : mask + 1);
  slots = static_cast<Ref*>(resize(nullptr, 0, slot_count * sizeof(Ref), meter_));
  std::fill_n(slots, slot_count, 0);
  mask = slot_count - 1;
  shift = std::countl_zero(mask);
  collisions = 0;
  // Going by the pool reads the keys in sequence, but serves only if all the others are linked.
  if (size() == linked + 1) {
    for_each([&](Ref ref) {
      if (ref != unlinked) place(ref);
    });
  } else {
    for (const Ref ref : old) {
      if (ref != 0) place(ref);
    }
  }
  if (!old.empty()) release(old.data(), old.size_bytes(), meter_);
}

uint64_t KeyTable::slot_of(Ref ref) const {
  uint64_t slot = home_of(at(ref));
  for (; slots[slot] != ref; slot = (slot + 1) & mask) assert(slots[slot] != 0);
  return slot;
}

void KeyTable::erase(Ref ref) {
  // Later records of the cluster move back, so that no probe meets a false gap.
  uint64_t gap = slot_of(ref);
  for (uint64_t slot = (gap + 1) & mask; slots[slot] != 0; slot = (slot + 1) & mask) {
    if (((slot - home_of(at(slots[slot]))) & mask) >= ((slot - gap) & mask)) {
      slots[gap] = slots[slot];
      gap = slot;
    }
  }
  slots[gap] = 0;
  --linked;
  free(ref);
}

void KeyTable::clear() {
  RecordPool::clear();
  if (linked != 0) std::fill_n(slots, mask + 1, 0);
  linked = collisions = 0;
}

void KeyTable::shrink() {
  RecordPool::shrink();
  if (slots != nullptr && slots != kNoSlots.data())
    release(slots, (mask + 1) * sizeof(Ref), meter_);
  slots = const_cast<Ref*>(kNoSlots.data());
  mask = kNoSlots.size() - 1;
  shift = std::countl_zero(mask);
  linked = collisions = 0;
}

}  // namespace flowjit::state
