#pragma once

#include <cstdint>
#include <span>

#include "compiler/codegen/row.h"
#include "runtime/state/layout.h"

// Reading and writing the fields of state.
namespace flowjit::codegen {

inline ir::Value address_of(ir::Value record, const state::Field& field) {
  assert(field.exists());
  return record.at(field.offset);
}
ir::Kind stored_kind(const state::Field& field);
// The field as it is stored: a Byte, a Float or an integer of its width.
ir::Value load_raw(ir::Value record, const state::Field& field);
void store_raw(ir::Value record, const state::Field& field, ir::Value value);
ir::Value increment(ir::Value address, int64_t by = 1);  // Returns the new value.

// A text stays in the record. `detach` copies it, for when the record may change.
Scalar load(ir::Value record, const state::Field& field);
Scalar detach(const Site& site, const Scalar& scalar);
void store(const Site& site, ir::Value record, const state::Field& field, const Scalar& scalar);

// `initialize` is for memory that owns nothing, and `reset` for a record in use.
void initialize(const Site& site, ir::Value record, const state::Layout& layout);
void release(const Site& site, ir::Value record, const state::Layout& layout);
void reset(const Site& site, ir::Value record, const state::Layout& layout);

void store_row(const Site& site, ir::Value record, const lower::RowFormat& format, const Row& row);
void load_columns(ir::Value record, const lower::RowFormat& format, Row& row);
Row load_row(ir::Value record, const lower::RowFormat& format, ir::Value time, ir::Label done);

// Visits the record of each row in a state::RowCollection, which may be null.
void for_each_collected(const Site& site, ir::Value rows,
                        const std::function<void(ir::Value)>& visit);

// A PackedText's two words, which are zeros for null. A long text is borrowed.
struct TextWords {
  ir::Value head;
  ir::Value tail;

  ir::Value is_long() const { return tail < 0; }
};
TextWords pack_text(const Scalar& text);

// A state::Ring in a record.
class RingView {
 public:
  RingView(const Site& site, ir::Value record, const state::Field& field)
      : RingView(site, address_of(record, field), *field.items) {}
  RingView(const Site& site, ir::Value ring, const state::Layout& item)
      : site_(site), ring_(ring), item_(item) {}

  ir::Value head() const;
  ir::Value tail() const;
  ir::Value size() const { return tail() - head(); }
  ir::Value is_empty() const { return equal(head(), tail()); }
  ir::Value is_full() const;
  ir::Value at(ir::Value number) const;
  // The line after that item's. A key's next row is far off, and would find it out of the cache.
  void prefetch_after(ir::Value number) const;
  // The new item owns nothing, and its other fields are unset.
  ir::Value push() const;
  void pop() const;
  void pop_while(const std::function<ir::Value(ir::Value item)>& test) const;
  // It keeps its memory.
  void pop_all() const;
  // The items that these leave out must own nothing.
  void set_head(ir::Value number) const;
  void set_tail(ir::Value number) const;

 private:
  Site site_;
  ir::Value ring_;
  const state::Layout& item_;
};

}  // namespace flowjit::codegen
