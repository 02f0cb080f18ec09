#include "io/job/inputs.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "io/error.h"
#include "io/files/listing.h"
#include "io/job/typing.h"
#include "io/job/values.h"
#include "io/text.h"

namespace flowjit::job {
namespace {

using namespace std::chrono_literals;

}  // namespace

Inputs::Inputs(const flowjit_query* query, const QuerySettings& settings, bool needs_data,
               Host& host)
    : host_(host),
      query_(query),
      info_(*flowjit_query_describe(query)),
      reading_(settings.reading),
      zone_(zone_named(info_.zone)),
      needs_data_(needs_data) {
  for (const flowjit_input* input : std::span(info_.inputs, info_.input_count)) {
    list_.push_back({.name = input->name});
  }
  std::vector<std::string> unnamed = settings.files;
  for (const std::string& option : settings.inputs) bind_named(option, unnamed);
  bind_rest(unnamed);
  if (std::ranges::count(addresses(), "-") + (settings.path == "-" ? 1 : 0) > 1) {
    throw io::UsageError(
        "stdin can be read only once: name a file for the other input or the query");
  }
}

void Inputs::bind_named(const std::string& option, std::vector<std::string>& unnamed) {
  const auto [name, address] = Binding::parse(option);
  if (address.empty()) throw io::UsageError(fmt::format("--input {} lacks its source", option));
  if (name.empty() || (size() == 1 && list_[0].name.empty())) {
    unnamed.push_back(address);
    return;
  }
  const auto input = std::ranges::find(list_, name, &Input::name);
  if (input == list_.end()) {
    std::vector<std::string> names;
    for (const Input& each : list_) names.push_back(each.label());
    throw io::UsageError(fmt::format("the query has no input `{}`; it has {}", name,
                                     names.empty() ? "none" : io::joined(names)));
  }
  input->addresses.push_back(address);
}

void Inputs::bind_rest(const std::vector<std::string>& files) {
  if (files.empty() && !needs_data_) return;
  std::vector<Input*> unbound;
  std::vector<std::string> options;
  for (Input& input : list_) {
    if (!input.addresses.empty()) continue;
    unbound.push_back(&input);
    if (!input.name.empty()) options.push_back(fmt::format("--input {}=FILE", input.name));
  }
  if (unbound.size() > 1) {
    throw io::UsageError("the query has several inputs, so say which is which: " +
                         io::joined(options, " "));
  }
  if (!unbound.empty()) {
    unbound[0]->addresses = files.empty() ? std::vector<std::string>{"-"} : files;
  } else if (!files.empty()) {
    throw io::UsageError(fmt::format("the query has no input left to read {}", files[0]));
  }
}

std::vector<std::string> Inputs::addresses() const {
  std::vector<std::string> all;
  for (const Input& input : list_) {
    all.insert(all.end(), input.addresses.begin(), input.addresses.end());
  }
  return all;
}

bool Inputs::can_rewind() const {
  return std::ranges::all_of(addresses(), [](const std::string& address) {
    std::error_code ignored;
    return io::is_kafka(address) || io::is_listing(address) ||
           (address != "-" && std::filesystem::is_regular_file(address, ignored));
  });
}

void Inputs::open(Workers* workers, const Records& checkpoint, const std::string& folder) {
  if (std::ranges::count(addresses(), "-") > 0 && ::isatty(STDIN_FILENO) == 1) {
    host_.show_note(
        "no input file is named, so type the rows here, header first; Ctrl-D ends them");
  }
  for (size_t index = 0; index < size(); ++index) {
    Input& input = list_[index];
    if (input.addresses.empty() || input.source) continue;
    io::SourceSpec spec{.addresses = input.addresses,
                        .outputs = outputs_,
                        .forms = forms_,
                        .options = reading_,
                        .zone = zone_,
                        .declared = declared_columns(*info_.inputs[index]),
                        .mentioned = {info_.mentions, info_.mentions + info_.mention_count},
                        .is_table = info_.inputs[index]->is_table,
                        .is_only_sampled = !needs_data_,
                        .widens = true,
                        .resume = record_or_empty(checkpoint, input.record()),
                        .resumable = !folder.empty(),
                        .is_interrupted = [this] { return host_.is_asked_to_stop(); },
                        .workers = workers};
    if (!folder.empty()) {
      const std::string number = record_or_empty(checkpoint, input.spool_record());
      spec.spool = folder + "/pipe-" + (number.empty() ? std::to_string(index) : number);
    }
    input.row_texts = io::RowTexts(record_or_empty(checkpoint, input.rows_record()));
    if (!input.name.empty()) spec.name = input.name;
    if (spec.is_table) spec.options.follow = false;
    input.probe = std::make_unique<io::columnar::FormatProbe>(std::move(spec));
    input.source = input.probe->open();
  }
}

bool Inputs::any_live() const {
  return std::ranges::any_of(
      list_, [](const Input& input) { return input.source && input.source->live(); });
}

bool Inputs::are_endless() const {
  return std::ranges::any_of(list_, [&](const Input& input) {
    return input.source->live() && (reading_.follow || io::is_kafka(input.addresses[0]));
  });
}

std::vector<io::Source*> Inputs::uninferred() {
  std::vector<io::Source*> sources;
  for (Input& input : list_) {
    if (!input.source) continue;
    if (input.probe->look_again()) input.source = input.probe->open();
    if (host_.is_asked_to_stop()) input.probe->give_up();
    if (!input.probe->is_settled() || !input.source->infer()) sources.push_back(input.source.get());
  }
  return sources;
}

void Inputs::wait_for(std::span<io::Source* const> quiet) const {
  for (const Input& input : list_) {
    if (input.source && !input.probe->is_settled()) return input.probe->wait(20ms);
  }
  io::wait_for_input(quiet, std::chrono::steady_clock::now() + 50ms);
}

void Inputs::infer() {
  const auto began = std::chrono::steady_clock::now();
  std::vector<io::Source*> quiet = uninferred();
  if (!quiet.empty()) {
    // What is wrong whatever the data need not wait for it.
    if (const Error report = check_query(query_, {}); report.status() != FLOWJIT_OK) {
      throw Error(report);
    }
  }
  for (bool told = false; !quiet.empty(); quiet = uninferred()) {
    const auto now = std::chrono::steady_clock::now();
    if (host_.is_asked_to_stop()) {
      for (const Input& input : list_) {
        if (std::ranges::count(quiet, input.source.get()) > 0 && input.probe->is_settled())
          input.source->stop();
      }
    } else if (now - began > 1s && quiet.size() < size()) {
      if (can_start_without(quiet)) break;
      if (!std::exchange(told, true)) {
        host_.show_note(
            "waiting for the first row of a quiet input, to learn its columns; declare them "
            "with `input` to start without it");
      }
    }
    show_notes();
    wait_for(quiet);
  }
  for (Input& input : list_) {
    if (!input.source) continue;
    input.probe->give_up();
    input.columns = input.source->columns();
  }
  show_notes();
}

// So that a quiet input does not hold up the others' `idle` and timers.
bool Inputs::can_start_without(std::span<io::Source* const> quiet) const {
  for (size_t index = 0; index < size(); ++index) {
    const bool is_quiet = std::ranges::count(quiet, list_[index].source.get()) > 0;
    const flowjit_input& input = *info_.inputs[index];
    if (is_quiet && (input.column_count == 0 || input.is_table)) return false;
  }
  Options options;
  for (const Input& input : list_) {
    if (!input.source || std::ranges::count(quiet, input.source.get()) > 0) continue;
    describe_columns(options, input.name, input.source->columns());
  }
  flowjit_program* program = nullptr;
  options.set(FLOWJIT_INTERPRET);
  const bool compiles = flowjit_compile(query_, options.handle(), &program, nullptr) == FLOWJIT_OK;
  const bool reads_clock = compiles && flowjit_program_describe(program)->reads_clock;
  flowjit_program_free(program);
  return reads_clock;
}

// The columns keep the types that the query has given them, as they do in a checkpoint.
std::vector<io::ColumnUse> Inputs::take_types(size_t index, const Program& program) {
  Input& input = list_[index];
  // The program's columns begin with the source's.
  const flowjit_column* const* compiled = program.inputs()[index]->columns;
  std::vector<io::ColumnUse> uses;
  uses.reserve(input.columns.size());
  for (io::Column& column : input.columns) {
    const flowjit_column& used = *compiled[uses.size()];
    column.type = base_type(used.type);
    uses.push_back({column.type, used.is_used, column.roles});
  }
  input.batch_schema = io::schema_of(input.columns, zone_of(program), uses);
  return uses;
}

void Inputs::start(const Program& program) {
  for (size_t index = 0; index < size(); ++index) {
    list_[index].source->start(take_types(index, program), zone_of(program).precision());
  }
}

void Inputs::retype(const Program& program) {
  for (size_t index = 0; index < size(); ++index) {
    list_[index].source->retype(take_types(index, program), zone_of(program).precision());
  }
}

void Inputs::warn_of_guessed_times() {
  for (const Input& input : list_) {
    const std::string notice = input.source->guessed_times().notice(zone_);
    if (!notice.empty()) host_.show_warning(size() > 1 ? input.label() + ": " + notice : notice);
  }
}

void Inputs::show_notes() {
  for (Input& input : list_) {
    if (!input.source) continue;
    for (const std::string& note : input.source->take_notes()) host_.show_note(note);
  }
}

}  // namespace flowjit::job
