#include "embed/run_core.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/arithmetic.h"
#include "compiler/plan/traverse.h"

namespace flowjit::embed {
namespace {

using plan::LatePolicy;

// The side by which a late row came to the stage.
size_t late_side(std::span<const plan::StageProperties> all, const plan::StageProperties& stage,
                 Origin origin) {
  const auto may_be = [&](size_t side) {
    return side < stage.upstream.size() &&
           (!origin.known() || all[stage.upstream[side]].inputs[origin.input()]);
  };
  // A row that could be of either side stops the run only if both say so.
  return may_be(1) && (!may_be(0) || stage.late[0] == LatePolicy::Stop) ? 1 : 0;
}

}  // namespace

Failure RunCore::row_failure(Origin origin, Span span, const std::string& cause) const {
  Failure failure{FLOWJIT_BAD_DATA, cause};
  if (span.end != 0) {
    failure.sources = query_.sources;
    failure.diagnostics = {{.span = span, .message = cause.substr(0, cause.find('\n'))}};
    failure.detail +=
        "\nat " + failure.sources->place(span) + "\n" + failure.sources->excerpt(span);
    if (failure.detail.ends_with('\n')) failure.detail.pop_back();
  }
  if (origin.known()) {
    failure.input = origin.input();
    failure.label = origin.label();
    failure.row = row_name(origin);
  }
  return failure;
}

void RunCore::bad_row(Origin origin, Span span, const std::string& cause) {
  if (ignores(origin)) return;
  refuse_row(origin, span, cause, "");
  ++rejected_rows_;
}

void RunCore::late_row(StageId id, Origin origin, int64_t time, int64_t watermark) {
  if (ignores(origin)) return;
  const size_t position = plan::index_of(plan_, id);
  const plan::Stage& stage = plan_.stages.at(position);
  const plan::StageProperties& own = properties_[position];
  const size_t side = late_side(properties_, own, origin);
  const LatePolicy policy = own.late.at(side);
  if (policy == LatePolicy::Divert) {
    ++diverted_late_rows_;
    return;
  }
  const int64_t reached = std::min(watermark, plan_.zone.precision().last_watermark()) + 1;
  const int64_t greatest = saturated(Int128{reached} + properties_[own.upstream[side]].lag);
  const int64_t lag = saturated(Int128{greatest} - time);
  const auto cause = [&] { return cause_of_lateness(stage, origin, time, greatest); };
  if (policy == LatePolicy::Drop) {
    ++dropped_late_rows_;
    if (lag <= lag_needed_) return;
    lag_needed_ = lag;
    leaps_.blamed = cause();
    return;
  }
  const std::string reason = late_reason(time, reached, plan_.zone) +
                             (own.is_ordered_by_key ? ", and its own key may be past it too" : "");
  // Several stages may find one row late.
  const Origin last = std::exchange(last_rejected_as_late_, origin);
  if (origin.known() && origin.bits == last.bits) return;
  refuse_row(origin, stage.span, reason, late_hint(cause(), lag, time));
  ++rejected_rows_;
}

std::optional<Leap> RunCore::cause_of_lateness(const plan::Stage& stage, Origin origin,
                                               int64_t time, int64_t greatest) const {
  const auto inputs_of = [&](StageId id) { return properties_[plan::index_of(plan_, id)].inputs; };
  return leaps_.cause_of(time, greatest, plan_.zone.precision(), [&](StageId time_stage) {
    const plan::InputSet inputs = inputs_of(time_stage);
    return origin.known() ? inputs[origin.input()] : (inputs & inputs_of(stage.id)).any();
  });
}

// `ahead` goes by the wall clock, so it is no remedy for a file of old rows.
std::string RunCore::leap_text(const Leap& leap) const {
  return fmt::format(
      "{} moved time far ahead, to {}; if that time is wrong, leave the row out with a `where` "
      "before `time`, or on a live stream make such rows bad ones with `ahead 1h` on that stage",
      row_name(leap.origin), time_text(leap.to, plan_.zone));
}

std::string RunCore::late_notice() const {
  if (dropped_late_rows_ == 0) return "";
  const bool one = dropped_late_rows_ == 1;
  return fmt::format(
      "{} late {} dropped{} `lag {}` would have kept {}", dropped_late_rows_,
      one ? "row was" : "rows were",
      leaps_.blamed ? fmt::format(": {}. If it is right,", leap_text(*leaps_.blamed)) : ";",
      suggested_lag(lag_needed_, plan_.zone.precision()), one ? "it" : "them all");
}

}  // namespace flowjit::embed
