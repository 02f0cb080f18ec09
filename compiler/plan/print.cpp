#include "compiler/plan/print.h"

#include <fmt/format.h>

namespace flowjit::plan {
namespace {

constexpr size_t kDetailIndent = 6;

template <typename Item>
std::string joined(const std::vector<Item>& items, const auto& text,
                   std::string_view separator = ", ") {
  std::string result;
  for (size_t i = 0; i < items.size(); ++i)
    result += std::string(i > 0 ? separator : "") + text(items[i]);
  return result;
}

std::string late_rows(LatePolicy policy) {
  return policy == LatePolicy::Stop   ? ""
         : policy == LatePolicy::Drop ? ", late rows dropped"
                                      : ", late rows diverted";
}

struct Summary {
  const Plan& plan;

  std::string duration(int64_t ticks) const { return print_duration(ticks, plan.zone.precision()); }
  std::string period(Period value) const { return print_period(value, plan.zone.precision()); }
  std::string option(std::string_view word, std::optional<int64_t> ticks) const {
    return ticks ? fmt::format(" {} {}", word, duration(*ticks)) : "";
  }
  std::string nonzero(std::string_view word, int64_t ticks) const {
    return ticks != 0 ? option(word, ticks) : "";
  }

  std::string names(const std::vector<ColumnId>& columns) const {
    return joined(columns, [&](ColumnId column) { return plan.columns[column].name; });
  }
  std::string by(const std::vector<ColumnId>& keys) const {
    return keys.empty() ? "" : " by " + names(keys);
  }
  std::string order(const std::vector<SortKey>& keys) const {
    return joined(keys, [&](SortKey key) {
      return plan.columns[key.column].name + (key.descending ? " desc" : "");
    });
  }

  std::string shape(const Window& w) const {
    const std::string size = period(w.size);
    switch (w.kind) {
      case WindowKind::Tumble:
        return "tumble " + size + nonzero("offset", w.offset) + option("fill", w.fill);
      case WindowKind::Hop:
        return "hop " + size + " slide " + period(w.slide) + nonzero("offset", w.offset);
      case WindowKind::Cumulate:
        return "cumulate " + size + " step " + period(w.slide);
      case WindowKind::SlidingCount:
        return fmt::format("count {} slide {}", w.rows, w.slide_rows);
      default:
        return "global";
    }
  }

  std::string operator()(const Source& source) const {
    const Input& input = plan.inputs[source.input];
    return (input.is_table ? "table" : "input") + (input.name.empty() ? "" : " " + input.name);
  }
  std::string operator()(const Time& time) const {
    return "time " + print(*time.value, plan) + (time.lag_written ? option("lag", time.lag) : "") +
           option("idle", time.idle) + option("ahead", time.ahead);
  }
  std::string operator()(const Filter& filter) const {
    return "where " + print(*filter.condition, plan);
  }
  std::string operator()(const Compute& compute) const {
    return "let " + joined(compute.definitions,
                           [&](const Definition& d) { return plan.columns[d.column].name; });
  }
  std::string operator()(const Window& w) const {
    return "window " + (w.gap ? "session " + print(*w.gap, plan) : shape(w)) +
           nonzero("lateness", w.lateness) + (w.purge_on_fire ? " fire_and_purge" : "") +
           (w.each ? " each" : "") + by(w.keys) + option("expire", w.expire) + late_rows(w.late);
  }
  std::string operator()(const Rolling& r) const {
    const std::string frame = r.frame == Frame::All    ? "all"
                              : r.frame == Frame::Rows ? std::to_string(r.size)
                                                       : duration(r.size);
    if (r.looks_ahead && r.alignment == Alignment::Trailing)
      return "rolling ahead" + by(r.keys) + option("expire", r.expire);
    const std::string closed = print_closed(r);
    const char* alignment = r.alignment == Alignment::Trailing ? ""
                            : r.alignment == Alignment::Ahead  ? " ahead"
                                                               : " centered";
    return fmt::format("rolling {}{} min_rows {}{}{}{}", frame, alignment, r.min_rows, closed,
                       by(r.keys), option("expire", r.expire));
  }
  std::string logic(const KeyedLogic& stage) const {
    return by(stage.keys) + option("expire", stage.expire) + late_rows(stage.late);
  }
  std::string operator()(const Process& process) const { return "process" + logic(process); }
  std::string operator()(const Match& match) const {
    return "match " + print_pattern(match, plan) + logic(match);
  }
  std::string operator()(const Reorder& reorder) const {
    return "reorder by time" +
           (reorder.passes_late_rows ? ", late rows passed on" : late_rows(reorder.late));
  }
  std::string operator()(const Sort& sort) const { return "sort by " + order(sort.order); }
  std::string operator()(const Distinct& d) const {
    return "distinct " + names(d.keys) +
           (d.within ? option("within", d.within) + late_rows(d.late) : "");
  }
  std::string operator()(const Top& top) const {
    return fmt::format("top {} by {}{}{}{}", top.count, order(top.order),
                       top.with_ties ? " with ties" : "",
                       top.keys.empty() ? "" : " for each " + names(top.keys),
                       top.window ? " in each window" : "");
  }
  std::string operator()(const Join& join) const {
    std::string text = fmt::format("{}join on ({}) == ({})", join.keep_unmatched ? "left " : "",
                                   names(join.left_keys), names(join.right_keys));
    if (join.condition) text += " and " + print(*join.condition, plan);
    if (join.kind == JoinKind::Table) return text + ", a lookup";
    if (join.kind == JoinKind::Unbounded) return text + ", keeping both sides";
    text += join.kind == JoinKind::Asof
                ? " asof" + print_search(join.asof) + option("within", join.asof.tolerance)
                : option("within", join.low) + option("..", join.high) + print_closed(join);
    return text + late_rows(join.left_late);
  }
  std::string operator()(const Unnest& unnest) const {
    return fmt::format("{}unnest {} = {}", unnest.keep_empty ? "left " : "",
                       plan.columns[unnest.element].name, plan.columns[unnest.list].name);
  }
  std::string operator()(const Union&) const { return "union"; }
  std::string operator()(const Limit& limit) const { return fmt::format("limit {}", limit.count); }
  std::string operator()(const Sink& sink) const {
    const std::string& name = plan.outputs[sink.output].name;
    return name.empty() ? "output" : "output " + name;
  }
};

struct Details {
  const Plan& plan;

  static std::string line(const std::string& text, size_t deeper = 0) {
    return std::string(kDetailIndent + deeper, ' ') + text + "\n";
  }
  static std::string typed(const Column& column) {
    return column.name + ": " + type_name(column.type);
  }

  std::string definitions(const std::vector<Definition>& all,
                          const PrintContext& context = {}) const {
    return joined(
        all,
        [&](const Definition& d) {
          return line(typed(plan.columns[d.column]) + " = " + print(*d.value, plan, context));
        },
        "");
  }

  std::string states(const std::vector<StateVariable>& all) const {
    return joined(
        all,
        [&](const StateVariable& s) {
          if (s.is_timer()) return line("state " + state_name(s), 2);
          return line(fmt::format("state {}: {} = {}", s.name, type_name(s.type),
                                  print(Expr{.literal = s.initial}, plan)),
                      2);
        },
        "");
  }

  std::string handler(std::string_view event, const Handler& handler,
                      const std::vector<StateVariable>& state,
                      std::span<const std::vector<Definition>> emits = {}) const {
    if (handler.body.empty()) return "";
    return line(fmt::format("on {}", event), 2) +
           print(handler.body, plan, {.state = state, .emits = emits}, kDetailIndent + 4);
  }

  std::string trigger(const Trigger& t) const {
    const std::string arguments =
        joined(t.arguments, [&](const ExprPtr& argument) { return print(*argument, plan); });
    return line("trigger " + t.name + (arguments.empty() ? "" : "(" + arguments + ")")) +
           states(t.state) + handler("element", t.on_element, t.state) +
           handler("event_time", t.on_event_time, t.state) +
           handler("processing_time", t.on_processing_time, t.state) +
           handler("merge", t.on_merge, t.state) + handler("clear", t.on_clear, t.state);
  }

  std::string user_aggregates(const std::vector<Aggregate>& all) const {
    return joined(
        all,
        [&](const Aggregate& aggregate) -> std::string {
          if (!aggregate.user) return "";
          const UserAggregate& u = *aggregate.user;
          return line("aggregate " + print(aggregate, plan)) + states(u.state) +
                 handler("element", u.on_element, u.state) + handler("merge", u.on_merge, u.state) +
                 line("result " + print(*u.result, plan, {.state = u.state}), 2);
        },
        "");
  }

  std::string operator()(const Source& source) const {
    std::vector<Column> used;
    for (const InputColumn& column : plan.inputs[source.input].columns) {
      if (column.used) used.push_back(plan.columns[column.column]);
    }
    return used.empty() ? "" : line(joined(used, typed));
  }
  std::string operator()(const Compute& compute) const { return definitions(compute.definitions); }
  std::string operator()(const Window& w) const {
    return definitions(w.results, {w.aggregates}) + user_aggregates(w.aggregates) +
           joined(w.triggers, [&](const Trigger& t) { return trigger(t); }, "");
  }
  std::string operator()(const Rolling& r) const {
    return definitions(r.results, {r.aggregates, r.previous}) + user_aggregates(r.aggregates);
  }
  std::string operator()(const Join& j) const {
    return definitions(j.results, {j.aggregates}) + user_aggregates(j.aggregates);
  }

  std::string operator()(const Process& p) const {
    std::string text = states(p.state) + handler("element", p.on_element, p.state, p.emits);
    for (size_t index = 0; index < p.state.size(); ++index) {
      text += handler(p.state[index].name, p.on_timer[index], p.state, p.emits);
    }
    return text;
  }
  std::string operator()(const Match& m) const {
    const PrintContext context{m.aggregates, m.previous};
    std::string text;
    for (const PatternStep& step : m.steps) {
      text += line(fmt::format(
          "{}{}: {}{}", step.is_negated ? "no " : "", step.name,
          step.guard ? print(*step.guard, plan, context) : "any row",
          step.test ? ", and for each attempt " + print(*step.test, plan, context) : ""));
    }
    return text + definitions(m.results, context) + user_aggregates(m.aggregates);
  }
  std::string operator()(const Sink& sink) const {
    return line(joined(plan.outputs[sink.output].columns, typed));
  }
  std::string operator()(const auto&) const { return ""; }
};

std::string closed_ends(bool left, bool right) {
  return left    ? (right ? " closed both" : " closed left")
         : right ? " closed right"
                 : " closed neither";
}

std::string print_edge(Edge edge) {
  return fmt::format("{}#{}",
                     edge.port == Port::Main   ? ""
                     : edge.port == Port::Late ? "late rows of "
                                               : "late right rows of ",
                     edge.stage);
}

}  // namespace

std::string print_pattern(const Match& match, const Plan& plan) {
  const auto spelled = [](const PatternStep& step) {
    if (step.is_negated) return "no " + step.name;
    if (step.least == step.most)
      return step.least == 1 ? step.name : fmt::format("{}{{{}}}", step.name, step.least);
    if (step.least == 0 && step.most == 1) return step.name + "?";
    if (step.most != PatternStep::kUnbounded)
      return fmt::format("{}{{{},{}}}", step.name, step.least, step.most);
    return step.least > 1 ? fmt::format("{}{{{},}}", step.name, step.least)
                          : step.name + (step.least == 0 ? "*" : "+");
  };
  return (match.is_strict ? "strict " : "") + joined(match.steps, spelled, " then ") +
         Summary{plan}.option("within", match.within) + (match.overlaps ? " overlapping" : "");
}

std::string print_closed(const Rolling& rolling) {
  const bool is_ahead = rolling.alignment == Alignment::Ahead;
  const bool is_usual = rolling.closed_left == is_ahead && rolling.closed_right != is_ahead;
  return is_usual ? "" : closed_ends(rolling.closed_left, rolling.closed_right);
}

std::string print_closed(const Join& join) {
  return join.closed_left && join.closed_right ? ""
                                               : closed_ends(join.closed_left, join.closed_right);
}

std::string print_search(const AsofSearch& search) {
  return std::string(!search.looks_forward ? ""
                     : search.looks_back   ? " nearest"
                                           : " forward") +
         (search.is_strict ? " strict" : "");
}

std::string state_name(const StateVariable& variable) {
  if (!variable.is_timer()) return variable.name;
  return (variable.kind == StateKind::EventTimer ? "timer " : "clock_timer ") + variable.name;
}

std::string summarize(const Stage& stage, const Plan& plan) {
  return std::visit(Summary{plan}, stage.operation);
}

std::string print(const Plan& plan) {
  std::string text = plan.zone.is_utc() ? "" : fmt::format("zone \"{}\"\n", plan.zone.name());
  std::vector<Edge> above;
  for (const Stage& stage : plan.stages) {
    // A stage reads the one above it, unless it says otherwise.
    const bool obvious = stage.inputs.empty() || stage.inputs == above;
    text += fmt::format("#{:<2} {}{}\n", stage.id, summarize(stage, plan),
                        obvious ? "" : "  <- " + joined(stage.inputs, print_edge));
    text += std::visit(Details{plan}, stage.operation);
    above = {{stage.id}};
  }
  return text;
}

}  // namespace flowjit::plan
