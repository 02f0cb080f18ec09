#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "compiler/check/query.h"
#include "compiler/jit/jit.h"
#include "runtime/snapshot/reader.h"

namespace flowjit::embed {

// The plan that runs. `may_omit` says which stages may go without rows that a later filter drops.
plan::Plan prepare_plan(plan::Plan checked, bool optimize,
                        const std::function<bool(StageId)>& may_omit = {});

// How a program differs from the one that took a snapshot.
enum class Change : uint8_t {
  None,
  Widening,  // Only in its inputs' types, and nothing may be lost.
  Edit,
};

// Works out which saved state each stage goes on from, and what that asks of the plan.
class Resumer {
 public:
  struct Request {
    const plan::Plan& checked;
    const plan::Plan& running;  // What prepare_plan made of that, with no snapshot in view.
    jit::Options options;
    const Wording& wording;
    Change change = Change::None;
    std::set<StageId> discard;           // By their saved numbers.
    int64_t unknown_until = kBeforeAll;  // As in snapshot::Resumption.
  };

  // All must outlive it. Throws SnapshotError, with every reason, if the state does not fit.
  Resumer(const snapshot::Contents& saved, Request request);

  // Null if that of `running` serves. Otherwise `signature` is equal for those that can be shared.
  std::unique_ptr<Executable> compile() const;
  const std::string& signature() const { return signature_; }

  // Into a fresh engine of that executable. Throws SnapshotError.
  void restore(Engine& engine) const;
  const snapshot::Conversion& conversion() const { return resumption_.conversion; }
  const plan::InputSet& tables_to_read() const { return tables_to_read_; }
  // A line for each thing that it keeps, adds or drops.
  const std::string& report() const { return report_; }

 private:
  void match_origins();
  void match_stages();
  void check_omissions();
  void choose_tables();
  lower::PhysicalPlan plan_for_state();
  void write_report(const lower::PhysicalPlan& physical);
  void report_changes(const snapshot::Part& part, const lower::PhysicalStage& stage);
  void refuse(const snapshot::Part& part, const std::string& why);
  void throw_refusals() const;
  std::string discard_hint(const std::set<StageId>& stages) const;

  const snapshot::Contents& saved_;
  Request request_;
  std::shared_ptr<const plan::Plan> plan_;
  snapshot::Resumption resumption_;
  plan::InputSet tables_to_read_;
  std::string signature_;
  std::string report_;
  std::string refusals_;
  std::set<StageId> refused_;
};

// For each saved input, its number in the plan or -1. An only input may gain or lose its name.
std::vector<int64_t> match_inputs(const snapshot::Contents& saved, const plan::Plan& plan);
// A saved stage's number, or nothing for any other part.
std::optional<StageId> stage_number(const snapshot::Part& part);

}  // namespace flowjit::embed
