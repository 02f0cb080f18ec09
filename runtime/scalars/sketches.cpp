#include "runtime/scalars/sketches.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <iterator>
#include <limits>
#include <numbers>
#include <utility>

#include "base/arithmetic.h"
#include "runtime/scalars/decimal.h"

namespace flowjit {
namespace {

constexpr int kIndexBits = 14;
constexpr size_t kRegisters = size_t{1} << kIndexBits;
constexpr size_t kRankBits = 64 - kIndexBits;
// One fewer than fit, so that the size of a saved sketch tells its form.
constexpr size_t kMostHashes = kRegisters / sizeof(uint64_t) - 1;

template <typename Number>
uint64_t hash_of(Number number) {
  return XXH3_64bits(&number, sizeof number);
}

uint64_t hash_of_float(double real) {
  if (std::abs(real) < 0x1p127 && real == std::floor(real))
    return hash_of(static_cast<Int128>(real));
  return hash_of(std::isnan(real) ? std::numeric_limits<double>::quiet_NaN() : real);
}

uint64_t hash_of_decimal(Int128 digits, int scale) {
  for (; scale > 0 && digits % 10 == 0; --scale) digits /= 10;
  if (scale == 0) return hash_of(digits);
  const bool float_tells_it = -kPowersOfTen[15] < digits && digits < kPowersOfTen[15];
  return float_tells_it ? hash_of(decimal_to_float(digits, scale))
                        : hash_of(std::array{digits, Int128{scale}});
}

// The correction for empty registers, from Ertl's "New cardinality estimation algorithms for
// HyperLogLog sketches". It takes the place of a table of biases.
double sigma(double share) {
  double sum = share;
  double weight = 1;
  for (double before = -1; sum != before; weight *= 2) {
    share *= share;
    before = std::exchange(sum, sum + share * weight);
  }
  return sum;
}

}  // namespace

uint64_t sketch_hash(Type type, const Datum& value, int64_t nanos_per_tick) {
  if (type.is_blob()) return XXH3_64bits(value.text.data, value.text.size);
  if (type == kFloat) return hash_of_float(value.real);
  if (type.kind == TypeKind::Decimal) return hash_of_decimal(value.decimal, type.scale);
  return hash_of(Int128{value.integer} * (type == kTime || type == kDuration ? nanos_per_tick : 1));
}

void HyperLogLog::add_to_registers(uint64_t hash) {
  const auto rank = static_cast<uint8_t>(std::countl_zero(hash << kIndexBits | kRegisters / 2) + 1);
  uint8_t& held = registers_[hash >> kRankBits];
  if (rank <= held) return;
  held = rank;
  estimate_.reset();
}

void HyperLogLog::make_dense() {
  registers_.resize(kRegisters);
  for (const uint64_t hash : std::exchange(hashes_, {})) add_to_registers(hash);
}

void HyperLogLog::add(uint64_t hash) {
  if (!registers_.empty()) return add_to_registers(hash);
  const auto place = std::ranges::lower_bound(hashes_, hash);
  if (place != hashes_.end() && *place == hash) return;
  hashes_.insert(place, hash);
  if (hashes_.size() > kMostHashes) make_dense();
}

void HyperLogLog::merge(const HyperLogLog& other) {
  if (!other.registers_.empty()) {
    make_dense();
    std::ranges::transform(registers_, other.registers_, registers_.begin(),
                           [](uint8_t a, uint8_t b) { return std::max(a, b); });
    estimate_.reset();
  } else if (!registers_.empty()) {
    for (const uint64_t hash : other.hashes_) add_to_registers(hash);
  } else {
    std::vector<uint64_t> both;
    both.reserve(hashes_.size() + other.hashes_.size());
    std::ranges::set_union(hashes_, other.hashes_, std::back_inserter(both));
    hashes_ = std::move(both);
    if (hashes_.size() > kMostHashes) make_dense();
  }
}

int64_t HyperLogLog::estimate() const {
  if (registers_.empty()) return std::ssize(hashes_);
  if (estimate_) return *estimate_;
  std::array<uint32_t, kRankBits + 2> with_rank{};
  for (const uint8_t rank : registers_) ++with_rank[rank];
  double sum = 0;
  for (size_t rank = kRankBits + 1; rank > 0; --rank) sum = (sum + with_rank[rank]) / 2;
  constexpr double kCount = kRegisters;
  sum += kCount * sigma(with_rank[0] / kCount);
  // It is known to have had more than it could list.
  return estimate_.emplace(std::max<int64_t>(
      std::llround(kCount * kCount / (2 * std::numbers::ln2 * sum)), kMostHashes + 1));
}

std::string_view HyperLogLog::saved() const {
  if (!registers_.empty()) return {reinterpret_cast<const char*>(registers_.data()), kRegisters};
  return {reinterpret_cast<const char*>(hashes_.data()), hashes_.size() * sizeof(uint64_t)};
}

bool HyperLogLog::merge_saved(std::string_view bytes) {
  if (bytes.empty() || bytes.size() > kRegisters || bytes.size() % sizeof(uint64_t) != 0)
    return false;
  HyperLogLog other;
  if (bytes.size() == kRegisters) {
    other.registers_.assign(bytes.begin(), bytes.end());
    if (std::ranges::max(other.registers_) > kRankBits + 1) return false;
  } else {
    other.hashes_.resize(bytes.size() / sizeof(uint64_t));
    std::memcpy(other.hashes_.data(), bytes.data(), bytes.size());
    if (!std::ranges::is_sorted(other.hashes_)) return false;
  }
  merge(other);
  return true;
}

double sketch_bucket(double value) {
  if (value == 0 || !std::isfinite(value)) return value + 0.0;
  // The leading zeros of a subnormal number are not significant.
  if (!std::isnormal(value)) return sketch_bucket(value * 0x1p64) * 0x1p-64;
  constexpr uint64_t kStep = uint64_t{1} << 46;
  const uint64_t bits = std::bit_cast<uint64_t>(value) + kStep / 2;
  const auto rounded = std::bit_cast<double>(bits & -kStep);
  return std::isinf(rounded) ? std::copysign(std::numeric_limits<double>::max(), value) : rounded;
}

}  // namespace flowjit
