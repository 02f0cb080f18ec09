#include "runtime/state/distinct_values.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <tuple>

#include "base/downcast.h"

namespace flowjit::state {
namespace {

constexpr size_t kFewestSlots = 16;
constexpr size_t kSlotsInCache = 512;  // Of one key, as there may be many.
constexpr size_t kMostWaiting = 32;

}  // namespace

// A table that is filled in the order of another's slots would cluster if both hashed alike.
DistinctValues::DistinctValues(const CollectionSpec& spec, Meter& meter)
    : ValueCollection(spec, meter),
      is_text_(spec.value.type == kString),
      multiplier_(std::bit_cast<uintptr_t>(this) * 0x9E3779B97F4A7C15 | 1) {}

DistinctValues::Slot DistinctValues::slot_of(const Datum& value) const {
  if (is_text_) {
    const PackedText text = PackedText::borrow(value.text.view());
    return {std::bit_cast<uint64_t>(text.data), text.hashed_tail(), 1};
  }
  if (spec_.value.type == kFloat) {
    // All NaNs are one value, and so are both zeros.
    const double real =
        std::isnan(value.real) ? std::numeric_limits<double>::quiet_NaN() : value.real + 0.0;
    return {std::bit_cast<uint64_t>(real), 0, 1};
  }
  const bool is_wide = spec_.value.storage == Storage::TwoWords;
  return {static_cast<uint64_t>(value.integer),
          is_wide ? static_cast<uint64_t>(value.decimal >> 64) : 0, 1};
}

DistinctValues::Slot DistinctValues::addressed(Slot slot, const char* texts) const {
  if (is_long(slot)) slot.head += std::bit_cast<uint64_t>(texts);
  return slot;
}

size_t DistinctValues::home_of(const Slot& value) const {
  const auto product =
      static_cast<__uint128_t>((is_long(value) ? 0 : value.head) ^ 0x2545F4914F6CDD1D) *
      (value.tail ^ multiplier_);
  return static_cast<uint64_t>(product ^ product >> 64) * multiplier_ >> shift_;
}

// Its slot, or else an empty one for it.
DistinctValues::Slot& DistinctValues::find(const Slot& value) const {
  for (size_t index = home_of(value);; index = (index + 1) & (slot_count_ - 1)) {
    Slot& slot = slots_[index];
    if (slot.times == 0) return slot;
    if (slot.tail != value.tail) continue;
    if (is_long(slot) ? std::memcmp(&texts_[slot.head], std::bit_cast<const char*>(value.head),
                                    slot.tail & PackedText::kMaxSize) == 0
                      : slot.head == value.head) {
      return slot;
    }
  }
}

void DistinctValues::reweigh() {
  weigh(sizeof *this + (slot_count_ + waiting_.capacity()) * sizeof(Slot) + text_room_ +
        waiting_texts_.capacity());
}

void DistinctValues::rebuild(size_t slot_count) {
  weigh(sizeof *this + slot_count * sizeof(Slot) + text_room_);
  const std::span old = slots();
  Block<Slot> block;
  std::fill_n(block.reserve(slot_count), slot_count, Slot());
  std::swap(block, slots_);
  slot_count_ = slot_count;
  shift_ = std::countl_zero(slot_count - 1);
  for (const Slot& slot : old) {
    if (slot.times == 0) continue;
    size_t index = home_of(slot);
    while (slots_[index].times != 0) index = (index + 1) & (slot_count - 1);
    slots_[index] = slot;
  }
  reweigh();
}

// If half of them have left, the others move together.
void DistinctValues::reserve_texts(size_t bytes) {
  if (unused_text_ <= text_end_ / 2) {
    text_room_ = std::max(text_end_ + bytes, text_room_ * 3 / 2);
    reweigh();
    texts_.reserve(text_room_);
    return;
  }
  text_room_ = 2 * (text_end_ - unused_text_) + bytes;
  reweigh();
  Block<char> texts;
  texts.reserve(text_room_);
  text_end_ = unused_text_ = 0;
  for (Slot& slot : slots()) {
    if (slot.times == 0 || !is_long(slot)) continue;
    const size_t size = slot.tail & PackedText::kMaxSize;
    std::copy_n(&texts_[slot.head], size, &texts[text_end_]);
    slot.head = std::exchange(text_end_, text_end_ + size);
  }
  texts_ = std::move(texts);
}

void DistinctValues::increase(const Slot& value) {
  if (size_ >= slot_count_ / 8 * 5) rebuild(std::max(2 * slot_count_, kFewestSlots));
  Slot& slot = find(value);
  if (slot.times != 0) {
    slot.times += value.times;
    return;
  }
  Slot own = value;
  if (is_long(value)) {
    const size_t size = value.tail & PackedText::kMaxSize;
    if (text_end_ + size > text_room_) reserve_texts(size);
    std::copy_n(std::bit_cast<const char*>(value.head), size, &texts_[text_end_]);
    own.head = std::exchange(text_end_, text_end_ + size);
  }
  slot = own;
  ++size_;
}

void DistinctValues::decrease(const Slot& value) {
  Slot& slot = find(value);
  if ((slot.times -= value.times) != 0) return;
  if (is_long(slot)) unused_text_ += slot.tail & PackedText::kMaxSize;
  // Later values of the cluster move back, so that no search meets a false gap.
  const size_t mask = slot_count_ - 1;
  size_t gap = &slot - slots_.data();
  for (size_t next = (gap + 1) & mask; slots_[next].times != 0; next = (next + 1) & mask) {
    if (((next - home_of(slots_[next])) & mask) < ((next - gap) & mask)) continue;
    slots_[gap] = std::exchange(slots_[next], {});
    gap = next;
  }
  if (--size_ < slot_count_ / 16 && slot_count_ > kFewestSlots) rebuild(slot_count_ / 2);
}

// To its users, it holds the waiting values already.
DistinctValues& DistinctValues::settled() const {
  auto& self = const_cast<DistinctValues&>(*this);
  if (waiting_.empty()) return self;
  for (const Slot& value : waiting_) {
    const auto* const slot = reinterpret_cast<const char*>(&slots_[home_of(value)]);
    __builtin_prefetch(slot);
    __builtin_prefetch(slot + 2 * sizeof(Slot) - 1);
  }
  for (size_t index = 0; is_text_ && index < waiting_.size(); ++index) {
    const Slot& slot = slots_[home_of(waiting_[index])];
    const bool is_alike = slot.tail == waiting_[index].tail && is_long(slot);
    __builtin_prefetch(texts_.data() + (slot.head & -uint64_t{is_alike}));
  }
  for (const Slot& value : waiting_) self.increase(addressed(value, waiting_texts_.data()));
  self.waiting_.clear();
  self.waiting_texts_.clear();
  return self;
}

void DistinctValues::add(const Datum& value, int64_t /*arrival*/) {
  Slot slot = slot_of(value);
  if (slot_count_ <= kSlotsInCache) return increase(slot);
  if (is_long(slot)) {
    slot.head = waiting_texts_.size();
    waiting_texts_.insert(waiting_texts_.end(), value.text.data, value.text.data + value.text.size);
  }
  waiting_.push_back(slot);
  if (waiting_.size() == kMostWaiting) settled();
}

void DistinctValues::remove(const Datum& value) { settled().decrease(slot_of(value)); }

void DistinctValues::add_all(const ValueCollection& other) {
  const DistinctValues& theirs = downcast<const DistinctValues>(other).settled();
  for (const Slot& slot : theirs.slots()) {
    if (slot.times != 0) increase(addressed(slot, theirs.texts_.data()));
  }
}

void DistinctValues::remove_all(const ValueCollection& other) {
  const DistinctValues& theirs = downcast<const DistinctValues>(other).settled();
  settled();
  for (const Slot& slot : theirs.slots()) {
    if (slot.times != 0) decrease(addressed(slot, theirs.texts_.data()));
  }
}

void DistinctValues::absorb(Collection& other) { add_all(downcast<ValueCollection>(other)); }
size_t DistinctValues::size() const { return settled().size_; }

Datum DistinctValues::result(double /*fraction*/, Scratch& /*scratch*/) {
  return Datum::of_int(static_cast<int64_t>(size()));
}

// In order, so that the hash does not show in a snapshot.
void DistinctValues::for_each(const Visit& visit) const {
  std::vector<Slot> values;
  values.reserve(size());
  for (const Slot& slot : slots()) {
    if (slot.times != 0) values.push_back(addressed(slot, texts_.data()));
  }
  const auto words_of = [](const Slot& slot) {
    return PackedText{std::bit_cast<const char*>(slot.head), slot.tail};
  };
  std::ranges::sort(values, [&](const Slot& a, const Slot& b) {
    return is_text_ ? words_of(a).view() < words_of(b).view()
                    : std::tie(a.head, a.tail) < std::tie(b.head, b.tail);
  });
  std::vector<std::byte> item(spec_.item.size());
  for (const Slot& value : values) {
    std::memcpy(&item[spec_.value.offset], &value, size_of(spec_.value.storage));
    spec_.number.in(item.data()) = value.times;
    visit(item.data());
  }
}

void DistinctValues::adopt(std::byte* item) {
  Slot value = slot_of(spec_.value.read(item));
  value.times = spec_.number.in(item);
  if (value.times > 0) increase(value);
}

}  // namespace flowjit::state
