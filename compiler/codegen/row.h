#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <vector>

#include "compiler/codegen/site.h"
#include "compiler/codegen/values/scalar.h"

namespace flowjit::codegen {

// Why a row is being taken through the stages.
enum class Pass : uint8_t {
  Run,
  // To find out, before any branch changes state, whether one of them rejects it.
  Check,
  // To find its time. A failure is not reported.
  Peek,
};

// A row in registers.
struct Row {
  // A time stage that the row has passed, and whose watermark it has yet to move.
  struct PendingTime {
    size_t stage;
    ir::Value time;
  };

  std::map<plan::ColumnId, Scalar> columns;
  ir::Value time;
  ir::Value is_quiet;  // Whether the time is in the QuietStretch, where the loop has one.
  ir::Value flushed;
  ir::Value frame_entry;  // Of the last lower::FrameRows that it passed.
  // Origin::bits. Only rare paths need it, so each works it out for itself.
  std::function<ir::Value()> origin;

  ir::Label dropped;   // Where to go on if the row is filtered or late,
  ir::Label rejected;  // and if it is bad. The two differ only while checking.
  Pass pass = Pass::Run;
  // Until a row changes state it can be rejected without a trace, so its times wait.
  bool is_untouched = false;
  std::vector<PendingTime> pending;
  bool is_outlined = false;  // It has just entered the function that `validate` wrote for a stage.

  // While peeking: the time stage to reach, and where to write the time.
  StageId peeked_stage = 0;
  ir::Value peeked_time;

  // A row that no input row stands behind.
  static Row made(ir::Value time, ir::Value flushed, ir::Label done) {
    ir::Function& code = time.function();
    return {{},   time, code.bit(false), flushed, {}, [&code] { return code.word(Origin().bits); },
            done, done};
  }
};

}  // namespace flowjit::codegen
