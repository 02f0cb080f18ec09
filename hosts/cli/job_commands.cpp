// The commands that look into a checkpoint folder, even while its job runs: state and check
// --against.
#include <fmt/format.h>

#include <algorithm>

#include "hosts/cli/commands.h"
#include "hosts/cli/console.h"
#include "hosts/cli/failure.h"
#include "hosts/cli/query_file.h"
#include "io/files/whole_file.h"
#include "io/formats/escape.h"
#include "io/inference/sampler.h"
#include "io/job/job_options.h"
#include "io/job/saved_positions.h"
#include "io/job/upgrade.h"
#include "io/job/values.h"

namespace flowjit::cli {
namespace {

job::CheckpointStore::Latest latest_checkpoint(const std::string& folder) {
  job::CheckpointStore::Latest latest = job::CheckpointStore::peek(folder);
  if (!latest.damaged.empty())
    show_warning(latest.damaged + " is damaged, so this is the one before");
  return latest;
}

// Without --output, a stream that the query still has keeps its sink.
void add_saved_outputs(const job::Records& options, const Query& query,
                       std::vector<std::string>& outputs) {
  std::set<std::string> given;
  for (const std::string& output : outputs) given.insert(job::Binding::parse(output).name);
  for (const auto& [flag, name] : options) {
    const std::optional<std::string> stream = job::stream_of(flag);
    if (stream && !given.contains(*stream) && std::ranges::count(query.streams(), *stream) > 0) {
      outputs.push_back(*stream + "=" + name);
    }
  }
}

// As a resumed source would give them, with those that `data` adds.
std::vector<io::Column> revised_columns(const job::SavedInput& saved, const Query& query,
                                        size_t input, std::span<const io::Column> data) {
  const flowjit_query_info& info = *flowjit_query_describe(query.handle());
  const io::SourceSpec spec{.addresses = {saved.is_topic ? "kafka://" : "-"},
                            .declared = job::declared_columns(*info.inputs[input]),
                            .mentioned = {info.mentions, info.mentions + info.mention_count}};
  std::vector<io::Field> found;
  for (const io::Column& column : data) found.push_back({.column = column});
  if (found.empty()) found = io::Sampler(spec).conclude([](int64_t) { return std::string(); });
  std::vector<io::Column> columns;
  for (const io::Field& field : io::revise_fields(saved.fields, found, spec.declared)) {
    columns.push_back(field.column);
  }
  return columns;
}

}  // namespace

int state_command(const job::StateRequest& request) {
  job::list_state(latest_checkpoint(request.folder), request, console());
  return kDone;
}

int check_against_command(job::Settings settings) {
  const Query query = QueryFile(settings.query).parse();
  job::Records checkpoint = latest_checkpoint(settings.checkpoint).records;
  if (checkpoint.contains(job::kFinishedRecord)) {
    io::write_stdout("the job has finished, so an upgrade adds nothing\n");
    return kDone;
  }
  job::Records flags = job::options_in(checkpoint);
  add_saved_outputs(flags, query, settings.outputs);
  const job::Outputs outputs(query, settings, console());
  std::erase_if(flags, [](const auto& option) { return job::stream_of(option.first).has_value(); });
  for (const auto& [flag, value] : job::options_of(settings, outputs)) flags[flag] = value;
  settings.upgrade = true;

  job::Inputs inputs(query.handle(), settings.query, /*needs_data=*/false, console());
  job::Upgrade upgrade(checkpoint, flags, settings, query, inputs, console());
  inputs.suit(outputs.forms());
  inputs.open(nullptr);
  inputs.infer();
  Options options;
  options.manual_clock()
      .set(FLOWJIT_KEEP_REJECTS, flags.contains(job::kRejectsOption) ? 1 : 0)
      .set(FLOWJIT_SORT_INPUTS, flags.contains("--batch") ? 1 : 0);
  outputs.describe(options);
  std::vector<io::TypedInput> typed;
  for (job::Input& input : inputs) {
    const size_t index = typed.size();
    if (checkpoint.contains(input.record())) {
      const job::SavedInput saved(checkpoint.at(input.record()));
      input.columns = revised_columns(saved, query, index, input.columns);
    }
    typed.push_back({input.name, job::declared_columns(*query.inputs()[index]), &input.columns});
  }
  job::fit_columns(query.handle(), typed, options);
  const Error errors = job::check_query(query.handle(), options);
  show_report(errors, inputs, {"no-event-time"});
  if (errors.status() != FLOWJIT_OK) return kWrongUse;

  const Program program(query, options);
  Instance instance(program, options);
  const std::string report = upgrade.restore(program, instance);
  io::write_stdout(report.empty() ? "nothing has changed\n" : io::printable_lines(report));
  return kDone;
}

}  // namespace flowjit::cli
