#include "runtime/state/record_pool.h"

#include <algorithm>
#include <cassert>
#include <cstring>
#include <limits>
#include <stdexcept>

namespace flowjit::state {
namespace {

constexpr size_t kWord = sizeof(int64_t);
constexpr size_t kMaxWords = std::numeric_limits<Ref>::max();

}  // namespace

RecordPool::RecordPool(const Layout& layout, Meter& meter)
    : meter_(meter), layout_(layout), stride_(std::max<size_t>(layout.size() / kWord, 1)) {}

Ref RecordPool::create(const std::byte* key) {
  Ref ref = 0;
  if (free_.empty()) {
    if (next + stride_ > capacity_) {
      if (next + stride_ > kMaxWords) {
        throw std::length_error("one table of state has reached its limit of 32 GiB");
      }
      const size_t capacity = std::min(next + std::max(stride_, next / 2), kMaxWords);
      records =
          static_cast<std::byte*>(resize(records, capacity_ * kWord, capacity * kWord, meter_));
      capacity_ = capacity;
    }
    ref = static_cast<Ref>(next);
    next += stride_;
  } else {
    ref = free_.back();
    free_.pop_back();
  }
  ++live_records;
  room = 0;
  layout_.create(at(ref), key, meter_);
  return ref;
}

void RecordPool::free(Ref ref) {
  assert(ref >= kFirstRef && ref < next && (ref - kFirstRef) % stride_ == 0);
  if (layout_.owns_memory()) layout_.release(at(ref), meter_);
  std::memset(at(ref), 0, stride_ * kWord);
  free_.push_back(ref);
  --live_records;
  room = 0;
}

void RecordPool::clear() {
  // A freed record owns nothing, so it needs no skipping.
  for (size_t ref = kFirstRef; layout_.owns_memory() && ref < next; ref += stride_) {
    layout_.release(at(static_cast<Ref>(ref)), meter_);
  }
  free_.clear();
  next = kFirstRef;
  live_records = room = 0;
}

void RecordPool::shrink() {
  clear();
  release(records, capacity_ * kWord, meter_);
  records = nullptr;
  capacity_ = 0;
  free_.shrink_to_fit();
}

std::vector<Ref> RecordPool::live() const {
  std::vector<bool> freed(next / stride_ + 1);
  for (const Ref ref : free_) freed[(ref - kFirstRef) / stride_] = true;
  std::vector<Ref> refs;
  refs.reserve(live_records);
  for (size_t ref = kFirstRef, index = 0; ref < next; ref += stride_, ++index) {
    if (!freed[index]) refs.push_back(static_cast<Ref>(ref));
  }
  return refs;
}

std::vector<Ref> RecordPool::live_in_order(const Field& serial) const {
  std::vector<Ref> refs = live();
  const auto number = [&](Ref ref) { return serial.in(at(ref)); };
  if (serial.exists() && !std::ranges::is_sorted(refs, {}, number))
    std::ranges::sort(refs, {}, number);
  return refs;
}

}  // namespace flowjit::state
