#include "compiler/codegen/fragment_loop.h"

#include <set>

#include "compiler/codegen/flow.h"
#include "compiler/codegen/state_fetcher.h"

namespace flowjit::codegen {
namespace {

using ir::Kind;
using operators::Channel;
using Header = operators::Record;

class FragmentLoop {
 public:
  FragmentLoop(Unit& unit, ir::Function& code, size_t fragment, bool has_nulls)
      : site_(unit, code, 0),
        code_(code),
        spec_(*site_.exchange()),
        index_(fragment),
        fragment_(spec_.fragments[fragment]),
        has_nulls_(has_nulls),
        has_long_texts_(differ(
            code.parameter(4).bits_as(Kind::Word) & static_cast<int64_t>(Header::HasLongTexts),
            0)) {
    for (size_t channel = 0; channel < spec_.channels.size(); ++channel) {
      if (spec_.channels[channel].to == fragment) entries_.push_back(channel);
    }
  }

  void write(bool fetches) const {
    const auto read_ahead = [&](ir::Value index) {
      const ir::Value record = record_at(index);
      return read(entries_[0],
                  is_of(record, entries_[0]).pick(record, site_.address(spec_.blank.data())),
                  code_.exit());
    };
    std::vector<StateFetcher> fetchers;
    for (const size_t stage :
         std::span(fragment_.prefetched).first(fetches ? fragment_.prefetched.size() : 0)) {
      fetchers.emplace_back(site_.at_stage(stage), read_ahead, code_.parameter(3));
    }
    const ir::Value first_ordinal = site_.replica(&ReplicaContext::first_ordinal).load();
    code_.count(code_.parameter(2), code_.parameter(3), [&](ir::Value index) {
      const ir::Value record = record_at(index);
      for (size_t line = 0; line < stride(); line += ir::kCacheLine)
        record.at(kWideAhead + static_cast<int64_t>(line)).prefetch();
      reach(record);
      site_.replica(&ReplicaContext::ordinal).store(record.load() + first_ordinal);
      for (const StateFetcher& fetcher : fetchers) fetcher.fetch_ahead_of(index);
      const ir::Label next = code_.label("next_row");
      for (const size_t entry : entries_) {
        code_.when(
            is_of(record, entry), [&] { take(entry, record, next); },
            entry == entries_.back() ? ir::Odds::Usual : ir::Odds::Even);
      }
      site_.call(primitives::pass_on, record);
      code_.place(next);
      if (site_.unit().plan.machine.makes_text) site_.call(primitives::release_scratch);
    });
  }

 private:
  size_t stride() const { return spec_.fragments[index_ - 1].stride; }
  ir::Value record_at(ir::Value index) const { return code_.parameter(1).at(index * stride()); }
  static ir::Value is_of(ir::Value record, size_t channel) {
    return equal(record.at(offsetof(Header, channel)).load(Kind::Byte).to(Kind::Word), channel);
  }
  static ir::Value tick_of(ir::Value record) {
    return record.at(offsetof(Header, tick)).load(Kind::I32).to(Kind::Word);
  }
  static ir::Value step_of(ir::Value record) { return tick_of(record) >> Header::kStepShift; }

  // Brings the shard to the record's position.
  void reach(ir::Value record) const {
    const ir::Value step = step_of(record);
    const ir::Value has_crossed = tick_of(record) >> (index_ - 1) & 1;
    const ir::Value position = step * 2 + has_crossed;
    site_.rarely(position >= site_.replica(&ReplicaContext::due_position).load(),
                 [&] { site_.call(primitives::catch_up, position); });
    site_.replica(&ReplicaContext::tick).store(tick_of(record));
    if (fragment_.is_quiet) return;
    std::set<size_t> signals;
    for (const operators::Sleeper& sleeper : fragment_.sleepers) {
      for (const auto& side : sleeper.sides) {
        for (const operators::Sleeper::Bound& bound : side) signals.insert(bound.signal);
      }
      if (!sleeper.look_ahead) continue;
      const ir::Value coming = site_.at_stage(sleeper.stage).cursor(&AsofCursor::coming);
      coming.store(max(coming.load(), watermark_at(*sleeper.look_ahead, step)));
    }
    for (const size_t signal : signals) {
      const Site time = site_.at_stage(spec_.signals[signal].stage);
      const ir::Value watermark = watermark_at(signal, step + has_crossed - 1);
      code_.when(watermark > time.watermark(), [&] {
        time.cursor(&Cursor::watermark).store(watermark);
        pass_watermark(time, {watermark, false});
      });
    }
  }

  ir::Value watermark_at(size_t signal, ir::Value step) const {
    return series_at(site_, signal, step).load() - spec_.signals[signal].delay;
  }

  Row read(size_t entry, ir::Value record, ir::Label done) const {
    const Channel& channel = spec_.channels[entry];
    const Site exchange = site_.at_stage(channel.stage);
    const auto at = [record](size_t offset) { return record.at(static_cast<int64_t>(offset)); };
    const auto flag = [&](size_t bit) {
      return differ(at(bit / 64 * sizeof(int64_t)).load() >> bit % 64 & 1, 0);
    };
    Row row = Row::made(channel.time ? at(*channel.time).load() : site_.clock(),
                        channel.flushed_bit ? flag(*channel.flushed_bit) : code_.bit(false), done);
    if (channel.origin) {
      row.origin = [at, &channel] { return at(*channel.origin).load(); };
    } else if (exchange.get<lower::Exchange>().has_row_of_step) {
      row.origin = [this, record] {
        return site_.replica(&ReplicaContext::origins)
            .load(Kind::Pointer)
            .at(step_of(record) * sizeof(int64_t))
            .load();
      };
    }
    for (size_t index = 0; index < channel.columns.size(); ++index) {
      const auto [type, offset, null_bit] = channel.columns[index];
      Scalar& column = row.columns[exchange.stage().port().live[index]] = {
          type, has_nulls_ ? flag(null_bit) : code_.bit(false)};
      if (column.is_text()) {
        column = packed_text(type, column.null, at(offset));
        column.has_long_neighbours = has_long_texts_;
      } else {
        column.value =
            type == kBool ? differ(at(offset).load(), 0) : at(offset).load_unaligned(kind_of(type));
      }
    }
    return row;
  }

  void take(size_t entry, ir::Value record, ir::Label next) const {
    const Site exchange = site_.at_stage(spec_.channels[entry].stage);
    const Row row = read(entry, record, next);
    LoopState& loop = site_.unit().loop;
    loop.is_quiet_fragment = fragment_.is_quiet;
    for (const auto [join, side] : exchange.stage().port().readers)
      add_floor(site_.at_stage(join), side, row, step_of(record));
    give(exchange, row);
    loop = {};
    code_.jump(next);
  }

  // The input whose time stage has just given the rows of a join's side.
  std::optional<size_t> prompt_input(const Site& join, size_t side) const {
    const plan::RowOrder& order = join.stage().properties.input_order.at(side);
    const std::vector<plan::Input>& inputs = site_.plan().inputs;
    if (!order.is_prompt) return std::nullopt;
    const auto found = std::ranges::find(inputs, site_.plan().stages[order.time_stage.value()].id,
                                         &plan::Input::time_stage);
    return found != inputs.end() ? std::optional<size_t>(found - inputs.begin()) : std::nullopt;
  }

  // Where two inputs are merged by time, the other's next row is no earlier than this one. It will
  // move its watermark, so that any row which is further back than `lag` is late.
  void add_floor(const Site& join, size_t side, const Row& row, ir::Value step) const {
    if (join.as<lower::Joining>() == nullptr) return;
    const std::optional<size_t> own = prompt_input(join, side);
    const std::optional<size_t> other = prompt_input(join, 1 - side);
    if (!own || !other || own == other || !spec_.input_signals[*other] ||
        plan::may_be_rejected(site_.plan(), *other,
                              site_.plan().inputs[*other].time_stage.value())) {
      return;
    }
    const int64_t lag = spec_.signals[*spec_.input_signals[*other]].delay - 1;
    const ir::Value last_step =
        site_.replica(&ReplicaContext::last_steps).at(*other > *own ? sizeof(int64_t) : 0).load();
    site_.unit().loop.floors[{join.index(), 1 - side}] =
        (step < last_step).select(row.time - lag, code_.word(kBeforeAll));
  }

  Site site_;
  ir::Function& code_;
  const operators::ExchangeSpec& spec_;
  size_t index_;
  const operators::Fragment& fragment_;
  bool has_nulls_;
  ir::Value has_long_texts_;
  std::vector<size_t> entries_;  // Their channels.
};

}  // namespace

void write_fragment_loop(Unit& unit, ir::Function& code, size_t fragment, bool has_nulls,
                         bool fetches) {
  FragmentLoop(unit, code, fragment, has_nulls).write(fetches);
}

ir::Value series_at(const Site& site, size_t signal, ir::Value step) {
  return site.replica(&ReplicaContext::series)
      .load(Kind::Pointer)
      .at(static_cast<int64_t>(signal * sizeof(void*)))
      .load(Kind::Pointer)
      .at(step * sizeof(int64_t));
}

}  // namespace flowjit::codegen
