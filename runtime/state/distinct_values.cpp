#include "runtime/state/distinct_values.h"

#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/downcast.h"
#include "runtime/state/stored_text.h"

namespace flowjit::state {

DistinctValues::DistinctValues(const CollectionSpec& spec, Meter& meter)
    : ValueCollection(spec, meter), table_(spec.item, meter) {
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
  const auto& rest = downcast<DistinctValues>(other);
  rest.table_.for_each(
      [&](Ref ref) { times(table_.find_or_insert(rest.table_.at(ref))) += rest.times(ref); });
}

Ref DistinctValues::find_or_insert(const Datum& value) {
  // Room for the widest value and its null byte.
  alignas(StoredText) std::array<std::byte, sizeof(StoredText) + 1> key{};
  Datum plain = value;
  // All NaNs are one value, and so are both zeros.
  if (spec_.value.type == kFloat) {
    plain.real =
        std::isnan(value.real) ? std::numeric_limits<double>::quiet_NaN() : value.real + 0.0;
  }
  spec_.value.lend(key.data(), plain);
  return table_.find_or_insert(key.data());
}

}  // namespace flowjit::state
