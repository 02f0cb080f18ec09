#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <span>

#include "runtime/engine.h"
#include "runtime/operators/spec.h"
#include "runtime/scalars/scalar.h"
#include "runtime/snapshot/reader.h"
#include "runtime/snapshot/writer.h"

namespace flowjit::operators {

// What orders the results that one watermark brings out of a stage, before their ordinals do.
struct Firing {
  enum class Kind : uint8_t { Timer, Expiry, WindowEnd, Row };

  int64_t due = 0;
  Kind kind = Kind::Timer;
  Bounds window;

  friend auto operator<=>(const Firing&, const Firing&) = default;
};

// What a machine with a sharded plan needs of the exchange around it.
class Replica {
 public:
  virtual ~Replica() = default;

  virtual void make_room(Outbox& outbox) = 0;
  // For a record's long text. It lasts as long as the record.
  virtual const char* keep(std::string_view text) = 0;

  // The rest is for shards.
  virtual bool owns(const OperatorSpec& /*stage*/) const { return false; }
  virtual void stamp(const Firing& /*firing*/, int64_t /*ordinal*/) {}
  // Does all that is due up to the position.
  virtual void catch_up(int64_t /*position*/) {}
  // Brings the watermarks up to the row in hand.
  virtual void settle() {}
  virtual void pass_on(const Record& /*for_a_later_fragment*/) {}
};

// What the operators of one instance share.
struct Environment {
  const MachineSpec& spec;
  Effects* effects;
  Context* context = nullptr;
  Replica* replica = nullptr;
  Scratch scratch;
  std::exception_ptr failure;

  std::byte* memory(size_t offset) const { return reinterpret_cast<std::byte*>(context) + offset; }
  template <typename Kind = Cursor>
  Kind& cursor(size_t stage) const {
    return *reinterpret_cast<Kind*>(memory(cursor_offset(stage)));
  }
  template <typename Kind = Cursor>
  Kind& make_cursor(const OperatorSpec& owner) const {
    static_assert(sizeof(Kind) <= kCursorBytes);
    return *new (memory(cursor_offset(owner.index))) Kind;
  }
  // No exception crosses generated code: it waits here until that has returned.
  void rethrow() const {
    if (context->failed != 0) std::rethrow_exception(failure);
  }
};

// The runtime's half of a stage: what is rare or large. This class alone serves for a stage whose
// whole state is a plain cursor.
class Operator {
 public:
  Operator(Environment& environment, const OperatorSpec& spec, Cursor& cursor)
      : environment_(environment), spec_(spec), cursor_(cursor) {
    cursor.self = this;
    meter_.check = [this](size_t bytes) {
      const size_t more = bytes - std::min(bytes, meter_.bytes);
      return bytes + std::min(environment_.effects->check_growth(spec_.id, more), SIZE_MAX - bytes);
    };
  }
  Operator(const Operator&) = delete;
  Operator& operator=(const Operator&) = delete;
  virtual ~Operator() = default;

  Environment& environment() const { return environment_; }
  const OperatorSpec& spec() const { return spec_; }
  Cursor& cursor() const { return cursor_; }
  // For what generated code adds to the stage's records.
  state::Meter& meter() const { return *records_meter_; }

  // Does all that is due by `watermark`, in time order.
  void advance(int64_t watermark);
  virtual int64_t next_clock_timer() const { return kAfterAll; }
  virtual void run_clock_timer() {}
  // Whether it will pass on no more rows.
  virtual bool is_exhausted() const { return false; }

  StageUsage usage() const;
  void save(snapshot::Writer& writer) const;
  void save_cursor(snapshot::Writer& writer) const;
  void restore(const snapshot::Reader& reader);
  // In place of `restore`, for a stage that starts empty among others that do not.
  virtual void join_in(std::span<const int64_t> feeds) {
    if (!feeds.empty()) cursor_.passed = cursor_.watermark = std::ranges::min(feeds);
  }

  // For a plan with a RangeSpec. The first readies a fresh operator for a later range of rows, as
  // if `model` had gone on and then forgotten them. Once it has taken the rows before its range,
  // its phase must be that of the one which really took them.
  virtual void skip_from(const Operator& /*model*/, int64_t /*rows*/) {}
  virtual void add_phase(std::vector<int64_t>& /*phase*/) const {}

 protected:
  template <typename... Parameters>
  void run(const Hook<Parameters...>& hook, std::type_identity_t<Parameters>... arguments) const {
    const bool makes_text = environment_.spec.makes_text;
    const size_t mark = makes_text ? environment_.scratch.mark() : 0;
    hook.get()(environment_.context, arguments...);
    if (makes_text) environment_.scratch.release(mark);
    environment_.rethrow();
  }

  // When `run_due` must next be called, or kAfterAll.
  virtual int64_t next_due() const { return kAfterAll; }
  virtual void run_due(int64_t /*now*/) {}
  // At the end of input, after all that was due.
  virtual void finish() {}
  virtual void save_state(snapshot::Writer& /*writer*/) const {}
  virtual void restore_state(const snapshot::Reader& /*reader*/) {}
  // Adds what the meter does not know.
  virtual void count_usage(StageUsage& /*usage*/) const {}

  void wake_by(int64_t time) {
    if (time >= cursor_.deadline) return;
    cursor_.deadline = time;
    environment_.context->replica.due_position = 0;
  }
  // Before each result that the watermark or the clock brings.
  void stamp(const Firing& firing, int64_t ordinal = 0) const {
    if (spec_.is_stamped) environment_.replica->stamp(firing, ordinal);
  }
  // Later rows must come after one that has been restored.
  int64_t note_ordinal(int64_t ordinal) {
    cursor_.arrivals = std::max(cursor_.arrivals, ordinal);
    return ordinal;
  }
  int64_t greatest_time() const;
  // The watermark that the next stage has seen: while advancing, the old one.
  int64_t passed_on() const { return advancing_ ? old_watermark_ : cursor_.watermark; }
  // What is due up to here has been done, or is being done.
  int64_t reached() const { return advancing_ ? reached_ : cursor_.watermark; }

  Environment& environment_;
  const OperatorSpec& spec_;
  Cursor& cursor_;
  state::Meter meter_;
  state::Meter* records_meter_ = &meter_;

 private:
  bool advancing_ = false;
  int64_t old_watermark_ = kBeforeAll;
  int64_t reached_ = kBeforeAll;
};

// One that has state beyond its cursor, and so must say what becomes of that.
class Holding : public Operator {
 protected:
  using Operator::Operator;

  int64_t next_due() const override = 0;
  void run_due(int64_t now) override = 0;
  void finish() override = 0;
  void save_state(snapshot::Writer& writer) const override = 0;
  void restore_state(const snapshot::Reader& reader) override = 0;
  void count_usage(StageUsage& usage) const override = 0;
};

// One that goes by the lesser of two inputs' watermarks.
template <typename Base, typename Kind>
class TwoSided : public Base {
 public:
  TwoSided(Environment& environment, const OperatorSpec& spec)
      : Base(environment, spec, environment.make_cursor<Kind>(spec)) {}
  TwoSided(Environment& environment, const OperatorSpec& spec, Kind& cursor)
      : Base(environment, spec, cursor) {}

  void join_in(std::span<const int64_t> feeds) final {
    Operator::join_in(feeds);
    std::ranges::copy(feeds, own().sides.begin());
  }

 protected:
  Kind& own() const { return static_cast<Kind&>(this->cursor_); }
  void save_sides(snapshot::Writer& writer) const {
    writer.part().numbers["sides"] = {own().sides[0], own().sides[1]};
  }
  void restore_sides(const snapshot::Reader& reader) {
    own().sides = {reader.watermark("sides", 0), reader.watermark("sides", 1)};
  }
};

}  // namespace flowjit::operators
