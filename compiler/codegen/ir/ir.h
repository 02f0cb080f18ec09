#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "base/type.h"

namespace llvm {
class BasicBlock;
class Function;
class Module;
class Value;
}  // namespace llvm

// A small structured language for writing LLVM IR. It keeps LLVM's headers out of the rest of the
// code generator, and skips code under a condition that is known to be false.
namespace flowjit::ir {

enum class Kind : uint8_t { Void, Bit, Byte, I16, I32, Word, TwoWords, ThreeWords, Float, Pointer };

class Function;

// How many rows a wide value has. Float sums depend on it, so it is the same on every machine.
inline constexpr int64_t kLanes = 8;
inline constexpr int64_t kCacheLine = 64;

// An SSA value. Integers are signed unless a name says otherwise, and comparisons of floats are
// false for NaN, but for `!=`. A wide value has a lane for each of several rows; beside one, any
// other value stands for all its lanes.
class Value {
 public:
  Value() = default;
  Value(Function* function, llvm::Value* raw) : function_(function), raw_(raw) {}

  bool exists() const { return raw_ != nullptr; }
  llvm::Value* raw() const { return raw_; }
  Function& function() const { return *function_; }
  Kind kind() const;
  std::optional<int64_t> constant() const;
  // A constant of the same kind.
  Value like(Int128 number) const;

  // Converts a number. A Bit, Byte, I16 or I32 widens with zeros; a float is cut toward zero.
  Value to(Kind kind) const;
  Value bits_as(Kind kind) const;
  Value select(Value if_true, Value if_false) const;
  // The same, for a condition that no branch would foresee.
  Value pick(Value if_true, Value if_false) const;

  // Of a pointer.
  Value at(int64_t bytes) const;
  Value at(Value bytes) const;
  Value load(Kind kind = Kind::Word) const;
  Value load_unaligned(Kind kind) const;
  Value load_wide(Kind kind) const;
  void store(Value value) const;
  void store_unaligned(Value value) const;
  void prefetch(int level = 1) const;  // Into that level of the cache.
  void claim() const;                  // As in base/buffer.h.
  bool is_wide() const;
  Value widened() const;
  // Each lane takes the value from `rows` lanes back, the first ones from the end of `earlier`.
  Value delayed(Value earlier, int64_t rows) const;
  // A wide Bit as the low bits of a Word, and back.
  Value lanes_as_bits() const;
  Value bits_as_lanes() const;
  // The same for a wide Byte and all of a Word.
  Value lanes_as_bytes() const;
  Value bytes_as_lanes() const;
  Value lane(int64_t number) const;  // One that is not wide is the same in all.
  Value last_lane() const { return lane(kLanes - 1); }
  Value with_lane(int64_t number, Value value) const;
  Value lowest_bit() const;  // Its number.

  Value is_zero() const;

  Value is_nan() const;
  Value rotate_left(int bits) const;
  Value unsigned_below(Value other) const;
  Value unsigned_shift_right(Value bits) const;

 private:
  Function* function_ = nullptr;
  llvm::Value* raw_ = nullptr;
};

enum class Op : uint8_t {
  Add,
  Subtract,
  Multiply,
  Divide,
  Remainder,
  And,
  Or,
  Xor,
  ShiftLeft,
  ShiftRight,
  Equal,
  NotEqual,
  Less,
  LessEqual,
  Greater,
  GreaterEqual,
};
Value apply(Op op, Value a, Value b);

inline Value operand(Value /*beside*/, Value value) { return value; }
template <std::integral T>
Value operand(Value beside, T number) {
  return beside.like(number);
}

// clang-format off
Value operator+(Value a, auto b) { return apply(Op::Add, a, operand(a, b)); }
Value operator-(Value a, auto b) { return apply(Op::Subtract, a, operand(a, b)); }
Value operator*(Value a, auto b) { return apply(Op::Multiply, a, operand(a, b)); }
Value operator/(Value a, auto b) { return apply(Op::Divide, a, operand(a, b)); }
Value operator%(Value a, auto b) { return apply(Op::Remainder, a, operand(a, b)); }
Value operator&(Value a, auto b) { return apply(Op::And, a, operand(a, b)); }
Value operator|(Value a, auto b) { return apply(Op::Or, a, operand(a, b)); }
Value operator^(Value a, auto b) { return apply(Op::Xor, a, operand(a, b)); }
Value operator<<(Value a, auto b) { return apply(Op::ShiftLeft, a, operand(a, b)); }
Value operator>>(Value a, auto b) { return apply(Op::ShiftRight, a, operand(a, b)); }
Value operator<(Value a, auto b) { return apply(Op::Less, a, operand(a, b)); }
Value operator<=(Value a, auto b) { return apply(Op::LessEqual, a, operand(a, b)); }
Value operator>(Value a, auto b) { return apply(Op::Greater, a, operand(a, b)); }
Value operator>=(Value a, auto b) { return apply(Op::GreaterEqual, a, operand(a, b)); }
Value equal(Value a, auto b) { return apply(Op::Equal, a, operand(a, b)); }
Value differ(Value a, auto b) { return apply(Op::NotEqual, a, operand(a, b)); }
// clang-format on
Value operator!(Value bit);
Value operator-(Value number);
inline Value max(Value a, Value b) { return (a < b).select(b, a); }
inline Value min(Value a, Value b) { return (b < a).select(b, a); }

struct Checked {
  Value value;
  Value overflowed;
};
// Add, Subtract or Multiply.
Checked apply_checked(Op op, Value a, Value b);

enum class Math : uint8_t { Abs, Sqrt, Floor, Ceil };
Value apply(Math math, Value real);

// A mutable local. LLVM keeps it in registers.
class Variable {
 public:
  Variable() = default;
  Variable(Value address, Kind kind) : address_(address), kind_(kind) {}

  Value get() const { return address_.load(kind_); }
  void set(Value value) const { address_.store(value); }

 private:
  Value address_;
  Kind kind_ = Kind::Word;
};

struct Label {
  llvm::BasicBlock* block = nullptr;
};

// A branch whose odds are Joint is not split into one for each part of its condition.
enum class Odds : uint8_t { Even, Rare, Usual, Joint };

struct Signature {
  Kind result = Kind::Void;
  std::vector<Kind> parameters;
};

// Writes the body of one function, which returns nothing.
class Function {
 public:
  using Body = std::function<void()>;

  Function(llvm::Module& module, std::string_view name, const std::vector<Kind>& parameters);
  Function(const Function&) = delete;
  Function& operator=(const Function&) = delete;
  ~Function();

  Value parameter(size_t index);
  Value number(Kind kind, Int128 value);
  Value word(int64_t value) { return number(Kind::Word, value); }
  Value bit(bool value) { return number(Kind::Bit, value ? 1 : 0); }
  Value real(double value);
  Value lane_numbers();
  Value address(const void* pointer);
  Value text(std::string_view bytes);  // Followed by a zero byte.

  Variable variable(Value initial);
  Value memory(size_t bytes);  // On the stack, aligned to 16.
  void copy(Value target, Value source, size_t bytes);
  Value call(std::string_view name, const Signature& signature,
             const std::vector<Value>& arguments);
  Value call(const void* function, Kind result, const std::vector<Value>& arguments);

  Label label(std::string_view name = "");
  // Code that is written after a jump is unreachable, until a label is placed.
  void jump(Label label);
  void jump_if(Value condition, Label label, Odds odds = Odds::Even);
  void place(Label label);
  // Jumping here returns.
  Label exit() const { return exit_; }

  void when(Value condition, const Body& body, Odds odds = Odds::Even);
  void when(Value condition, const Body& body, const Body& otherwise, Odds odds = Odds::Even);
  // Until the body jumps to the label that it is given.
  void repeat(const std::function<void(Label done)>& body);
  void count(Value begin, Value end, const std::function<void(Value index)>& body);

  struct Builder;
  Builder& builder() const { return *builder_; }

 private:
  void branch(Value condition, Label if_true, Label if_false, Odds odds);

  std::unique_ptr<Builder> builder_;
  llvm::Function* function_;
  Label exit_;
};

}  // namespace flowjit::ir
