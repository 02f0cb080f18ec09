#include "compiler/plan/state_heading.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "compiler/plan/print.h"
#include "compiler/plan/properties.h"
#include "compiler/plan/traverse.h"

namespace flowjit::plan {
namespace {

using snapshot::Heading;
using Described = std::optional<Heading>;

// A stage's kind, and then its size and keys: all that its state makes no sense without.
struct Describer {
  Described operator()(const Source& source) const {
    return Heading{"input", plan.inputs[source.input].name};
  }
  Described operator()(const Time& time) const {
    snapshot::Texts names;
    for (size_t input = 0; input < plan.inputs.size(); ++input) {
      if (own.inputs[input]) names.push_back(plan.inputs[input].name);
    }
    std::ranges::sort(names);
    return Heading{"time",
                   fmt::format("time of {}", fmt::join(names, ", ")),
                   {{"value", {print(*time.value, plan)}}}};
  }
  Described operator()(const Window& w) const {
    static constexpr std::array kKinds{"tumble", "hop", "cumulate", "session", "global", "count"};
    std::string size;
    if (w.kind <= WindowKind::Cumulate) size = " " + period(w.size);
    if (w.kind == WindowKind::Hop) size += " slide " + period(w.slide);
    if (w.kind == WindowKind::Cumulate) size += " step " + period(w.slide);
    if (w.kind == WindowKind::SlidingCount) size = fmt::format(" {}", w.rows);
    if (w.gap && w.gap->kind == ExprKind::Literal) size = " " + print(*w.gap, plan);
    size += option("offset", w.offset) + option("lateness", w.lateness) + (w.each ? " each" : "");
    std::string rest = by(w.keys) + (w.kind <= WindowKind::Session ? clock() : "");
    if (w.kind <= WindowKind::Cumulate && !plan.zone.is_utc()) rest += " in " + plan.zone.name();

    Heading heading =
        named(fmt::format("window {}", kKinds.at(static_cast<size_t>(w.kind))), size + rest);
    list_aggregates(w.aggregates, heading);
    const auto reads_pane = [](const Definition& result) {
      return contains(*result.value, ExprKind::Pane);
    };
    if (std::ranges::any_of(w.results, reads_pane)) heading.lists["variables"].push_back("pane()");
    for (const Trigger& trigger : w.triggers) {
      heading.lists["triggers"].push_back(trigger.name);
      list_variables(trigger.name, trigger.state, heading);
    }
    return heading;
  }
  Described operator()(const Rolling& r) const {
    std::string size = r.frame == Frame::All    ? " all"
                       : r.frame == Frame::Rows ? fmt::format(" {}", r.size)
                                                : " " + period({r.size});
    if (r.alignment != Alignment::Trailing)
      size += r.alignment == Alignment::Ahead ? " ahead" : " centered";
    size += print_closed(r);
    if (r.looks_ahead && r.alignment == Alignment::Trailing) size = " ahead";
    Heading heading = named("rolling", size + by(r.keys) + (r.frame == Frame::Span ? clock() : ""));
    list_aggregates(r.aggregates, heading);
    for (const Previous& each : r.previous)
      heading.lists["aggregates"].push_back(each.labels[0].call);
    return heading;
  }
  Described operator()(const Process& process) const {
    Heading heading = named("process", by(process.keys) + clock());
    for (const StateVariable& each : process.state)
      heading.lists["variables"].push_back(state_name(each));
    return heading;
  }
  Described operator()(const Match& match) const {
    Heading heading = named("match", " " + print_pattern(match, plan) + by(match.keys) + clock());
    list_aggregates(match.aggregates, heading);
    for (const Previous& each : match.previous)
      heading.lists["aggregates"].push_back(each.labels[0].call);
    return heading;
  }
  Described operator()(const Reorder&) const {
    // Rows that another has put in order leave in the call that brought them.
    if (follows_reorder) return {};
    return named("reorder", " by time");
  }
  Described operator()(const Sort& sort) const { return named("sort", order(sort.order)); }
  Described operator()(const Distinct& d) const {
    return named("distinct", by(d.keys) + (d.within ? option("within", *d.within) + clock() : ""));
  }
  Described operator()(const Top& top) const {
    return named("top", fmt::format(" {}{}{}{}{}", top.count, order(top.order),
                                    top.with_ties ? " with ties" : "",
                                    top.keys.empty() ? "" : " for each " + names(top.keys),
                                    top.window ? " in each window" + by(top.window->keys) : ""));
  }
  Described operator()(const Join& join) const {
    static constexpr std::array kKinds{"lookup", "join within", "join asof", "join", "window join"};
    std::string rest;
    if (join.kind == JoinKind::Within || join.kind == JoinKind::Window) {
      rest = fmt::format(" {} .. {}{}{}", period({join.low}), period({join.high}),
                         print_closed(join), clock());
    } else if (join.asof.looks_forward) {
      const AsofSearch& asof = join.asof;
      const auto least = [&](int64_t distance) {
        return option("at least", distance > 1 ? distance : 0);
      };
      rest = print_search(asof) + option("within", asof.tolerance.value_or(0)) +
             least(asof.looks_back ? asof.least_distance : asof.least_distance_ahead) +
             (asof.tries_earlier_rows ? " trying earlier rows" : "") + clock();
    } else if (join.kind == JoinKind::Asof) {
      const AsofSearch& asof = join.asof;
      const bool is_just_strict = asof.is_strict && asof.least_distance == 1;
      rest = (is_just_strict ? " strict" : "") + option("within", asof.tolerance.value_or(0)) +
             option("at least", is_just_strict ? 0 : asof.least_distance) +
             (asof.least_units != 0 ? fmt::format(" at least {}", asof.least_units) : "") +
             (asof.tries_earlier_rows ? " trying earlier rows" : "") + clock();
    }
    const bool is_lookup = join.kind == JoinKind::Table;
    if (!is_lookup && !join.left_keys.empty()) rest += " on " + names(join.left_keys);
    rest += by(join.right_keys);
    Heading heading = named(kKinds.at(static_cast<size_t>(join.kind)), rest);
    if (join.keep_unmatched && !is_lookup) heading.identity = "left " + heading.identity;
    list_aggregates(join.aggregates, heading);
    if (join.asof.right_condition) {
      heading.lists["omits"] = {"that fail `" + print(*join.asof.right_condition, plan) + "`"};
    }
    return heading;
  }
  Described operator()(const Limit& limit) const {
    return named("limit", fmt::format(" {}", limit.count));
  }
  Described operator()(const Filter&) const { return {}; }
  Described operator()(const Compute&) const { return {}; }
  Described operator()(const Unnest&) const { return {}; }
  Described operator()(const Union&) const { return {}; }
  Described operator()(const Sink&) const { return {}; }

  Heading named(const std::string& kind, const std::string& rest) const {
    Heading heading{kind, kind + rest};
    for (const ColumnId key : (*own.keys)[0])
      heading.lists["keys"].push_back(plan.columns[key].name);
    return heading;
  }
  static void list_variables(const std::string& owner, const std::vector<StateVariable>& state,
                             Heading& heading) {
    for (const StateVariable& each : state)
      heading.lists["variables"].push_back(owner + "." + each.name);
  }
  static void list_aggregates(const std::vector<Aggregate>& aggregates, Heading& heading) {
    for (const Aggregate& each : aggregates) {
      heading.lists["aggregates"].push_back(each.labels[0].call);
      if (each.user) list_variables(each.labels[0].call, each.user->state, heading);
    }
  }

  std::string period(Period value) const { return print_period(value, plan.zone.precision()); }
  std::string option(std::string_view word, int64_t ticks) const {
    return ticks == 0 ? "" : fmt::format(" {} {}", word, period({ticks}));
  }
  std::string clock() const { return own.has_event_time ? "" : " in arrival time"; }
  std::string names(const Keys& keys) const {
    snapshot::Texts texts;
    for (const ColumnId key : keys) texts.push_back(plan.columns[key].name);
    return fmt::to_string(fmt::join(texts, ", "));
  }
  std::string by(const Keys& keys) const { return keys.empty() ? "" : " by " + names(keys); }
  std::string order(const std::vector<SortKey>& keys) const {
    std::string text;
    for (const auto [column, descending] : keys) {
      text +=
          (text.empty() ? " by " : ", ") + plan.columns[column].name + (descending ? " desc" : "");
    }
    return text;
  }

  const Plan& plan;
  const StageProperties& own;
  bool follows_reorder;
};

}  // namespace

void describe_state(Plan& plan) {
  const std::vector<StageProperties> properties = properties_of(plan);
  InputSet tables;
  for (size_t input = 0; input < plan.inputs.size(); ++input)
    tables[input] = plan.inputs[input].is_table;

  std::vector<bool> is_reordered(plan.stages.size());
  for (size_t at = 0; at < plan.stages.size(); ++at) {
    Stage& stage = plan.stages[at];
    const StageProperties& own = properties[at];
    const bool follows_reorder = own.input_order[0].is_sorted && is_reordered[own.upstream[0]];
    is_reordered[at] = std::holds_alternative<Reorder>(stage.operation) ||
                       (follows_reorder && own.order.is_sorted && own.holdback == 0 &&
                        !own.waits_for_rows && !std::holds_alternative<Join>(stage.operation));
    stage.heading = std::visit(Describer{plan, own, follows_reorder}, stage.operation);

    // A table is read once, so an edit to what it goes through needs it read again.
    if ((own.inputs & ~tables).any()) continue;
    size_t source = at;
    while (!properties[source].upstream.empty()) source = properties[source].upstream[0];
    snapshot::Texts& stages = plan.stages[source].heading->lists["table stages"];
    stages.push_back(summarize(stage, plan));
    for_each_expr(stage.operation,
                  [&](const ExprPtr& expr) { stages.push_back(print(*expr, plan)); });
  }
}

}  // namespace flowjit::plan
