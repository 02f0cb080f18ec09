#pragma once

#include <string_view>

namespace flowjit {

// Of a strftime format: a conversion ("%Y", "%-d") or one other character.
struct FormatPiece {
  std::string_view text;
  char letter;  // 0 unless it is a conversion.
};

// `format` is not empty.
inline FormatPiece take_piece(std::string_view& format) {
  const size_t last = format[0] == '%' ? format.find_first_not_of("_-^#EO*:0123456789", 1) : 0;
  const bool converts = last != 0 && last != std::string_view::npos;
  const FormatPiece piece{format.substr(0, converts ? last + 1 : 1),
                          converts ? format[last] : '\0'};
  format.remove_prefix(piece.text.size());
  return piece;
}

}  // namespace flowjit
