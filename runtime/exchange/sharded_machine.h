#pragma once

#include <chrono>
#include <deque>
#include <vector>

#include "runtime/exchange/delivery.h"
#include "runtime/exchange/head.h"
#include "runtime/exchange/shard.h"

namespace flowjit::exchange {

// Runs a plan's fragments on threads, a round at a time:
//
//     morsels -> heads -> parcels -> shards -> merge -> parcels -> shards -> merge -> the host
//
// Records for a later fragment, results and effects all go through every fragment on their way. So
// there is one order of them all, and an error cuts each output where one thread would.
//
// It takes over the state of `home`, which keeps the tables and follows the watermarks.
class ShardedMachine {
 public:
  ShardedMachine(operators::Machine& home, const Code& code, const Threading& threading,
                 Effects& effects);

  Round& round() { return round_; }
  // Gives how long the shards have worked in all.
  std::chrono::nanoseconds run_round(Workers::Waking waking);
  // For a change that gives no results. `home` is left out.
  void for_each_machine(const std::function<void(operators::Machine&)>& change);
  // The machine that knows how far a stage has come.
  const operators::Machine& holder_of(StageId stage) const;
  const operators::Machine& holder_of_output(size_t output) const;

  int64_t least(int64_t (Engine::*figure)() const) const;
  std::vector<StageUsage> usage() const;
  void save(snapshot::Writer& writer, bool with_tables = true) const;
  // Gives the state back to `home`. It can then only be destroyed.
  void gather_state();

 private:
  struct Fragment {
    std::deque<Shard> shards;
    Routing routing;
    std::vector<Parcel> parcels;  // By morsel or piece, and then by shard.
    size_t parcel_count = 0;
    int64_t last_ordinal = 0;
  };

  void scatter_morsels(size_t count);
  void run_fragment(size_t index, std::optional<int64_t> pause);
  void drain(size_t index, bool is_last);
  int64_t scatter_pieces(const OrderedMerge& merge, int64_t marks, size_t index);
  std::span<Parcel> open_parcels(size_t fragment, size_t groups);

  // In sharded_state.cpp.
  size_t fragment_of(StageId stage) const;
  void balance_groups();
  std::string save_by_shard() const;
  void scatter_state();

  operators::Machine& home_;
  const operators::MachineSpec& machine_spec_;
  const operators::ExchangeSpec& spec_;
  Workers& workers_;
  Effects& effects_;
  size_t piece_records_;
  Workers::Waking waking_ = Workers::Waking::AtOnce;
  bool has_state_ = false;

  Round round_;
  mutable std::deque<Head> heads_;           // By thread.
  mutable std::vector<Fragment> fragments_;  // The head's is empty.
  std::vector<OrderedMerge::Workspace> workspaces_;
  Delivery delivery_;
};

}  // namespace flowjit::exchange
