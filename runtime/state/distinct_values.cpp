#include "runtime/state/distinct_values.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <tuple>
#include <vector>

#include "base/downcast.h"

namespace flowjit::state {
namespace {

constexpr size_t kFewestSlots = 16;
constexpr size_t kSlotsInCache = 512;  // Of one key, as there may be many.
constexpr size_t kMostWaiting = 32;
constexpr size_t kStep = 16;

// These two take 16 bytes or more. The last step overlaps the one before it, so that most texts
// take just two, with no call.
bool are_same_bytes(const char* a, const char* b, size_t size) {
  for (size_t at = kStep; at + kStep < size; at += kStep) {
    if (std::memcmp(a + at, b + at, kStep) != 0) return false;
  }
  return std::memcmp(a, b, kStep) == 0 &&
         std::memcmp(a + size - kStep, b + size - kStep, kStep) == 0;
}

void copy_bytes(char* to, const char* from, size_t size) {
  if (size > 2 * kStep) std::memcpy(to + kStep, from + kStep, size - 2 * kStep);
  std::memcpy(to, from, kStep);
  std::memcpy(to + size - kStep, from + size - kStep, kStep);
}

}  // namespace

// A table that is filled in the order of another's slots would cluster if both hashed alike.
DistinctValues::DistinctValues(const CollectionSpec& spec, Meter& meter)
    : ValueCollection(spec, meter),
      is_text_(spec.value.type.is_blob()),
      multiplier_(std::bit_cast<uintptr_t>(this) * 0x9E3779B97F4A7C15 | 1) {}

inline DistinctValues::Slot DistinctValues::slot_of(const Datum& value) const {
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

inline size_t DistinctValues::home_of(const Slot& value) const {
  const auto product =
      static_cast<__uint128_t>((is_long(value) ? 0 : value.head) ^ 0x2545F4914F6CDD1D) *
      (value.tail ^ multiplier_);
  return static_cast<uint64_t>(product ^ product >> 64) * multiplier_ >> shift_;
}

// Its slot, or else an empty one for it.
inline DistinctValues::Slot& DistinctValues::find(const Slot& value, size_t home) const {
  for (size_t index = home;; index = (index + 1) & (slot_count_ - 1)) {
    Slot& slot = slots_[index];
    if (slot.times == 0) return slot;
    if (slot.tail != value.tail) continue;
    if (is_long(slot) ? are_same_bytes(&texts_[slot.head], std::bit_cast<const char*>(value.head),
                                       slot.tail & PackedText::kMaxSize)
                      : slot.head == value.head) {
      return slot;
    }
  }
}

void DistinctValues::reweigh() {
  weigh(sizeof *this + slot_count_ * sizeof(Slot) + text_room_ +
        (waiting_.data() != nullptr ? kMostWaiting * sizeof(Waiting) : 0));
}

void DistinctValues::rebuild(size_t slot_count) {
  weigh(sizeof *this + slot_count * sizeof(Slot) + text_room_);
  const std::span old = slots();
  Block<Slot> block;
  std::fill_n(block.reserve(slot_count), slot_count, Slot());
  std::swap(block, slots_);
  slot_count_ = slot_count;
  shift_ = std::countl_zero(slot_count - 1);
  // Which slots are taken cannot be foreseen, so they are first gathered without a branch.
  size_t taken = 0;
  for (const Slot& slot : old) taken += (old[taken] = slot).times != 0 ? 1 : 0;
  for (const Slot& slot : old.first(taken)) {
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

void DistinctValues::make_room_for(size_t values) {
  if (size_ + values > slot_count_ / 8 * 5) rebuild(std::max(2 * slot_count_, kFewestSlots));
}

void DistinctValues::increase(const Slot& value) {
  make_room_for(1);
  increase(value, home_of(value));
}

inline void DistinctValues::increase(const Slot& value, size_t home) {
  Slot& slot = find(value, home);
  if (slot.times != 0) {
    slot.times += value.times;
    return;
  }
  Slot own = value;
  if (is_long(value)) {
    const size_t size = value.tail & PackedText::kMaxSize;
    if (text_end_ + size > text_room_) reserve_texts(size);
    copy_bytes(&texts_[text_end_], std::bit_cast<const char*>(value.head), size);
    own.head = std::exchange(text_end_, text_end_ + size);
  }
  slot = own;
  ++size_;
}

void DistinctValues::decrease(const Slot& value) {
  Slot& slot = find(value, home_of(value));
  slot.times -= value.times;
  if (slot.times != 0) return;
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
  if (waiting_count_ == 0) return self;
  self.make_room_for(waiting_count_);
  const std::span waiting(waiting_.data(), std::exchange(self.waiting_count_, 0));
  std::array<size_t, kMostWaiting> homes;
  for (size_t index = 0; index < waiting.size(); ++index) {
    homes[index] = home_of(waiting[index].value);
    const auto* const slot = reinterpret_cast<const char*>(&slots_[homes[index]]);
    __builtin_prefetch(slot);
    __builtin_prefetch(slot + 2 * sizeof(Slot) - 1);
  }
  for (size_t index = 0; is_text_ && index < waiting.size(); ++index) {
    const Slot& slot = slots_[homes[index]];
    const uint64_t if_alike =
        -uint64_t{slot.tail == waiting[index].value.tail} & -(slot.tail >> 63);
    __builtin_prefetch(texts_.data() + (slot.head & if_alike));
  }
  for (size_t index = 0; index < waiting.size(); ++index)
    self.increase(waiting[index].value, homes[index]);
  return self;
}

void DistinctValues::add(const Datum& value, int64_t /*arrival*/) {
  const Slot slot = slot_of(value);
  if (slot_count_ <= kSlotsInCache || (is_text_ && value.text.size > Waiting::kLongest))
    return increase(slot);
  if (waiting_.data() == nullptr) {
    waiting_.reserve(kMostWaiting);
    reweigh();
  }
  Waiting& waiting = waiting_[waiting_count_++];
  waiting.value = slot;
  if (is_long(slot)) {
    copy_bytes(waiting.text.data(), value.text.data, value.text.size);
    waiting.value.head = std::bit_cast<uint64_t>(waiting.text.data());
  }
  if (waiting_count_ == kMostWaiting) settled();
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

int64_t DistinctValues::times(const Datum& value) const {
  const Slot wanted = slot_of(value);
  return size() == 0 ? 0 : find(wanted, home_of(wanted)).times;
}

std::vector<std::pair<int64_t, Datum>> DistinctValues::counted_values() const {
  std::vector<std::pair<int64_t, Datum>> values;
  values.reserve(size());
  for (const Slot& slot : slots()) {
    if (slot.times == 0) continue;
    Datum value = Datum::of_decimal(static_cast<Int128>(__uint128_t{slot.tail} << 64 | slot.head));
    if (is_long(slot)) {
      value.text = {&texts_[slot.head], slot.tail & PackedText::kMaxSize};
    } else if (is_text_) {
      value.text = {reinterpret_cast<const char*>(&slot), slot.tail >> PackedText::kTagShift};
    }
    values.emplace_back(slot.times, value);
  }
  return values;
}

void DistinctValues::adopt(std::byte* item) {
  Slot value = slot_of(spec_.value.read(item));
  value.times = spec_.number.in(item);
  if (value.times > 0) increase(value);
}

}  // namespace flowjit::state
