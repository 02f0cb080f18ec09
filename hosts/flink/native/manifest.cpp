#include "hosts/flink/native/manifest.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "compiler/plan/state_heading.h"
#include "compiler/plan/traverse.h"
#include "embed/failure.h"
#include "embed/stage_matching.h"
#include "embed/version1/migrate.h"
#include "runtime/engine.h"
#include "runtime/snapshot/writer.h"

namespace flowjit::flink {
namespace {

using snapshot::Texts;

constexpr std::string_view kMainOutput = "the main output";
constexpr std::string_view kNamedOutput = "the output ";

std::string grouping_of(const Part& part) {
  Texts keys;
  for (const plan::ColumnId key : part.keys) {
    const auto& [name, type] = part.plan.columns[key];
    // KeyHash.java hashes a decimal by its digits, as it does an int.
    const bool is_whole = type.kind == TypeKind::Decimal && type.scale == 0;
    keys.push_back(name + ": " + type_name(is_whole ? kInt : type));
  }
  return fmt::to_string(fmt::join(keys, ", "));
}

std::vector<embed::Match> match(const std::vector<Manifest::Stage>& before,
                                const std::vector<Manifest::Stage>& now) {
  std::array<Texts, 2> names;
  for (size_t side = 0; side < 2; ++side) {
    for (const Manifest::Stage& stage : side == 0 ? before : now) {
      // Only its operator tells one `reorder` from the next.
      names[side].push_back(stage.heading.identity +
                            (stage.heading.kind == "reorder" ? stage.owner : ""));
    }
  }
  return embed::match_in_order(std::vector<std::string_view>(names[0].begin(), names[0].end()),
                               std::vector<std::string_view>(names[1].begin(), names[1].end()));
}

// Empty if nothing keeps the stage from going on.
std::string obstacle(const Manifest::Stage& stage, const embed::Match& found, const Manifest& saved,
                     const Manifest& now) {
  if (found.is_ambiguous) return "could be matched in more than one way";
  if (!found.partner) {
    const auto successor = std::ranges::find_if(now.stages, [&](const Manifest::Stage& other) {
      return other.heading.kind == stage.heading.kind &&
             std::ranges::none_of(saved.stages, [&](const Manifest::Stage& old) {
               return old.heading.identity == other.heading.identity;
             });
    });
    return successor == now.stages.end() ? "is gone"
                                         : fmt::format("is now `{}`", successor->heading.identity);
  }
  const Manifest::Stage& partner = now.stages[*found.partner];
  if (partner.owner != stage.owner) {
    return fmt::format("would move from the operator `{}` to `{}`, and Flink cannot move its state",
                       stage.owner, partner.owner);
  }
  if (partner.grouping == stage.grouping) return "";
  return fmt::format("was keyed by `{}`, and with `{}` Flink puts its rows in other key groups",
                     stage.grouping, partner.grouping);
}

bool has_owner(const Manifest& manifest, const std::string& owner) {
  return std::ranges::count(manifest.stages, owner, &Manifest::Stage::owner) != 0;
}

}  // namespace

Manifest::Manifest(const JobPlan& job, size_t part)
    : subject{"query", "", {{"query", canonical_form(job.query)}}}, discard(job.discard) {
  for (const plan::Output& output : job.whole.outputs) {
    subject.lists["outputs"].push_back(
        std::string(output.name.empty() ? kMainOutput : kNamedOutput) + output.name);
  }
  const plan::Plan& own = job.parts[part].plan;
  for (const plan::Input& input : own.inputs) {
    for (const plan::InputColumn& column : input.columns) {
      subject.lists["columns"].push_back(column.name + ": " +
                                         type_name(own.columns[column.column].type));
    }
  }
  for (size_t index = 0; index < job.parts.size(); ++index) {
    plan::Plan plan = job.parts[index].plan;
    plan::describe_state(plan);
    for (const plan::Stage& stage : plan.stages) {
      const auto& heading = stage.heading;
      if (!heading || heading->kind == "input" || heading->kind == "time") continue;
      stages.push_back({stage.id,
                        {heading->kind, heading->identity},
                        job.operators[index],
                        grouping_of(job.parts[index])});
    }
  }
  std::ranges::sort(stages, {},
                    [&](const Stage& stage) { return plan::index_of(job.whole, stage.number); });
}

Manifest::Manifest(std::string_view bytes) {
  snapshot::open_envelope(bytes);
  for (const snapshot::Part& part : snapshot::read_contents(bytes).parts) {
    if (part.kind == "query") {
      subject = static_cast<const snapshot::Heading&>(part);
      for (const int64_t stage : part.all("discard")) discard.insert(static_cast<StageId>(stage));
      continue;
    }
    const Texts& place = part.list("place");
    snapshot::expect(place.size() == 2);
    stages.push_back({static_cast<StageId>(part.number("stage")),
                      {part.kind, part.identity},
                      place[0],
                      place[1]});
  }
}

std::string Manifest::bytes() const {
  return snapshot::in_memory([&](snapshot::Writer& writer) {
    writer.begin_part(subject).numbers["discard"].assign(discard.begin(), discard.end());
    for (const Stage& stage : stages) {
      snapshot::Part& part = writer.begin_part(stage.heading);
      part.numbers["stage"] = {stage.number};
      part.lists["place"] = {stage.owner, stage.grouping};
    }
  });
}

std::string check_stages(const Manifest& saved, const JobPlan& job, const Manifest& now,
                         const std::set<StageId>& discard) {
  for (const StageId stage : discard) {
    if (std::ranges::count(saved.stages, stage, &Manifest::Stage::number) != 0) continue;
    throw SnapshotError(fmt::format("it has no stage {} with state to discard", stage));
  }
  std::vector<Manifest::Stage> kept = saved.stages;
  std::erase_if(kept, [&](const Manifest::Stage& stage) { return discard.contains(stage.number); });
  const std::vector<embed::Match> matches = match(kept, now.stages);
  std::string refusals;
  std::string options;
  for (size_t index = 0; index < kept.size(); ++index) {
    const Manifest::Stage& stage = kept[index];
    const std::string why = obstacle(stage, matches[index], saved, now);
    if (why.empty()) continue;
    refusals += fmt::format("stage {}, `{}`, {}\n", stage.number, stage.heading.identity, why);
    std::string option = job.query.wording.discard;
    options += " " + option.replace(option.find("STAGE"), 5, std::to_string(stage.number));
  }
  if (!refusals.empty())
    throw SnapshotError(refusals + "hint: to drop that state and go on, add" + options);

  std::string report;
  for (const Manifest::Stage& stage : now.stages) {
    if (!has_owner(saved, stage.owner))
      report += fmt::format("adds `{}`, which starts empty\n", stage.heading.identity);
  }
  for (const Manifest::Stage& stage : saved.stages) {
    if (!has_owner(now, stage.owner))
      report += fmt::format("drops stage {}, `{}`\n", stage.number, stage.heading.identity);
  }
  return report;
}

snapshot::Heading subject_of_version1(const Texts& identity, const Texts& columns_now) {
  const auto is_output = [](const std::string& item) {
    return item == kMainOutput || item.starts_with(kNamedOutput);
  };
  const auto outputs = std::ranges::find_if(identity, is_output);
  const auto columns = std::find_if_not(outputs, identity.end(), is_output);
  // A join's key that was converted to the other side's type had the name "key".
  Texts saved(columns, identity.end());
  for (size_t at = 0; at < std::min(saved.size(), columns_now.size()); ++at) {
    if (saved[at].starts_with("key: ") && columns_now[at].ends_with(saved[at].substr(3)))
      saved[at] = columns_now[at];
  }
  return {"query",
          "",
          {{"query", Texts(identity.begin(), outputs)},
           {"outputs", Texts(outputs, columns)},
           {"columns", std::move(saved)}}};
}

JobPlan plan_of_version1(const snapshot::Heading& subject, const JobPlan& now, size_t part) {
  Texts outputs;
  for (const std::string& item : subject.list("outputs"))
    outputs.push_back(item == kMainOutput ? "" : item.substr(kNamedOutput.size()));
  try {
    JobPlan earlier(now, embed::version1::query_of(subject.list("query")), outputs);
    bool fits = part < earlier.parts.size() &&
                Manifest(earlier, part).subject.list("columns") == subject.list("columns");
    for (size_t index = 0; fits && index < earlier.parts.size(); ++index) {
      fits = earlier.parts[index].placement == partition::Placement::Local ||
             (index < now.parts.size() && now.operators[index] == earlier.operators[index]);
    }
    if (fits) return earlier;
  } catch (const embed::Failure&) {
    refuse_version1(now);  // The streams no longer have what it read.
  }
  refuse_version1(now);
}

void refuse_version1(const JobPlan& now) {
  throw SnapshotError(fmt::format(
      "the savepoint is of flowjit 0.1.0 and of another query, whose operators or columns do not "
      "line up with this one's\nhint: resume it with the query that it was taken with, take a "
      "savepoint, and go on from that with {}",
      now.query.wording.upgrade));
}

}  // namespace flowjit::flink
