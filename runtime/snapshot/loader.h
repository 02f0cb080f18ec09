#pragma once

#include <memory>
#include <vector>

#include "base/calendar.h"
#include "runtime/snapshot/contents.h"
#include "runtime/state/meter.h"

namespace flowjit::snapshot {

bool is_wider(Type from, Type to);

// How saved values become those of the program that restores them.
struct Conversion {
  Zone zone;
  int64_t ticks = 1;            // For each saved one: 1000 from microseconds to nanoseconds.
  std::vector<int64_t> inputs;  // For each saved input its number now, or -1.
  // A column that has had no values may have become any type, so only values can be refused.
  bool widens_blanks = false;

  // These throw SnapshotError if it does not fit. The infinities stay.
  int64_t time(int64_t saved) const;
  int64_t watermark(int64_t saved) const;
  int64_t origin(int64_t saved) const;
};

// Of a field that is not a ring or a collection. An exact sum gives only its lower 128 bits.
Datum read_value(const FieldShape& field, ByteReader& in);
void skip(const FieldShape& field, ByteReader& in);
// How many items a ring or a collection has, and of a ring the number of its first.
std::pair<size_t, int64_t> read_list_head(const FieldShape& field, ByteReader& in);

// Loads records by their fields' ids. A field that the snapshot lacks keeps its initial value, and
// one that the layout lacks is skipped.
class Loader {
 public:
  // Throws SnapshotError if a field has become narrower.
  Loader(const Shape& shape, const state::Layout& layout, const Conversion& conversion);

  // Into a record that was just created.
  void load(ByteReader& in, std::byte* record, state::Meter& meter) const;

 private:
  struct Target {
    const state::Field* field;
    bool is_copied;  // Its bytes are the same in memory.
    std::unique_ptr<Loader> items;
  };

  void load_field(const FieldShape& from, const Target& to, ByteReader& in, std::byte* record,
                  state::Meter& meter) const;
  void convert(const FieldShape& from, const state::Field& to, ByteReader& in, std::byte* record,
               state::Meter& meter) const;

  const Shape& shape_;
  const state::Layout& layout_;
  const Conversion& conversion_;
  std::vector<std::vector<Target>> targets_;  // For each saved field.
  std::vector<const state::Field*> gaps_;     // Those that the snapshot lacks.
};

}  // namespace flowjit::snapshot
