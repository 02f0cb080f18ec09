#pragma once

#include <cstddef>
#include <cstdint>

namespace bench {

// Stands for a job's results, whatever their order; measure.py has the same. Squares make it depend
// on how rows were grouped, and weights on which key got which result.
struct Digest {
  size_t rows = 0;
  double checksum = 0;

  // `measure` is the sum of a result's `total` and `n`, of those that it has.
  void weigh(int64_t key, double measure) {
    checksum += static_cast<double>(key % 7 + 1) * measure * measure;
  }
};

}  // namespace bench
