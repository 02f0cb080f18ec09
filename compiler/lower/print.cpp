#include <fmt/format.h>

#include <map>
#include <utility>

#include "compiler/lower/physical_plan.h"
#include "compiler/plan/print.h"

namespace flowjit::lower {
namespace {

class OperatorPrinter {
 public:
  OperatorPrinter(const plan::Plan& plan, std::string& text) : plan_(plan), text_(text) {}

  void say(std::string_view line, bool is_so = true) const {
    if (is_so) text_ += fmt::format("     {}\n", line);
  }

  void operator()(const Source&) const {}
  void operator()(const Filter&) const {}
  void operator()(const Compute&) const {}
  void operator()(const Unnest&) const {}
  void operator()(const Exchange&) const {}
  void operator()(const Union&) const {}
  void operator()(const Limit&) const {}
  void operator()(const Sink&) const {}
  void operator()(const Lanes&) const {}
  void operator()(const Time& op) const {
    say("the watermark is passed on only when something is due or reads it", op.quiet.has_value());
  }
  void operator()(const WindowTables& op) const { window(op, op.entry); }
  void operator()(const GlobalWindows& op) const { window(op, op.entry); }
  void operator()(const Slices& op) const {
    say("`on element` runs only for a key's first row in each window and period",
        op.is_primed.exists());
    window(op, op.slices.slice, "slice");
    record("key", op.slices.queue);
  }
  void operator()(const Sessions& op) const {
    say("busy sessions are swept now and then, and have no timer", op.gap != 0);
    window(op, op.entry);
  }
  void operator()(const Rolling& op) const {
    frame(op);
    say("the loop keeps them in registers", op.is_in_registers);
    sweeps(op);
    record("entry", op.entry);
  }
  void operator()(const FrameRows& op) const {
    stacks(op);
    sweeps(op);
    record("entry", op.entry);
    say(fmt::format("row of {} bytes", op.row_size));
  }

  void operator()(const LaterFrame& op) const { stacks(op); }
  void operator()(const Process& op) const {
    record("entry", op.entry);
    record("waiting row", op.waiting.row);
  }
  void operator()(const Match& op) const {
    for (const Match::Queue& queue : op.queues) {
      say(fmt::format(
          "{}{}{}", queue.attempts.name,
          !queue.drops_followers ? ""
          : op.logical->within   ? "; of those that began at one time, only the oldest is kept"
                                 : "; only the oldest is kept",
          queue.backlog && queue.backlog->is_used ? "; many take a row at the cost of one" : ""));
    }
    if (op.defers_totals) say("rows are logged, and an attempt is totalled only for its result");
    say(fmt::format("entry of {} bytes", op.entry.size()));
    record("attempt", *op.matches.items);
    record("waiting row", op.waiting.row);
  }
  void operator()(const Distinct& op) const { record("entry", op.entry); }
  void operator()(const Reorder& op) const { record("row", op.waiting.row); }
  void operator()(const Ranking& op) const {
    say("keeps only the rows that the limit lets through", !op.rank && op.count != kAfterAll);
    say(op.replaces ? "keeps each key's latest firing"
                    : "keeps only the rows that can still make the cut",
        op.rank.has_value());
    record("row", op.row);
  }
  void operator()(const operators::JoinSpec& op) const {
    record("key", op.keys);
    record("left row", op.sides[0].row);
    record("right row", op.sides[1].row);
  }
  void operator()(const AsofJoin& op) const {
    say(op.history.exists() ? "each key's right rows `within` reach"
                            : "each key's latest right row");
    say("a right row first waits out the least distance that `on` allows",
        op.least_distance != 0 || op.least_units != 0);
    say("a left row is given once the right side's next row is past it", op.answers_early);
    sides(op);
  }

  void operator()(const ForwardJoin& op) const { sides(op); }

  void operator()(const WindowJoin& op) const {
    frame(op);
    say("a left row is given once the right side's next row is past its range", op.answers_early);
    sides(op);
  }

  void operator()(const LookAhead& op) const {
    frame(op);
    record("entry", op.entry);
    record("waiting row", op.waiting.row);
  }

 private:
  void sides(const operators::AsofSpec& op) const {
    record("left row", op.waiting[0].row);
    record("right row", op.waiting[1].row);
    record("key", op.entry);
  }

  void sweeps(const operators::KeyedSpec& op) const {
    say(op.by_key ? "among many keys, one is freed some time after its last row has left the span"
                  : "a key is freed once its last row has left the span",
        op.lifetime && op.is_swept);
  }

  void stacks(const operators::SharedFrame& frame) const {
    say("totalled afresh for each row while it is short, and then by two stacks",
        frame.stacks.exists());
  }

  void frame(const Aggregating& op) const {
    say("two stacks: a row costs the same whatever the size of the frame", op.history.has_value());
    say("recomputed at each row: aggregates without `on merge`, or with lists or maps",
        op.aggregation.layout(Group::Recomputed).size() != 0);
  }

  void window(const Windowing& op, const state::Layout& layout,
              std::string_view name = "entry") const {
    frame(op);
    say("trigger analysis: it does nothing until the window closes", op.fires_only_at_close);
    say("rows that can no longer pass the next `where` are not held", !op.aggregation.bars.empty());
    for (const TriggerPart& part : op.parts) {
      if (part.trigger.on_element.body.empty()) continue;
      say(fmt::format("in the loop, from {}:", part.trigger.name));
      text_ += plan::print(part.trigger.on_element.body, plan_, {.state = part.trigger.state}, 7);
    }
    record(name, layout);
  }

  void record(std::string_view name, const state::Layout& layout) const {
    std::string line = fmt::format("{} of {} bytes:", name, layout.size());
    const char* separator = " ";
    for (const state::Field& field : layout.fields())
      line += std::exchange(separator, "; ") + field.name;
    say(line);
    for (const state::Field& field : layout.fields()) {
      if (field.items) record("item of " + field.name, *field.items);
    }
  }

  const plan::Plan& plan_;
  std::string& text_;
};

// By stage, what threads do from there on.
std::map<StageId, std::string> uses_of_threads(const PhysicalPlan& plan) {
  std::map<StageId, std::string> lines;
  if (plan.machine.ranges) {
    for (const operators::InputSpec& input : plan.machine.inputs)
      lines[plan.stages[input.source].logical->id] = "threads: each takes a range of rows";
  }
  const std::optional<partition::Fragments> cut = fragments_of(plan);
  size_t last = 0;
  for (size_t index = 0; cut && index < cut->stages.size(); ++index) {
    if (cut->stages[index].fragment <= last) continue;
    const auto& [placement, keys] = cut->fragments[last = cut->stages[index].fragment];
    std::string line = placement == partition::Placement::Single
                           ? "threads: one takes all rows from here"
                       : keys.empty() ? "threads: any takes any row from here"
                                      : "threads: rows are exchanged by ";
    const char* separator = "";
    for (const plan::ColumnId key : keys)
      line += std::exchange(separator, ", ") + plan.logical->columns[key].name;
    lines[cut->plan.stages[index].id] = std::move(line);
  }
  return lines;
}

}  // namespace

std::string print(const PhysicalPlan& plan) {
  std::string text;
  const OperatorPrinter printer(*plan.logical, text);
  const std::map<StageId, std::string> threads = uses_of_threads(plan);
  for (const PhysicalStage& stage : plan.stages) {
    const operators::OperatorSpec& spec = stage.get();
    text += fmt::format("{:<4} {}\n", fmt::format("#{}", spec.id),
                        plan::summarize(*stage.logical, *plan.logical));
    printer.say(stage.traits().name, spec.holds_records());
    for (const operators::InputSpec& input : plan.machine.inputs) {
      printer.say("once its table is large, keys are prefetched",
                  std::ranges::count(input.prefetched, spec.index) != 0);
      printer.say("takes eight rows at once",
                  std::ranges::count(input.wide_stages, spec.index) != 0);
    }
    if (const auto line = threads.find(spec.id); line != threads.end()) printer.say(line->second);
    std::visit(printer, stage.physical);
  }
  return text;
}

}  // namespace flowjit::lower
