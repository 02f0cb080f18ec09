#include <re2/re2.h>

#include "base/unicode.h"
#include "runtime/scalars/binding.h"

namespace flowjit::scalars {
namespace {

re2::StringPiece piece_of(std::string_view text) {
  // RE2 marks a group that took no part by a null pointer, which an empty text may have too.
  return {text.empty() ? "" : text.data(), text.size()};
}

std::optional<std::string> fault_of(const RE2& pattern, Function function) {
  if (!pattern.ok()) return "the pattern is not valid RE2: " + pattern.error();
  if (function == Function::Extract && pattern.NumberOfCapturingGroups() == 0) {
    return "the pattern has no group; put the part to extract in parentheses";
  }
  return std::nullopt;
}

using Search = bool (*)(const Operands&, const RE2&);

bool matches(const Operands& in, const RE2& pattern) {
  return in.give_bool(RE2::PartialMatch(piece_of(in.text(0)), pattern));
}

bool extract(const Operands& in, const RE2& pattern) {
  re2::StringPiece group;
  const bool found = RE2::PartialMatch(piece_of(in.text(0)), pattern, &group);
  if (!found || group.data() == nullptr) return in.give_null();
  const std::string_view text = in.text(0);
  const auto is_inside_character = [&](const char* at) {
    return at != text.data() + text.size() && !starts_character(*at);
  };
  if (!group.empty() &&
      (is_inside_character(group.data()) || is_inside_character(group.data() + group.size()))) {
    return in.fail(R"(the group matched part of a character; `\C` is one byte, so write `.`)");
  }
  return in.give_text({group.data(), group.size()});
}

template <Search search>
bool with_prepared(const Operands& in) {
  return search(in, *static_cast<const RE2*>(in.call.prepared.get()));
}

template <Search search>
bool with_argument(const Operands& in) {
  const RE2 pattern(piece_of(in.text(1)), RE2::Quiet);
  const auto fault = fault_of(pattern, in.call.function);
  return fault ? in.fail(*fault) : search(in, pattern);
}

template <Search search>
void bind_search(Binding& binding) {
  const auto text = binding.constant(1);
  if (!text) return binding.use<with_argument<search>>(true);
  auto pattern = std::make_shared<const RE2>(piece_of(text->text.view()), RE2::Quiet);
  binding.error = fault_of(*pattern, binding.call.function);
  binding.call.prepared = std::move(pattern);
  const bool matches_bytes = text->text.view().find(R"(\C)") != std::string_view::npos;
  binding.use<with_prepared<search>>(binding.call.function == Function::Extract && matches_bytes);
}

}  // namespace

void bind_matches(Binding& binding) { bind_search<matches>(binding); }

void bind_extract(Binding& binding) {
  bind_search<extract>(binding);
  binding.call.can_give_null = true;
}

}  // namespace flowjit::scalars
