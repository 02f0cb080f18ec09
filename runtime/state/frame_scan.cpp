#include "runtime/state/frame_scan.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <deque>
#include <functional>
#include <limits>
#include <numeric>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

namespace flowjit::state {
namespace {

// Calls `visit` with each null's distance from `begin`.
template <typename Visit>
void for_each_null(const ColumnView& column, size_t begin, size_t end, Visit visit) {
  if (column.validity == nullptr) return;
  constexpr size_t kRowsAtOnce = 56;
  for (size_t done = 0; begin + done < end; done += kRowsAtOnce) {
    const size_t rows = std::min(kRowsAtOnce, end - begin - done);
    const size_t bit = column.bit_offset + begin + done;
    uint64_t valid = 0;
    std::memcpy(&valid, column.validity + bit / 8, (bit % 8 + rows + 7) / 8);
    uint64_t nulls = (~valid >> bit % 8) & ((uint64_t{1} << rows) - 1);
    for (; nulls != 0; nulls &= nulls - 1) visit(done + std::countr_zero(nulls));
  }
}

class CountScan final : public FrameScan {
 public:
  explicit CountScan(int64_t size) : size_(size) {}

  const void* take(const ColumnView& column, size_t begin, size_t end, int64_t seen) override {
    const auto rows = static_cast<int64_t>(end - begin);
    const int64_t count = std::min(seen, size_) - std::ssize(nulls_);
    const ptrdiff_t earlier_nulls = std::ssize(nulls_);
    for_each_null(column, begin, end,
                  [&](size_t row) { nulls_.push_back(seen + static_cast<int64_t>(row)); });
    if (count == size_ && nulls_.empty()) {
      full_.resize(std::max(full_.size(), end - begin), size_);
      return full_.data();
    }
    // First how each row changes the count.
    changes_.assign(rows, 0);
    std::fill_n(changes_.begin(), std::clamp<int64_t>(size_ - seen, 0, rows), 1);
    std::for_each(nulls_.begin() + earlier_nulls, nulls_.end(),
                  [&](int64_t null) { --changes_[null - seen]; });
    for (; !nulls_.empty() && seen + rows - nulls_.front() > size_; nulls_.pop_front()) {
      ++changes_[nulls_.front() - seen + size_];
    }
    counts_.resize(std::max(counts_.size(), end - begin));
    std::inclusive_scan(changes_.begin(), changes_.end(), counts_.begin(), std::plus<>(), count);
    return counts_.data();
  }

  size_t bytes() const override { return nulls_.size() * sizeof(int64_t); }

  std::unique_ptr<FrameScan> copy() const override { return std::make_unique<CountScan>(*this); }

  Int128 total(int64_t row, int64_t seen) const override {
    return values_among(row, std::max(row + 1, seen - seen % size_));
  }
  Int128 back(int64_t seen) const override { return values_among(seen - seen % size_, seen); }
  // Of the totals 3, 2, 2, 1 before a split, the second is a null's: the next is no less.
  void restore(int64_t row, int64_t split, const Datum& total) override {
    if (row < split && std::exchange(restored_, total.integer) == total.integer) {
      nulls_.push_back(row - 1);
    }
    if (row + 1 >= split && total.integer == 0) nulls_.push_back(row);
  }

 private:
  int64_t values_among(int64_t begin, int64_t end) const {
    return end - begin -
           (std::ranges::lower_bound(nulls_, end) - std::ranges::lower_bound(nulls_, begin));
  }

  int64_t size_;
  int64_t restored_ = -1;
  std::deque<int64_t> nulls_;  // The numbers of those in the frame.
  std::vector<int8_t> changes_;
  std::vector<int64_t> counts_;
  std::vector<int64_t> full_;  // All `size_`.
};

template <typename Number, typename Wide>
struct Summed {
  using Value = Number;
  using Total = Wide;
  static constexpr Value kNeutral = 0;
  static Total combine(Total older, Total newer) { return older + newer; }
};

template <typename Number, bool kWantsGreatest>
struct Extreme {
  using Value = Number;
  using Total = Number;
  using Limits = std::numeric_limits<Number>;
  static constexpr Value kLeast = Limits::has_infinity ? -Limits::infinity() : Limits::min();
  static constexpr Value kGreatest = Limits::has_infinity ? Limits::infinity() : Limits::max();
  static constexpr Value kNeutral = kWantsGreatest ? kLeast : kGreatest;

  static Total combine(Total older, Total newer) {
    if constexpr (std::is_floating_point_v<Number>) {
      if (std::isnan(newer)) [[unlikely]] {
        return newer;
      }
    }
    return kWantsGreatest ? std::max(older, newer) : std::min(older, newer);
  }
};

// Rows fall into blocks of the frame's size, counted from the first row ever, so batches leave no
// mark on a float sum. A frame is a suffix of the last block and a prefix of this one.
template <typename Rule>
class BlockScan final : public FrameScan {
 public:
  explicit BlockScan(int64_t size) : size_(size) {}

  const void* take(const ColumnView& column, size_t begin, size_t end, int64_t seen) override {
    std::span<const Value> rows(static_cast<const Value*>(column.values) + begin, end - begin);
    // The next call's rows are fetched meanwhile.
    const Value* const ahead = rows.data() + rows.size();
    if (column.validity != nullptr) {
      without_nulls_.assign(rows.begin(), rows.end());
      for_each_null(column, begin, end, [&](size_t row) { without_nulls_[row] = Rule::kNeutral; });
      rows = without_nulls_;
    }
    totals_.resize(std::max(totals_.size(), rows.size()));
    make_room(seen + rows.size());
    const size_t position = seen % size_;
    const size_t head = std::min(rows.size(), position == 0 ? 0 : size_ - position);
    const size_t tail = (rows.size() - head) % size_;
    take_part(rows.first(head), position, totals_.data(), ahead);
    take_blocks(rows.subspan(head, rows.size() - head - tail), totals_.data() + head, ahead + head);
    take_part(rows.last(tail), 0, totals_.data() + rows.size() - tail, ahead + rows.size() - tail);
    return totals_.data();
  }

  size_t bytes() const override { return (block_.size() + suffixes_.size()) * sizeof(Total); }

  std::unique_ptr<FrameScan> copy() const override { return std::make_unique<BlockScan>(*this); }

  Int128 total(int64_t row, int64_t seen) const override {
    return bits_of((row / size_ == seen / size_ ? block_ : suffixes_)[row % size_]);
  }
  Int128 back(int64_t /*seen*/) const override { return bits_of(prefix_); }
  void restore(int64_t row, int64_t split, const Datum& total) override {
    Total value = Rule::kNeutral;
    if (!total.null) std::memcpy(&value, &total.decimal, sizeof value);
    make_room(row + 1);
    if (row < split) {
      suffixes_[row % size_] = value;
    } else {
      const auto own = static_cast<Value>(value);
      take_part({&own, 1}, row % size_, &value, &own);
    }
  }

 private:
  using Value = typename Rule::Value;
  using Total = typename Rule::Total;

  static Int128 bits_of(Total total) {
    Int128 bits = 0;
    std::memcpy(&bits, &total, sizeof total);
    return bits;
  }
  size_t rows_held(size_t seen) const { return std::min(seen, size_); }

  // Memory follows the rows, not the size that a query asks for.
  void make_room(size_t seen) {
    block_.resize(rows_held(seen) + 1, Rule::kNeutral);
    suffixes_.resize(block_.size(), Rule::kNeutral);
  }

  void take_part(std::span<const Value> rows, size_t position, Total* totals, const Value* ahead) {
    Total prefix = prefix_;
    for (const Value value : rows) {
      __builtin_prefetch(ahead++);
      prefix = Rule::combine(prefix, value);
      block_[position++] = value;
      *totals++ = Rule::combine(suffixes_[position], prefix);
    }
    prefix_ = prefix;
    if (position < size_) return;
    Total suffix = prefix_ = Rule::kNeutral;
    for (size_t at = size_; at-- > 0;) block_[at] = suffix = Rule::combine(block_[at], suffix);
    block_.swap(suffixes_);
  }

  // Both scans in one loop, so that neither waits for its own last result.
  void take_blocks(std::span<const Value> rows, Total* totals, const Value* ahead) {
    const size_t size = size_;
    Total* last = suffixes_.data();
    Total* next = block_.data();
    const Value* const end = rows.data() + rows.size();
    for (const Value* values = rows.data(); values != end; values += size, totals += size) {
      Total prefix = Rule::kNeutral;
      Total suffix = Rule::kNeutral;
      for (size_t at = 0, back = size; back-- > 0; ++at) {
        __builtin_prefetch(ahead++);
        prefix = Rule::combine(prefix, values[at]);
        totals[at] = Rule::combine(last[at + 1], prefix);
        next[back] = suffix = Rule::combine(values[back], suffix);
      }
      std::swap(last, next);
    }
    if (last != suffixes_.data()) block_.swap(suffixes_);
  }

  size_t size_;
  Total prefix_ = Rule::kNeutral;
  // These two end in a neutral value.
  std::vector<Total> block_;
  std::vector<Total> suffixes_;
  std::vector<Value> without_nulls_;
  std::vector<Total> totals_;
};

}  // namespace

std::unique_ptr<FrameScan> FrameScan::make(Kind kind, int64_t size) {
  switch (kind) {
    case Kind::FloatSum:
      return std::make_unique<BlockScan<Summed<double, double>>>(size);
    case Kind::IntSum:
      return std::make_unique<BlockScan<Summed<int64_t, Int128>>>(size);
    case Kind::FloatMin:
      return std::make_unique<BlockScan<Extreme<double, false>>>(size);
    case Kind::IntMin:
      return std::make_unique<BlockScan<Extreme<int64_t, false>>>(size);
    case Kind::FloatMax:
      return std::make_unique<BlockScan<Extreme<double, true>>>(size);
    case Kind::IntMax:
      return std::make_unique<BlockScan<Extreme<int64_t, true>>>(size);
    default:
      return std::make_unique<CountScan>(size);
  }
}

}  // namespace flowjit::state
