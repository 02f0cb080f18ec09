// What the runtime needs to run a plan as a chain of fragments: the records between them, and what
// wakes each stage.

#include <algorithm>

#include "compiler/lower/stage_lowering.h"
#include "compiler/lower/trigger_analysis.h"
#include "compiler/plan/traverse.h"

namespace flowjit::lower {
namespace {

using operators::Channel;
using operators::Record;
using operators::Sleeper;
using partition::Placement;

constexpr size_t kWord = sizeof(int64_t);

bool sets_clock_timers(const PhysicalStage& stage) {
  if (const auto* process = stage.as<Process>()) {
    return std::ranges::count(process->timers, operators::TimeDomain::Processing,
                              &Process::Timer::domain) != 0;
  }
  const auto* window = stage.as<Windowing>();
  return window != nullptr && std::ranges::any_of(window->parts, [](const TriggerPart& part) {
           return std::ranges::any_of(handlers_of(part.trigger), [](const plan::Handler* handler) {
             return contains(handler->body, plan::StatementKind::SetProcessingTimer);
           });
         });
}

// Arithmetic costs less than handing its row to another thread.
bool is_costly(const plan::Stage& stage) {
  bool is_so = std::holds_alternative<plan::Join>(stage.operation) ||
               std::holds_alternative<plan::Unnest>(stage.operation);
  plan::for_each_expr(stage.operation, [&](const plan::ExprPtr& expr) {
    is_so = is_so || plan::any_node(*expr, [](const plan::Expr& node) {
              return node.kind == plan::ExprKind::Call && node.call->function > Function::Max;
            });
  });
  return is_so;
}

class ExchangePlanner {
 public:
  explicit ExchangePlanner(const Lowering& at)
      : at_(at),
        plan_(at.plan),
        cut_(*at.options.fragments),
        spec_(plan_.machine.exchange.emplace()),
        flows_(plan_.stages.size()) {}

  void run() {
    for (const auto& [placement, keys] : cut_.fragments) {
      spec_.fragments.push_back({placement == Placement::Single, placement == Placement::Keyed});
    }
    spec_.input_signals.resize(plan_.machine.inputs.size());
    for (PhysicalStage& stage : plan_.stages) add_stage(stage, spec_.stages.size());
    for (size_t index = 0; index < spec_.fragments.size(); ++index) finish_fragment(index);
  }

 private:
  // What is known of a stage's input, and of the rows on its main port.
  struct Flow {
    std::vector<Sleeper::Bound> bounds;
    bool takes_row_of_step = true;
    bool gives_row_of_step = true;
    bool gives_origins = true;
  };

  void add_stage(PhysicalStage& stage, size_t index) {
    const size_t fragment = cut_.stages[index].fragment;
    spec_.stages.push_back({fragment});
    const Sleeper sleeper = follow(stage, index);
    if (const auto* time = stage.as<Time>(); time != nullptr && fragment == 0)
      add_time(stage, *time);
    if (auto* exchange = std::get_if<Exchange>(&stage.physical)) add_exchange(stage, *exchange);
    if (auto* sink = std::get_if<Sink>(&stage.physical)) {
      sink->channel = spec_.channels.size();
      add_channel({index, fragment, spec_.fragments.size(), sink->output}, sink->logical->columns);
    }
    if (fragment == 0 || !stage.get().holds_records() || stage.as<Lookup>() != nullptr) return;
    for (const plan::ColumnId key : cut_.fragments[fragment].keys) {
      spec_.stages.back().key_positions.push_back(std::ranges::find(stage.keys(), key) -
                                                  stage.keys().begin());
    }
    spec_.fragments[fragment].sleepers.push_back(sleeper);
    if (stage.properties.answers_early)
      add_look_ahead(stage, spec_.fragments[fragment].sleepers.back());
  }

  Sleeper follow(const PhysicalStage& stage, size_t index) {
    Sleeper sleeper{index};
    Flow& own = flows_[index];
    const std::vector<operators::OperatorSpec::Feed>& feeds = stage.get().feeds;
    own.gives_origins = feeds.empty();
    for (size_t side = 0; side < feeds.size(); ++side) {
      const Flow& before = flows_[feeds[side].stage];
      const bool is_late = stage.logical->inputs[side].port != plan::Port::Main;
      own.takes_row_of_step &= is_late ? before.takes_row_of_step : before.gives_row_of_step;
      own.gives_origins |= is_late || before.gives_origins;
      if (!feeds[side].holdback) continue;
      for (const auto [signal, holdback] : before.bounds) {
        const Sleeper::Bound bound{signal, holdback + *feeds[side].holdback};
        sleeper.sides.at(side).push_back(bound);
        if (std::ranges::count(own.bounds, signal, &Sleeper::Bound::signal) == 0)
          own.bounds.push_back(bound);
      }
    }
    const auto* process = stage.as<Process>();
    const bool makes_rows = stage.as<Windowing>() != nullptr || stage.as<Match>() != nullptr ||
                            (process != nullptr && !process->logical->passes_rows) ||
                            (stage.as<Joining>() != nullptr && stage.as<Lookup>() == nullptr);
    own.gives_origins &= !makes_rows;
    own.gives_row_of_step = own.takes_row_of_step && !makes_rows && process == nullptr &&
                            stage.as<Reorder>() == nullptr && stage.as<Ranking>() == nullptr;
    return sleeper;
  }

  void add_time(const PhysicalStage& stage, const Time& time) {
    flows_[time.index].bounds = {{spec_.signals.size(), 0}};
    for (size_t input = 0; input < spec_.input_signals.size(); ++input) {
      if (stage.properties.inputs[input]) spec_.input_signals[input] = spec_.signals.size();
    }
    spec_.signals.push_back({time.index, std::nullopt, time.logical->lag + 1});
  }

  void add_look_ahead(const PhysicalStage& join, Sleeper& sleeper) {
    const PhysicalStage& time = plan_.stages[join.properties.input_order[1].time_stage.value()];
    const std::vector<plan::Input>& inputs = plan_.logical->inputs;
    const auto input = std::ranges::find(inputs, time.logical->id, &plan::Input::time_stage);
    if (input == inputs.end()) return;
    sleeper.look_ahead = spec_.signals.size();
    spec_.signals.push_back(
        {sleeper.stage, input - inputs.begin(), time.get<Time>().logical->lag + 1});
  }

  void add_exchange(const PhysicalStage& stage, Exchange& op) {
    const partition::Fragments::Stage& cut = cut_.stages[op.index];
    const Flow& flow = flows_[op.index];
    op.channel = spec_.channels.size();
    op.keys = cut.keys;
    op.has_row_of_step = flow.gives_row_of_step;
    const std::vector<Reader>& readers = stage.port().readers;
    const auto* ranking = plan_.stages[readers[0].stage].as<Ranking>();
    // The head's threads take rows out of order, and of equal rows the first must win.
    op.ranks_first =
        cut.fragment != 0 && readers.size() == 1 && ranking != nullptr && ranking->bar.exists();

    Channel channel{op.index, cut.fragment, cut.target.value()};
    if (at_.reads_flushed) channel.flushed_bit = Record::kFirstFlag + stage.port().live.size();
    Channel& added = add_channel(std::move(channel), stage.port().live);
    const auto add_word = [&] { return std::exchange(added.size, added.size + kWord); };
    if (op.has_event_time || !flow.gives_row_of_step) added.time = add_word();
    if (flow.gives_origins && !flow.gives_row_of_step) added.origin = add_word();
  }

  Channel& add_channel(Channel channel, std::span<const plan::ColumnId> columns) {
    const size_t bits = Record::kFirstFlag + columns.size() + (channel.flushed_bit ? 1 : 0);
    channel.size = (bits + 63) / 64 * kWord;
    for (const plan::ColumnId id : columns) {
      const Type type = plan_.logical->columns[id].type;
      channel.columns.push_back({type, channel.size, Record::kFirstFlag + channel.columns.size()});
      channel.size += state::size_of(state::storage_of(type));
    }
    return spec_.channels.emplace_back(std::move(channel));
  }

  void finish_fragment(size_t index) {
    operators::Fragment& fragment = spec_.fragments[index];
    fragment.stride = sizeof(Record) + kWord;  // An effect's.
    std::vector<size_t> entries;
    for (const Channel& channel : spec_.channels) {
      if (channel.from <= index && index < channel.to)
        fragment.stride = std::max(fragment.stride, channel.size);
      if (channel.to == index) entries.push_back(channel.stage);
    }
    spec_.blank.resize(std::max(spec_.blank.size(), fragment.stride));
    if (index != 0 && at_.options.optimize) plan_fragment_loop(plan_, entries, fragment);
  }

  const Lowering& at_;
  PhysicalPlan& plan_;
  const partition::Fragments& cut_;
  operators::ExchangeSpec& spec_;
  std::vector<Flow> flows_;
};

}  // namespace

void plan_exchange(const Lowering& at) { ExchangePlanner(at).run(); }

std::optional<partition::Fragments> fragments_of(const PhysicalPlan& plan) {
  // A steered plan cannot go on from its own snapshot, which is how state gets to the shards. One
  // stage's clock timer could set an earlier one in another's.
  if (plan.is_steered || plan.machine.ranges || plan.machine.heeds_cuts ||
      std::ranges::count_if(plan.stages, sets_clock_timers) > 1 ||
      plan.machine.sinks.size() + plan.machine.inputs.size() +
              2 * partition::Fragments::kMostAfterTheHead >=
          Record::kEffect) {
    return std::nullopt;
  }
  std::optional<partition::Fragments> cut = partition::cut_into_fragments(*plan.logical);
  if (!cut) return std::nullopt;
  bool may_gain = std::ranges::count(cut->fragments, Placement::Keyed,
                                     &partition::Fragments::Fragment::placement) != 0;
  for (size_t index = 0; index < cut->stages.size(); ++index) {
    may_gain |= cut->stages[index].fragment == 0 && is_costly(cut->plan.stages[index]);
  }
  return may_gain ? std::move(cut) : std::nullopt;
}

}  // namespace flowjit::lower
