// How a PartRun goes on from a savepoint.

#include <fmt/format.h>

#include <algorithm>

#include "embed/resume.h"
#include "embed/snapshot.h"
#include "embed/version1/migrate.h"
#include "hosts/flink/native/part_run.h"

namespace flowjit::flink {

void PartRun::restore_manifest(std::string_view bytes) { compare_with(Manifest(bytes)); }

void PartRun::compare_with(const Manifest& saved) {
  Restoring& from = restoring_.emplace(Restoring{});
  from.change = embed::difference(saved.subject, manifest_.subject);
  // A job that recovers from a checkpoint of its own has discarded already.
  if (!from.change.empty() || saved.discard != job_.discard) from.discard = job_.discard;
  from.is_shared = std::ranges::any_of(saved.stages, [&](const Manifest::Stage& stage) {
    return stage.owner != job_.operators[index_];
  });
  try {
    const std::string lines = check_stages(saved, job_, manifest_, from.discard);
    if (is_first()) from.query_report = lines;
  } catch (const SnapshotError& refusal) {
    refuse_savepoint(refusal);
  }
}

void PartRun::refuse_savepoint(const SnapshotError& refusal) const {
  const std::string& change = restoring_->change;
  if (job_.upgrades) throw refusal;
  throw SnapshotError(fmt::format("{}{}{} alone would not work: {}", change,
                                  change.empty() ? "" : "\n", job_.query.wording.upgrade,
                                  refusal.what()));
}

const plan::Plan& PartRun::plan_of_group(const snapshot::Texts& identity) {
  if (!restoring_) {
    const snapshot::Heading subject =
        subject_of_version1(identity, manifest_.subject.list("columns"));
    if (embed::difference(subject, manifest_.subject).empty()) {
      Manifest saved = manifest_;
      saved.discard.clear();
      compare_with(saved);
    } else {
      const JobPlan earlier = plan_of_version1(subject, job_, index_);
      compare_with(Manifest(earlier, index_));
      restoring_->earlier_plan = earlier.parts[index_].plan;
    }
  }
  return restoring_->earlier_plan ? *restoring_->earlier_plan : part_.plan;
}

void PartRun::restore(size_t group, std::string_view bytes) {
  const auto [version, body] = snapshot::open_envelope(bytes);
  const snapshot::Contents saved = version == 1
                                       ? embed::version1::migrate_flink_group(
                                             body, std::bind_front(&PartRun::plan_of_group, this))
                                       : snapshot::read_contents(bytes);
  const snapshot::Part* const task = saved.find("task");
  snapshot::expect(task != nullptr && restoring_);

  const bool is_edit = !restoring_->change.empty() || !restoring_->discard.empty();
  embed::Resumer::Request request{part_.plan,
                                  *plan_,
                                  {},
                                  job_.query.wording,
                                  is_edit ? embed::Change::Edit : embed::Change::None};
  for (const snapshot::Part& part : saved.parts) {
    const std::optional<StageId> stage = embed::stage_number(part);
    if (stage && restoring_->discard.contains(*stage)) request.discard.insert(*stage);
  }
  try {
    const embed::Resumer resumer(saved, std::move(request));
    std::unique_ptr<Executable>& executable = executables_[resumer.signature()];
    if (!executable) executable = resumer.compile();
    resumer.restore(start_group(group, *executable, task->number("ended") != 0));
    // A group without rows has less to say.
    if (is_edit && resumer.report().size() > restoring_->report.size())
      restoring_->report = resumer.report();
  } catch (const SnapshotError& refusal) {
    if (is_edit) refuse_savepoint(refusal);
    throw;
  } catch (const RunError& error) {
    fail(error.origin, error.span, error.what());
  }
  clock_ = std::max(clock_, task->number("clock"));
  for (size_t input = 0; input < intakes_.size(); ++input)
    intakes_[input].skip_labels(task->number("labels", 0, input));
}

std::string PartRun::end_restore(bool has_stray_state) {
  if (has_stray_state && !restoring_) refuse_version1(job_);
  if (!restoring_) return "";
  if (!job_.upgrades && !restoring_->change.empty() && !restoring_->report.empty()) {
    throw SnapshotError(fmt::format("{}\nhint: {} would work{}, and go on from the saved state",
                                    restoring_->change, job_.query.wording.upgrade,
                                    restoring_->is_shared ? " for this operator" : ""));
  }
  return restoring_->query_report + restoring_->report;
}

}  // namespace flowjit::flink
