#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "runtime/scalars/scalar.h"
#include "runtime/state/layout.h"

namespace flowjit::state {

enum class CollectionKind : uint8_t {
  Sample,        // Floats, for quantiles of a window.
  RankedSample,  // Floats kept split at `fraction`, for a quantile that is read at every row.
  Distinct,
  Texts,  // In arrival order, for string_agg.
  Rows,   // In arrival order, for `each`.
};

struct CollectionSpec {
  CollectionKind kind = CollectionKind::Sample;
  Type type;
  double fraction = 0;
  std::string separator;
  Layout row;
  int scale = 0;  // Of the decimals that a sample's floats were made from.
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
  virtual void save(SnapshotWriter& writer) const = 0;
  virtual void load(SnapshotReader& reader) = 0;

 protected:
  void weigh(size_t bytes) { meter_.bytes += bytes - std::exchange(bytes_, bytes); }

  const CollectionSpec& spec_;
  Meter& meter_;

 private:
  size_t bytes_ = 0;
};

// Every kind but Rows.
class ValueCollection : public Collection {
 public:
  using Collection::Collection;

  virtual void add(const Datum& value, int64_t arrival) = 0;
  // `value` is the oldest one that it holds.
  virtual void remove(const Datum& value) = 0;
  virtual Datum result(double fraction, Scratch& scratch) = 0;
};

class RowCollection final : public Collection {
 public:
  using Collection::Collection;
  ~RowCollection() override;

  std::byte* add(int64_t arrival);
  size_t size() const { return arrivals_.size(); }
  std::byte* at(size_t index) { return bytes_.data() + index * spec_.row.size(); }

  void absorb(Collection& other) override;
  void save(SnapshotWriter& writer) const override;
  void load(SnapshotReader& reader) override;

 private:
  std::vector<int64_t> arrivals_;
  std::vector<std::byte> bytes_;
};

// Appends bytes that are equal exactly when the values are equal as keys.
void append_identity(std::string& bytes, Type type, const Datum& value);

}  // namespace flowjit::state
