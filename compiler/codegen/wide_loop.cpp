#include "compiler/codegen/wide_loop.h"

#include <deque>
#include <map>
#include <optional>
#include <utility>

#include "compiler/codegen/flow.h"
#include "compiler/codegen/state/lane_scan.h"
#include "compiler/codegen/state/running_scan.h"

namespace flowjit::codegen {
namespace {

class WideLoop {
 public:
  WideLoop(const Site& source, const BatchReader& batch, std::span<const size_t> stages)
      : source_(source),
        code_(source.code()),
        batch_(batch),
        stages_(stages),
        stop_(code_.label("after_rows")) {}

  void write() {
    const ir::Variable next = code_.variable(batch_.begin());
    for (const size_t stage : stages_) {
      if (source_.at_stage(stage).as<lower::Time>() != nullptr)
        time_.emplace(source_.at_stage(stage));
    }
    if (time_) greatest_ = code_.variable(time_->cursor(&TimeCursor::greatest).load());
    for (const size_t stage : stages_) check_readiness(source_.at_stage(stage));
    const ir::Label unready = std::exchange(stop_, code_.label("after_groups"));
    for (const size_t stage : stages_) {
      if (source_.at_stage(stage).as<lower::Rolling>() != nullptr)
        running_.try_emplace(stage, source_.at_stage(stage), unready);
    }
    code_.repeat([&](ir::Label /*done*/) {
      const ir::Value index = next.get();
      code_.jump_if(index + ir::kLanes > batch_.end(), stop_, ir::Odds::Rare);
      take_group(index);
      next.set(index + ir::kLanes);
    });
    code_.place(stop_);
    for (const auto& [stage, scan] : running_) scan.store();
    code_.place(unready);
    batch_.out().store(next.get());
    if (time_) call_move_time(*time_, greatest_.get());
  }

 private:
  void stop_if(ir::Value condition) const { code_.jump_if(condition, stop_, ir::Odds::Rare); }

  void check_readiness(const Site& site) const {
    if (site.as<lower::Lanes>() != nullptr) {
      stop_if(differ(site.cursor(&Cursor::arrivals).load() & (ir::kLanes - 1), 0));
    } else if (site.as<lower::Time>() != nullptr) {
      stop_if(equal(greatest_.get(), kBeforeAll));
    } else if (site.as<lower::Reorder>() != nullptr) {
      // Then a row that is in order is due as it comes.
      stop_if(differ(site.cursor(&Cursor::watermark).load(), greatest_.get() - 1) |
              differ(site.cursor(&Cursor::deadline).load(), kAfterAll) |
              differ(time_->cursor(&TimeCursor::hosted).load(), 0));
    }
  }

  void take_group(ir::Value index) {
    WideRows wide{stop_, code_.bit(true),
                  [&](ir::Value lane) { return batch_.read(index + lane, code_.exit()); }};
    source_.unit().loop.wide = &wide;
    const Row input = batch_.read_wide(index);
    Row row = input;
    for (const size_t stage : stages_) work_out(source_.at_stage(stage), row, wide);
    source_.unit().loop.wide = nullptr;

    if (time_) greatest_.set(row.time.last_lane());
    for (const auto& [scan, taken] : scans_) {
      scan.store_row(taken);
      scan.commit();
    }
    for (const auto& [stage, scan] : running_) scan.commit();
    const Site last = source_.at_stage(stages_.back());
    if (last.as<lower::Sink>() != nullptr) return write_to_sink(last, row, /*is_wide=*/true);
    for (const auto& [id, column] : input.columns) row.columns.erase(id);
    give_each_lane(last, index, row, wide.active);
  }

  void work_out(const Site& site, Row& row, WideRows& wide) {
    const Scope scope{site, &row};
    if (const auto* filter = site.as<lower::Filter>()) {
      wide.active = wide.active & evaluate(scope, *filter->logical->condition).holds();
    } else if (const auto* compute = site.as<lower::Compute>()) {
      define(scope, compute->logical->definitions, row);
    } else if (const auto* time = site.as<lower::Time>()) {
      const Scalar value = evaluate(scope, *time->logical->value);
      row.time = value.value.widened();
      const ir::Value step = row.time - row.time.delayed(greatest_.get(), 1);
      site.rarely(value.null | !lies_in(plan::event_time_range(site.plan()), row.time) |
                      !step.unsigned_below(step.like(least_leap(site.plan().zone.precision()))),
                  {});
    } else if (site.as<lower::Lanes>() != nullptr) {
      auto& [scan, taken] =
          scans_.emplace_back(LaneScan(site, {}), evaluate_contribution(site, row));
      stop_if(scan.lacks_room());
      const ir::Value rows = scan.rows();
      define_rolling_results(site, row, read_aggregates(site, {scan.slide(taken)}, rows));
    } else if (site.as<lower::Rolling>() != nullptr) {
      const RunningScan& scan = running_.at(site.index());
      define_rolling_results(site, row, scan.take(evaluate_contribution(site, row), stop_));
    } else if (site.as<lower::Sink>() != nullptr) {
      stop_if(!has_room(site, ir::kLanes));
    }
  }

  // `made` has the columns that the stages have defined.
  void give_each_lane(const Site& last, ir::Value index, const Row& made, ir::Value active) const {
    using Lane = std::function<ir::Value(ir::Value)>;
    const auto lanes_of = [&](ir::Value value) -> Lane {
      if (!value.is_wide()) return [value](ir::Value /*lane*/) { return value; };
      if (value.kind() == ir::Kind::Bit) {
        return
            [bits = value.lanes_as_bits()](ir::Value lane) { return differ(bits >> lane & 1, 0); };
      }
      const ir::Value memory = code_.memory(ir::kLanes * sizeof(int64_t));
      memory.store(value);
      return [memory, kind = value.kind()](ir::Value lane) {
        return memory.at(lane * sizeof(int64_t)).load(kind);
      };
    };
    const Lane time = lanes_of(made.time);
    std::vector<std::tuple<plan::ColumnId, Lane, Lane>> columns;
    for (const auto& [id, column] : made.columns)
      columns.emplace_back(id, lanes_of(column.null), lanes_of(column.value));

    const ir::Variable left = code_.variable(active.lanes_as_bits());
    code_.repeat([&](ir::Label done) {
      code_.jump_if(left.get().is_zero(), done);
      const ir::Value lane = left.get().lowest_bit();
      left.set(left.get() & (left.get() - 1));
      const ir::Label next = code_.label("next_row");
      Row row = batch_.read(index + lane, next);
      row.time = time(lane);
      row.is_untouched = !time_ && scans_.empty() && running_.empty();
      for (const auto& [id, null, value] : columns) {
        row.columns[id] = {made.columns.at(id).type, null(lane), value(lane)};
      }
      give(last, std::move(row));
      code_.place(next);
      batch_.end_row(index + lane, stop_);
    });
  }

  Site source_;
  ir::Function& code_;
  const BatchReader& batch_;
  std::span<const size_t> stages_;
  ir::Label stop_;
  std::optional<Site> time_;
  ir::Variable greatest_;
  std::deque<std::pair<LaneScan, Contribution>> scans_;
  std::map<size_t, RunningScan> running_;
};

}  // namespace

void write_wide_loop(const Site& source, const BatchReader& batch, std::span<const size_t> stages) {
  WideLoop(source, batch, stages).write();
}

}  // namespace flowjit::codegen
