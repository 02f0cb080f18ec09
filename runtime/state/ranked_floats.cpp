#include "runtime/state/ranked_floats.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <utility>

namespace flowjit::state {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr size_t kPadding = 16;
constexpr size_t kShortLeaf = 128;
constexpr size_t kMostCursors = 8;

// Takes `gone` out of sorted values and puts `value` in, with no search and no branch. An infinity
// stands for neither. Each place first takes the next value if it is not below `gone`; then it
// takes `value`, held between its own and the one before.
template <typename Vector, size_t... kLane>
[[gnu::always_inline]] inline void exchange_in_lanes(double* values, size_t size, double gone,
                                                     double value, std::index_sequence<kLane...>) {
  constexpr size_t kLanes = sizeof...(kLane);
  const Vector come = Vector{} + value;
  Vector earlier = Vector{} - kInfinity;
  Vector own;
  std::memcpy(&own, values, sizeof own);
  for (size_t at = 0; at < size; at += kLanes) {
    Vector later;
    std::memcpy(&later, values + at + kLanes, sizeof later);
    const Vector kept = own < gone ? own : __builtin_shufflevector(own, later, (kLane + 1)...);
    const Vector before = __builtin_shufflevector(earlier, kept, (kLane + kLanes - 1)...);
    const Vector capped = kept < come ? kept : come;
    const Vector result = before > capped ? before : capped;
    std::memcpy(values + at, &result, sizeof result);
    earlier = kept;
    own = later;
  }
}

using Floats2 [[gnu::vector_size(16)]] = double;

#ifdef __x86_64__
using Floats4 [[gnu::vector_size(32)]] = double;
using Floats8 [[gnu::vector_size(64)]] = double;

[[gnu::target("avx512f")]] void exchange_by_eights(double* values, size_t size, double gone,
                                                   double value) {
  exchange_in_lanes<Floats8>(values, size, gone, value, std::make_index_sequence<8>());
}

[[gnu::target("avx2")]] void exchange_by_fours(double* values, size_t size, double gone,
                                               double value) {
  exchange_in_lanes<Floats4>(values, size, gone, value, std::make_index_sequence<4>());
}
#endif

// `size` counts the values before or after, whichever are more.
void exchange(double* values, size_t size, double gone, double value) {
  if (size > 2 * kShortLeaf) {
    double* const end = values + size;
    double* const from = std::min(std::lower_bound(values, end, gone), end - 1);
    double* const to = std::lower_bound(values, end, value);
    *(from < to ? std::copy(from + 1, to, from) : std::copy_backward(to, from, from + 1) - 1) =
        value;
    return;
  }
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) return exchange_by_eights(values, size, gone, value);
  if (__builtin_cpu_supports("avx2")) return exchange_by_fours(values, size, gone, value);
#endif
  exchange_in_lanes<Floats2>(values, size, gone, value, std::make_index_sequence<2>());
}

}  // namespace

RankedFloats::RankedFloats(std::span<const double> sorted) : size_(sorted.size()) {
  const size_t most = size_ <= leaf_limit() ? size_ : leaf_limit() * 3 / 4;
  do {
    const size_t size = std::min(most, sorted.size());
    if (!leaves_.empty()) bounds_.push_back(sorted.front());
    resize(leaves_.emplace_back(), size);
    std::copy_n(sorted.begin(), size, leaves_.back().padded.begin());
    sorted = sorted.subspan(size);
  } while (!sorted.empty());
}

size_t RankedFloats::leaf_limit() const {
  return std::max(kShortLeaf, size_t{1} << std::bit_width(size_) / 2 >> 1);
}

inline void RankedFloats::resize(Leaf& leaf, size_t size) {
  leaf.size = size;
  const size_t room = leaf.padded.size();
  if (size + kPadding > room || room > 4 * (size + kPadding)) [[unlikely]]
    reallocate(leaf);
}

void RankedFloats::reallocate(Leaf& leaf) {
  const size_t size = leaf.size;
  const size_t room = leaf.padded.size();
  Floats padded(size + size / 2 + kPadding, kInfinity);
  std::copy_n(leaf.padded.begin(), std::min(size, room), padded.begin());
  bytes_ += (padded.size() - room) * sizeof(double);
  leaf.padded = std::move(padded);
}

// The first that may hold it.
inline size_t RankedFloats::leaf_for(double value) const {
  size_t first = 0;
  for (size_t left = leaves_.size(); left > 1; left -= left / 2) {
    first += left / 2 & -size_t{bounds_[first + left / 2 - 1] < value};
  }
  return first;
}

inline size_t RankedFloats::leaf_with(double value) const {
  size_t index = leaf_for(value);
  while (index < bounds_.size() && bounds_[index] == value &&
         leaves_[index].padded[leaves_[index].size - 1] != value) {
    ++index;
  }
  return index;
}

inline void RankedFloats::count(size_t leaf, size_t change) {
  size_ += change;
  for (Cursor& cursor : cursors_) cursor.before += change & -size_t{leaf < cursor.leaf};
}

void RankedFloats::insert_into(size_t index, double value) {
  Leaf& leaf = leaves_[index];
  resize(leaf, leaf.size + 1);
  exchange(leaf.padded.data(), leaf.size, kInfinity, value);
  count(index, 1);
  if (leaf.size <= kShortLeaf || leaf.size <= leaf_limit()) return;
  Leaf upper;
  resize(upper, leaf.size / 2);
  const auto moved = leaf.padded.begin() + static_cast<ptrdiff_t>(leaf.size -= upper.size);
  std::swap_ranges(moved, moved + static_cast<ptrdiff_t>(upper.size), upper.padded.begin());
  bounds_.insert(bounds_.begin() + static_cast<ptrdiff_t>(index), upper.padded[0]);
  leaves_.insert(leaves_.begin() + static_cast<ptrdiff_t>(index) + 1, std::move(upper));
  for (Cursor& cursor : cursors_) cursor.leaf += index < cursor.leaf ? 1 : 0;
}

void RankedFloats::erase_from(size_t index, double gone) {
  Leaf& leaf = leaves_[index];
  exchange(leaf.padded.data(), leaf.size, gone, kInfinity);
  resize(leaf, leaf.size - 1);
  count(index, -1);
  if (leaf.size != 0 || bounds_.empty()) return;
  bytes_ -= leaf.padded.size() * sizeof(double);
  bounds_.erase(bounds_.begin() + static_cast<ptrdiff_t>(std::min(index, bounds_.size() - 1)));
  leaves_.erase(leaves_.begin() + static_cast<ptrdiff_t>(index));
  for (Cursor& cursor : cursors_) {
    cursor.leaf -= index < cursor.leaf ? 1 : 0;
    if (cursor.leaf == leaves_.size()) cursor.before -= leaves_[--cursor.leaf].size;
  }
}

void RankedFloats::insert(double value) { insert_into(leaf_for(value), value); }
void RankedFloats::erase(double gone) { erase_from(leaf_with(gone), gone); }

void RankedFloats::replace(double gone, double value) {
  const size_t from = leaf_with(gone);
  const size_t to = leaf_for(value);
  if (from == to) return exchange(leaves_[to].padded.data(), leaves_[to].size, gone, value);
  const size_t leaves = leaves_.size();
  erase_from(from, gone);
  insert_into(leaves == leaves_.size() ? to : leaf_for(value), value);
}

std::pair<double, double> RankedFloats::at(size_t rank) {
  Cursor first;
  Cursor* cursor = &first;
  if (!bounds_.empty()) {
    const auto distance = [&](const Cursor& each) {
      return std::max(each.before, rank) - std::min(each.before, rank);
    };
    const auto nearest = std::ranges::min_element(cursors_, {}, distance);
    const bool is_far = nearest == cursors_.end() || distance(*nearest) > 4 * leaf_limit();
    cursor = is_far && cursors_.size() < kMostCursors ? &cursors_.emplace_back() : &*nearest;
    while (rank < cursor->before) cursor->before -= leaves_[--cursor->leaf].size;
    while (rank >= cursor->before + leaves_[cursor->leaf].size)
      cursor->before += leaves_[cursor->leaf++].size;
  }
  const Leaf& leaf = leaves_[cursor->leaf];
  const size_t index = rank - cursor->before;
  if (index + 1 < leaf.size) return {leaf.padded[index], leaf.padded[index + 1]};
  return {leaf.padded[index],
          rank + 1 < size_ ? leaves_[cursor->leaf + 1].padded[0] : leaf.padded[index]};
}

std::pair<size_t, size_t> RankedFloats::count_around(double value) const {
  size_t below = 0;
  size_t equal = 0;
  const size_t first = leaf_for(value);
  for (size_t index = 0; index < first; ++index) below += leaves_[index].size;
  for (size_t index = first;
       index == first || (index < leaves_.size() && bounds_[index - 1] == value); ++index) {
    const std::span values = std::span(leaves_[index].padded).first(leaves_[index].size);
    if (!values.empty() && values.front() == value && values.back() == value) {
      equal += values.size();
      continue;
    }
    for (const double each : values) {
      below += each < value ? 1 : 0;
      equal += each == value ? 1 : 0;
    }
  }
  return {below, equal};
}

}  // namespace flowjit::state
