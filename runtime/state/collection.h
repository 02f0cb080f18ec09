#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "runtime/scalars/scalar.h"
#include "runtime/state/layout.h"

namespace flowjit::state {

enum class CollectionKind : uint8_t {
  Sample,       // Floats, for quantiles.
  SplitSample,  // Floats kept split at `fraction`, which is read at every row. None leaves.
  Histogram,    // Floats by their buckets, for approx_quantile.
  Ranks,        // Floats, and which came last.
  Sketch,       // For approx_count_distinct.
  Frequencies,  // For mode and most_common.
  Distinct,
  Map,    // A handler's.
  List,   // For collect.
  Texts,  // In arrival order, for string_agg.
  Rows,   // In arrival order, for `each`.
};

struct CollectionSpec {
  // `row` is for Rows, and `of` for the others. A Map's `row` has its key.
  CollectionSpec(CollectionKind kind, Field of, Layout row = {});

  CollectionKind kind;
  Layout item;
  Field value;
  Field number;  // How often a distinct value came, or when a text, a row or a key did.
  Field time;    // Of a List's value.
  Field bytes;   // A Sketch is one item. Its value only has the type.
  double fraction = 0;
  int scale = 0;  // Of the decimals that a sample's floats were made from.
  std::string separator;
  int64_t nanos_per_tick = 1;
};

// The state of an aggregate that grows with its rows.
class Collection {
 public:
  static Collection& ensure(Collection*& slot, const CollectionSpec& spec, Meter& meter);

  Collection(const CollectionSpec& spec, Meter& meter) : spec_(spec), meter_(meter) {}
  Collection(const Collection&) = delete;
  Collection& operator=(const Collection&) = delete;
  virtual ~Collection() { meter_.bytes -= bytes_; }

  // Leaves `other`, which is of the same kind, fit only to be destroyed.
  virtual void absorb(Collection& other) = 0;

  // Its items, as records of the spec's `item`. Those that it adopts may be left empty.
  using Visit = std::function<void(const std::byte*)>;
  virtual size_t size() const = 0;
  virtual void for_each(const Visit& visit) const = 0;
  virtual void adopt(std::byte* item) = 0;

 protected:
  void weigh(size_t bytes) { meter_.add(bytes - std::exchange(bytes_, bytes)); }

  const CollectionSpec& spec_;
  Meter& meter_;

 private:
  size_t bytes_ = 0;
};

// Every kind but Map and Rows.
class ValueCollection : public Collection {
 public:
  using Collection::Collection;

  virtual void add(const Datum& value, int64_t arrival) = 0;
  // It holds `value`; and if order matters to it, as its oldest.
  virtual void remove(const Datum& value) = 0;
  // The same for all the values of another of its kind, to which order does not matter.
  virtual void add_all(const ValueCollection& other);
  virtual void remove_all(const ValueCollection& other);
  // The parameter is the aggregate's, so that several can read one collection.
  virtual Datum result(double parameter, Scratch& scratch) = 0;
};

class RowCollection final : public Collection {
 public:
  using Collection::Collection;
  ~RowCollection() override;

  std::byte* add(int64_t arrival);
  std::byte* at(size_t index) { return bytes_.data() + index * spec_.item.size(); }
  void absorb(Collection& other) override;

  size_t size() const override { return size_; }
  void for_each(const Visit& visit) const override;
  void adopt(std::byte* item) override;

 private:
  size_t size_ = 0;
  std::vector<std::byte> bytes_;
};

// Appends bytes that are equal exactly when the values are equal as keys.
void append_identity(std::string& bytes, Type type, const Datum& value);

}  // namespace flowjit::state
