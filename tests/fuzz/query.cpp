// Any text gives diagnostics or a sound plan, and formatting it changes nothing but its layout.

#include "compiler/check/query.h"

#include <fmt/format.h>

#include <cstdlib>

#include "compiler/optimize/verify.h"
#include "compiler/plan/print.h"
#include "compiler/syntax/format.h"

namespace flowjit {
namespace {

void require(bool condition, std::string_view what) {
  if (condition) return;
  fmt::print(stderr, "broken: {}\n", what);
  std::abort();
}

void check_with(const Query& query, const std::optional<Schema>& schema) {
  CheckOptions options{.outputs = query.streams};
  options.schemas.assign(query.inputs.size(), schema);
  const CheckedQuery checked = check_query(query, options);
  for (const Diagnostic& diagnostic : checked.diagnostics) render(diagnostic, *query.sources);
  require(!schema || checked.plan.has_value() != has_errors(checked.diagnostics),
          "a plan or an error");
  if (!checked.plan) return;
  plan::print(*checked.plan);
  const auto fault = optimize::find_fault(*checked.plan);
  require(!fault, fault.value_or(""));
}

void fuzz(const std::string& text) {
  const Query query = parse_query({"fuzz.flow", text});
  check_with(query, std::nullopt);
  check_with(query, Schema{.open = true});
  check_with(query, Schema{{{"ts", kTime},
                            {"k", kString},
                            {"v", kInt},
                            {"x", kFloat},
                            {"amount", decimal_type(2)},
                            {"d", kDuration},
                            {"b", kBool},
                            {"a.b", Type{}}}});

  const Formatted once = format_query("fuzz.flow", text);
  if (!once.diagnostics.empty()) return;
  require(format_query("fuzz.flow", once.text).text == once.text,
          "formatting twice changes nothing");
  require(canonical_form(parse_query({"fuzz.flow", once.text})) == canonical_form(query),
          "formatting keeps the meaning");
}

}  // namespace
}  // namespace flowjit

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  flowjit::fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
