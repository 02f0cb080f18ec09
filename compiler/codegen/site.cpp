#include "compiler/codegen/site.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "compiler/codegen/codegen.h"
#include "compiler/codegen/quiet_stretch.h"

namespace flowjit::codegen {
namespace {

using ir::Kind;

Kind passed_as(primitives::Abi abi) {
  constexpr std::array kKinds{Kind::Void, Kind::Bit, Kind::Word, Kind::Float, Kind::Pointer};
  return kKinds.at(static_cast<size_t>(abi));
}

}  // namespace

std::string function_name(const lower::PhysicalPlan& plan, size_t stage, std::string_view role) {
  return fmt::format("stage{}.{}", plan.stages[stage].logical->id, role);
}

void Site::settle_time() const {
  if (unit_->loop.quiet != nullptr) unit_->loop.quiet->settle();
  if (unit_->loop.is_quiet_fragment) call(primitives::settle_signals);
}

// Before a call that may give rows to any stage.
void Site::outdate_totals() const {
  for (const auto& [stage, totals] : unit_->loop.totals) totals.entry.set(code_->address(nullptr));
}

ir::Value Site::watermark() const {
  settle_time();
  return cursor(&Cursor::watermark).load();
}

ir::Value Site::shown_watermark() const {
  const auto [first, last] = plan().zone.precision().times();
  return min(max(watermark(), code_->word(first - 1)), code_->word(last + 1));
}

void Site::rarely(ir::Value condition, const ir::Function::Body& body) const {
  const WideRows* const wide = unit_->loop.wide;
  if (wide == nullptr) return code_->when(condition, body, ir::Odds::Rare);
  if (condition.constant() == 0) return;
  code_->jump_if(differ((condition & wide->active).lanes_as_bits(), 0), wide->redo, ir::Odds::Rare);
}

void Site::return_if_failed() const {
  code_->jump_if(differ(context().at(offsetof(operators::Context, failed)).load(), 0),
                 code_->exit(), ir::Odds::Rare);
}

ir::Value Site::call_primitive(const void* function, std::vector<ir::Value> arguments) const {
  const primitives::Primitive& primitive =
      *std::ranges::find(primitives::table(), function, &primitives::Primitive::function);
  if (unit_->loop.redo) code_->jump(*unit_->loop.redo);
  if (primitive.is_timed) {
    settle_time();
    outdate_totals();
  }
  ir::Signature signature{passed_as(primitive.result)};
  for (const primitives::Abi abi : primitive.parameters)
    signature.parameters.push_back(passed_as(abi));
  arguments.insert(arguments.begin(), cursor(&Cursor::self).load(Kind::Pointer));
  const ir::Value result = code_->call(primitive.name, signature, arguments);
  return_if_failed();
  return result;
}

void Site::call_outlined(std::string_view role, const std::vector<ir::Value>& arguments,
                         const Writer& write) const {
  settle_time();
  call_timeless(role, arguments, write);
}

void Site::call_timeless(std::string_view role, const std::vector<ir::Value>& arguments,
                         const Writer& write) const {
  if (unit_->loop.redo) code_->jump(*unit_->loop.redo);
  outdate_totals();
  std::vector<ir::Value> all{context()};
  all.insert(all.end(), arguments.begin(), arguments.end());
  ir::Signature signature;
  for (const ir::Value argument : all) signature.parameters.push_back(argument.kind());
  const std::string name = function_name(unit_->plan, index_, role);
  if (unit_->defined.insert(name).second) {
    unit_->unwritten.emplace_back([unit = unit_, index = index_, name, signature, write] {
      ir::Function code(unit->module, name, signature.parameters);
      write({*unit, code, index});
    });
  }
  code_->call(name, signature, all);
  return_if_failed();
}

}  // namespace flowjit::codegen
