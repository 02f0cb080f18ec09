#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <vector>

#include "runtime/engine.h"
#include "runtime/state/layout.h"

namespace flowjit::operators {

// A key stays in its share when its type widens: 7, 7.0 and "7" have one hash.
uint64_t hash_for_sharing(const state::Layout& layout, const std::byte* key, Precision precision);

// Holds back the effects of one of several machines that take the same rows and split the keys.
//
// All of them count the same turns: one for each row that reaches the split stage, and one for each
// firing. A turn lasts until the next, and only the machine that owns its key has effects in it. So
// the shares' effects, played back by turn, are those of a single machine.
class alignas(64) KeyShare final : public Effects {
 public:
  static constexpr int64_t kNoTurn = kAfterAll;

  KeyShare(size_t index, size_t count, const std::vector<Type>& output_types);

  // Whether the key is this share's.
  bool take_turn(uint64_t key_hash) {
    if (owns_turn_) note_rows();
    ++turn_;
    owns_turn_ = (key_hash >> 32) * count_ >> 32 == index_;
    return owns_turn_;
  }

  // After each call of the machine, with what that threw.
  void end_call(const std::exception_ptr& failure);
  int64_t next_turn() const { return played_ < steps_.size() ? steps_[played_].turn : kNoTurn; }
  void play_step(Effects& effects);

 private:
  // Some output rows, and then perhaps another effect.
  struct Step {
    int64_t turn;
    size_t rows;
    bool has_effect;
  };
  using Effect = std::function<void(Effects&)>;

  BatchBuilder& output(size_t /*index*/) override { return builder_; }
  void bad_row(Origin origin, Span span, const std::string& cause) override;
  void late_row(StageId stage, Origin origin, int64_t time, int64_t watermark) override;
  void time_leapt(const Leap& leap) override;
  bool tracing() const override { return false; }
  void trace(StageId /*stage*/, std::string_view /*key*/, std::string_view /*event*/) override {}

  void note_rows();
  void note(Effect effect);
  void play_row(BatchBuilder& output);

  size_t index_;
  size_t count_;
  const std::vector<Type>& types_;
  BatchBuilder builder_;
  int64_t turn_ = 0;
  bool owns_turn_;
  size_t batched_rows_ = 0;
  size_t noted_rows_ = 0;

  std::vector<Step> steps_;
  size_t played_ = 0;
  std::deque<Effect> effects_;
  std::deque<OwnedBatch> batches_;
  size_t next_row_ = 0;  // Of the first batch.
  std::vector<Datum> row_;
};

}  // namespace flowjit::operators
