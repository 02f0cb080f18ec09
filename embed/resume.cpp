#include "embed/resume.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "compiler/optimize/optimize.h"
#include "embed/stage_matching.h"

namespace flowjit::embed {
namespace {

using snapshot::Heading;
using snapshot::Part;
using snapshot::Texts;

// Inputs and `time` stages have only a watermark, so they may come and go.
bool is_origin(const Heading& heading) { return heading.kind == "input" || heading.kind == "time"; }

bool has(const Texts& texts, const std::string& text) {
  return std::ranges::count(texts, text) != 0;
}

bool is_partial(const lower::Reading& reading) {
  return reading.accumulator->gap.exists() ||
         (reading.count != nullptr && reading.count->gap.exists());
}

std::map<StageId, Texts> omissions_of(const plan::Plan& plan) {
  std::map<StageId, Texts> omissions;
  for (const plan::Stage& stage : plan.stages) {
    if (stage.heading && !stage.heading->list("omits").empty())
      omissions[stage.id] = stage.heading->list("omits");
  }
  return omissions;
}

}  // namespace

plan::Plan prepare_plan(plan::Plan plan, bool optimize,
                        const std::function<bool(StageId)>& may_omit) {
  for (plan::Stage& stage : plan.stages) stage.may_omit_rows = may_omit && may_omit(stage.id);
  optimize::run_passes(plan, {.rewrites = optimize});
  return plan;
}

std::optional<StageId> stage_number(const Part& part) {
  if (part.all("stage").empty()) return {};
  return static_cast<StageId>(part.number("stage"));
}

std::vector<int64_t> match_inputs(const snapshot::Contents& saved, const plan::Plan& plan) {
  const Part* const engine = saved.find("engine");
  snapshot::expect(engine != nullptr);
  const Texts& names = engine->list("inputs");
  std::vector<int64_t> numbers;
  for (const std::string& name : names) {
    auto found = std::ranges::find(plan.inputs, name, &plan::Input::name);
    if (found == plan.inputs.end() && names.size() == 1 &&
        (name.empty() || plan.inputs[0].name.empty())) {
      found = std::ranges::find(plan.inputs, false, &plan::Input::is_table);
    }
    numbers.push_back(found == plan.inputs.end() ? -1 : found - plan.inputs.begin());
  }
  return numbers;
}

Resumer::Resumer(const snapshot::Contents& saved, Request request)
    : saved_(saved),
      request_(std::move(request)),
      plan_(
          std::make_shared<plan::Plan>(prepare_plan(request_.checked, request_.options.optimize))),
      resumption_{
          &saved,
          {plan_->zone, 1, match_inputs(saved, *plan_), request_.change == Change::Widening},
          {},
          request_.change == Change::Edit} {
  const bool was_nanos = saved.find("engine")->number("nanoseconds") != 0;
  if (was_nanos && !plan_->zone.precision().is_nanos()) {
    throw SnapshotError(
        "its times are in nanoseconds, and the query now counts microseconds\nhint: declare "
        "`precision ns`");
  }
  if (was_nanos != plan_->zone.precision().is_nanos()) resumption_.conversion.ticks = 1000;
  resumption_.unknown_until = conversion().time(request_.unknown_until);
  request_.options.resumed = &resumption_;

  match_origins();
  match_stages();
  if (request_.change == Change::Edit) {
    check_omissions();
    choose_tables();
  }
  throw_refusals();
  const lower::PhysicalPlan physical = plan_for_state();
  write_report(physical);
  throw_refusals();

  if (!physical.is_steered && omissions_of(*plan_) == omissions_of(request_.running)) return;
  signature_ = lower::print(physical);
  for (const operators::OperatorSpec* spec : physical.machine.stages) {
    if (!spec->heading) continue;
    for (const auto& [name, texts] : spec->heading->lists)
      signature_ += fmt::to_string(fmt::join(texts, "\n"));
  }
}

void Resumer::match_origins() {
  const Texts& names = saved_.find("engine")->list("inputs");
  std::multimap<std::string, const Part*> unmatched;
  for (const Part& part : saved_.parts) {
    if (!stage_number(part) || !is_origin(part)) continue;
    std::string identity = part.identity;
    if (const int64_t only = names.size() == 1 ? conversion().inputs[0] : -1; only >= 0) {
      identity = (part.kind == "time" ? "time of " : "") + plan_->inputs[only].name;
    }
    unmatched.emplace(part.kind + identity, &part);
  }
  for (const plan::Stage& stage : plan_->stages) {
    if (!stage.heading) continue;
    const auto [first, last] = unmatched.equal_range(stage.heading->kind + stage.heading->identity);
    if (first != last) resumption_.parts[stage.id] = unmatched.extract(first).mapped();
  }
}

void Resumer::match_stages() {
  std::vector<const Part*> before;
  std::vector<const plan::Stage*> now;
  std::vector<std::string_view> identities[2];
  std::set<StageId> unknown = request_.discard;
  for (const Part& part : saved_.parts) {
    if (!stage_number(part) || is_origin(part) || unknown.erase(*stage_number(part)) != 0) continue;
    before.push_back(&part);
    identities[0].push_back(part.identity);
  }
  if (!unknown.empty()) {
    throw SnapshotError(fmt::format("it has no stage {} with state to discard", *unknown.begin()));
  }
  for (const plan::Stage& stage : plan_->stages) {
    if (!stage.heading || is_origin(*stage.heading)) continue;
    now.push_back(&stage);
    identities[1].push_back(stage.heading->identity);
  }

  // A time column's first value may bring a zone, and a window that holds nothing can take it.
  if (request_.change == Change::Widening && before.size() == now.size()) {
    for (size_t index = 0; index < before.size(); ++index) {
      if (!before[index]->has_records()) identities[0][index] = identities[1][index];
    }
  }
  const std::vector<Match> matches = match_in_order(identities[0], identities[1]);
  for (size_t index = 0; index < before.size(); ++index) {
    if (matches[index].partner)
      resumption_.parts[std::exchange(now[*matches[index].partner], nullptr)->id] = before[index];
  }
  std::erase(now, nullptr);
  for (size_t index = 0; index < before.size(); ++index) {
    const Part& part = *before[index];
    if (matches[index].partner || (part.kind == "reorder" && !part.has_records())) continue;
    // The likeliest to have been this one is of its kind, or else also a window.
    const auto word = [](const Heading& heading) {
      return heading.kind.substr(0, heading.kind.find(' '));
    };
    auto successor =
        std::ranges::find(now, part.kind, [](auto* stage) { return stage->heading->kind; });
    if (successor == now.end()) {
      successor =
          std::ranges::find(now, word(part), [&](auto* stage) { return word(*stage->heading); });
    }
    if (matches[index].is_ambiguous) {
      refuse(part, "could be matched in more than one way");
    } else if (successor == now.end()) {
      refuse(part, "is gone");
    } else {
      refuse(part, fmt::format("is now `{}`", (*successor)->heading->identity));
      now.erase(successor);
    }
  }
  for (const plan::Stage& stage : plan_->stages) {
    const auto found = resumption_.parts.find(stage.id);
    if (found == resumption_.parts.end()) continue;
    const Texts& triggers = found->second->list("triggers");
    const auto is_ambiguous = [&](const std::string& name) {
      const auto uses = std::ranges::count(stage.heading->list("triggers"), name);
      return uses != 0 && uses != std::ranges::count(triggers, name);
    };
    if (const auto name = std::ranges::find_if(triggers, is_ambiguous); name != triggers.end()) {
      refuse(*found->second,
             fmt::format("has a trigger `{}` that could be matched in more than one way", *name));
    }
  }
}

// Rows that a stage left out stay missing, so the new query must have no use for them either.
void Resumer::check_omissions() {
  const plan::Plan leanest = prepare_plan(request_.checked, true, [](StageId) { return true; });
  for (const lower::PhysicalStage& stage : jit::lower(leanest, {}).stages) {
    const auto found = resumption_.parts.find(stage.logical->id);
    if (found == resumption_.parts.end() || !stage.get().heading) continue;
    const Part& part = *found->second;
    for (const std::string& rows : part.list("omits")) {
      if (has(stage.get().heading->list("omits"), rows)) continue;
      if (part.kind == "lookup") {
        resumption_.parts.erase(found);
      } else {
        refuse(part, fmt::format("has not kept the rows {}, which the query now needs", rows));
      }
      break;
    }
  }
}

// A table is read again if what is held of it will not do, and then all that it feeds starts empty.
void Resumer::choose_tables() {
  plan::InputSet tables;
  for (size_t input = 0; input < plan_->inputs.size(); ++input)
    tables[input] = plan_->inputs[input].is_table;
  const lower::PhysicalPlan physical = jit::lower(*plan_, request_.options);
  for (size_t count = SIZE_MAX;
       std::exchange(count, tables_to_read_.count()) != tables_to_read_.count();) {
    for (const lower::PhysicalStage& stage : physical.stages) {
      const plan::StageProperties& own = stage.properties;
      const bool is_lookup = stage.as<lower::Lookup>() != nullptr;
      const plan::InputSet read = is_lookup && (own.inputs & ~tables).any()
                                      ? physical.stages[own.upstream[1]].properties.inputs
                                      : own.inputs;
      if (!stage.logical->heading || (read & ~tables).any()) continue;
      const auto found = resumption_.parts.find(stage.logical->id);
      if (found != resumption_.parts.end() && stage.lacking.empty() &&
          (read & tables_to_read_).none() &&
          found->second->list("table stages") == stage.logical->heading->list("table stages")) {
        continue;
      }
      tables_to_read_ |= read;
      resumption_.parts.erase(stage.logical->id);
    }
  }
}

// Rows that a filter has passed before it was moved above their stage may lack its columns. Then
// the filter must stay there.
lower::PhysicalPlan Resumer::plan_for_state() {
  lower::PhysicalPlan physical = jit::lower(*plan_, request_.options);
  std::set<StageId> filtered;
  for (const lower::PhysicalStage& stage : physical.stages) {
    if (!stage.lacking.empty() && !resumption_.parts.at(stage.logical->id)->list("omits").empty()) {
      filtered.insert(stage.logical->id);
    }
  }
  if (filtered.empty()) return physical;
  plan_ = std::make_shared<plan::Plan>(
      prepare_plan(request_.checked, true, [&](StageId id) { return filtered.contains(id); }));
  for (const plan::Stage& stage : plan_->stages) {
    if (!filtered.contains(stage.id) || !stage.heading) continue;
    const Part& part = *resumption_.parts.at(stage.id);
    if (stage.heading->list("omits").size() > part.list("omits").size()) {
      refuse(part, "holds rows that have passed one filter, and cannot be given another");
    }
  }
  return jit::lower(*plan_, request_.options);
}

void Resumer::write_report(const lower::PhysicalPlan& physical) {
  std::set<const Part*> kept;
  for (const lower::PhysicalStage& stage : physical.stages) {
    const std::optional<Heading>& heading = stage.logical->heading;
    if (!heading || is_origin(*heading)) continue;
    const auto found = resumption_.parts.find(stage.logical->id);
    if (found == resumption_.parts.end()) {
      if (heading->kind != "lookup")
        report_ += fmt::format("adds `{}`, which starts empty\n", heading->identity);
      continue;
    }
    kept.insert(found->second);
    report_ +=
        fmt::format("keeps stage {}, `{}`\n", *stage_number(*found->second), heading->identity);
    report_changes(*found->second, stage);
  }
  for (const Part& part : saved_.parts) {
    if (!stage_number(part) || is_origin(part) || kept.contains(&part)) continue;
    if (part.kind != "lookup" || request_.discard.contains(*stage_number(part))) {
      report_ += fmt::format("drops stage {}, `{}`\n", *stage_number(part), part.identity);
    }
  }
  for (size_t input = 0; input < plan_->inputs.size(); ++input) {
    if (tables_to_read_[input])
      report_ += fmt::format("reads the table {} from its start\n", plan_->inputs[input].name);
  }
}

void Resumer::report_changes(const Part& part, const lower::PhysicalStage& stage) {
  const Heading& heading = *stage.logical->heading;
  Texts unknown;
  if (const auto* op = stage.as<lower::Aggregating>()) {
    for (const lower::Reading& reading : op->aggregation.readings) {
      if (!is_partial(reading)) continue;
      for (const plan::Label& label : reading.aggregate->labels) unknown.push_back(label.call);
    }
  }
  if (request_.change == Change::Widening && !unknown.empty() && part.number("has gaps") == 0) {
    refuse(part, fmt::format("cannot work out `{}` anew", unknown[0]));
  }
  if (request_.change == Change::Widening && !stage.lacking.empty()) {
    refuse(part, fmt::format("holds rows without `{}`", stage.lacking[0]));
  }
  for (const char* list : {"aggregates", "triggers", "variables"}) {
    const bool is_aggregate = list == std::string_view("aggregates");
    std::set<std::string> said;
    for (const std::string& name : heading.list(list)) {
      const bool is_new = !has(part.list(list), name);
      if (!said.insert(name).second || (!is_new && !is_aggregate)) continue;
      const char* const how = !is_aggregate || name.starts_with("previous(") ||
                                      name.starts_with("next(") || name.starts_with("interpolate(")
                                  ? (is_new ? ", which starts empty" : "")
                              : has(unknown, name) ? ", which is null wherever earlier rows count"
                              : is_new             ? ", worked out from what is stored"
                                                   : "";
      report_ += fmt::format("  {} `{}`{}\n", is_new ? "adds" : "keeps", name, how);
    }
    for (const std::string& name : part.list(list)) {
      if (said.insert(name).second) report_ += fmt::format("  drops `{}`\n", name);
    }
  }
  for (const std::string& name : std::set(stage.lacking.begin(), stage.lacking.end())) {
    report_ +=
        fmt::format("  adds the column `{}`, which is null in the rows that it holds\n", name);
  }
}

void Resumer::refuse(const Part& part, const std::string& why) {
  refusals_ += fmt::format("stage {}, `{}`, {}\n", *stage_number(part), part.identity, why);
  refused_.insert(*stage_number(part));
}

std::string Resumer::discard_hint(const std::set<StageId>& stages) const {
  if (request_.change != Change::Edit) return "";
  Texts options;
  for (const StageId stage : stages) {
    std::string& option = options.emplace_back(request_.wording.discard);
    if (const size_t at = option.find("STAGE"); at != std::string::npos)
      option.replace(at, 5, std::to_string(stage));
  }
  return fmt::format("\nhint: to drop that state and go on, add {}", fmt::join(options, " "));
}

void Resumer::throw_refusals() const {
  if (!refused_.empty())
    throw SnapshotError(refusals_.substr(0, refusals_.size() - 1) + discard_hint(refused_));
}

std::unique_ptr<Executable> Resumer::compile() const {
  return signature_.empty() ? nullptr : jit::compile(plan_, request_.options);
}

void Resumer::restore(Engine& engine) const {
  try {
    engine.restore(resumption_);
  } catch (const snapshot::StageRefused& refused) {
    if (request_.change == Change::None || is_origin(refused.part)) throw;
    const StageId stage = *stage_number(refused.part);
    throw SnapshotError(fmt::format("in stage {}, `{}`, {}{}", stage, refused.part.identity,
                                    refused.what(), discard_hint({stage})));
  }
}

}  // namespace flowjit::embed
