// Between text, and bytes or JSON.

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include <algorithm>

#include "base/unicode.h"
#include "runtime/nested/json_cursor.h"
#include "runtime/nested/json_text.h"
#include "runtime/scalars/binding.h"

namespace flowjit::scalars {
namespace {

bool encode(const Operands& in) { return in.give(in.arguments[0]); }

bool decode(const Operands& in) {
  if (is_valid_utf8(in.text(0))) return in.give(in.arguments[0]);
  return in.fail("the bytes are not UTF-8; `hex` and `base64` give a text for any");
}

bool to_hex(const Operands& in) {
  if (in.text(0).size() > kMaxText / 2) return in.too_long();
  return in.give_copy(absl::AsciiStrToUpper(absl::BytesToHexString(std::string(in.text(0)))));
}

bool from_hex(const Operands& in) {
  const std::string digits = std::string(in.text(0).size() % 2, '0').append(in.text(0));
  if (!std::ranges::all_of(digits, absl::ascii_isxdigit)) {
    return in.fail("the text is not hexadecimal; test it with `matches` first");
  }
  return in.give_copy(absl::HexStringToBytes(digits));
}

bool decode_base64(const Operands& in) {
  const std::optional<std::string> bytes = from_base64(in.text(0));
  return bytes ? in.give_copy(*bytes)
               : in.fail("the text is not Base64; test it with `matches` first");
}

bool parse_json(const Operands& in) {
  JsonCursor cursor(in.text(0));
  const std::string_view value = cursor.value();
  if (value.empty() || !cursor.at_end()) return in.fail("the text is not valid JSON");
  return value == "null" ? in.give_null() : in.give_text(value);
}

}  // namespace

void bind_encoding(Binding& binding) {
  switch (binding.call.function) {
    case Function::Encode:
      return binding.use<encode>();
    case Function::Decode:
      return binding.use<decode>(true);
    case Function::Hex:
      return binding.use<to_hex>(true);
    case Function::Unhex:
      return binding.use<from_hex>(true);
    case Function::FromBase64:
      return binding.use<decode_base64>(true);
    default:
      binding.call.can_give_null = true;
      return binding.use<parse_json>(true);
  }
}

}  // namespace flowjit::scalars
