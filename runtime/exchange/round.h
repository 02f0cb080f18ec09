#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <variant>
#include <vector>

#include "base/buffer.h"
#include "runtime/machine/machine.h"

namespace flowjit::exchange {

// What the threads take at once: a run of steps, cut into morsels. A step is a row, or a move of a
// signal by the host. They count from 1.
//
// Each signal has a series: its value after each step. A shard sees only its own rows, but finds in
// the series just where each of its timers falls due, and what the watermark then is.
//
// A record's tick is its step, and a bit for each fragment that the step's watermark had reached
// when the record was given. So for a fragment, step s has two positions: 2s, where joins look
// ahead, and 2s + 1, where the watermark comes. Records at a position come after what happens
// there. If row 7 closes a window whose results go on to a second window, those are at 14, the
// second window's own results at 15, and then row 7 is at 15 too.
class Round {
 public:
  struct Rows {
    size_t input = 0;
    const Batch* batch = nullptr;  // Null if they are to be imported.
    size_t begin = 0;
    size_t end = 0;
  };
  // As Engine::push_merged takes them.
  struct Turns {
    std::array<Rows, 2> sides;
    std::array<const int64_t*, 2> times;
    std::array<std::optional<size_t>, 2> told;  // The signal that follows each side's next row.
  };
  struct Move {
    size_t signal;
    int64_t value;
  };
  using Item = std::variant<Rows, Turns, Move>;

  struct Morsel {
    size_t first_step = 1;
    size_t steps = 0;
    std::vector<Item> items;
  };

  // A step that is none of those, and the round's only one.
  struct Action {
    std::function<void(operators::Machine&)> act;
    bool moves_watermarks = true;
  };

  // `home` follows the signals from round to round.
  Round(const operators::MachineSpec& sharded, operators::Machine& home, size_t morsel_rows,
        size_t most_morsels);

  bool is_empty() const { return morsels_.empty(); }
  bool is_full() const {
    return morsels_.size() > most_morsels_ ||
           (morsels_.size() == most_morsels_ && morsels_.back().steps >= morsel_rows_);
  }
  size_t most_rows() const { return morsel_rows_ * most_morsels_; }
  size_t rows() const { return rows_; }

  // Each takes as many rows as suit it, and at least one. The first gives where it has stopped.
  size_t add(const Rows& rows, Morsels* source = nullptr);
  void add(TwoInputs& rows, std::array<size_t, 2> inputs);
  // False if that is not a signal which the host moves.
  bool add_move(StageId stage, int64_t watermark);
  void add(Action action);

  // In this order: around the head's work, and after all the rest.
  void begin();
  void join_morsels();
  void end();

  const std::vector<Morsel>& morsels() const { return morsels_; }
  Morsels* source() const { return source_; }
  const Action* action() const { return action_ ? &*action_ : nullptr; }
  size_t steps() const { return steps_; }
  int64_t last_position() const { return static_cast<int64_t>(2 * steps_ + 1); }
  std::array<int64_t, 2> last_steps() const { return last_steps_; }
  int64_t* origins() const { return origins_.data(); }

  // By signal. The first has the greatest time of a stage's rows; the second, if it is not null,
  // what the host has said. The third is whichever of them the watermark goes by.
  std::span<int64_t* const> greatest() const { return greatest_; }
  std::span<int64_t* const> moves() const { return moves_; }
  std::span<int64_t* const> followed() const { return followed_; }
  // Of a `time` stage's rows, or kBeforeAll.
  int64_t greatest_at(size_t signal, size_t step) const;
  // The same before the step, for a stage that may not be in the head.
  int64_t greatest_before(StageId stage, size_t step) const;

 private:
  void add(Item item, size_t steps);
  StageId stage_of(size_t signal) const { return spec_.stages[signals_[signal].stage]->id; }
  operators::TimeSource& time_at_home(size_t signal) const;
  bool is_moved_by_host(size_t signal) const;
  // Its watermark is kBeforeAll.
  int64_t least(size_t signal) const { return kBeforeAll + signals_[signal].delay; }

  const operators::MachineSpec& spec_;
  std::span<const operators::Signal> signals_;
  operators::Machine& home_;
  size_t morsel_rows_;
  size_t most_morsels_;

  std::vector<Morsel> morsels_;
  Morsels* source_ = nullptr;
  std::optional<Action> action_;
  size_t steps_ = 0;
  size_t rows_ = 0;
  std::array<int64_t, 2> last_steps_{};

  Buffer<int64_t> origins_;
  std::vector<std::array<Buffer<int64_t>, 2>> series_;
  std::vector<int64_t*> greatest_;
  std::vector<int64_t*> moves_;
  std::vector<int64_t*> followed_;
};

}  // namespace flowjit::exchange
