#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <vector>

#include "compiler/interpret/widening.h"

namespace flowjit::interpret {

// What all stages of one engine share.
struct World {
  const plan::Plan& plan;
  Effects& effects;
  int64_t clock = 0;

  Row blank_row() const;
};

// Which of a stage's inputs something comes from.
enum class Side : uint8_t { Left, Right };

// `watermark` - `delay`, but the two infinities stay as they are.
inline int64_t held_back(int64_t watermark, int64_t delay) {
  return watermark == kBeforeAll || watermark == kAfterAll ? watermark : watermark - delay;
}

// A running stage. Rows and watermarks travel by direct calls, depth first.
class Stage {
 public:
  Stage(World& world, const plan::Stage& stage) : world_(world), stage_(stage) {}
  Stage(const Stage&) = delete;
  Stage& operator=(const Stage&) = delete;
  virtual ~Stage() = default;

  void read_from(Stage& input, plan::Port port);

  // Evaluates all that `take` would evaluate before it changes any state, and throws what fails.
  virtual void validate(const Row& /*row*/, Side /*side*/) {}
  virtual void take(const Row& row, Side side) = 0;
  // What this stage makes of a row, if it has no state. False if the row goes no further.
  virtual bool preview(Row& /*row*/) { return false; }
  void take_watermark(int64_t watermark, Side side);
  virtual void look_ahead(int64_t /*watermark*/) {}

  virtual void run_clock_timer() {}
  virtual int64_t next_clock_timer() const { return kAfterAll; }
  // The watermark at which it next has something to do.
  virtual int64_t next_event_timer() const { return kAfterAll; }

  virtual int64_t greatest_time() const;
  virtual bool has_event_time() const;
  // Whether no further row that it takes can reach an output.
  virtual bool is_satisfied() const;
  virtual std::optional<StageUsage> usage() const { return std::nullopt; }

  // `narrower` is of the same class.
  void continue_from(const Stage& narrower, const Widening& widen);

  StageId id() const { return stage_.id; }
  Stage* input() const { return inputs_.empty() ? nullptr : inputs_[0]; }
  int64_t watermark() const { return watermark_; }

 protected:
  // Of the watermarks of the inputs, the one that this stage goes by.
  virtual int64_t combined_watermark() const;
  // Called when `watermark()` has moved. Returns the outgoing watermark.
  virtual int64_t advance() { return watermark_; }
  // Called last, whenever the watermark of one of its inputs has moved.
  virtual void input_advanced() {}
  // All but the watermarks.
  virtual void take_state(const Stage& /*narrower*/, const Widening& /*widen*/) {}

  void validate_readers(const Row& row);
  void emit(const Row& row, plan::Port port = plan::Port::Main);
  void emit_watermark(int64_t watermark);
  void reject(const Row& row, const Failure& failure);
  void handle_late(const Row& row, const Key& key, plan::LatePolicy policy, Side side = Side::Left);

  // Of a key whose `latest` row came when the watermark was at `then`.
  bool has_expired(int64_t latest, int64_t then, std::optional<int64_t> expire) const {
    return expire && watermark_ > then && watermark_ >= latest + *expire - 1;
  }
  bool is_late_for_key(int64_t time, int64_t latest, int64_t then,
                       std::optional<int64_t> expire) const {
    return time < latest + (has_expired(latest, then, expire) ? *expire : 0);
  }

  plan::Edge edge(Side side = Side::Left) const { return stage_.inputs[static_cast<size_t>(side)]; }
  int64_t watermark_of(Side side) const { return input_watermarks_[static_cast<size_t>(side)]; }
  int64_t outgoing_watermark() const { return outgoing_; }
  bool has_ended() const { return watermark_ == kAfterAll; }
  int64_t shown_watermark() const;  // As plan::ExprKind::Watermark has it.
  // Bytes are a rough figure: the size of as many rows.
  StageUsage usage_of(size_t keys, size_t rows, size_t timers = 0) const;

  // `event` makes the line, and is called only when tracing.
  template <typename Event>
  void trace(const Key& key, const Event& event) const {
    if (world_.effects.tracing()) world_.effects.trace(id(), text(key), event());
  }
  std::string text(const Value& value) const;
  std::string text(const Key& key) const;
  std::string time_text(int64_t time) const;

  World& world_;
  const plan::Stage& stage_;

 private:
  struct Reader {
    Stage* stage;
    Side side;
    plan::Port port;
  };

  std::vector<Stage*> inputs_;
  std::vector<Reader> readers_;
  std::array<int64_t, 2> input_watermarks_{kBeforeAll, kBeforeAll};
  int64_t watermark_ = kBeforeAll;
  int64_t outgoing_ = kBeforeAll;
};

// A stage with the operation that it carries out.
template <typename Operation>
class StageOf : public Stage {
 public:
  StageOf(World& world, const plan::Stage& stage)
      : Stage(world, stage), op_(std::get<Operation>(stage.operation)) {}

 protected:
  const Operation& op_;
};

using StagePtr = std::unique_ptr<Stage>;

StagePtr make_stage(World& world, const plan::Stage& stage, const plan::Source&);
StagePtr make_stage(World& world, const plan::Stage& stage, const plan::Time&);
StagePtr make_stage(World& world, const plan::Stage& stage, const plan::Filter&);
StagePtr make_stage(World& world, const plan::Stage& stage, const plan::Compute&);
StagePtr make_stage(World& world, const plan::Stage& stage, const plan::Unnest&);
StagePtr make_stage(World& world, const plan::Stage& stage, const plan::Window&);
StagePtr make_stage(World& world, const plan::Stage& stage, const plan::Rolling&);
StagePtr make_look_ahead(World& world, const plan::Stage& stage);
StagePtr make_stage(World& world, const plan::Stage& stage, const plan::Process&);
StagePtr make_stage(World& world, const plan::Stage& stage, const plan::Match&);
StagePtr make_stage(World& world, const plan::Stage& stage, const plan::Reorder&);
StagePtr make_stage(World& world, const plan::Stage& stage, const plan::Sort&);
StagePtr make_stage(World& world, const plan::Stage& stage, const plan::Distinct&);
StagePtr make_stage(World& world, const plan::Stage& stage, const plan::Top&);
StagePtr make_stage(World& world, const plan::Stage& stage, const plan::Join&);
StagePtr make_asof_join(World& world, const plan::Stage& stage);
StagePtr make_stage(World& world, const plan::Stage& stage, const plan::Union&);
StagePtr make_stage(World& world, const plan::Stage& stage, const plan::Limit&);
StagePtr make_stage(World& world, const plan::Stage& stage, const plan::Sink&);

}  // namespace flowjit::interpret
