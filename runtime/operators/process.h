#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "runtime/operators/forgotten_keys.h"
#include "runtime/operators/operator.h"
#include "runtime/state/due_queue.h"
#include "runtime/state/key_table.h"
#include "runtime/state/row_queue.h"

namespace flowjit::operators {

// Gives waiting rows and due timers to generated code, in time order.
//
// Timers are fields of the entry, so moving one later or cancelling it is a store. A queue only
// says when to look at the entry again. If a timer at 10:00 is moved to 10:05, the item of 10:00
// finds nothing due and queues one for 10:05. If it is moved to 09:58, that gets a new item, and
// the old one, whose ticket is no longer the entry's, is thrown away when it is met.
class Process final : public Holding {
 public:
  Process(Environment& environment, const ProcessSpec& spec);

  std::byte* hold(int64_t time) {
    wake_by(time - 1);
    std::byte* const row = rows_.push(time);
    process_.waiting.ordinal.in(row) = cursor_.arrivals;
    return row;
  }

  // Moves what the workspace's entry holds to a new one for the key.
  void keep(const std::byte* key, int64_t ordinal);
  // Where rows are ordered by key. The first is for a key without an entry that a row has left
  // blank.
  void keep_blank(const std::byte* key, int64_t time);
  void free(std::byte* entry);
  // Runs the key's timers that come before a row. False if that is late.
  bool catch_up(const std::byte* key, int64_t time);
  // After a timer has been set earlier than `scheduled`, or the serial lowered.
  void reschedule(std::byte* entry);
  [[noreturn]] void stop(const std::byte* key, const char* cause, Span span, Origin origin) const;

  int64_t next_clock_timer() const override { return queue(TimeDomain::Processing).next_time(); }
  void run_clock_timer() override { run_next(TimeDomain::Processing); }

 private:
  int64_t next_due() const override;
  void run_due(int64_t now) override;
  void finish() override;
  void save_state(snapshot::Writer& writer) const override;
  void restore_state(const snapshot::Reader& reader) override;
  void count_usage(StageUsage& usage) const override;

  state::DueQueue& queue(TimeDomain domain) { return queues_[static_cast<size_t>(domain)]; }
  const state::DueQueue& queue(TimeDomain domain) const {
    return queues_[static_cast<size_t>(domain)];
  }
  int64_t& scheduled(TimeDomain domain, std::byte* entry) const {
    return process_.scheduled[static_cast<size_t>(domain)].in(entry);
  }
  uint32_t& ticket(TimeDomain domain, std::byte* entry) const {
    return process_.tickets.in<std::array<uint32_t, 2>>(entry)[static_cast<size_t>(domain)];
  }
  // kAfterAll if it is not set.
  static int64_t time_of(const ProcessSpec::Timer& timer, const std::byte* entry);
  int64_t expiry(const std::byte* entry) const;
  bool is_stale(TimeDomain domain, const state::DueQueue::Item& item) const;
  void schedule(std::byte* entry);
  void schedule(TimeDomain domain, std::byte* entry);
  state::DueQueue::Item pop(state::DueQueue& items);
  void run_next(TimeDomain domain);
  // Runs a timer or the expiry, if the entry has one at that time. It may free the entry.
  void run_timer(TimeDomain domain, std::byte* entry, int64_t time);
  int64_t first_due(TimeDomain domain, const std::byte* entry) const;
  void look_at(TimeDomain domain, const state::DueQueue::Item& item);
  std::vector<state::Ref> entries_in_order() const;  // But for the idle ones.
  ProcessCursor& own() const { return static_cast<ProcessCursor&>(cursor_); }
  int64_t horizon() const { return cursor_.watermark == kAfterAll ? greatest_time() : kAfterAll; }

  const ProcessSpec& process_;
  state::RowQueue rows_;
  state::KeyTable table_;
  state::RecordPool workspace_;
  std::array<state::DueQueue, 2> queues_;
  uint32_t tickets_ = 1;
  std::optional<ForgottenKeys> forgotten_;
};

}  // namespace flowjit::operators
