#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

// A character is a code point. Bytes that are not UTF-8 pass through as they are.
namespace flowjit::scalars {

// Whether the byte is the first of a character.
bool starts_character(char byte);
bool is_valid_utf8(std::string_view text);
size_t count_characters(std::string_view text);
std::string_view first_characters(std::string_view text, uint64_t count);
std::string_view without_outer_space(std::string_view text);

enum class LetterCase : uint8_t { Lower, Upper };
std::string in_case(std::string_view text, LetterCase wanted);

}  // namespace flowjit::scalars
