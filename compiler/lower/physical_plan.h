#pragma once

#include <array>
#include <cassert>
#include <string>
#include <vector>

#include "compiler/lower/operators.h"
#include "compiler/partition/fragments.h"
#include "compiler/plan/properties.h"
#include "runtime/snapshot/reader.h"

// The level between the logical plan and LLVM: how each stage keeps its state, byte by byte.
namespace flowjit::lower {

struct Reader {
  size_t stage = 0;
  size_t side = 0;
};

struct Port {
  std::vector<Reader> readers;
  std::vector<plan::ColumnId> live;  // The columns that they need.
};

struct PhysicalStage {
  const plan::Stage* logical = nullptr;
  plan::StageProperties properties;
  std::array<Port, 3> ports;  // By plan::Port.
  Operator physical;
  // By side: whether a row can be rejected, here or further on, before it has changed any state.
  std::array<bool, 2> may_reject{};
  std::vector<std::string> lacking;  // The columns that its restored rows do not have.

  const Port& port(plan::Port which = plan::Port::Main) const {
    return ports[static_cast<size_t>(which)];
  }
  const Traits& traits() const {
    return std::visit([](const auto& op) -> const Traits& { return op.kTraits; }, physical);
  }
  Traits::Rows rows(size_t side) const {
    return side == 1 && as<Lookup>() != nullptr ? Traits::Rows::Taken : traits().rows;
  }
  // The operator, or a base of it. Null if it is of another kind.
  template <typename Kind>
  const Kind* as() const {
    const auto cast = []<typename Op>(const Op& op) -> const Kind* {
      if constexpr (std::is_base_of_v<Kind, Op>) return &op;
      return nullptr;
    };
    return std::visit(cast, physical);
  }
  template <typename Kind = operators::OperatorSpec>
  const Kind& get() const {
    assert(as<Kind>() != nullptr);
    return *as<Kind>();
  }
  // The key by which a row that comes from its first input probes its table.
  std::span<const plan::ColumnId> keys() const { return (*properties.keys)[0]; }
};

struct Options {
  MakeAccumulator make_accumulator = nullptr;
  // Off: the general form of every stage, with no sharing, slices or wide loops.
  bool optimize = true;
  const snapshot::Resumption* resumed = nullptr;    // It need last only while the plan is made.
  const partition::Fragments* fragments = nullptr;  // For a sharded plan, which is theirs.
};

// It points into the logical plan, and generated code points into both.
struct PhysicalPlan {
  const plan::Plan* logical = nullptr;
  std::vector<PhysicalStage> stages;  // In the logical plan's order, as are the machine's.
  operators::MachineSpec machine;
  // Whether what was resumed has made it other than it would be from the start.
  bool is_steered = false;
};

PhysicalPlan lower(const plan::Plan& plan, const Options& options);

// Of a plan that threads can share by an exchange, with some hope of gain.
std::optional<partition::Fragments> fragments_of(const PhysicalPlan& plan);

std::string print(const PhysicalPlan& plan);

}  // namespace flowjit::lower
