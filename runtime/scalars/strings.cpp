#include <algorithm>

#include "base/unicode.h"
#include "runtime/scalars/binding.h"

namespace flowjit::scalars {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

bool length(const Operands& in) {
  return in.give_int(static_cast<int64_t>(count_characters(in.text(0))));
}

template <LetterCase wanted>
bool change_case(const Operands& in) {
  return in.give_copy(in_case(in.text(0), wanted));
}

bool trim(const Operands& in) { return in.give_text(without_outer_space(in.text(0))); }
bool contains(const Operands& in) { return in.give_bool(in.text(0).find(in.text(1)) != kNowhere); }
bool starts_with(const Operands& in) { return in.give_bool(in.text(0).starts_with(in.text(1))); }
bool ends_with(const Operands& in) { return in.give_bool(in.text(0).ends_with(in.text(1))); }

// Position 1 is the first character and -1 the last. Positions outside the text hold nothing.
std::string_view characters(std::string_view text, int64_t position, std::optional<int64_t> count) {
  const Int128 begin = position < 0 ? Int128{position} + count_characters(text) : position - 1;
  const auto up_to = [&](Int128 end) {
    return first_characters(text, static_cast<uint64_t>(std::max<Int128>(end, 0)));
  };
  if (count) text = up_to(begin + *count);
  return text.substr(up_to(begin).size());
}

bool substr(const Operands& in) {
  const auto count = in.count() == 3 ? std::optional(in.integer(2)) : std::nullopt;
  return in.give_text(characters(in.text(0), in.integer(1), count));
}

size_t count_occurrences(std::string_view text, std::string_view part) {
  size_t count = 0;
  for (size_t at = text.find(part); at != kNowhere; at = text.find(part, at + part.size())) ++count;
  return count;
}

bool split_part(const Operands& in) {
  std::string_view text = in.text(0);
  const std::string_view separator = in.text(1);
  int64_t position = in.integer(2);
  if (separator.empty()) return in.give_text(characters(text, position, 1));
  if (position < 0) position += static_cast<int64_t>(count_occurrences(text, separator)) + 2;
  if (position < 1) return in.give_text("");
  for (; position > 1; --position) {
    const size_t at = text.find(separator);
    if (at == kNowhere) return in.give_text("");
    text.remove_prefix(at + separator.size());
  }
  return in.give_text(text.substr(0, text.find(separator)));
}

char* append(char* out, std::string_view text) { return std::copy(text.begin(), text.end(), out); }

bool replace(const Operands& in) {
  std::string_view text = in.text(0);
  const std::string_view from = in.text(1);
  const std::string_view to = in.text(2);
  const size_t count = from.empty() ? 0 : count_occurrences(text, from);
  if (count == 0) return in.give_text(text);
  const size_t size = text.size() - count * from.size() + count * to.size();
  if (size > std::max(kMaxText, text.size())) return in.too_long();
  char* const begin = in.scratch.allocate(size);
  char* out = begin;
  for (size_t at = text.find(from); at != kNowhere; at = text.find(from)) {
    out = append(append(out, text.substr(0, at)), to);
    text.remove_prefix(at + from.size());
  }
  append(out, text);
  return in.give_text({begin, size});
}

bool concat(const Operands& in) {
  size_t size = 0;
  for (size_t i = 0; i < in.count(); ++i) size += in.text(i).size();
  if (size > kMaxText) return in.too_long();
  char* const begin = in.scratch.allocate(size);
  char* out = begin;
  for (size_t i = 0; i < in.count(); ++i) out = append(out, in.text(i));
  return in.give_text({begin, size});
}

}  // namespace

void bind_length(Binding& binding) { binding.use<length>(); }
void bind_lower(Binding& binding) { binding.use<change_case<LetterCase::Lower>>(); }
void bind_upper(Binding& binding) { binding.use<change_case<LetterCase::Upper>>(); }
void bind_trim(Binding& binding) { binding.use<trim>(); }
void bind_substr(Binding& binding) { binding.use<substr>(); }
void bind_split_part(Binding& binding) { binding.use<split_part>(); }
void bind_contains(Binding& binding) { binding.use<contains>(); }
void bind_starts_with(Binding& binding) { binding.use<starts_with>(); }
void bind_ends_with(Binding& binding) { binding.use<ends_with>(); }
void bind_concat(Binding& binding) { binding.use<concat>(true); }

void bind_replace(Binding& binding) {
  const auto from = binding.constant(1);
  const auto to = binding.constant(2);
  binding.use<replace>(!to || to->text.size > (from ? from->text.size : 1));
}

}  // namespace flowjit::scalars
