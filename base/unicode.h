#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

// A character is a code point. Bytes that are not UTF-8 pass through as they are.
namespace flowjit {

struct Character {
  int32_t code = -1;  // Negative for a byte that is not UTF-8.
  size_t size = 1;
};

Character first_character(std::string_view text);
void append_character(std::string& text, int32_t code);

constexpr bool starts_character(char byte) { return (byte & 0xC0) != 0x80; }
bool is_valid_utf8(std::string_view text);
size_t count_characters(std::string_view text);
std::string_view first_characters(std::string_view text, uint64_t count);
std::string_view without_outer_space(std::string_view text);
// The terminal cells that printable text takes.
size_t display_width(std::string_view text);

// Past that many bytes it is cut between two characters, and ends in "...".
std::string shortened(std::string_view text, size_t bytes);
// The same, with one space for each run of spaces and control characters.
std::string shortened_to_a_line(std::string_view text, size_t bytes);

enum class LetterCase : uint8_t { Lower, Upper };
std::string in_case(std::string_view text, LetterCase wanted);
// In lower case, and the same for names that differ only in case: "ΟΔΟΣ" and "οδος" give "οδοσ".
std::string fold_case(std::string_view name);

}  // namespace flowjit
