#pragma once

#include <map>
#include <memory>

#include "compiler/interpret/stage.h"

namespace flowjit::interpret {

// What a process and a match share: rows and timers in time order, and state for each key.
class KeyedStage : public Stage {
 public:
  KeyedStage(World& world, const plan::Stage& stage, const plan::KeyedLogic& logic)
      : Stage(world, stage), logic_(logic) {}

  void take(const Row& row, Side side) final;
  void run_clock_timer() final;
  int64_t next_clock_timer() const final { return next_in(clock_timers_); }
  int64_t next_event_timer() const final;
  std::optional<StageUsage> usage() const final;

 protected:
  struct Entry {
    virtual ~Entry() = default;
    virtual bool is_blank() const = 0;
    // kAfterAll if it has none.
    virtual int64_t next_timer(bool is_clock) const = 0;

    Key key;
    int64_t serial = 0;  // Of the row that gave the key state.
    int64_t latest = 0;
  };

  virtual std::unique_ptr<Entry> blank_entry() const = 0;
  // If this throws a Failure, it has changed nothing, and the row is bad.
  // False for a row that could not have mattered, wherever it had come among its key's.
  virtual bool on_row(Entry& entry, const Row& row) = 0;
  virtual void on_timer(Entry& entry, bool is_clock, int64_t now) = 0;
  // Before `expire` or the end of input frees the entry.
  virtual void on_forget(Entry& /*entry*/, int64_t /*now*/) {}
  virtual void widen_entry(const Entry& narrow, const Widening& widen, Entry& wide) = 0;

  Row row_of_keys(const Entry& entry, int64_t time) const;
  [[noreturn]] void stop(const Entry& entry, const char* cause, Span span,
                         Origin origin = {}) const;

 private:
  using Timers = std::map<std::pair<int64_t, int64_t>, Entry*>;  // By time and serial.

  static int64_t next_in(const Timers& timers) {
    return timers.empty() ? kAfterAll : timers.begin()->first.first;
  }
  int64_t advance() final;
  void take_state(const Stage& narrower, const Widening& widen) final;
  void take_now(const Row& row, int64_t ordinal);
  void run_event_timer(Entry& entry);
  int64_t next_due(const Entry& entry) const;
  // Every change to an entry lies between these two. The second frees it if it is blank.
  void unschedule(const Entry& entry);
  void settle(Entry& entry);

  const plan::KeyedLogic& logic_;
  int64_t arrivals_ = 0;
  std::map<std::pair<int64_t, int64_t>, Row> waiting_;  // By time and ordinal.
  std::map<Key, std::unique_ptr<Entry>, KeyOrder> entries_;
  std::map<Key, int64_t, KeyOrder> horizons_;  // In order by key, any earlier row is late.
  Timers event_timers_;
  Timers clock_timers_;
};

}  // namespace flowjit::interpret
