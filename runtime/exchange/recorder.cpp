#include "runtime/exchange/recorder.h"

#include <algorithm>

namespace flowjit::exchange {

void replay(const Effect& effect, Effects& effects) {
  struct Replayer {
    void operator()(const BadRow& row) const { effects.bad_row(row.origin, row.span, row.cause); }
    void operator()(const LateRow& row) const {
      effects.late_row(row.stage, row.origin, row.time, row.watermark);
    }
    void operator()(const Leap& leap) const { effects.time_leapt(leap); }
    void operator()(const std::exception_ptr& failure) const { std::rethrow_exception(failure); }

    Effects& effects;
  };
  std::visit(Replayer{effects}, effect);
}

void replay_leap(Leap leap, int64_t greatest, Precision precision, Effects& effects) {
  leap.from = std::max(leap.from, greatest);
  if (leap.to - least_leap(precision) >= leap.from) effects.time_leapt(leap);
}

void push_in_turn(Engine& engine, Effects& effects, size_t input, Morsels& morsels, size_t thread,
                  size_t begin, size_t end) {
  for (; begin < end; begin += Morsels::kMostRows) {
    const Morsels::Morsel morsel =
        morsels.import(thread, begin, std::min(end - begin, Morsels::kMostRows));
    push_around_faults(
        morsel, input,
        [&](size_t first, size_t last) { engine.push(input, morsel.batch, first, last); },
        [&](Origin origin, const std::string& cause) { effects.bad_row(origin, {}, cause); });
  }
}

}  // namespace flowjit::exchange
