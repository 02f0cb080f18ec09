#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>

#include "runtime/engine.h"
#include "runtime/operators/spec.h"
#include "runtime/scalars/scalar.h"
#include "runtime/state/snapshot_bytes.h"

namespace flowjit::operators {

class KeyShare;

// What the stages of one instance share.
struct Environment {
  const MachineSpec& spec;
  Effects& effects;
  Context* context = nullptr;
  KeyShare* share = nullptr;  // Null if all keys are this instance's.
  Scratch scratch;
  std::exception_ptr failure;

  Cursor& cursor(size_t stage) const {
    return *reinterpret_cast<Cursor*>(reinterpret_cast<std::byte*>(context) + cursor_offset(stage));
  }
  // No exception crosses generated code: it waits here until that has returned.
  void rethrow() const {
    if (context->failed != 0) std::rethrow_exception(failure);
  }
};

// The runtime's half of a stage: what is rare or large. This class alone serves for a stage whose
// whole state is its cursor.
class Stage {
 public:
  Stage(Environment& environment, size_t index);
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  virtual ~Stage() = default;

  Environment& environment() const { return environment_; }
  const StageSpec& spec() const { return spec_; }
  Cursor& cursor() const { return cursor_; }
  state::Meter& meter() { return meter_; }

  // Does all that is due by `watermark`, in time order.
  void advance(int64_t watermark);

  virtual int64_t next_clock_timer() const { return kAfterAll; }
  virtual void run_clock_timer() {}

  void set_epoch_unit(int64_t nanos);
  StageUsage usage() const;
  void save(state::SnapshotWriter& writer) const;
  void restore(state::SnapshotReader& reader);

  bool has(Hook hook) const { return spec_.hooks[static_cast<size_t>(hook)] != nullptr; }
  void run(Hook hook, std::byte* record, int64_t a = 0, int64_t b = 0, int64_t c = 0,
           int64_t d = 0) const {
    const bool makes_text = environment_.spec.makes_text;
    const size_t mark = makes_text ? environment_.scratch.mark() : 0;
    spec_.hooks[static_cast<size_t>(hook)](environment_.context, record, a, b, c, d);
    if (makes_text) environment_.scratch.release(mark);
    environment_.rethrow();
  }

 protected:
  // When `run_due` must next be called, or kAfterAll.
  virtual int64_t next_due() const { return kAfterAll; }
  virtual void run_due(int64_t /*now*/) {}
  // At the end of input, after all that was due.
  virtual void finish() {}
  // Adds what the meter does not know.
  virtual void count_usage(StageUsage& /*usage*/) const {}
  virtual void save_state(state::SnapshotWriter& /*writer*/) const {}
  virtual void restore_state(state::SnapshotReader& /*reader*/) {}

  void wake_by(int64_t time) { cursor_.deadline = std::min(cursor_.deadline, time); }
  int64_t greatest_time() const;
  // The watermark that the next stage has seen: while advancing, the old one.
  int64_t passed_on() const { return advancing_ ? old_watermark_ : cursor_.watermark; }
  // What is due up to here has been done, or is being done.
  int64_t reached() const { return advancing_ ? reached_ : cursor_.watermark; }

  void merge(std::byte* target, const std::byte* source) const {
    run(Hook::Merge, target, reinterpret_cast<intptr_t>(source));
  }

  Environment& environment_;
  const StageSpec& spec_;
  Cursor& cursor_;
  state::Meter meter_;

 private:
  bool advancing_ = false;
  int64_t old_watermark_ = kBeforeAll;
  int64_t reached_ = kBeforeAll;
};

}  // namespace flowjit::operators
