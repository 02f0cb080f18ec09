// The stages that look at one row at a time.
#include "compiler/interpret/stage.h"
#include "runtime/nested/parts.h"

namespace flowjit::interpret {
namespace {

// A stage that is no more than its `preview`.
template <typename Operation>
class Stateless : public StageOf<Operation> {
 public:
  using StageOf<Operation>::StageOf;

  void validate(const Row& row, Side /*side*/) override {
    Row result = row;
    if (this->preview(result)) this->validate_readers(result);
  }
  void take(const Row& row, Side /*side*/) override {
    Row result = row;
    if (this->preview(result)) this->emit(result);
  }
};

class Filter final : public Stateless<plan::Filter> {
 public:
  using Stateless::Stateless;

  bool preview(Row& row) override { return is_true(evaluate(*op_.condition, row)); }
};

class Compute final : public Stateless<plan::Compute> {
 public:
  using Stateless::Stateless;

  bool preview(Row& row) override {
    define(op_.definitions, row);
    return true;
  }
};

class Unnest final : public StageOf<plan::Unnest> {
 public:
  using StageOf::StageOf;

  void validate(const Row& row, Side /*side*/) override {
    for_each_copy(row, [this](const Row& copy) { validate_readers(copy); });
  }
  void take(const Row& row, Side /*side*/) override {
    for_each_copy(row, [this](const Row& copy) { emit(copy); });
  }

 private:
  void for_each_copy(const Row& row, const auto& visit) const {
    const Datum list = row.values[op_.list].datum();
    const Type type = row.values[op_.list].type().element();
    const size_t count = list.null ? 0 : Parts(list.text).size();
    Row copy = row;
    copy.values[op_.element] = Value(type);
    if (count == 0 && op_.keep_empty) visit(copy);
    for (size_t index = 0; index < count; ++index) {
      copy.values[op_.element] = Value(type, Parts(list.text).at(index, type));
      visit(copy);
    }
  }
};

class Source final : public StageOf<plan::Source> {
 public:
  using StageOf::StageOf;

  void take(const Row& row, Side side) override {
    try {
      validate_readers(row);
    } catch (const Failure& failure) {
      reject(row, failure);
      return;
    }
    greatest_ = row.time;
    take_watermark(row.time - 1, side);
    emit(row);
  }
  int64_t greatest_time() const override { return greatest_; }

 private:
  void take_state(const Stage& narrower, const Widening& widen) override {
    greatest_ = widen.instant(narrower.greatest_time());
  }

  int64_t greatest_ = kBeforeAll;
};

class Union final : public StageOf<plan::Union> {
 public:
  using StageOf::StageOf;

  void validate(const Row& row, Side side) override { validate_readers(renamed(row, side)); }
  void take(const Row& row, Side side) override { emit(renamed(row, side)); }

 private:
  Row renamed(const Row& row, Side side) const {
    Row result = row;
    for (const auto& [from, to] : side == Side::Left ? op_.left : op_.right) {
      result.values[to] = row.values[from];
    }
    return result;
  }
};

class Limit final : public StageOf<plan::Limit> {
 public:
  using StageOf::StageOf;

  void take(const Row& row, Side /*side*/) override {
    if (is_full()) return;
    ++taken_;
    emit(row);
    if (is_full()) emit_watermark(kAfterAll);
  }
  bool is_satisfied() const override { return is_full() || Stage::is_satisfied(); }

 private:
  int64_t advance() override { return is_full() ? kAfterAll : watermark(); }
  void take_state(const Stage& narrower, const Widening& /*widen*/) override {
    taken_ = dynamic_cast<const Limit&>(narrower).taken_;
  }
  bool is_full() const { return taken_ >= op_.count; }

  int64_t taken_ = 0;
};

class Sink final : public StageOf<plan::Sink> {
 public:
  using StageOf::StageOf;

  void take(const Row& row, Side /*side*/) override {
    std::vector<Datum> cells;
    cells.reserve(op_.columns.size());
    for (const plan::ColumnId column : op_.columns) cells.push_back(row.values[column].datum());
    world_.effects.output(op_.output).append(cells);
  }
};

}  // namespace

StagePtr make_stage(World& world, const plan::Stage& stage, const plan::Source&) {
  return std::make_unique<Source>(world, stage);
}
StagePtr make_stage(World& world, const plan::Stage& stage, const plan::Filter&) {
  return std::make_unique<Filter>(world, stage);
}
StagePtr make_stage(World& world, const plan::Stage& stage, const plan::Compute&) {
  return std::make_unique<Compute>(world, stage);
}
StagePtr make_stage(World& world, const plan::Stage& stage, const plan::Unnest&) {
  return std::make_unique<Unnest>(world, stage);
}
StagePtr make_stage(World& world, const plan::Stage& stage, const plan::Union&) {
  return std::make_unique<Union>(world, stage);
}
StagePtr make_stage(World& world, const plan::Stage& stage, const plan::Limit&) {
  return std::make_unique<Limit>(world, stage);
}
StagePtr make_stage(World& world, const plan::Stage& stage, const plan::Sink&) {
  return std::make_unique<Sink>(world, stage);
}

}  // namespace flowjit::interpret
