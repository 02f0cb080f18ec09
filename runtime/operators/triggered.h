#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/operators/operator.h"
#include "runtime/state/key_table.h"
#include "runtime/state/timers.h"

namespace flowjit::operators {

// A stage whose entries can have a trigger's timers. Timers at window_last and at the closing time
// are not stored one by one: the first is a bit in the entry, and the second always runs.
//
// A timer's serial is the ordinal of the row that set it, and one that a timer sets keeps that
// timer's. So the order of firings does not depend on what other keys have done.
class Triggered : public Holding {
 public:
  Triggered(Environment& environment, const EntrySpec& spec, Cursor& cursor, bool is_global)
      : Holding(environment, spec, cursor),
        entries_(spec),
        is_global_(is_global),
        event_timers_(spec.first_event_timer, meter_),
        clock_timers_(spec.first_clock_timer, meter_) {}

  // `part` is a bit.
  void set_timer(TimeDomain domain, std::byte* record, Bounds window, int64_t time, int64_t part,
                 Span span);
  void cancel_timer(TimeDomain domain, std::byte* record, Bounds window, int64_t time,
                    int64_t part);
  void cancel_timers(std::byte* record, Bounds window) { cancel_timers(owner_of(record, window)); }

  int64_t next_clock_timer() const final { return clock_timers_.next_time(); }
  void run_clock_timer() final;

 protected:
  using Owner = state::Timers::Owner;

  virtual state::KeyTable& table_of(Bounds window) = 0;
  virtual Bounds bounds_of(Owner owner) const { return {owner.table->end, owner.table->start}; }
  // Like next_due and run_due, for the ends of windows.
  virtual int64_t next_window_due() const = 0;
  virtual void run_window_due(int64_t now) = 0;

  // Before the handler of a timer other than those.
  virtual void prepare_for_timer(Owner /*owner*/) {}

  // Runs the timers at window_last, if the window has any.
  void reach_last(Owner owner);
  // The caller then frees the entry.
  void close(Owner owner, int64_t now);
  void close(std::byte* record, Bounds window, int64_t now, size_t count = 1);
  void cancel_timers(Owner owner);

  void count_timers(StageUsage& usage) const;

  void begin_entries(snapshot::Writer& writer) const;
  // In the order of their serials, or else of their creation.
  void save_entries(const state::KeyTable& table, snapshot::Writer& writer) const;
  // Loads each into the table that `table_for` gives. `add` must put it in that table's index.
  void restore_entries(const snapshot::Reader& reader,
                       const std::function<state::KeyTable&(Bounds)>& table_for,
                       const std::function<void(Owner)>& add);
  // What to add to the ordinals of each table that is restored.
  int64_t first_ordinal(const snapshot::Reader& reader);
  // For totals that hold no rows, and so lack none.
  void close_gaps(std::byte* totals) const;

  const EntrySpec& entries_;

 private:
  int64_t next_due() const final;
  void run_due(int64_t now) final;

  Owner owner_of(std::byte* record, Bounds window);
  state::Timers& timers(TimeDomain domain);
  Bounds hook_bounds(Owner owner, int64_t now) const;
  void run_handler(const WindowHook<int64_t>& hook, std::byte* record, Bounds window, int64_t now,
                   int64_t parts, int64_t serial = 0);
  void run_timers(TimeDomain domain);
  void restore_timer(Owner owner, snapshot::Timer timer, const snapshot::Conversion& conversion);
  bool is_shared_timer(Bounds window, int64_t time) const;

  bool is_global_;
  state::Timers event_timers_;
  state::Timers clock_timers_;
  const WindowHook<int64_t>* running_ = nullptr;
  int64_t running_at_ = 0;
  int64_t running_serial_ = 0;
};

}  // namespace flowjit::operators
