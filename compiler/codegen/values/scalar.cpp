#include "compiler/codegen/values/scalar.h"
#include "runtime/columns/packed_text.h"
#include "runtime/nested/order.h"

#include <bit>
#include <cstddef>

namespace flowjit::codegen {
namespace {

using ir::Kind;

// Negative, zero or positive.
ir::Value compare_bytes(const Scalar& a, const Scalar& b, ir::Value size) {
  return size.function().call("memcmp", {Kind::I32, {Kind::Pointer, Kind::Pointer, Kind::Word}},
                              {a.value, b.value, size});
}

// The same, as runtime/nested/order.h has it.
ir::Value compare_parts(const Scalar& a, const Scalar& b) {
  ir::Function& code = a.value.function();
  return code.call(
      "flowjit.compare_parts",
      {Kind::I32,
       {Kind::Word, Kind::Pointer, Kind::Pointer, Kind::Word, Kind::Pointer, Kind::Word}},
      {code.word(static_cast<int64_t>(a.type.kind)), code.address(a.type.shape), a.value,
       a.null.select(code.word(0), a.size), b.value, b.null.select(code.word(0), b.size)});
}

}  // namespace

Kind kind_of(Type type) {
  switch (type.held_as()) {
    case TypeKind::Bool:
      return Kind::Bit;
    case TypeKind::Float:
      return Kind::Float;
    case TypeKind::Decimal:
      return Kind::TwoWords;
    case TypeKind::String:
      return Kind::Pointer;
    default:
      return Kind::Word;
  }
}

Scalar present(Type type, ir::Value value) { return {type, value.function().bit(false), value}; }

Scalar packed_text(Type type, ir::Value null, ir::Value address) {
  const ir::Value head = address.load();
  const ir::Value tail = address.at(offsetof(PackedText, tail)).load();
  return {type,
          null,
          (tail < 0).pick(head.bits_as(Kind::Pointer), address),
          (tail < 0).pick(tail & PackedText::kMaxSize, tail >> PackedText::kTagShift),
          head,
          tail};
}

Scalar literal(ir::Function& code, const Value& value) {
  const Datum datum = value.is_null() ? Datum{} : value.datum();
  Scalar scalar{value.type(), code.bit(datum.null)};
  if (scalar.is_text()) {
    scalar.value = code.text(datum.null ? "" : datum.text.view());
    scalar.size = code.word(static_cast<int64_t>(datum.text.size));
    if (const PackedText packed = PackedText::borrow(datum.text.view()); !packed.is_long()) {
      scalar.head = code.word(std::bit_cast<int64_t>(packed.data));
      scalar.tail = code.word(static_cast<int64_t>(packed.tail));
    }
  } else if (scalar.type == kFloat) {
    scalar.value = code.real(datum.real);
  } else {
    const bool is_wide = scalar.type.kind == TypeKind::Decimal;
    scalar.value = code.number(kind_of(scalar.type), is_wide ? datum.decimal : datum.integer);
  }
  return scalar;
}

Scalar choose(ir::Value condition, const Scalar& if_true, const Scalar& if_false) {
  return {if_true.type, condition.select(if_true.null, if_false.null),
          condition.select(if_true.value, if_false.value),
          if_true.is_text() ? condition.select(if_true.size, if_false.size) : ir::Value()};
}

ir::Value is_less(const Scalar& a, const Scalar& b) {
  if (a.type == kBool) return b.value & !a.value;
  if (a.type == kFloat) return !((a.value >= b.value) | a.value.is_nan());
  if (!a.is_text()) return a.value < b.value;
  if (a.type.has_parts()) return compare_parts(a, b) < 0;
  const ir::Value sign = compare_bytes(a, b, min(a.size, b.size));
  return (sign < 0) | (sign.is_zero() & (a.size < b.size));
}

ir::Value is_equal(const Scalar& a, const Scalar& b) {
  if (a.type == kFloat) return equal(a.value, b.value) | (a.value.is_nan() & b.value.is_nan());
  if (!a.is_text()) return equal(a.value, b.value);
  if (has_several_forms(a.type)) return compare_parts(a, b).is_zero();
  ir::Function& code = a.value.function();
  if (a.size.constant() && !b.size.constant()) return is_equal(b, a);
  if (a.tail.exists() && b.tail.exists() && b.tail.constant()) {
    return equal(a.head, b.head) & equal(a.tail, b.tail);
  }
  const ir::Variable same = code.variable(code.bit(false));
  // With a constant size LLVM compares inline.
  const ir::Value size = b.size.constant() ? b.size : a.size;
  code.when(equal(a.size, b.size), [&] { same.set(compare_bytes(a, b, size).is_zero()); });
  return same.get();
}

void store_datum(ir::Value address, const Scalar& scalar) {
  address.store(scalar.type == kBool ? scalar.value.to(Kind::Word) : scalar.value);
  if (scalar.type.kind != TypeKind::Decimal) {
    address.at(offsetof(Text, size))
        .store(scalar.is_text() ? scalar.size : address.function().word(0));
  }
  address.at(offsetof(Datum, null)).store(scalar.null.to(Kind::Byte));
}

Scalar load_datum(ir::Value address, Type type) {
  Scalar scalar{type, differ(address.at(offsetof(Datum, null)).load(Kind::Byte), 0),
                type == kBool ? differ(address.load(), 0) : address.load(kind_of(type))};
  if (scalar.is_text()) scalar.size = address.at(offsetof(Text, size)).load();
  return scalar;
}

ir::Value spill_datum(const Scalar& scalar) {
  const ir::Value address = scalar.null.function().memory(sizeof(Datum));
  store_datum(address, scalar);
  return address;
}

ScalarVariable::ScalarVariable(const Scalar& initial)
    : type_(initial.type),
      null_(initial.null.function().variable(initial.null)),
      value_(initial.null.function().variable(initial.value)) {
  if (initial.is_text()) size_ = initial.null.function().variable(initial.size);
}

Scalar ScalarVariable::get() const {
  return {type_, null_.get(), value_.get(), type_.is_blob() ? size_.get() : ir::Value()};
}

void ScalarVariable::set(const Scalar& scalar) const {
  null_.set(scalar.null);
  value_.set(scalar.value);
  if (scalar.is_text()) size_.set(scalar.size);
}

}  // namespace flowjit::codegen
