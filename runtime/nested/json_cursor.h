#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/text_buffer.h"

namespace flowjit {

inline constexpr size_t kMaxJsonDepth = 256;

// Goes through JSON text, and checks all that it passes. NaN and Infinity are numbers too, since
// Python writes them. After a call has failed, the cursor is of no more use.
class JsonCursor {
 public:
  explicit JsonCursor(std::string_view text) : at_(text.data()), end_(at_ + text.size()) {}

  // The next byte that is no space, or 0.
  char peek() {
    if (at_ < end_ && *at_ > ' ') [[likely]]
      return *at_;
    while (at_ < end_ && (*at_ == ' ' || *at_ == '\n' || *at_ == '\t' || *at_ == '\r')) ++at_;
    return at_ < end_ ? *at_ : '\0';
  }
  bool take(char wanted) {
    if (peek() != wanted) return false;
    ++at_;
    return true;
  }
  // Only if the very next bytes are these.
  bool take(std::string_view bytes) {
    if (!std::string_view(at_, end_).starts_with(bytes)) return false;
    at_ += bytes.size();
    return true;
  }
  bool at_end() { return peek() == '\0' && at_ == end_; }

  // Each gives what it has passed, as it is written, or else an empty text.
  std::string_view value();
  std::string_view token();  // A number, `true`, `false` or `null`.
  // Without its quotes. If it has escapes, it lies in `unescaped`.
  std::optional<std::string_view> string(std::string& unescaped);

  // `visit` passes one value, and gives whether all is well. The second tells it the field's name.
  template <typename Visit>
  bool elements(Visit visit) {
    return items('[', ']', visit);
  }
  template <typename Visit>
  bool fields(Visit visit) {
    std::string unescaped;
    return items('{', '}', [&] {
      const std::optional<std::string_view> name = string(unescaped);
      return name && take(':') && visit(*name);
    });
  }

 private:
  template <typename Visit>
  bool items(char open, char close, Visit visit) {
    if (!take(open)) return false;
    if (take(close)) return true;
    do {
      if (!visit()) return false;
    } while (take(','));
    return take(close);
  }

  bool pass_value(size_t depth);
  bool pass_string(std::string* unescaped);
  bool pass_escape(std::string* unescaped);
  void pass_plain_text();
  bool pass_digits();
  std::optional<uint32_t> take_hex();

  const char* at_;
  const char* end_;
};

// Sound JSON, without the spaces between its tokens.
void write_compact(TextBuffer& out, std::string_view json);

}  // namespace flowjit
