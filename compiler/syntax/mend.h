#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "compiler/syntax/continuation.h"
#include "compiler/syntax/token.h"

namespace flowjit::syntax {

// A text that is being written, and one like it that parses, so that the checker can go over it.
// A part with a syntax error is cut there and given an ending, or else blanked out:
//
//   let a = abs(x +        let a = abs(x + null )
//   where a > 1 1      ->  where a > 1
//   select a               select a
class Mended {
 public:
  // `text` is UTF-8, with plain line breaks.
  explicit Mended(std::string text);
  Mended(const Mended&) = delete;
  Mended& operator=(const Mended&) = delete;

  const std::string& original() const { return sources_.text(0); }
  const std::vector<Token>& tokens() const { return tokens_; }  // Of the original.
  const std::string& text() const { return text_; }

  uint32_t to_mended(uint32_t offset) const;
  uint32_t to_original(uint32_t offset) const;
  // Up to here the mending has changed nothing that the checker sees.
  uint32_t sound_to() const { return sound_to_; }

  // What can stand at this offset of the original.
  Continuation continuation_at(uint32_t offset) const;

 private:
  struct Insertion {
    uint32_t at;
    uint32_t size;
  };

  void add_part(Span part);

  SourceSet sources_;
  std::vector<Token> tokens_;
  std::vector<uint32_t> starts_{0};  // Of parts, by the layout.
  std::string text_;
  std::vector<Insertion> insertions_;
  uint32_t sound_to_ = UINT32_MAX;
};

}  // namespace flowjit::syntax
