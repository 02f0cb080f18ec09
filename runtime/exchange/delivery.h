#pragma once

#include <vector>

#include "base/workers.h"
#include "runtime/exchange/ordered_merge.h"
#include "runtime/exchange/round.h"

namespace flowjit::exchange {

// Turns the last fragment's records into the host's batches and effects.
class Delivery {
 public:
  Delivery(const operators::MachineSpec& spec, const Round& round, Workers& workers,
           Effects& effects);

  // If an effect throws, only the rows before it are given.
  void deliver(const OrderedMerge& merge, std::span<OrderedMerge::Workspace> workspaces,
               int64_t marks, Workers::Waking waking);

 private:
  // What a piece has for one output.
  struct Rows {
    std::vector<const Record*> records;
    std::vector<size_t> text_bytes;  // These two are by column.
    std::vector<size_t> first_bytes;
    size_t first_row = 0;
  };
  struct alignas(operators::kCacheLine) Piece {
    std::vector<const Record*> ordered;
    std::vector<Rows> outputs;
    std::vector<const Record*> effects;
  };

  void sort_out(Piece& piece) const;
  std::exception_ptr replay_effects(size_t& pieces);
  size_t reserve(size_t output, std::span<Piece> pieces);
  void write(size_t output, const Rows& rows, bool has_nulls) const;

  const operators::MachineSpec& spec_;
  const Round& round_;
  Workers& workers_;
  Effects& effects_;
  std::vector<const operators::Channel*> sinks_;  // By output.
  std::vector<Piece> pieces_;
  std::vector<std::span<const BatchBuilder::Slot>> rooms_;
};

}  // namespace flowjit::exchange
