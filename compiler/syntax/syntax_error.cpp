#include "compiler/syntax/syntax_error.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "compiler/syntax/parse.h"
#include "compiler/syntax/text.h"

namespace flowjit::syntax {
namespace {

using Advice = std::pair<std::string_view, std::string_view>;

constexpr std::array<std::string_view, 30> kPartWords{
    "from", "time",      "where", "let",    "select",  "key",   "window",  "rolling",
    "sort", "distinct",  "top",   "left",   "join",    "union", "limit",   "into",
    "zone", "import",    "param", "input",  "table",   "fn",    "trigger", "aggregate",
    "test", "precision", "drop",  "unnest", "process", "match"};

// What people bring from SQL, pandas and C, in lower case.
constexpr auto kHabits = std::to_array<Advice>({
    {"=", "compare with `==`; `=` only gives a name"},
    {"&", "write `and`"},
    {"!", "write `not`, or `!=` to compare"},
    {"^", "write `pow(x, y)`"},
    {"?", "write `if c then a else b`, or `a ?? b` for the first that is not null"},
    {"as", "the name comes first: `total = sum(amount)`"},
    {"group", "write `key by COLUMNS`, then a `window`: `window global` takes all rows"},
    {"groupby", "write `key by COLUMNS`, then a `window`: `window global` takes all rows"},
    {"partition", "write `key by COLUMNS`"},
    {"keyby", "write `key by COLUMNS`"},
    {"order", "write `sort by COLUMNS`"},
    {"having", "write `where` after the window"},
    {"filter", "write `where CONDITION`; in an aggregate, `sum(x where CONDITION)`"},
    {"map", "write `let NAME = EXPR` or `select`"},
    {"explode", "write `unnest COLUMN`"},
    {"flatten", "write `unnest COLUMN`"},
    {"head", "write `limit N`"},
    {"between", "write `x >= low and x <= high`"},
    {"like", "use `contains`, `starts_with`, `ends_with` or `matches`"},
    {"when", "write `if c then a else b`"},
    {"elif", "write `else if`"},
    {"over", "use a `rolling` stage"},
    {"inner", "write `join` alone"},
    {"outer", "there are `join` and `left join`"},
    {"right", "there are `join` and `left join`: swap the sides"},
    {"full", "there are `join` and `left join`"},
    {"for", "loops are for handlers; as a stage, write `unnest COLUMN`"},
    {"while", "a handler's only loop is `for x in xs { }`"},
    {"match_recognize", "write `match a(CONDITION) then b(CONDITION) with ITEMS`"},
    {"tumbling", "write `tumble SIZE`"},
    {"sliding", "write `hop SIZE slide STEP`"},
    {"hopping", "write `hop SIZE slide STEP`"},
});

// By two tokens together: the one before the error, and the one at it.
constexpr auto kPairs = std::to_array<Advice>({
    {"< >", "write `!=`"},
    {"== =", "write `==`"},
    {"* *", "write `pow(x, y)`"},
    {"( *", "`count()` counts rows"},
    {"select *", "leave `select` out to keep every column"},
    {"/ *", "a comment starts with `#`"},
    {"= >", "write `>=`"},
    {"= <", "write `<=`"},
    {": :", "convert with `int(x)`, `float(x)`, `decimal(x, 2)` or `string(x)`"},
});

// By the word that starts the stage, declaration or member.
constexpr auto kForms = std::to_array<Advice>({
    {"time", "time EXPR [lag D] [idle D] [ahead D]"},
    {"where", "where a > 1 and b < 2"},
    {"let", "let a = EXPR, b = EXPR"},
    {"select", "select a, b = EXPR"},
    {"drop", "drop a, b"},
    {"unnest", "[left] unnest items, or unnest item = items"},
    {"key", "key by a, b = EXPR [expire D]"},
    {"window",
     "window tumble 1h [trigger every(5m)] total = sum(x), or window hop 1h slide 5m count()"},
    {"rolling", "rolling 10 total = sum(x), or rolling 5m ..."},
    {"process", "process { state n: int = 0; on element { n += 1; emit n } }"},
    {"match",
     "match [strict] a(x > 1){2,} then b(x < a.x) [within D] [overlapping] [expired into NAME] "
     "with n = count(a)"},
    {"sort", "sort by a [desc], b"},
    {"distinct", "distinct a, b [within D]"},
    {"top", "top N by a [desc] [with ties]"},
    {"join",
     "[left] join NAME on a == NAME.b [within LO .. HI [with n = count()] | asof [forward] [within "
     "D]]"},
    {"left",
     "left join NAME on a == NAME.b [within LO .. HI | asof [within D]], or left unnest NAME"},
    {"zone", "zone \"Europe/Berlin\""},
    {"precision", "precision us | ns"},
    {"import", "import \"lib/rules.flow\""},
    {"param", "param NAME: TYPE = VALUE"},
    {"input", "input NAME(COLUMN: TYPE, ...)"},
    {"table", "table NAME(COLUMN: TYPE, ...)"},
    {"fn", "fn NAME(x: TYPE, ...) = EXPR"},
    {"trigger", "trigger NAME(x: TYPE) { on element { if x > 1 { fire } } }"},
    {"aggregate", "aggregate NAME(x: TYPE) { state ... on element { ... } result EXPR }"},
    {"state", "state NAME: TYPE = VALUE"},
});

constexpr auto kUnits = std::to_array<Advice>({{"nan", "ns"},
                                               {"ns", "ns"},
                                               {"mic", "us"},
                                               {"µs", "us"},
                                               {"μs", "us"},
                                               {"us", "us"},
                                               {"mil", "ms"},
                                               {"ms", "ms"},
                                               {"mo", "mo"},
                                               {"mi", "m"},
                                               {"s", "s"},
                                               {"h", "h"},
                                               {"d", "d"},
                                               {"w", "w"},
                                               {"y", "y"}});

constexpr std::string_view kUnitList = "the units are us, ms, s, m, h, d, w, mo and y";

std::string find_advice(std::span<const Advice> table, std::string_view key) {
  auto found = std::ranges::find(table, key, &Advice::first);
  return found == table.end() ? "" : std::string(found->second);
}

std::string duration_hint(std::string_view number, std::string_view unit) {
  if (number.find('.') != std::string_view::npos) {
    return "a duration is a whole number: use a smaller unit, as in `1500ms` or `90m`";
  }
  if (unit.find_first_of("0123456789") != std::string_view::npos) {
    return "a duration has one unit: write `90m`, or `(1h + 30m)`";
  }
  const std::string folded = fold_case(unit);
  for (auto [start, right] : kUnits) {
    if (folded.starts_with(start)) return fmt::format("write `{}{}`; {}", number, right, kUnitList);
  }
  return fmt::format("{}; a name that starts with a digit goes in backticks", kUnitList);
}

Diagnostic bad_character(const Token& token) {
  std::string_view rest = token.text;
  Character c = first_character(rest);
  while (is_name_character(c.code)) {
    rest.remove_prefix(c.size);
    c = first_character(rest);
  }
  auto begin = static_cast<uint32_t>(token.span.end - rest.size());
  Diagnostic error{.span = {token.span.file, begin, begin + static_cast<uint32_t>(c.size)}};
  error.message = c.code > ' ' && c.code < 0x7F
                      ? fmt::format("unexpected `{}`", rest.front())
                      : fmt::format("unexpected character U+{:04X}", c.code);
  error.hint = find_advice(kHabits, token.text);
  if (c.code >= 0x2018 && c.code <= 0x201F) error.hint = "write plain double quotes: \"text\"";
  if (c.code == 0xA0 || c.code == 0x3000) error.hint = "write a plain space";
  if (error.hint.empty()) error.hint = "a name that holds it goes in backticks";
  return error;
}

Diagnostic bad_token(const Token& token) {
  const std::string_view text = token.text;
  Diagnostic error{.span = token.span};
  if (text[0] >= '0' && text[0] <= '9') {
    size_t unit = text.find_first_not_of("0123456789_.");
    error.kind = DiagnosticKind::BadLiteral;
    error.message = fmt::format("`{}` is not a number or a duration", text);
    error.hint = duration_hint(text.substr(0, unit), text.substr(unit));
  } else if (text[0] == '\'') {
    error.message = "text goes in double quotes";
    if (text.size() > 1) error.hint = fmt::format("write \"{}\"", text.substr(1, text.size() - 2));
  } else if (text == "\"" || text == "`") {
    error.message = "this quote is not closed on its line";
  } else {
    return bad_character(token);
  }
  return error;
}

std::string describe(const Token& token) {
  if (token.kind == TokenKind::End) return "the end of the text";
  if (token.kind == TokenKind::Table) return "`[`";
  return token.text.starts_with('`') ? std::string(token.text) : fmt::format("`{}`", token.text);
}

std::string one_of(std::span<const std::string> choices) {
  if (choices.empty()) return "a stage or a declaration";
  std::string text = choices.front();
  for (size_t i = 1; i < choices.size(); ++i) {
    text += (i + 1 < choices.size() ? ", " : " or ") + choices[i];
  }
  return text;
}

// For `5 minutes`.
std::string spaced_duration(const Token& number, const Token& unit) {
  constexpr std::string_view kSpellings =
      " ns us ms s m h d w mo y sec secs second seconds min mins minute minutes hour hours day "
      "days "
      "week weeks month months year years ";
  const bool likely =
      number.kind == TokenKind::Literal &&
      number.text.find_first_not_of("0123456789") == std::string_view::npos &&
      kSpellings.find(fmt::format(" {} ", fold_case(unit.text))) != std::string_view::npos;
  return likely ? duration_hint(number.text, unit.text == "m" ? "min" : unit.text) : "";
}

// The hint that the two tokens before the wrong one suggest.
std::string hint_from_before(const Token& second, const Token& first, const Token& token) {
  if (second.text == "|" && first.text == "|") return "write `or`; join text with f\"{a}{b}\"";
  if (second.text == "-" && first.text == "-") return "a comment starts with `#`";
  if (second.text == "(" && first.text == "distinct") return "write `count_distinct(x)`";
  if (second.text == "//") return "a comment starts with `#`";
  if (first.text == "case") return "write `if c then a else b`";
  if (first.breaks_before > 0 && starts_part(first.text) && second.kind == TokenKind::Symbol &&
      !second.is_separator() && second.text != ")" && second.text != "}") {
    return fmt::format("the line before ends with `{}`, so `{}` was read as a column", second.text,
                       first.text);
  }
  for (const std::string& hint : {spaced_duration(first, token), spaced_duration(second, first)}) {
    if (!hint.empty()) return hint;
  }
  return find_advice(kPairs, fmt::format("{} {}", first.text, token.text));
}

std::string hint_for(const Token& token, const Token& before,
                     std::span<const std::string> expected) {
  const std::string folded = fold_case(token.text);
  if (token.text == "[" && before.text == "in") {
    return "write `x in (1, 2)`, or for a list, `contains(xs, x)`";
  }
  if (token.text == "[") return "a test's table ends with `]`, and its double quotes come in pairs";
  if (token.text == ":" && !expected.empty() && expected.back() == "`]`") {
    return "for a part of a list, write `list_slice(xs, first, last)`";
  }
  if (token.text == ":" && !expected.empty() && expected.back() == "`}`") {
    return "write a struct as `{id, total = a * b}`";
  }
  const bool lacks_type = !expected.empty() && expected.front() == "`:`";
  if (std::string habit = find_advice(kHabits, folded); !habit.empty() && !lacks_type) return habit;
  if (token.text == "//" || (token.text == "-" && expected.empty()))
    return "a comment starts with `#`";
  if (token.text == "." && expected.size() <= 1)
    return "a number has digits on both sides of its point: `0.5`";
  if (token.kind != TokenKind::Word) return "";
  if (is_reserved(token.text) && !expected.empty() && expected.front() == "a name") {
    return "this word is reserved: as a name it goes in backticks";
  }

  std::vector<std::string> words = keywords();
  if (folded != token.text && std::ranges::find(words, folded) != words.end()) {
    return fmt::format("keywords are lower case: write `{}`", folded);
  }
  std::vector<std::string> likely;
  for (const std::string& choice : expected) {
    if (choice.starts_with('`')) likely.push_back(choice.substr(1, choice.size() - 2));
  }
  if (expected.empty()) likely.assign(kPartWords.begin(), kPartWords.end());
  if (std::string hint = suggest(token.text, likely); !hint.empty()) return hint;
  const bool in_list = expected.empty() || expected.front() == "`)`";
  if (token.breaks_before > 0 || before.text.empty() || !in_list) return "";
  if (std::ranges::find(words, token.text) != words.end()) return "";
  // A misspelt option is read as a column, so the error shows one token later.
  for (std::string_view word : {token.text, before.text}) {
    if (std::string hint = word.size() > 3 ? suggest(word, words) : ""; !hint.empty()) return hint;
  }
  return "is a comma missing? A name with spaces goes in backticks";
}

// How the stage or declaration that holds `tokens[at]` is written.
std::string form_hint(std::span<const Token> tokens, size_t at) {
  while (at-- > 0) {
    const Token& token = tokens[at];
    if (at > 0 && !token.starts_line && token.breaks_before == 0 &&
        !tokens[at - 1].is_separator() && tokens[at - 1].text != "{")
      continue;
    if (std::string form = find_advice(kForms, token.text); !form.empty())
      return "it is written like this: " + form;
    if (starts_part(token.text)) break;
  }
  return "";
}

}  // namespace

bool starts_part(std::string_view word) {
  return std::ranges::find(kPartWords, word) != kPartWords.end();
}

Diagnostic syntax_error(std::span<const Token> tokens, size_t at,
                        std::span<const std::string> expected) {
  const Token& token = tokens[at];
  if (token.kind == TokenKind::Bad) return bad_token(token);

  std::array<Token, 2> before{};  // Nearest first.
  for (size_t i = at, found = 0; i > 0 && found < before.size(); --i) {
    if (tokens[i - 1].kind != TokenKind::Comment) before.at(found++) = tokens[i - 1];
  }
  Diagnostic error{.span = token.span};
  if (token.kind == TokenKind::End && at > 0) {
    error.span = {token.span.file, before[0].span.end, before[0].span.end};
  }
  error.message = fmt::format("expected {}, found {}", one_of(expected), describe(token));
  error.hint = hint_from_before(before[1], before[0], token);
  if (error.hint.empty()) error.hint = hint_for(token, before[0], expected);
  if (error.hint.empty() && before[0].kind == TokenKind::Word && before[0].text.size() > 3) {
    std::vector<std::string> words = keywords();
    if (std::ranges::find(words, before[0].text) == words.end())
      error.hint = suggest(before[0].text, words);
  }
  if (error.hint.empty() && (!expected.empty() || token.breaks_before == 0))
    error.hint = form_hint(tokens, at);
  return error;
}

}  // namespace flowjit::syntax
