#pragma once

#include <chrono>
#include <deque>
#include <exception>
#include <optional>
#include <span>
#include <vector>

#include "base/workers.h"
#include "runtime/exchange/code.h"
#include "runtime/exchange/ordered_merge.h"
#include "runtime/exchange/signals.h"

namespace flowjit::exchange {

// A machine for some of a fragment's keys. It has every stage of the plan, so that watermarks take
// the way that they do on one thread, but only its fragment's get rows.
//
// It stalls when it has given many records, until those are merged and taken away. So a step with
// endless results needs no more memory than it does on one thread.
class alignas(operators::kCacheLine) Shard final : Recorder, operators::Replica {
 public:
  struct Settings {
    Workers& workers;
    size_t most_bytes;  // Of records, and again of their texts.
    bool has_memory_limit;
  };

  Shard(const Code& code, const Round& round, size_t fragment, const Settings& settings);

  operators::Machine& machine() { return machine_; }
  void begin_round();
  // Takes every `shards`th parcel, and then does all that is due up to the position. A failure
  // becomes its last record.
  void take(std::span<const Parcel> parcels, size_t shards, int64_t position, size_t thread);
  std::chrono::nanoseconds work() const { return work_; }  // In this round.

  // The rest is for the caller's thread, while the shard is stalled or done.
  // Of its next record at the least, if it is stalled.
  std::optional<Stamp> stalled_at() const { return stalled_at_; }
  void grant_memory(const Effects& host, size_t shards);
  ShardOutput output() const { return {&records_, records_.count(context_.outbox), bursts_}; }
  int64_t marks() const { return context_.marks; }
  void drop_front(size_t records);

 private:
  struct Growth {
    StageId stage;
    size_t more;
    size_t granted = 0;
    std::exception_ptr refusal;
  };

  void record(Effect effect) override;
  BatchBuilder& output(size_t index) override;
  size_t check_growth(StageId stage, size_t more) const override;

  void make_room(operators::Outbox& outbox) override;
  const char* keep(std::string_view text) override;
  bool owns(const operators::OperatorSpec& stage) const override {
    return spec_.stages[stage.index].fragment == fragment_;
  }
  void stamp(const operators::Firing& firing, int64_t ordinal) override;
  void catch_up(int64_t position) override;
  void settle() override;
  void pass_on(const Record& record) override;

  void run_loops(std::span<const Parcel> parcels, size_t shards);
  void step(int64_t position);
  void end_burst();
  void add_effect(Effect effect);
  bool holds_more_than(size_t bytes) const;
  void stall();

  const operators::ExchangeSpec& spec_;
  const operators::LoopSource& loops_;
  const Round& round_;
  size_t fragment_;
  Settings settings_;
  operators::Machine machine_;
  operators::ReplicaContext& context_;
  SignalFollower signals_;
  size_t thread_ = 0;
  bool is_running_ = false;
  bool has_failed_ = false;
  int64_t reached_ = 0;  // The last position at which it has stepped, if no row is further.
  int64_t settled_ = 0;  // That of its signals.
  std::chrono::nanoseconds work_{};

  RecordBuffer records_;
  std::vector<Burst> bursts_;
  std::optional<Burst> open_;  // During a step.
  Scratch texts_;
  std::deque<Effect> effects_;
  std::optional<Stamp> stalled_at_;
  std::optional<Growth> growth_;
};

}  // namespace flowjit::exchange
