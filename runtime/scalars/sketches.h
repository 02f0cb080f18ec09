#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "runtime/value.h"

// Both sketches depend only on which values they were given, and not on how those were ordered,
// split or merged. Snapshots hold them, so neither the hash nor the rounding may change.
namespace flowjit {

// Equal for numbers of equal value, whatever their types, and for an instant in either precision.
uint64_t sketch_hash(Type type, const Datum& value, int64_t nanos_per_tick);

// Counts distinct hashes: exactly while they fit in its 16 kB, and then with a standard error of
// 0.81%.
class HyperLogLog {
 public:
  void add(uint64_t hash);
  void merge(const HyperLogLog& other);
  int64_t estimate() const;

  size_t heap_bytes() const { return hashes_.capacity() * sizeof(uint64_t) + registers_.size(); }
  std::string_view saved() const;
  // False if no sketch is saved as that.
  bool merge_saved(std::string_view bytes);

 private:
  void add_to_registers(uint64_t hash);
  void make_dense();

  std::vector<uint64_t> hashes_;  // In order, until there are registers.
  std::vector<uint8_t> registers_;
  mutable std::optional<int64_t> estimate_;
};

// The nearest float of 7 significant bits. It is within 0.79%, and exact for whole numbers to 128.
double sketch_bucket(double value);

}  // namespace flowjit
