#include "runtime/state/distinct_values.h"

#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "runtime/state/snapshot_bytes.h"
#include "runtime/state/stored_text.h"

namespace flowjit::state {

Layout DistinctValues::row_for(Type type) {
  Layout row;
  row.add_keys({Field::of("value", type)});
  row.add({.name = "times"});
  return row;
}

DistinctValues::DistinctValues(const CollectionSpec& spec, Meter& meter)
    : ValueCollection(spec, meter), table_(spec.row, meter) {
  weigh(sizeof *this);
}

void DistinctValues::add(const Datum& value, int64_t /*arrival*/) {
  ++times(find_or_insert(value));
}

void DistinctValues::remove(const Datum& value) {
  const Ref ref = find_or_insert(value);
  if (--times(ref) == 0) table_.erase(ref);
}

Datum DistinctValues::result(double /*fraction*/, Scratch& /*scratch*/) {
  return Datum::of_int(static_cast<int64_t>(table_.size()));
}

void DistinctValues::absorb(Collection& other) {
  const auto& rest = static_cast<DistinctValues&>(other);
  rest.table_.for_each(
      [&](Ref ref) { times(table_.find_or_insert(rest.table_.at(ref))) += rest.times(ref); });
}

void DistinctValues::save(SnapshotWriter& writer) const {
  writer.count(table_.size());
  table_.for_each([&](Ref ref) { spec_.row.save(table_.at(ref), writer); });
}

void DistinctValues::load(SnapshotReader& reader) {
  for (size_t left = reader.count(); left > 0; --left) {
    const Ref ref = table_.create();
    spec_.row.load(table_.at(ref), reader, meter_);
    SnapshotReader::require(times(ref) > 0 && table_.find(table_.at(ref)) == 0);
    table_.link(ref);
  }
}

Ref DistinctValues::find_or_insert(const Datum& value) {
  // Room for the widest value and its null byte.
  alignas(StoredText) std::array<std::byte, sizeof(StoredText) + 1> key{};
  const Field& field = spec_.row.keys().front();
  if (field.type == kFloat) {
    // All NaNs are one value, and so are both zeros.
    const double real =
        std::isnan(value.real) ? std::numeric_limits<double>::quiet_NaN() : value.real + 0.0;
    std::memcpy(key.data(), &real, sizeof real);
  } else if (field.storage == Storage::Text) {
    const StoredText text = StoredText::borrow(value.text.view());
    std::memcpy(key.data(), &text, sizeof text);
  } else {
    std::memcpy(key.data(), &value.decimal, size_of(field.storage));
  }
  return table_.find_or_insert(key.data());
}

int64_t& DistinctValues::times(Ref ref) const {
  return spec_.row.fields().back().in(table_.at(ref));
}

}  // namespace flowjit::state
