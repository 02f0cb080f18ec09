#pragma once

#include <exception>
#include <optional>
#include <string>
#include <variant>

#include "runtime/engine.h"

namespace flowjit::exchange {

struct BadRow {
  Origin origin;
  Span span;
  std::string cause;
};

struct LateRow {
  StageId stage;
  Origin origin;
  int64_t time;
  int64_t watermark;
};

// What a machine on another thread has done besides giving rows. The last kind stops the run.
using Effect = std::variant<BadRow, LateRow, Leap, std::exception_ptr>;

// Keeps effects for the caller's thread, which replays them in the order of one thread.
class Recorder : public Effects {
 public:
  void bad_row(Origin origin, Span span, const std::string& cause) final {
    record(BadRow{origin, span, cause});
  }
  void late_row(StageId stage, Origin origin, int64_t time, int64_t watermark) final {
    record(LateRow{stage, origin, time, watermark});
  }
  void time_leapt(const Leap& leap) final { record(leap); }
  bool tracing() const final { return false; }
  void trace(StageId /*stage*/, std::string_view /*key*/, std::string_view /*event*/) final {}

 protected:
  virtual void record(Effect effect) = 0;
};

void replay(const Effect& effect, Effects& effects);
// For a machine that did not know of the `greatest` time before its rows.
void replay_leap(Leap leap, int64_t greatest, Precision precision, Effects& effects);

// Pushes the rows between a morsel's faults, and reports those.
template <typename Push, typename Reject>
void push_around_faults(const Morsels::Morsel& morsel, size_t input, Push push, Reject reject) {
  size_t begin = morsel.begin;
  for (const auto& [row, cause] : morsel.faults) {
    if (begin < row) push(begin, row);
    reject(Origin::of(input, label_of(morsel.batch, row)), cause);
    begin = row + 1;
  }
  if (begin < morsel.end) push(begin, morsel.end);
}

// On one thread, as a host would without morsels.
void push_in_turn(Engine& engine, Effects& effects, size_t input, Morsels& morsels, size_t thread,
                  size_t begin, size_t end);

}  // namespace flowjit::exchange
