#pragma once

#include <optional>
#include <span>
#include <string>

#include "compiler/check/query.h"
#include "compiler/plan/properties.h"
#include "embed/failure.h"
#include "embed/late_advice.h"

namespace flowjit::embed {

// What an instance's run and a Flink task's have in common: what becomes of bad and late rows, how
// they are counted, and the errors that name them.
class RunCore {
 public:
  virtual ~RunCore() = default;

  // As in Effects.
  void bad_row(Origin origin, Span span, const std::string& cause);
  void late_row(StageId stage, Origin origin, int64_t time, int64_t watermark);
  void time_leapt(const Leap& leap) { leaps_.add(leap); }

  Failure row_failure(Origin origin, Span span, const std::string& cause) const;

 protected:
  // It borrows all three.
  RunCore(const Query& query, const plan::Plan& plan,
          std::span<const plan::StageProperties> properties)
      : query_(query), plan_(plan), properties_(properties) {}

  virtual bool ignores(Origin /*origin*/) const { return false; }
  // It throws, or keeps the row for the host.
  virtual void refuse_row(Origin origin, Span span, const std::string& reason,
                          const std::string& hint) = 0;
  virtual std::string row_name(Origin origin) const = 0;
  // `lag` would have kept the row, and `leap` may be why it did not.
  virtual std::string late_hint(const std::optional<Leap>& leap, int64_t lag,
                                int64_t time) const = 0;

  // Labels may repeat from one batch to the next.
  void begin_batch() { last_rejected_as_late_ = {}; }
  std::string leap_text(const Leap& leap) const;
  std::string late_notice() const;

  int64_t rejected_rows_ = 0;
  int64_t dropped_late_rows_ = 0;
  int64_t diverted_late_rows_ = 0;
  int64_t lag_needed_ = 0;
  Leaps leaps_;

 private:
  std::optional<Leap> cause_of_lateness(const plan::Stage& stage, Origin origin, int64_t time,
                                        int64_t greatest) const;

  const Query& query_;
  const plan::Plan& plan_;
  std::span<const plan::StageProperties> properties_;
  Origin last_rejected_as_late_;
};

}  // namespace flowjit::embed
