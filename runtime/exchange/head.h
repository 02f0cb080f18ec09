#pragma once

#include <deque>
#include <span>
#include <vector>

#include "runtime/exchange/code.h"
#include "runtime/exchange/records.h"
#include "runtime/exchange/round.h"

namespace flowjit::exchange {

// One thread's machine for the stages before any state. It takes morsels in any order, notes their
// times in the round's series, and scatters their records among the first fragment's shards.
class alignas(operators::kCacheLine) Head final : Recorder, operators::Replica {
 public:
  Head(const Code& code, const Round& round, size_t thread);

  operators::Machine& machine() { return machine_; }
  // Frees what the last round's records have borrowed.
  void begin_round();
  // There is a parcel for each shard. Gives how many records they have, and the last one's ordinal.
  int64_t take(size_t morsel, const Routing& routing, std::span<Parcel> parcels);

 private:
  // The rows that a morsel has of one batch.
  struct Lane {
    Round::Rows rows;
    size_t first = 0;  // The place of the first among the rows of all lanes.
  };

  void record(Effect effect) override;
  BatchBuilder& output(size_t index) override;
  void make_room(operators::Outbox& outbox) override;
  const char* keep(std::string_view text) override { return texts_.keep(text).data; }

  void take_rows(const Round::Rows& rows, size_t first_step, int64_t* series, int64_t* origins);
  void take_one_lane(const Round::Morsel& morsel);
  void take_lanes(const Round::Morsel& morsel, const Routing& routing, size_t spare,
                  std::span<Parcel> parcels);
  void find_lanes(const Round::Morsel& morsel);
  Lane& lane_of(const Round::Rows& rows);
  void order_steps(const Round::Morsel& morsel);
  void take_turns(const Round::Turns& turns, size_t step, uint32_t* places);
  void fill_series(const Round::Morsel& morsel) const;

  const operators::ExchangeSpec& spec_;
  const Round& round_;
  size_t thread_;
  operators::Machine machine_;
  operators::ReplicaContext& context_;
  std::array<operators::Outbox*, Record::kKeyGroups + 1> routes_{};
  std::vector<int64_t*> series_;
  Scratch texts_;
  std::deque<Effect> effects_;

  // For a morsel whose rows are of several batches. They go through the loops a lane at a time, and
  // their records are then put in the order of their steps.
  std::vector<Lane> lanes_;
  Parcel unordered_;
  std::vector<uint32_t> places_;  // By step. A move has place 0.
  std::vector<int64_t> times_;    // These are by place.
  std::vector<int64_t> origins_;
  std::vector<uint32_t> first_records_;
};

}  // namespace flowjit::exchange
