#include "io/job/output_changes.h"

#include <fmt/format.h>

#include <filesystem>

#include "io/columnar/pending_rows.h"
#include "io/files/output_file.h"
#include "io/job/job_options.h"
#include "io/job/saved_positions.h"
#include "io/job/values.h"
#include "io/kafka/producer.h"
#include "io/text.h"

namespace flowjit::job {
namespace {

namespace fs = std::filesystem;

constexpr const char* kFolderRecord = "folder";
constexpr const char* kPathPrefix = "path of ";
constexpr const char* kClosedPrefix = "closed ";

std::string position_record(const std::string& flag) {
  const std::optional<std::string> stream = stream_of(flag);
  return stream ? "output " + *stream : flag.substr(2);
}

std::string output_label(const std::string& flag, const std::string& name) {
  const std::optional<std::string> stream = stream_of(flag);
  return fmt::format("{} ({})",
                     !stream           ? "the " + flag.substr(2)
                     : stream->empty() ? "the main output"
                                       : "the output " + *stream,
                     name == "-" ? "stdout" : name);
}

// By name alone, since text has no types. A snapshot leaves out columns that are always null.
std::vector<std::string> saved_columns(const snapshot::Contents& saved, const std::string& stream) {
  std::vector<std::string> names;
  for (const snapshot::Part& part : saved.parts) {
    if (part.kind != "output" || part.identity != stream || part.sections.empty()) continue;
    for (const snapshot::FieldShape& field : part.sections[0].shape) {
      names.push_back(field.ids[0].substr(field.ids[0].find(' ') + 1));
    }
  }
  return names;
}

std::vector<std::string> planned_columns(const Program& program, const std::string& stream) {
  std::vector<std::string> names;
  for (const flowjit_output* output : program.outputs()) {
    if (output->name != stream) continue;
    for (const flowjit_column* column : std::span(output->columns, output->column_count)) {
      if (column->type.kind != FLOWJIT_NULL) names.emplace_back(column->name);
    }
  }
  return names;
}

}  // namespace

OutputChanges::OutputChanges(const Records& checkpoint, const snapshot::Contents& saved,
                             const Records& options, const Program& program,
                             const Settings& settings) {
  for (const std::string& output : settings.outputs) check_topic(Binding::parse(output), program);
  for (const auto& [flag, name] : options_in(checkpoint)) {
    if (names_an_output(flag) && record_or_empty(options, flag) != name) {
      close(checkpoint, flag, settings.checkpoint);
    }
  }
  for (const auto& [flag, name] : options) {
    if (!names_an_output(flag)) continue;
    if (record_or_empty(checkpoint, flag) != name) {
      check_new_name(checkpoint, name);
      report_ += fmt::format("adds {}\n", output_label(flag, name));
      continue;
    }
    const std::string stream = stream_of(flag).value_or("");
    const std::vector<std::string> before = saved_columns(saved, stream);
    const std::vector<std::string> now = planned_columns(program, stream);
    if (before == now && stream_of(flag)) check_types(checkpoint, flag, program);
    if (before == now || flag == kRejectsOption) continue;
    stale_records_.push_back(position_record(flag));
    if (flag == kPlotOption) {
      report_ += fmt::format("starts {} anew\n", output_label(flag, name));
    } else if (!SavedOutput(record_or_empty(checkpoint, position_record(flag))).is_file) {
      report_ += fmt::format("changes the columns of {}\n", output_label(flag, name));
    } else {
      refuse_columns(name, io::joined(before), io::joined(now), stream);
    }
  }
}

// Its sink would find this out only once the run has taken over from any other.
void OutputChanges::check_topic(const Binding& output, const Program& program) {
  if (!io::is_kafka(output.address)) return;
  const io::KafkaAddress address = io::output_address(output.address);
  for (const char* option : {"key", "time"}) {
    const std::string column = address.option(option);
    if (column.empty() || io::find_name(planned_columns(program, output.name), column)) continue;
    refusals_ += fmt::format("topic {} takes its {} from the column `{}`, which the output lacks\n",
                             address.topic, option, column);
  }
}

// Readers take the types of all the parts from the first.
void OutputChanges::check_types(const Records& checkpoint, const std::string& flag,
                                const Program& program) {
  const auto parts = SavedOutput(record_or_empty(checkpoint, position_record(flag))).parts;
  if (!parts || parts->series == 0 || parts->columns.empty()) return;
  const std::string stream = *stream_of(flag);
  for (size_t index = 0; index < program.outputs().size(); ++index) {
    if (program.outputs()[index]->name != stream) continue;
    const OwnedSchema schema(program.output_schema(index));
    const std::string now = io::columnar::Shape(schema.get(), zone_of(program)).text();
    if (now != parts->columns) refuse_columns(checkpoint.at(flag), parts->columns, now, stream);
  }
}

void OutputChanges::refuse_columns(const std::string& name, const std::string& before,
                                   const std::string& now, const std::string& stream) {
  refusals_ += fmt::format(
      "{} has the columns {}, and would now get {}\nhint: give it a new name with --output "
      "{}FILE\n",
      name, before, now, stream.empty() ? "" : stream + "=");
}

// A file that starts anew loses what it has.
void OutputChanges::check_new_name(const Records& checkpoint, const std::string& name) {
  bool is_taken = checkpoint.contains(kClosedPrefix + name);
  for (const auto& [flag, other] : options_in(checkpoint)) {
    is_taken |= other == name && names_an_output(flag) && flag != kPlotOption &&
                SavedOutput(record_or_empty(checkpoint, position_record(flag))).is_file;
  }
  if (!is_taken) return;
  refusals_ += fmt::format(
      "{} has earlier results of this job, which would be lost\nhint: give a name that the job has "
      "not used\n",
      name);
}

void OutputChanges::close(const Records& checkpoint, const std::string& flag,
                          const std::string& folder) {
  const std::string& name = checkpoint.at(flag);
  report_ += fmt::format("closes {}\n", output_label(flag, name));
  stale_records_.push_back(position_record(flag));
  if (flag == kRejectsOption) stale_records_.emplace_back("rejected rows");
  const std::string position = record_or_empty(checkpoint, position_record(flag));
  if (flag == kPlotOption || !SavedOutput(position).is_file) return;
  const std::string relative = record_or_empty(checkpoint, kPathPrefix + flag);
  // Release 0.1.0 saved only the name.
  const fs::path path = relative.empty() ? fs::path(name) : fs::path(folder) / relative;
  const fs::path original = record_or_empty(checkpoint, kFolderRecord);
  std::error_code absent;
  const auto on_disk = [&](const fs::path& output) {
    return SavedOutput(position).parts ? fs::path(io::PathTemplate(output.native()).root())
                                       : output;
  };
  const bool is_shared = !relative.empty() && !fs::equivalent(original, folder, absent) &&
                         fs::equivalent(on_disk(original / relative), on_disk(path), absent);
  closed_.push_back({path, position, is_shared});
}

void OutputChanges::apply(Records& checkpoint) const {
  for (const std::string& record : stale_records_) checkpoint.erase(record);
  for (const ClosedFile& file : closed_) checkpoint[kClosedPrefix + last_part(file.path)];
}

void OutputChanges::close_files(Host& host) const {
  for (const auto& [path, position, is_shared] : closed_) {
    if (is_shared) {
      host.show_note(fmt::format(
          "{} is left as it is, since it belongs to the job that this folder was copied from",
          last_part(path)));
      continue;
    }
    if (const auto parts = SavedOutput(position).parts) {
      io::settle_parts(io::PathTemplate(path), *parts);
      continue;
    }
    std::optional<io::OutputFile> file;
    try {
      file.emplace(path, /*checkpointed=*/true, position);
    } catch (const io::Error&) {
      host.show_warning(fmt::format(
          "{} is not where or as the job left it, so it cannot be cut back to the checkpoint; "
          "after a crash, its last rows may come again",
          last_part(path)));
      continue;
    }
    file->finish();
    file->sync();
  }
}

Records file_records(const Settings& settings, const Outputs& outputs, const Records& resumed) {
  const fs::path folder = fs::canonical(settings.checkpoint);
  Records records{{kFolderRecord, folder}};
  // From the folder, so that they can move together.
  const auto add = [&](const std::string& flag, const std::string& address) {
    if (address.empty() || address == "-" || io::is_kafka(address)) return;
    const fs::path path = fs::absolute(address);
    std::error_code unknown;
    records[kPathPrefix + flag] =
        fs::relative(path.parent_path(), folder, unknown) / path.filename();
  };
  for (const auto& [stream, address] : outputs.bindings()) add(output_flag(stream), address);
  add(kRejectsOption, settings.rejects);
  for (const auto& record : resumed) {
    if (record.first.starts_with(kClosedPrefix)) records.insert(record);
  }
  return records;
}

}  // namespace flowjit::job
