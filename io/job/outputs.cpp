#include "io/job/outputs.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <system_error>

#include "base/unicode.h"
#include "compiler/syntax/text.h"
#include "embed/tools.h"
#include "io/error.h"
#include "io/files/whole_file.h"
#include "io/job/quantities.h"
#include "io/job/saved_positions.h"
#include "io/job/values.h"
#include "io/kafka/kafka.h"
#include "io/parts/output.h"
#include "io/text.h"
#include "runtime/columns/arrow_export.h"

namespace flowjit::job {
namespace {

constexpr const char* kRejectsRecord = "rejects";
constexpr const char* kRejectedRowsRecord = "rejected rows";
constexpr const char* kPlotRecord = "plot";

std::string sink_record(const Binding& output) { return "output " + output.name; }

bool has_stream(const Query& query, std::string_view name) {
  return std::ranges::count(query.streams(), name) > 0;
}

// Text under such a name would only be found out by the program that opens it.
void refuse_foreign_format(const std::string& address) {
  static constexpr std::array kExtensions{".7z",  ".avro", ".bz2", ".ods", ".orc",
                                          ".xls", ".xlsx", ".xz",  ".zip"};
  const std::string name = fold_case(address);
  for (const std::string_view extension : kExtensions) {
    if (io::is_kafka(address) || !name.ends_with(extension)) continue;
    throw io::UsageError(fmt::format(
        "cannot write {} files: name a .parquet or .arrow file, or a .csv, .tsv or .jsonl file, "
        "with .gz or .zst to compress it",
        extension));
  }
}

bool is_columnar(const std::string& address) {
  const std::optional<io::Format> format = io::format_of_path(address);
  return format && io::entry_of(*format).is_columnar;
}

std::string named_streams(const Query& query) {
  std::vector<std::string> names(query.streams().begin(), query.streams().end());
  std::erase(names, "");
  return names.empty() ? "it names none with `into`" : "it has " + io::joined(names);
}

}  // namespace

Outputs::Outputs(const Query& query, const Settings& settings, Host& host)
    : settings_(settings), host_(host), stdout_is_terminal_(::isatty(STDOUT_FILENO) == 1) {
  for (const std::string& option : settings.outputs) bind(query, option);
  if (has_stream(query, "") && std::ranges::count(bindings_, "", &Binding::name) == 0) {
    bindings_.push_back({"", "-"});
  }
  std::ranges::stable_partition(bindings_, [](const Binding& each) { return each.name.empty(); });
  if (query.streams().empty()) throw io::UsageError("the query has no pipeline to run");
  if (bindings_.empty()) {
    throw io::UsageError(fmt::format(
        "every pipeline ends in `into`, so choose a stream with --output NAME=FILE or NAME=-; {}",
        named_streams(query)));
  }
  for (const std::string& address : addresses()) refuse_foreign_format(address);
  if (is_columnar(settings.rejects) || is_columnar(settings.plot)) {
    throw io::UsageError(
        "--rejects and --plot write text: name a .csv or .jsonl file, and an .svg");
  }
  if (std::ranges::count(addresses(), "-") > 1) {
    throw io::UsageError(
        "only one output can go to stdout: send the other to a file with --output");
  }
}

void Outputs::bind(const Query& query, const std::string& option) {
  Binding binding = Binding::parse(option);
  // As in day={day}/part.csv.
  if (binding.address.starts_with('{') && !has_stream(query, binding.name)) binding = {"", option};
  const std::string what =
      binding.name.empty() ? "main output" : fmt::format("stream `{}`", binding.name);
  if (binding.address.empty())
    throw io::UsageError(fmt::format("--output {} lacks its sink", option));
  if (!has_stream(query, binding.name)) {
    throw io::UsageError(
        fmt::format("--output: the query has no {}; {}", what, named_streams(query)));
  }
  if (std::ranges::count(bindings_, binding.name, &Binding::name) > 0) {
    throw io::UsageError(fmt::format("--output is given twice for the {}", what));
  }
  bindings_.push_back(std::move(binding));
}

std::vector<std::string> Outputs::addresses() const {
  std::vector<std::string> all{settings_.rejects, settings_.plot};
  for (const Binding& binding : bindings_) all.push_back(binding.address);
  std::erase(all, "");
  return all;
}

std::optional<io::Format> Outputs::given_format(const std::string& address) const {
  return io::is_kafka(address) || io::format_of_path(address) ? std::nullopt : settings_.format;
}

io::OutputForms Outputs::form_of(const std::string& address) const {
  const io::Format format =
      io::is_kafka(address)
          ? io::topic_output_format(address)
          : given_format(address).value_or(io::format_of_path(address).value_or(io::Format::Csv));
  const bool is_typed = io::entry_of(format).is_columnar || format == io::Format::Avro;
  const bool nests = is_typed || format == io::Format::JsonLines;
  return {!nests, nests, is_typed};
}

io::OutputForms Outputs::forms() const {
  io::OutputForms all{.flat = false};
  for (const Binding& binding : bindings_) {
    const io::OutputForms one = form_of(binding.address);
    all = {all.flat || one.flat, all.nested || one.nested, all.typed || one.typed};
  }
  return all;
}

void Outputs::describe(Options& options) const {
  embed::ResultShapes shapes{.spreads_structs = forms().flat, .are_packed = true};
  for (const auto& [name, address] : bindings_) {
    options.output(name);
    if (form_of(address).nested) shapes.nested_outputs.insert(name);
  }
  embed::shape_results(options.handle(), std::move(shapes));
}

std::vector<std::string> Outputs::paths() const {
  std::vector<std::string> all = addresses();
  for (const auto& [stream, address] : bindings_) {
    const io::PathTemplate paths(address);
    const std::string stem = address.substr(0, address.size() - paths.extension().size());
    if (!paths.fields().empty()) all.push_back(stem + "~{number}" + paths.extension());
    if (!settings_.checkpoint.empty()) all.push_back(stem + "-0{series}-{job}" + paths.extension());
  }
  return all;
}

void Outputs::keep_apart_from(std::vector<std::string> read_paths) {
  read_paths_ = std::move(read_paths);
  io::check_outputs(read_paths_, addresses());
}

void Outputs::claim(const std::string& path) {
  std::vector<std::string> written = addresses();
  if (!claimed_.insert(std::filesystem::path(path).lexically_normal()).second) {
    written.push_back(path);
  } else if (!io::stamp_of(path)) {
    return;
  }
  written.push_back(path);
  io::check_outputs(read_paths_, written);
}

void Outputs::open(const Program& program, const Setup& setup, const Records& checkpoint) {
  const Zone zone = zone_of(program);
  const bool checkpointed = !settings_.checkpoint.empty();
  if (!settings_.plot.empty()) {
    plot_.emplace(*program.outputs()[0], zone, setup.title);
    if (checkpoint.contains(kPlotRecord)) plot_->restore(checkpoint.at(kPlotRecord));
    const io::File probe(settings_.plot, O_WRONLY | O_CREAT);  // Fails now, not after the run.
  }
  if (!settings_.rejects.empty()) {
    rejects_.emplace(settings_.rejects, settings_.escape_formulas, checkpointed,
                     record_or_empty(checkpoint, kRejectsRecord));
    rejected_rows_ = std::stoull("0" + record_or_empty(checkpoint, kRejectedRowsRecord));
  }
  for (size_t index = 0; index < bindings_.size(); ++index) {
    const std::string& address = bindings_[index].address;
    const io::SinkSpec spec{.address = address,
                            .format = given_format(address),
                            .zone = zone,
                            .escape_formulas = settings_.escape_formulas,
                            .kafka_config = settings_.query.reading.kafka_config,
                            .checkpointed = checkpointed,
                            .resume = record_or_empty(checkpoint, sink_record(bindings_[index])),
                            .transactions = setup.transactions,
                            .workers = setup.workers,
                            .reject = [this](const io::BadRow& row) { reject(row); },
                            .warn = [this](const std::string& text) { host_.show_warning(text); },
                            .claim = [this](const std::string& path) { claim(path); }};
    sinks_.push_back(io::open_output(spec, OwnedSchema(program.output_schema(index)).get()));
  }
}

std::string Outputs::why_fixed(const Program& wider) const {
  if (plot_ && !plot_->suits(*wider.outputs()[0])) return "--plot would have other columns to draw";
  for (size_t index = 0; index < sinks_.size(); ++index) {
    std::string why = sinks_[index]->why_fixed(OwnedSchema(wider.output_schema(index)).get());
    if (!why.empty()) return why;
  }
  return {};
}

void Outputs::retype(const Program& wider) {
  const Zone zone = zone_of(wider);
  if (plot_) plot_->set_zone(zone);
  for (size_t index = 0; index < sinks_.size(); ++index) {
    sinks_[index]->retype(OwnedSchema(wider.output_schema(index)).get(), zone);
  }
}

void Outputs::write(Rows rows) {
  if (plot_ && rows.output() == 0) plot_->add(rows);
  if (settings_.most_rows) {
    const uint64_t shown = std::min<uint64_t>(rows.size(), *settings_.most_rows - rows_shown_);
    rows_shown_ += shown;
    rows_not_shown_ += rows.size() - shown;
    rows.arrow().length = static_cast<int64_t>(shown);
    if (shown == 0) return;
  }
  if (stdout_is_terminal_ && bindings_[rows.output()].address == "-") {
    host_.clear_status();
    terminal_is_behind_ = true;
  }
  sinks_[rows.output()]->write(&rows.arrow());
}

void Outputs::reject(const io::BadRow& row) {
  if (!rejects_) {
    throw BadRowError(bad_row_message(row) +
                      "\n  hint: --rejects FILE sets bad rows aside, and the run goes on");
  }
  if (rejects_->file().is_terminal()) {
    host_.clear_status();
    terminal_is_behind_ = true;
  }
  rejects_->add(row);
  ++rejected_rows_;
}

void Outputs::flush() {
  for (const auto& sink : sinks_) sink->flush();
  if (rejects_) rejects_->file().flush();
  terminal_is_behind_ = false;
}

void Outputs::flush_terminal() {
  if (terminal_is_behind_) flush();
}

void Outputs::check_for_reader() const {
  if (bindings_.size() > 1 || bindings_[0].address != "-") return;
  pollfd pipe{.fd = STDOUT_FILENO};
  if (::poll(&pipe, 1, 0) == 1 && (pipe.revents & POLLERR) != 0) {
    throw std::system_error(std::make_error_code(std::errc::broken_pipe));
  }
}

void Outputs::sync(Records& checkpoint) {
  for (size_t index = 0; index < sinks_.size(); ++index) {
    checkpoint[sink_record(bindings_[index])] = sinks_[index]->sync();
  }
  if (rejects_) {
    checkpoint[kRejectsRecord] = rejects_->file().sync();
    checkpoint[kRejectedRowsRecord] = std::to_string(rejected_rows_);
  }
  if (plot_) checkpoint[kPlotRecord] = plot_->save();
}

void Outputs::commit() {
  for (const auto& sink : sinks_) sink->commit();
}

void Outputs::settle_parts(const Records& checkpoint) const {
  for (const Binding& output : bindings_) {
    const SavedOutput saved(record_or_empty(checkpoint, sink_record(output)));
    if (saved.parts) io::settle_parts(io::PathTemplate(output.address), *saved.parts);
  }
}

void Outputs::finish() {
  host_.clear_status();
  std::exception_ptr failure;
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (const std::exception& error) {
      if (!failure || !io::is_closed_pipe(error)) failure = std::current_exception();
    }
  };
  for (const auto& sink : sinks_) attempt([&] { sink->finish(); });
  if (rejects_) attempt([&] { rejects_->file().finish(); });
  if (plot_) attempt([&] { write_plot(); });
  if (failure) std::rethrow_exception(failure);
}

void Outputs::write_plot() {
  const Chart& chart = plot_->chart();
  io::OutputFile file(settings_.plot);
  file.write(to_svg(chart));
  file.finish();
  if (!settings_.checkpoint.empty()) file.sync();
  if (chart.rows_left_out > 0) {
    host_.show_note(fmt::format("the plot shows the first {} keys, and leaves out {} of others",
                                chart.keys.size(), count_text(chart.rows_left_out, "row")));
  }
}

}  // namespace flowjit::job
