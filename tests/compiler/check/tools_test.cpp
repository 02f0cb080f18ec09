#include <gtest/gtest.h>
#include <re2/re2.h>

#include <fstream>
#include <set>
#include <sstream>

#include "compiler/check/expressions.h"
#include "compiler/syntax/format.h"
#include "compiler/syntax/parse.h"
#include "compiler/syntax/syntax_error.h"
#include "tests/compiler/check/checked.h"

namespace flowjit {
namespace {

std::string read(const std::string& path) {
  std::stringstream text;
  text << std::ifstream(FLOWJIT_SOURCE_DIR "/" + path).rdbuf();
  return text.str();
}

TEST(Format, LaysOutAndKeepsComments) {
  const std::string messy =
      "\n\n# top\ntrigger t( n:int ){state s:int=-1\non element{ if s>n "
      "{s=0;fire}\nelse{s+=1}# count\n}}\n\n\n"
      "time ts|where v in(1,- 2) ; window tumble(1m)trigger t (3)\n# inner\n      a=sum(v where "
      "ok)\n"
      "test \"t\"{given[a,bb\n  # note\n111,\"x, y\"]expect nothing}";
  const std::string tidy = R"(# top
trigger t(n: int) {
  state s: int = -1
  on element {
    if s > n { s = 0; fire }
    else { s += 1 }  # count
  }
}

time ts
where v in (1, -2)
window tumble (1m) trigger t(3)
  # inner
  a = sum(v where ok)
test "t" {
  given [
    a,   bb
    # note
    111, "x, y"
  ]
  expect nothing
}
)";
  EXPECT_EQ(format_query("q", messy).text, tidy);
  EXPECT_EQ(format_query("q", tidy).text, tidy);
  EXPECT_EQ(canonical_form(parse_query({"q", messy})), canonical_form(parse_query({"q", tidy})));
}

TEST(Format, KeepsASeparatorThatMatters) {
  const std::string text = "window count 2 each | where (v > 1)";
  EXPECT_EQ(canonical_form(parse_query({"q", format_query("q", text).text})),
            canonical_form(parse_query({"q", text})));
}

TEST(Format, RefusesWhatDoesNotParse) {
  EXPECT_EQ(format_query("q", "where (").diagnostics.size(), 1U);
}

TEST(Stdlib, IsValidAndFormatted) {
  for (const char* file : {"stdlib/triggers.flow", "stdlib/aggregates.flow"}) {
    EXPECT_EQ(Checked(read(file)).report(), "");
    EXPECT_EQ(format_query(file, read(file)).text, read(file));
  }
}

TEST(Words, AreAllNamesUnlessReservedAndAllKnownToEditors) {
  const std::string editor_grammar = read("hosts/vscode/syntaxes/flow.tmLanguage.json");
  const std::string reserved = " and or not in is null true false if else ";
  for (const std::string& word : completion_words()) {
    const bool is_name = Checked("let " + word + " = 1 select " + word).plan.has_value();
    EXPECT_EQ(is_name, reserved.find(" " + word + " ") == std::string::npos) << word;
    EXPECT_TRUE(editor_grammar.find(word + "|") != std::string::npos ||
                editor_grammar.find(word + ")") != std::string::npos)
        << word;
  }
}

// In the first and third cells of the tables under these headings.
std::set<std::string> names_in_reference(const std::string& from, const std::string& to) {
  const std::string page = read("docs/reference.md");
  const size_t begin = page.find("\n## " + from);
  std::istringstream section(page.substr(begin, page.find("\n## " + to) - begin));
  const RE2 row(R"(\| (`.*?`) \| .*? \|(.*))");
  const RE2 code(R"(`(?:\[left\] )?(\w+)[^`]*`)");
  std::set<std::string> names;
  for (std::string line, forms, others; std::getline(section, line);) {
    if (!RE2::FullMatch(line, row, &forms, &others)) continue;
    re2::StringPiece rest(forms += others);
    for (std::string name; RE2::FindAndConsume(&rest, code, &name);) names.insert(name);
  }
  return names;
}

TEST(Reference, HasEveryStageFunctionAndTriggerAndNoOthers) {
  const auto as_set = [](const std::vector<std::string>& names) {
    return std::set(names.begin(), names.end());
  };
  std::vector<std::string> parts = syntax::keywords();
  std::erase_if(parts,
                [](const auto& word) { return !syntax::starts_part(word) || word == "left"; });
  EXPECT_EQ(names_in_reference("Declarations", "Windows"), as_set(parts));
  EXPECT_EQ(names_in_reference("Functions", "Triggers"), as_set(check::function_names()));
  EXPECT_EQ(names_in_reference("Triggers", "Handlers"), as_set(check::stdlib_names("trigger")));
}

TEST(TestBlocks, BecomeSteps) {
  const std::string text = R"(param n: int = 1 limit n
    test "own" { param n = 2 query { from e limit n }
      given e [a, b
               09:30:00, "1,""]"
               , ""]
      wait 2s wait 3s end expect out [a] in any order })";
  const Query query = parse_query({.text = text, .test = 0});
  EXPECT_EQ(canonical_form(query),
            (std::vector<std::string>{"param n: int = 2", "from e", "limit n"}));
  const auto& steps = query.tests.at(0).steps;
  ASSERT_EQ(steps.size(), 5U);
  using Row = std::vector<std::optional<std::string>>;
  EXPECT_EQ(steps[0].table.rows,
            (std::vector<Row>{{"1970-01-01T09:30:00", "1,\"]"}, {std::nullopt, ""}}));
  EXPECT_EQ(static_cast<int64_t>(steps[2].nanos / 1000), 5'000'000);
  EXPECT_EQ(steps[3].stream, "");
  EXPECT_TRUE(steps[4].any_order && steps[4].stream == "out");
}

}  // namespace
}  // namespace flowjit
