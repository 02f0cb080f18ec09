#include "tests/properties/nested.h"

#include <fmt/format.h>

namespace flowjit::properties {
namespace {

std::string nested_expression(Random& random) {
  const std::string value = random.pick(
      {"[k, v]", "{k, s}", "range(k)", R"(split(ws, " "))", "[wf]", "{a = [d], b, t = ts}",
       R"(map(["p", "q"], [k, v]))", R"((if b then map([1, 2], [s, s]) else map([2, 1], [s, s])))",
       "encode(s)", "to_json({k, x})", "to_json(v)", "[[k], [], null]"});
  return random.percent(40) ? fmt::format("(if v != 1 then {} else null)", value) : value;
}

}  // namespace

Scenarios nested_values(Random& random) {
  Draft draft{random};
  Stream stream = draft.writer.source("rows");
  stream.text += "let n = " + nested_expression(random) + "\n";
  const std::string size = draft.timeline.duration(random.between(2, 6));
  const std::string totals =
      random.pick({"r = collect(n)", "r = {a = min(n), b = max(n), c = count_distinct(n)}",
                   "r = [first(n), last(n)]", "r = collect({id, n} where b)"});
  stream.ordered = false;
  switch (random.between(0, 5)) {
    case 0:
      stream.text +=
          fmt::format("key by n window tumble {} c = collect(id) let r = {{n, c}}\n", size);
      break;
    case 1:
      stream.text +=
          fmt::format("key by k window {} {}\n",
                      random.pick<std::string>({"session " + size, "count 3", "count 4 slide 2",
                                                "hop (2 * " + size + ") slide " + size}),
                      totals);
      break;
    case 2:
      stream.text += fmt::format("key by k rolling {} {}, p = previous(n) let r = {{r, p}}\n",
                                 random.pick<std::string>({"3", size, "all"}), totals);
      break;
    case 3:
      stream.text += "distinct n let r = {id, n}\n";
      break;
    case 4:
      stream.text +=
          fmt::format("top 5 by n {}, id let r = {{id, n, rank}}\n", random.pick({"asc", "desc"}));
      break;
    default:
      stream.text += "rolling 2 p = previous(n) let r = [n < p, n == p, contains([p], n)]\n";
  }
  stream.text += "key by () select text = string(r)\n";
  stream.columns = {{"text", kString}};
  return draft.finish(stream);
}

Scenarios unnests(Random& random) {
  Draft draft{random};
  Stream stream = draft.writer.source("rows", random.percent(90));
  stream.text +=
      fmt::format("{}unnest e = {}\n", random.percent(40) ? "left " : "",
                  random.pick({"range(k % 4)", "[k, null, v]", "if b then [v] else null"}));
  stream.columns.push_back({"e", kInt});
  // A row of which one copy fails is rejected whole.
  if (random.percent(30)) stream.text += "where wi + e != 0 or b\n";
  draft.writer.stateless(stream);
  draft.some_stages(stream, 0, 2);
  return draft.finish(stream);
}

}  // namespace flowjit::properties
