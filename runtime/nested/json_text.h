#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/text_buffer.h"
#include "runtime/value.h"

namespace flowjit {

// Any value as compact JSON. A map is an object, and bytes are a string in Base64.
void write_json(TextBuffer& out, Type type, const Datum& value, const Zone& zone);
std::string json_text(Type type, const Datum& value, const Zone& zone);

std::string to_base64(std::string_view bytes);
std::optional<std::string> from_base64(std::string_view text);

}  // namespace flowjit
