// The command line. CLI11 is slow to compile, so no other file includes it.
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <utility>

#include "base/value_text.h"
#include "compiler/syntax/text.h"
#include "flowjit/flowjit.h"
#include "hosts/cli/commands.h"
#include "hosts/cli/console.h"
#include "hosts/cli/failure.h"
#include "hosts/cli/files.h"
#include "hosts/cli/option_table.h"
#include "hosts/cli/signals.h"
#include "hosts/lsp/server.h"
#include "io/files/whole_file.h"
#include "io/job/quantities.h"
#include "io/text.h"

namespace flowjit::cli {
namespace {

constexpr int kMostThreads = 256;

constexpr const char* kExamples = R"(Examples:
  flowjit run -e 'time ts | window tumble 1h total = sum(amount)' orders.csv
  flowjit repl orders.csv
  flowjit run --help

Exit status: 0 done; 1 bad data or a failure while running; 2 a wrong query or command line;
130 or 143 a run on files was interrupted.)";

constexpr const char* kRunExamples = R"(Examples:
  flowjit run -e 'rolling 10 mean = avg(price)' prices.csv
  flowjit run daily.flow jan.csv.gz feb.csv.gz --output totals.jsonl --plot totals.svg
  flowjit run paid.flow --input orders=orders.csv --input payments=payments.csv
  tail -f events.jsonl | flowjit run alerts.flow --param limit=50
  flowjit run batches.flow kafka://localhost:9092/orders --output out.csv --checkpoint state)";

constexpr const char* kExplainExamples = R"(Examples:
  flowjit explain daily.flow orders.csv
  flowjit explain --llvm -e 'key by shop | window count 1000 sum(amount)')";

constexpr const char* kCheckExamples = R"(Examples:
  flowjit check daily.flow orders.csv    # also the columns' names and types
  flowjit check --strict queries/
  flowjit check new.flow --against state    # what `run --upgrade` would keep, add and drop)";

constexpr const char* kStateExamples = R"(Examples:
  flowjit state state
  flowjit state state --stage 3 --key north)";

constexpr const char* kTestExamples = R"(A test is a block in a .flow file:
  test "ships every two rows" {
    query { window count 2 total = sum(v) }
    given [
      v
      1
      2
    ]
    expect [
      total
      3
    ]
  }

Examples:
  flowjit test
  flowjit test daily.flow --filter midnight)";

constexpr const char* kFormatExamples = R"(Examples:
  flowjit fmt daily.flow
  flowjit fmt --check queries/
  flowjit fmt < daily.flow)";

constexpr const char* kReplExamples = R"(Examples:
  flowjit repl orders.csv
  flowjit repl --input orders=orders.csv --input shops=shops.csv)";

constexpr const char* kServerExamples =
    R"(It gives diagnostics, hover, completion, go to definition and formatting. An editor starts it.

Examples:
  flowjit lsp)";

constexpr const char* kCompletionExamples = R"(Examples:
  flowjit completions bash > ~/.local/share/bash-completion/completions/flowjit
  flowjit completions fish > ~/.config/fish/completions/flowjit.fish
  source <(flowjit completions zsh)    # in ~/.zshrc, after compinit)";

constexpr const char* kManExamples = R"(Examples:
  flowjit man | man -l -)";

OptionEntry entry_of(const CLI::Option& option) {
  OptionEntry entry{.placeholder = option.get_positional()       ? option.get_name()
                                   : option.get_type_size() == 0 ? ""
                                                                 : option.get_type_name(),
                    .heading = option.get_group(),
                    .help = option.get_description(),
                    .choices = absl::StrSplit(option.get_option_text(), ' ', absl::SkipEmpty()),
                    .is_required = option.get_required(),
                    .repeats = option.get_items_expected_max() > 1 ||
                               option.get_multi_option_policy() == CLI::MultiOptionPolicy::TakeAll};
  for (const std::string& name : option.get_snames()) entry.names.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) entry.names.push_back("--" + name);
  return entry;
}

CommandEntry entry_of(const CLI::App& app) {
  CommandEntry entry{app.get_name(), app.get_description(), app.get_footer()};
  for (const CLI::Option* option : app.get_options())
    (option->get_positional() ? entry.arguments : entry.options).push_back(entry_of(*option));
  for (const CLI::App* command : app.get_subcommands({}))
    entry.commands.push_back(entry_of(*command));
  return entry;
}

// Adds one subcommand's options, under headings.
class Section {
 public:
  Section(CLI::App& command, std::string heading)
      : command_(command), heading_(std::move(heading)) {}

  CLI::Option* flag(const std::string& name, bool& target, const std::string& help) {
    return command_.add_flag_callback(name, [&target] { target = true; }, help)->group(heading_);
  }

  // `take` gives false for a value that is not one of what `wanted` says.
  CLI::Option* value(const std::string& name, const std::string& placeholder,
                     const std::string& help, const std::string& wanted,
                     const std::function<bool(const std::string&)>& take) {
    const std::string long_name = name.substr(name.find(',') + 1);
    const auto take_all = [=](const CLI::results_t& values) {
      for (const std::string& value : values) {
        if (value.empty() || value.starts_with("--") || !take(value)) {
          throw io::UsageError(
              fmt::format("{} takes {}, and not \"{}\"", long_name, wanted, value));
        }
      }
      return true;
    };
    return command_.add_option(name, take_all, help)->type_name(placeholder)->group(heading_);
  }

  template <typename Text>
  CLI::Option* text(const std::string& name, const std::string& placeholder, Text& target,
                    const std::string& help) {
    return value(name, placeholder, help, placeholder, [&target](const std::string& given) {
      target = given;
      return true;
    });
  }

  CLI::Option* list(const std::string& name, const std::string& placeholder,
                    std::vector<std::string>& target, const std::string& help) {
    const auto add = [&target](const std::string& given) {
      target.push_back(given);
      return true;
    };
    return value(name, placeholder, help, placeholder, add)->take_all();
  }

  template <typename Target>
  CLI::Option* choice(const std::string& name, const std::string& placeholder, Target& target,
                      const std::vector<std::pair<std::string, Target>>& choices,
                      const std::string& help) {
    std::vector<std::string> names;
    names.reserve(choices.size());
    for (const auto& each : choices) names.push_back(each.first);
    return value(name, placeholder, help, "one of " + io::joined(names, " "),
                 [&target, choices, names](const std::string& given) {
                   const size_t index = std::ranges::find(names, given) - names.begin();
                   if (index < names.size()) target = choices[index].second;
                   return index < names.size();
                 })
        ->option_text(io::joined(names, " "));
  }

  template <typename Number>
  CLI::Option* amount(const std::string& name, const std::string& placeholder, Number& target,
                      std::optional<int64_t> (*parse)(std::string_view), const std::string& wanted,
                      const std::string& help) {
    return value(name, placeholder, help, wanted, [&target, parse](const std::string& given) {
      target = static_cast<Number>(parse(given).value_or(0));
      return target > 0;
    });
  }

  CLI::Option* stage(const std::string& name, const std::string& help,
                     const std::function<void(uint32_t)>& take) {
    return value(name, "STAGE", help, "a stage's number, as `flowjit state` lists it",
                 [take](const std::string& given) {
                   const int64_t number = parse_int(given).value_or(-1);
                   take(static_cast<uint32_t>(number));
                   return std::in_range<uint32_t>(number);
                 });
  }

 private:
  CLI::App& command_;
  std::string heading_;
};

using Formats = std::vector<std::pair<std::string, std::optional<io::Format>>>;

Formats formats_for(io::FormatUse use) {
  Formats formats;
  for (const io::FormatEntry& entry : io::all_formats()) {
    if ((entry.uses & use) != 0) formats.emplace_back(entry.name, entry.format);
  }
  return formats;
}

void add_reading(CLI::App& command, io::ReadOptions& reading) {
  Section section(command, "Reading (rarely needed: a message says when)");
  section.choice("--input-format", "FORMAT", reading.format, formats_for(io::kFileIn),
                 io::format_names(io::kFileIn));
  section.value("--delimiter", "CHAR", "The character between fields, or `tab`",
                "one character other than a quote, or `tab`", [&reading](const std::string& given) {
                  const bool is_tab = given == "tab" || given == "\\t";
                  reading.delimiter = is_tab ? '\t' : given[0];
                  return is_tab || (given.size() == 1 && given.find_first_of("\"\r\n") != 0);
                });
  section.choice<char>("--decimal-mark", "MARK", reading.decimal_mark, {{".", '.'}, {",", ','}},
                       "The decimal point or comma; the other then groups digits");
  section.choice<io::DateOrder>("--date-order", "ORDER", reading.date_order,
                                {{"dmy", io::DateOrder::DayFirst},
                                 {"mdy", io::DateOrder::MonthFirst},
                                 {"ymd", io::DateOrder::YearFirst}},
                                "dmy, mdy or ymd, for dates like 01/02/2024");
  section.text("--time-format", "FORMAT", reading.time_format,
               "How times are written, as for strftime");
  section.text("--encoding", "NAME", reading.encoding, "Such as windows-1252; by default UTF-8");
  auto* no_header = section.flag("--no-header", reading.no_header,
                                 "Columns are the declared ones, or column1, column2...");
  section
      .amount("--header-line", "N", reading.header_line, parse_int, "a line number, from 1",
              "The line of the header; those above are skipped")
      ->excludes(no_header);
  section.list("--null", "TEXT", reading.nulls,
               "One more word that stands for null outside string columns");
  section.flag("--trim", reading.trim, "Drop the spaces around unquoted text");
  section.text("--kafka-config", "FILE", reading.kafka_config,
               "librdkafka settings, as for TLS or SASL");
}

void add_paths(CLI::App& command, const std::string& name, std::vector<std::string>& paths,
               const std::string& help) {
  command.add_option(name, paths, help);
}

void add_query(CLI::App& command, job::QuerySettings& query, const std::string& input_help) {
  command.add_option("QUERY", query.path, "A .flow file; left out with -e");
  add_paths(command, "INPUT", query.files, input_help);
  Section section(command, "Options");
  section.text("-e", "TEXT", query.text, "The query itself, in place of a file");
  section.list("-i,--input", "NAME=SOURCE", query.inputs,
               "An input's path, -, or kafka://broker:port/topic");
  section.list("-p,--param", "NAME=VALUE", query.params, "Set one of the query's params");
  command.callback([&query, name = command.get_name()] {
    if (!query.text && query.path.empty()) {
      throw io::UsageError(fmt::format(
          "name a .flow file, or give the query with -e; `flowjit {} --help` has examples", name));
    }
    if (!query.text || query.path.empty()) return;
    if (query.path.ends_with(".flow")) throw io::UsageError("give a .flow file or -e, not both");
    query.files.insert(query.files.begin(), std::exchange(query.path, ""));
  });
}

void add_engine(Section& section, bool& interpret) {
  section.choice<bool>("--engine", "ENGINE", interpret, {{"jit", false}, {"interpreter", true}},
                       "jit, the default, or the slow reference interpreter");
}

CLI::Option* add_discard(Section& section, job::Settings& run) {
  return section
      .stage("--discard", "Let the upgrade drop that stage's state",
             [&run](uint32_t stage) { run.discard.insert(stage); })
      ->take_all();
}

void add_writing(CLI::App& command, job::Settings& run) {
  Section section(command, "Writing");
  section.list("-o,--output", "[NAME=]SINK", run.outputs,
               "A path, - or kafka:// for the main output, or for a named stream");
  section.choice("--format", "FORMAT", run.format, formats_for(io::kFileOut),
                 "Of stdout: " + io::format_names(io::kFileOut));
  section.flag("--escape-formulas", run.escape_formulas,
               "Keep spreadsheets from running text in CSV");
  section.text("--rejects", "FILE", run.rejects, "Write bad rows there, and go on");
  section.value("--plot", "FILE.svg", "Chart the result over time, a line for each key",
                "a path that ends in .svg", [&run](const std::string& given) {
                  run.plot = given;
                  return fold_case(given).ends_with(".svg");
                });
}

void add_running(CLI::App& command, job::Settings& run) {
  Section section(command, "Running");
  auto* batch =
      section.flag("--batch", run.batch, "Sort the input by time first, so that no row is late");
  section
      .flag("-f,--follow", run.query.reading.follow,
            "Wait for the last file to grow, or for new files in a folder")
      ->excludes(batch);
  const auto parse_threads = [](std::string_view text) {
    return parse_int(text) <= kMostThreads ? parse_int(text) : std::nullopt;
  };
  section.amount("--threads", "N", run.threads, parse_threads,
                 fmt::format("a number from 1 to {}", kMostThreads),
                 "By default one for each core that the process may use");
  add_engine(section, run.interpret);
  auto* checkpoint = section.text("--checkpoint", "DIR", run.checkpoint,
                                  "Save progress there, and resume from it");
  section
      .amount("--checkpoint-every", "D", run.checkpoint_every, job::parse_duration,
              "a duration such as 500ms, 10s or 5m", "The time between checkpoints; 5s by default")
      ->needs(checkpoint);
  auto* upgrade = section.flag("--upgrade", run.upgrade, "Resume even if the query has changed")
                      ->needs(checkpoint);
  add_discard(section, run)->needs(upgrade);
  section.flag("--standby", run.standby, "Wait until no other process uses that folder")
      ->needs(checkpoint);
  section
      .flag("--trust-checkpoint", run.trust_checkpoint,
            "Resume even if Kafka cannot tell that it is the latest")
      ->needs(checkpoint);
  section.amount("--memory-limit", "SIZE", run.memory_limit, job::parse_size,
                 "a size such as 500MB or 2GiB", "Stop when the query's state outgrows this");
}

void add_watching(CLI::App& command, job::Settings& run) {
  Section section(command, "Watching");
  section.flag("--stats", run.stats, "Report rows, times and peak state at the end");
  section.flag("--trace", run.trace, "Tell why each window fires or not; uses the interpreter");
  section.text("--trace-key", "KEY", run.trace_key,
               "--trace for one key; a,b for a key of two columns");
  section.text("--metrics", "[HOST:]PORT", run.metrics,
               "Serve Prometheus metrics, by default on loopback");
}

class CommandLine {
 public:
  CommandLine()
      : app_("Windows, triggers and rolling aggregates on files and live streams.", "flowjit") {
    app_.option_defaults()->group("Options");
    app_.set_help_flag("-h,--help", "Show this help");
    app_.set_version_flag("-V,--version", fmt::format("flowjit {}", flowjit_version()),
                          "Show the version");
    app_.require_subcommand(0, 1);
    add_run();
    add_check();
    add_state();
    add_explain();
    add_test();
    add_format();
    add_repl();
    add_for_tools();
    app_.footer(kExamples);
  }

  int go(std::vector<std::string> words) {
    if (!words.empty() && words[0] == "help") {
      words.erase(words.begin());
      words.emplace_back("--help");
    }
    if (!words.empty() && !words[0].starts_with('-')) check_command_name(words[0]);
    try {
      app_.parse(std::vector(words.rbegin(), words.rend()));
    } catch (const CLI::CallForVersion& version) {
      io::write_stdout(fmt::format("{}\n", version.what()));
      return kDone;
    } catch (const CLI::Success&) {
      io::write_stdout(help());
      return kDone;
    } catch (const CLI::ParseError& error) {
      throw io::UsageError(complaint(error, words));
    }
    if (const auto chosen = app_.get_subcommands(); !chosen.empty())
      return actions_.at(chosen[0])();
    show_text(help());
    return kWrongUse;
  }

 private:
  std::string help() const {
    const auto chosen = app_.get_subcommands();
    return chosen.empty() ? help_text(entry_of(app_), "flowjit")
                          : help_text(entry_of(*chosen[0]), "flowjit " + chosen[0]->get_name());
  }

  void check_command_name(const std::string& word) const {
    std::vector<std::string> names;
    for (const CLI::App* command : app_.get_subcommands({})) names.push_back(command->get_name());
    if (std::ranges::count(names, word) > 0) return;
    const std::string hint = word.ends_with(".flow")
                                 ? fmt::format("did you mean `flowjit run {}`?", word)
                                 : syntax::suggest(word, names);
    throw io::UsageError(fmt::format("`{}` is not a command; {}", word,
                                     hint.empty() ? "they are " + io::joined(names) : hint));
  }

  std::string complaint(const CLI::ParseError& error, const std::vector<std::string>& words) const {
    const auto chosen = app_.get_subcommands();
    if (chosen.empty() || words[0] != chosen[0]->get_name()) {
      return fmt::format("a command comes first, as in `flowjit run {} ...`", words[0]);
    }
    const CLI::App& command = *chosen[0];
    const std::string help = fmt::format("`flowjit {} --help` lists the options", words[0]);
    if (const std::vector<std::string> unknown = command.remaining(); !unknown.empty()) {
      std::vector<std::string> names;
      for (const CLI::Option* option : command.get_options()) names.push_back(option->get_name());
      const std::string name = unknown[0].substr(0, unknown[0].find('='));
      const std::string hint = syntax::suggest(name, names);
      return fmt::format("there is no option {}; {}", name, hint.empty() ? help : hint);
    }
    const std::string text = error.what();
    if (dynamic_cast<const CLI::ArgumentMismatch*>(&error) == nullptr) return text + "; " + help;
    return fmt::format("{} {}; {}", text.substr(0, text.find(':')),
                       text.ends_with("missing") ? "lacks its value" : "is given twice", help);
  }

  CLI::App& add(const std::string& name, const std::string& summary, const char* examples,
                std::function<int()> action) {
    CLI::App* command = app_.add_subcommand(name, summary)->footer(examples);
    actions_[command] = std::move(action);
    return *command;
  }

  void add_run() {
    CLI::App& command = add("run", "Run a query on files or a live stream", kRunExamples, [this] {
      run_.trace |= run_.trace_key.has_value();
      return run_command(run_);
    });
    add_query(command, run_.query, "Files, folders or globs read in turn, or -; with none, stdin");
    add_writing(command, run_);
    add_running(command, run_);
    add_watching(command, run_);
    add_reading(command, run_.query.reading);
  }

  void add_check() {
    CLI::App& command =
        add("check", "Report all of a query's errors, and likely mistakes", kCheckExamples, [this] {
          against_.query = check_.query;
          return against_.checkpoint.empty() ? check_command(check_)
                                             : check_against_command(against_);
        });
    add_query(command, check_.query, "Data to take the columns from, or more .flow files");
    Section section(command, "Options");
    auto* strict = section.flag("--strict", check_.strict, "Fail on warnings too");
    auto* against = section
                        .text("--against", "DIR", against_.checkpoint,
                              "Tell what upgrading the job in that folder would do")
                        ->excludes(strict);
    add_discard(section, against_)->needs(against);
    section
        .list("-o,--output", "[NAME=]SINK", against_.outputs,
              "An output that the upgrade adds or renames")
        ->needs(against);
    add_reading(command, check_.query.reading);
  }

  void add_state() {
    CLI::App& command = add("state", "List a job's positions and open state", kStateExamples,
                            [this] { return state_command(state_); });
    command.add_option("DIR", state_.folder, "The job's checkpoint folder")->required();
    Section section(command, "Options");
    section.stage("--stage", "List that stage's records",
                  [this](uint32_t stage) { state_.stage = stage; });
    section.text("--key", "KEY", state_.key, "Only this key's; a,b for a key of two columns");
    section.choice("--format", "FORMAT", state_.format, formats_for(io::kFileOut),
                   io::format_names(io::kFileOut));
  }

  void add_explain() {
    CLI::App& command = add("explain", "Show a query's plans, or its generated code",
                            kExplainExamples, [this] { return explain_command(explain_); });
    add_query(command, explain_.query,
              "Data to take the columns from; with none, they are assumed");
    Section section(command, "Options");
    section.flag("--llvm", explain_.llvm, "Show the optimized LLVM IR instead");
    section.flag("--asm", explain_.assembly, "Show the machine code instead");
    add_reading(command, explain_.query.reading);
  }

  void add_test() {
    CLI::App& command = add("test", "Run the test blocks in .flow files, in virtual time",
                            kTestExamples, [this] { return test_command(test_); });
    add_paths(command, "PATH", test_.paths, "Files or folders; with none, this folder");
    Section section(command, "Options");
    section.text("--filter", "TEXT", test_.filter, "Only the tests with this in their name");
    section.flag("-v,--verbose", test_.verbose, "List the tests that pass too");
    add_engine(section, test_.interpret);
  }

  void add_format() {
    CLI::App& command = add("fmt", "Lay out queries in the standard way, keeping comments",
                            kFormatExamples, [this] { return format_command(format_); });
    add_paths(command, "PATH", format_.paths,
              "Files or folders to rewrite; with none, stdin to stdout");
    Section(command, "Options")
        .flag("--check", format_.check, "Only list the files that would change; status 1 if any");
  }

  void add_repl() {
    CLI::App& command = add("repl", "Try queries on a file, with history and completion",
                            kReplExamples, [this] { return repl_command(repl_); });
    add_paths(command, "INPUT", repl_.files, "Files to load");
    Section section(command, "Options");
    section.list("-i,--input", "NAME=FILE", repl_.inputs, "A file to load as a named input");
    add_reading(command, repl_.reading);
  }

  void add_for_tools() {
    CLI::App& server = add("lsp", "Serve an editor, by the Language Server Protocol",
                           kServerExamples, [] { return lsp::serve() ? kDone : kFailed; });
    server.add_flag("--stdio")->description("What it always uses; some editors pass this");

    CLI::App& completions = add("completions", "Print a shell's completions", kCompletionExamples,
                                [this] { return print(completions_); });
    Section(completions, "Arguments")
        .choice<Printer>(
            "SHELL", "SHELL", completions_,
            {{"bash", bash_completions}, {"zsh", zsh_completions}, {"fish", fish_completions}},
            "bash, zsh or fish")
        ->required();
    add("man", "Print the man page", kManExamples, [this] { return print(man_page); });
  }

  using Printer = std::string (*)(const CommandEntry&);
  int print(Printer printer) const {
    io::write_stdout(printer(entry_of(app_)));
    return kDone;
  }

  CLI::App app_;
  std::map<const CLI::App*, std::function<int()>> actions_;
  job::Settings run_;
  CheckArguments check_;
  job::Settings against_;
  job::StateRequest state_;
  ExplainArguments explain_;
  TestArguments test_;
  FormatArguments format_;
  job::QuerySettings repl_;
  Printer completions_ = nullptr;
};

}  // namespace
}  // namespace flowjit::cli

int main(int count, char** words) {
  flowjit::cli::reserve_standard_descriptors();
  flowjit::cli::ignore_write_signals();
  return flowjit::cli::guarded(
      [&] { return flowjit::cli::CommandLine().go({words + 1, words + count}); });
}
