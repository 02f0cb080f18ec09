#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "embed/snapshot.h"
#include "runtime/engine.h"

// What to tell someone whose rows are late.
namespace flowjit::embed {

// The lag, rounded up to one that a person would write: 17s and 90s stay, 3723s becomes 2h.
std::string suggested_lag(int64_t needed, Precision precision);

std::string time_text(int64_t time, const Zone& zone);
std::string late_reason(int64_t time, int64_t reached, const Zone& zone);
// The two remedies, as clauses of a hint.
std::string lag_advice(int64_t needed, Precision precision);
inline constexpr const char* kDivertAdvice = "send them elsewhere with `late into NAME`";

// The latest leaps of time, of which one may be why a row is late.
class Leaps {
 public:
  void add(const Leap& leap);
  // The leap of a stage that `feeds` a late row, if it makes up most of the way from the row's time
  // to the greatest. With rows at 10:00:00, a year later, and 10:00:01, that is the second row's.
  std::optional<Leap> cause_of(int64_t time, int64_t greatest, Precision precision,
                               const std::function<bool(StageId)>& feeds) const;

  void save(snapshot::Part& part) const;
  // For the same query.
  void restore(const snapshot::Part& part, const plan::Plan& plan);

  std::optional<Leap> blamed;  // For the dropped row that needed the most lag.

 private:
  struct OfStage {
    Leap last;
    std::deque<Leap> unusual;
  };

  std::map<StageId, OfStage> stages_;
};

}  // namespace flowjit::embed
