#pragma once

#include <cassert>

#include "runtime/scalars/sketches.h"
#include "runtime/state/collection.h"

namespace flowjit::state {

// Nothing can be taken out of it.
class DistinctSketch final : public ValueCollection {
 public:
  using ValueCollection::ValueCollection;

  void add(const Datum& value, int64_t arrival) override;
  void remove(const Datum& /*value*/) override { assert(!"it only grows"); }
  void add_all(const ValueCollection& other) override;
  Datum result(double /*parameter*/, Scratch& /*scratch*/) override {
    return Datum::of_int(sketch_.estimate());
  }
  void absorb(Collection& other) override;
  size_t size() const override { return 1; }
  void for_each(const Visit& visit) const override;
  void adopt(std::byte* item) override;

 private:
  void reweigh() { weigh(sizeof *this + sketch_.heap_bytes()); }

  HyperLogLog sketch_;
};

// How many values lie in each bucket, of which there are 64 to a doubling.
class Histogram final : public ValueCollection {
 public:
  using ValueCollection::ValueCollection;

  void add(const Datum& value, int64_t /*arrival*/) override {
    count(sketch_bucket(value.real), 1);
  }
  void remove(const Datum& value) override { count(sketch_bucket(value.real), -1); }
  void add_all(const ValueCollection& other) override { count_all(other, 1); }
  void remove_all(const ValueCollection& other) override { count_all(other, -1); }
  Datum result(double fraction, Scratch& scratch) override;
  void absorb(Collection& other) override;
  size_t size() const override { return buckets_.size() + (nans_ != 0 ? 1 : 0); }
  void for_each(const Visit& visit) const override;
  void adopt(std::byte* item) override;

 private:
  struct Bucket {
    double value;
    int64_t times;
  };

  void count(double value, int64_t times);
  void count_all(const ValueCollection& other, int64_t sign);

  std::vector<Bucket> buckets_;  // In order. None is empty.
  int64_t total_ = 0;            // Of those.
  int64_t nans_ = 0;
  // The last read was in this bucket, which has so many values before it.
  size_t read_ = 0;
  int64_t before_read_ = 0;
};

}  // namespace flowjit::state
