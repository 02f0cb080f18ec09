#pragma once

#include <cstdint>

#include "compiler/codegen/ir/ir.h"
#include "runtime/value.h"

namespace flowjit::codegen {

// A value of the language, in registers. The payload of a null is arbitrary, but a null text still
// points at `size` readable bytes.
struct Scalar {
  Type type;
  ir::Value null;
  ir::Value value;  // A Bit, Word, TwoWords or Float, or where a text starts.
  ir::Value size;   // Of a text.
  // The words of a text that is known to lie in a PackedText. For an input's column, also whether
  // any in its batch is long, which unlike the text's own size a branch can foresee.
  ir::Value head;
  ir::Value tail;
  ir::Value has_long_neighbours;

  bool is_text() const { return type.is_blob(); }
  // Of a bool: whether it is true and not null.
  ir::Value holds() const { return value & !null; }
};

ir::Kind kind_of(Type type);

Scalar present(Type type, ir::Value value);
// The PackedText at an address.
Scalar packed_text(Type type, ir::Value null, ir::Value address);
Scalar literal(ir::Function& code, const Value& value);
Scalar choose(ir::Value condition, const Scalar& if_true, const Scalar& if_false);

// As flowjit::compare orders them, for values that are not null.
ir::Value is_less(const Scalar& a, const Scalar& b);
ir::Value is_equal(const Scalar& a, const Scalar& b);

// To and from a Datum in memory.
void store_datum(ir::Value address, const Scalar& scalar);
Scalar load_datum(ir::Value address, Type type);
ir::Value spill_datum(const Scalar& scalar);

class ScalarVariable {
 public:
  explicit ScalarVariable(const Scalar& initial);
  // Null at first.
  ScalarVariable(ir::Function& code, Type type) : ScalarVariable(literal(code, Value(type))) {}

  Scalar get() const;
  void set(const Scalar& scalar) const;

 private:
  Type type_;
  ir::Variable null_;
  ir::Variable value_;
  ir::Variable size_;
};

}  // namespace flowjit::codegen
