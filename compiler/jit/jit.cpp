#include "compiler/jit/jit.h"

#include <llvm/IR/Module.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/raw_ostream.h>

#include <chrono>
#include <deque>
#include <map>
#include <mutex>
#include <utility>

#include "compiler/codegen/codegen.h"
#include "compiler/jit/linker.h"
#include "compiler/jit/target.h"
#include "runtime/exchange/threaded_engine.h"
#include "runtime/machine/machine.h"

namespace flowjit::jit {
namespace {

using operators::LoopKind;

class CompiledPlan final : public Executable,
                           public operators::LoopSource,
                           public exchange::Variants {
 public:
  CompiledPlan(std::shared_ptr<const plan::Plan> plan, Options options)
      : logical_(std::move(plan)),
        physical_(lower(*logical_, options)),
        optimizes_(options.optimize) {
    physical_.machine.heeds_cuts = options.heeds_cuts;
    link_program(std::nullopt);
  }

  CompiledPlan(const std::shared_ptr<const partition::Fragments>& cut, bool optimize, Effort effort)
      : logical_(cut, &cut->plan),
        physical_(
            lower::lower(*logical_, {codegen::make_accumulator, optimize, nullptr, cut.get()})),
        optimizes_(optimize) {
    link_program(effort);
  }

  std::unique_ptr<Engine> start(Effects& effects) const override {
    return std::make_unique<operators::Machine>(physical_.machine, *this, effects);
  }

  std::unique_ptr<Engine> start_on(const Threading& threading, Effects& effects) const override {
    // No thread could take back the rows after one at which a push is cut.
    if (threading.workers == nullptr || physical_.machine.heeds_cuts) return start(effects);
    return exchange::start_threaded({physical_.machine, *this}, *this, threading, effects);
  }

  std::optional<std::chrono::nanoseconds> time_to_shard() const override {
    const std::lock_guard lock(mutex_);
    if (!fragments()) return std::nullopt;
    return sharded_ ? std::chrono::nanoseconds() : compile_time_ * 3 / 2;
  }

  exchange::Code sharded() const override {
    const std::lock_guard lock(mutex_);
    if (!sharded_) sharded_ = std::make_unique<CompiledPlan>(fragments(), optimizes_, effort_);
    return {sharded_->physical_.machine, *sharded_};
  }

  // Most programs never see a null or a second input, so those loops wait until they are needed.
  operators::Loop loop(size_t input, LoopKind kind) const override {
    const std::lock_guard lock(mutex_);
    operators::Loop& loop = loops_[{input, kind}];
    if (loop != nullptr) return loop;
    if (kind != LoopKind::Dense) {
      link([&](llvm::Module& module) {
        functions_ = codegen::write_loop(module, physical_, functions_, input, kind);
      });
    }
    loop = linkers_.back().find<operators::Loop>(codegen::loop_name(input, kind));
    return loop;
  }

  bool stays_a_draft_for(size_t rows) const override {
    const std::lock_guard lock(mutex_);
    rows_ += rows;
    if (effort_ == Effort::Draft && rows_to_pay_off_ && rows_ >= *rows_to_pay_off_)
      link_program(Effort::Full);
    return effort_ == Effort::Draft;
  }

 private:
  const std::shared_ptr<const partition::Fragments>& fragments() const {
    if (std::exchange(has_tried_to_cut_, true)) return fragments_;
    if (auto cut = lower::fragments_of(physical_))
      fragments_ = std::make_shared<partition::Fragments>(std::move(*cut));
    return fragments_;
  }

  void link_program(std::optional<Effort> effort) const {
    const auto began = std::chrono::steady_clock::now();
    std::vector<codegen::LinkedHook> hooks;
    linkers_.emplace_back();
    loops_.clear();
    link([&](llvm::Module& module) {
      functions_ = codegen::write_program(module, physical_, hooks);
      const CompileCost cost = estimate_cost(module);
      effort_ = effort.value_or(cost.first_effort);
      rows_to_pay_off_ = cost.rows_to_pay_off;
    });
    for (const auto& [name, set] : hooks) set(linkers_.back().find<void*>(name));
    compile_time_ = std::chrono::steady_clock::now() - began;
  }

  template <typename Write>
  void link(Write write) const {
    Target target;
    llvm::LLVMContext context;
    context.setDiscardValueNames(true);
    const std::unique_ptr<llvm::Module> module = target.create_module(context);
    write(*module);
    target.set_effort(effort_);
    target.optimize(*module);
    linkers_.back().add(target.object_code(*module));
  }

  std::shared_ptr<const plan::Plan> logical_;
  lower::PhysicalPlan physical_;
  bool optimizes_;
  mutable std::mutex mutex_;
  mutable std::deque<Linker> linkers_;  // A draft's code stays, as another thread may be in it.
  mutable Effort effort_ = Effort::Full;
  mutable std::optional<size_t> rows_to_pay_off_;
  mutable size_t rows_ = 0;  // That it has been given as a draft.
  mutable codegen::Names functions_;
  mutable std::map<std::pair<size_t, LoopKind>, operators::Loop> loops_;
  mutable std::chrono::nanoseconds compile_time_{};
  mutable bool has_tried_to_cut_ = false;
  mutable std::shared_ptr<const partition::Fragments> fragments_;
  mutable std::unique_ptr<CompiledPlan> sharded_;
};

}  // namespace

lower::PhysicalPlan lower(const plan::Plan& plan, Options options) {
  return lower::lower(plan, {codegen::make_accumulator, options.optimize, options.resumed});
}

std::unique_ptr<Executable> compile(std::shared_ptr<const plan::Plan> plan, Options options) {
  return std::make_unique<CompiledPlan>(std::move(plan), options);
}

std::string explain(const plan::Plan& plan, Options options, Listing listing) {
  const lower::PhysicalPlan physical = lower(plan, options);
  if (listing == Listing::Physical) return lower::print(physical);
  Target target;
  llvm::LLVMContext context;
  const std::unique_ptr<llvm::Module> module = target.create_module(context);
  std::vector<codegen::LinkedHook> hooks;
  codegen::Names functions = codegen::write_program(*module, physical, hooks);
  if (const CompileCost cost = estimate_cost(*module); !cost.rows_to_pay_off)
    target.set_effort(cost.first_effort);
  for (size_t input = 0; input < physical.machine.inputs.size(); ++input) {
    if (physical.machine.inputs[input].wide_stages.empty()) continue;
    functions = codegen::write_loop(*module, physical, functions, input, LoopKind::WideDense);
  }
  target.optimize(*module);
  if (listing == Listing::Assembly) return target.assembly(*module);
  std::string text;
  llvm::raw_string_ostream(text) << *module;
  return text;
}

}  // namespace flowjit::jit
