#include "compiler/plan/event_times.h"

#include <cstdlib>

namespace flowjit::plan {
namespace {

// At least as far as a stage looks from a row's time, either way.
struct Reach {
  static Int128 length(Period period) {
    return period.ticks + Int128{period.months} * 31 * kNanos.day();
  }
  static Int128 gap(const ExprPtr& gap) {
    if (!gap) return 0;
    return gap->kind == ExprKind::Literal ? gap->literal.datum().integer : kNanos.max_span();
  }

  Int128 operator()(const Time& time) const {
    return Int128{time.lag} + std::max(time.idle.value_or(0), time.ahead.value_or(0));
  }
  Int128 operator()(const Window& window) const {
    return 2 * (length(window.size) + length(window.slide) + gap(window.gap) / 2 +
                window.expire.value_or(0) / 2) +
           std::abs(window.offset) + window.fill.value_or(0) + window.lateness;
  }
  Int128 operator()(const Rolling& rolling) const {
    return Int128{rolling.frame == Frame::Span ? rolling.size : 0} + rolling.expire.value_or(0);
  }
  Int128 operator()(const Process& process) const { return process.expire.value_or(0); }
  Int128 operator()(const Match& match) const {
    return Int128{match.within.value_or(0)} + match.expire.value_or(0);
  }
  Int128 operator()(const Distinct& distinct) const { return distinct.within.value_or(0); }
  Int128 operator()(const Join& join) const {
    return Int128{std::abs(join.low)} + std::abs(join.high) +
           (join.asof.looks_forward ? join.asof.tolerance.value_or(0) : 0);
  }
  Int128 operator()(const auto& /*operation*/) const { return 0; }
};

}  // namespace

TimeRange event_time_range(const Plan& plan) {
  const TimeRange all = plan.zone.precision().times();
  if (!plan.zone.precision().is_nanos()) return all;
  // 64 bits hold a hundred days more at either end.
  Int128 excess = -90 * kNanos.day();
  for (const Stage& stage : plan.stages) excess += std::visit(Reach{}, stage.operation);
  excess = std::clamp<Int128>(excess, 0, -all.first);
  return {static_cast<int64_t>(all.first + excess), static_cast<int64_t>(all.last - excess)};
}

}  // namespace flowjit::plan
