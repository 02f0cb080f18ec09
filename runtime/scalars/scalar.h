#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/calendar.h"
#include "base/local_times.h"
#include "runtime/nested/parts.h"
#include "runtime/value.h"

// Every operator and function on values. The interpreter, constant folding and generated code all
// call these kernels; the code generator also inlines the cheap ones.
namespace flowjit {

// The checker converts arguments first, so the operands of an operator have one type, except:
// - Add, Subtract: time and duration in either order, time - time;
// - Multiply: decimals of any scales; duration * int or float, the duration first;
// - Divide: float / float, decimals of any scales, duration / duration, duration / int or float;
// - comparisons: an int or a decimal, and then a float.
enum class Function : uint8_t {
  Add,
  Subtract,
  Multiply,
  Divide,
  FloorDivide,
  Modulo,
  Negate,
  // Floats compare as `compare` orders them, so NaN == NaN.
  Equal,
  NotEqual,
  Less,
  LessEqual,
  Greater,
  GreaterEqual,
  Not,
  Convert,  // To the result type: widening, and int, float, decimal, string and JSON.
  Abs,
  Min,
  Max,  // Min and Max take two arguments, and are NaN if either is.
  Floor,
  Ceil,
  Round,  // They keep the type. Round takes an optional count of decimals.
  Sqrt,
  Pow,
  Exp,
  Ln,
  Log10,
  Log2,
  Sin,
  Cos,
  Tan,
  Asin,
  Acos,
  Atan,
  Atan2,
  Sign,           // A float of a float, and otherwise an int.
  RoundingError,  // An int, duration or decimal, less the float nearest to it.
  Alpha,          // The float itself. It fails unless that is in (0, 1].
  Length,
  Lower,
  Upper,
  Trim,
  Substr,
  SplitPart,
  Contains,
  StartsWith,
  EndsWith,
  Replace,
  Matches,
  Extract,
  Concat,  // Of any number of strings.
  Json,    // Names and values in turn.
  Year,
  Month,
  Day,
  Hour,
  Minute,
  Second,
  Weekday,
  FloorTime,
  PeriodEnd,  // (time, duration)
  FloorMonths,
  PeriodEndMonths,  // (time, int)
  FormatTime,
  ParseTime,
  FromEpoch,  // (int, float or decimal, duration)
  ToEpoch,    // (time, duration), an int, rounded down

  MakeList,
  MakeStruct,  // Of its members' values.
  MakeObject,  // The same, but null if they all are.
  MakeMap,     // (keys, values), or a list of entries.
  Member,      // (struct, int), where the constant counts from 0.
  Element,     // (list, int), (map, key), or (json, int or string)
  Canonical,   // As in nested/order.h.
  Size,        // Of a list, a map, bytes or JSON.
  Has,         // (list, element), (map, key) or (json, json)
  // What a handler's statements make of a list or a map, for which null is an empty one.
  Append,  // (list, element)
  Put,     // (list, position, element) or (map, key, value)
  Remove,  // (list, position) or (map, key)
  Keys,
  Values,
  Entries,

  Split,
  JoinTexts,
  Range,  // (first, end, step)
  Position,
  Slice,
  ConcatLists,
  Flatten,
  SortList,  // (list, whether descending)
  ReverseList,
  Intersect,  // Without nulls or repeats, in the order of the first list.
  ListSum,
  ListAvg,
  ListMin,
  ListMax,
  ListIncrease,  // As the aggregate `increase`, of a list without nulls.

  Encode,
  Decode,
  Hex,
  Unhex,
  FromBase64,
  ParseJson,

  Host,
};

// Why Put fails.
inline constexpr const char* kNullMapKey =
    "a map's key cannot be null; skip such rows with `if`, or give the key a value with `??`";
inline constexpr const char* kNoSuchPosition =
    "the list has no element at that position; `append` adds one";

// Joining or replacing text fails rather than give more bytes than this.
inline constexpr size_t kMaxText = size_t{64} << 20;

// Holds the text that kernels make, and the reason why one failed.
class Scratch {
 public:
  char* allocate(size_t size);
  Text keep(std::string_view text);

  // `release(mark())` frees what was allocated in between.
  size_t mark() const;
  void release(size_t mark);

  std::string failure;  // Names the cause and the values.
  GuessedReadings guessed;
  PartsWriter parts;  // For the kernel that is running.

 private:
  struct Block {
    std::unique_ptr<char[]> bytes;
    size_t start;
    size_t size;
  };
  std::vector<Block> blocks_;
  size_t current_ = 0;
  size_t used_ = 0;
};

// A function that the embedding program supplies. `call` has a kernel's contract.
struct HostFunction {
  std::string name;
  std::vector<Type> parameters;
  Type result;
  std::function<bool(Scratch&, const Zone&, std::span<const Datum>, Datum& result)> call;
  // If set, generated code calls this instead. It takes and gives C's numbers, and cannot fail.
  const void* native = nullptr;
};

// One use of a function, bound to its types. It is immutable, so threads may share it.
struct Call {
  // Sets `result`, or returns false with `scratch.failure` set. Unless `takes_nulls`, the caller
  // gives null for a null argument and does not call the kernel. A text result lies in `scratch`
  // or in an argument.
  using Kernel = bool (*)(const Call&, Scratch&, const Datum* arguments, Datum& result);

  Function function;
  std::vector<Type> arguments;
  Type result;
  Zone zone;
  std::shared_ptr<const HostFunction> host;

  // Set by `bind`.
  Kernel kernel = nullptr;
  bool takes_nulls = false;
  bool can_fail = false;
  bool can_give_null = false;            // For arguments that are not null.
  std::shared_ptr<const void> prepared;  // Such as a compiled pattern.
};

// Completes `call`. `constants` has a value for each argument known when compiling. Returns why
// the call is wrong, if it is: a pattern that does not parse, a period that is not positive.
std::optional<std::string> bind(Call& call, std::span<const std::optional<Value>> constants);

// As a query spells it: "+", "split_part".
std::string_view function_name(Function function);

}  // namespace flowjit
