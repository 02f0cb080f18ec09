#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <map>

#include "base/plain_text.h"
#include "base/unicode.h"
#include "base/value_text.h"
#include "compiler/syntax/text.h"
#include "embed/tools.h"
#include "hosts/cli/commands.h"
#include "hosts/cli/console.h"
#include "hosts/cli/failure.h"
#include "hosts/cli/line_editor.h"
#include "hosts/cli/query_file.h"
#include "io/files/whole_file.h"
#include "io/formats/escape.h"
#include "io/text.h"

namespace flowjit::cli {
namespace {

constexpr uint64_t kDefaultRows = 40;

constexpr std::string_view kHelp = R"(Type a query to run it on the loaded file:
  time ts | window tumble 1h total = sum(amount)
Declarations (zone, precision, input, param, fn, trigger, aggregate, import) are kept for later
queries, and so is a pipeline that ends in `into NAME`.
A line that ends in | or a comma, or has an open bracket, goes on. Tab completes.

.load [NAME=]FILE  read this file from now on, as the only input or as the one named
.columns           list the loaded columns
.explain QUERY     show a query's plans
.rows N            show at most N rows of a result; 0 shows all
.declarations      list the declarations
.clear             forget them
.quit              leave, as Ctrl-D does
)";

constexpr std::array kCommands{".clear", ".columns", ".declarations", ".explain",
                               ".help",  ".load",    ".quit",         ".rows"};

// Whether more lines must follow.
bool is_unfinished(std::string_view text) {
  int depth = 0;
  char closer = 0;  // Of the string, name or comment being passed over.
  char last = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const char byte = text[at];
    if (closer != 0) {
      if (closer == '"' && byte == '\\') ++at;
      if (byte == closer || byte == '\n') closer = 0;
      continue;
    }
    if (byte == '"' || byte == '`' || byte == '#') closer = byte == '#' ? '\n' : byte;
    if (byte == '(' || byte == '{' || byte == '[') ++depth;
    if (byte == ')' || byte == '}' || byte == ']') --depth;
    if (byte != '#' && byte > ' ') last = byte;
  }
  return depth > 0 || last == '|' || last == ',';
}

// What a later declaration must share to replace this one: "fn net", "zone".
std::string subject_of(std::string_view declaration) {
  for (const char* word : {"zone", "precision"}) {
    if (declaration.starts_with(word)) return word;
  }
  return std::string(trim(declaration.substr(0, declaration.find_first_of("(:="))));
}

bool is_name_byte(unsigned char byte) {
  return byte >= 0x80 || byte == '_' || byte == '.' || std::isalnum(byte) != 0;
}

// By the words alone, since the entry may not parse.
std::vector<std::string> names_after(std::initializer_list<std::string_view> keywords,
                                     std::string_view text) {
  std::vector<std::string> names;
  for (std::string_view last; !text.empty();) {
    const char first = text.front();
    size_t size = std::ranges::find_if_not(text, is_name_byte) - text.begin();
    if (first == '"' || first == '`' || first == '#') {
      for (size = 1; size < text.size() && text[size] != (first == '#' ? '\n' : first); ++size) {
        size += first == '"' && text[size] == '\\';
      }
    }
    const std::string_view word = text.substr(0, size);
    text.remove_prefix(std::min(size + (size == 0 || !is_name_byte(first)), text.size()));
    if (word.empty()) continue;
    if (std::ranges::count(keywords, last) > 0) names.emplace_back(word.substr(first == '`'));
    last = word;
  }
  return names;
}

std::string as_name(const std::string& column) {
  return std::ranges::all_of(column, is_name_byte) ? column : '`' + column + '`';
}

class Repl {
 public:
  explicit Repl(const job::QuerySettings& arguments) : base_(arguments) {
    base_.files.clear();
    base_.inputs.clear();
    if (editor_.is_interactive()) {
      show_text(fmt::format("flowjit {}. Type a query, or .help\n", flowjit_version()));
    }
    if (!arguments.files.empty()) load("", arguments.files);
    for (const std::string& input : arguments.inputs) load(input);
    offer_words();
  }

  int go() {
    int status = kDone;
    while (const std::optional<std::string> entry = read_entry()) {
      if (*entry == ".quit" || *entry == ".exit" || *entry == "quit" || *entry == "exit") break;
      if (entry->empty()) continue;
      editor_.remember(*entry);
      status = std::max(status, guarded([&] { return perform(*entry); }));
    }
    return editor_.is_interactive() ? kDone : status;
  }

 private:
  struct Loaded {
    std::vector<std::string> paths;
    std::vector<io::Column> columns;
  };

  // An entry whose results all go `into` a name. It runs as part of each query that reads one.
  struct Pipeline {
    std::string text;
    std::vector<std::string> streams;
  };

  std::optional<std::string> read_entry() {
    std::string entry;
    do {
      const auto line = editor_.read(entry.empty() ? "flow> " : "  ... ");
      if (!line && entry.empty()) return std::nullopt;
      if (!line) break;
      if (line->cancelled) return "";
      entry += line->text + '\n';
    } while (is_unfinished(entry));
    return std::string(trim(entry));
  }

  int perform(const std::string& entry) {
    if (entry[0] != '.') return entry == "help" ? perform(".help") : evaluate(entry);
    const std::string command = entry.substr(0, entry.find_first_of(" \n"));
    const std::string rest(trim(std::string_view(entry).substr(command.size())));
    if (command == ".explain") return explain_command({.query = with_data(rest)});
    if (command == ".help") {
      io::write_stdout(kHelp);
    } else if (command == ".load" && !rest.empty()) {
      load(rest);
    } else if (command == ".columns") {
      if (loaded_.empty()) throw io::UsageError("no file is loaded: use .load FILE");
      for (const auto& [name, data] : loaded_) io::write_stdout(describe(name, data));
    } else if (command == ".rows" && parse_int(rest).value_or(-1) >= 0) {
      most_rows_ = *parse_int(rest);
    } else if (command == ".declarations") {
      io::write_stdout(io::printable_lines(text_with("")));
      for (const Pipeline& pipeline : pipelines_)
        io::write_stdout(io::printable_lines(pipeline.text + '\n'));
    } else if (command == ".clear") {
      declarations_.clear();
      pipelines_.clear();
    } else {
      throw io::UsageError(fmt::format("cannot do `{}`; .help lists the commands", entry));
    }
    return kDone;
  }

  void load(const std::string& argument) {
    auto [name, path] = job::Binding::parse(argument);
    if (path.size() > 1 && path.front() == '"' && path.back() == '"') {
      path = path.substr(1, path.size() - 2);
    }
    load(name, {path});
  }

  void load(const std::string& name, const std::vector<std::string>& paths) {
    const io::columnar::FormatProbe probe({.addresses = paths, .options = base_.reading});
    const auto source = probe.open();
    if (source->live() || paths[0] == "-" || !source->infer()) {
      throw io::UsageError("each query reads the data anew, so it must be in a file");
    }
    loaded_[name] = {paths, source->columns()};
    if (editor_.is_interactive()) show_text(describe(name, loaded_[name]));
    offer_words();
  }

  static std::string describe(const std::string& name, const Loaded& data) {
    size_t width = 0;
    for (const io::Column& column : data.columns) {
      width = std::max(width, display_width(io::printable(as_name(column.name))));
    }
    std::string text =
        io::printable_lines(name + (name.empty() ? "" : " = ") + io::joined(data.paths)) + '\n';
    for (const io::Column& column : data.columns) {
      const std::string shown = io::printable(as_name(column.name));
      text += fmt::format("  {}{:{}}  {}\n", shown, "", width - display_width(shown),
                          type_name(column.type));
    }
    return text;
  }

  void offer_words() {
    std::vector<std::string> words = embed::words_to_complete();
    words.insert(words.end(), kCommands.begin(), kCommands.end());
    for (const auto& [name, data] : loaded_) {
      if (!name.empty()) words.push_back(name);
      for (const io::Column& column : data.columns) {
        words.push_back(io::printable(as_name(column.name)));
      }
    }
    for (const std::string& declaration : declarations_) {
      const std::string subject = subject_of(declaration);
      words.push_back(subject.substr(subject.rfind(' ') + 1));
    }
    for (const Pipeline& pipeline : pipelines_) {
      words.insert(words.end(), pipeline.streams.begin(), pipeline.streams.end());
    }
    editor_.set_words(std::move(words));
  }

  // `entry` comes first, so that messages count its lines from 1. Then the declarations that it
  // does not replace.
  std::string text_with(const std::string& entry) const {
    std::string text = entry.empty() ? "" : entry + '\n';
    for (const std::string& declaration : declarations_) {
      if (subject_of(declaration) != subject_of(entry)) text += declaration + '\n';
    }
    return text;
  }

  // Puts the kept pipelines that `entry` reads before it. After it, one without `from` would run on
  // from the entry's last stage.
  std::string with_pipelines(const std::string& entry) const {
    std::string text = text_with(entry);
    std::vector<Pipeline> unused = pipelines_;
    for (;;) {
      const std::vector<std::string> read = names_after({"from", "join", "union"}, text);
      const auto needed = std::ranges::find_if(unused, [&](const Pipeline& pipeline) {
        return std::ranges::find_first_of(read, pipeline.streams) != read.end();
      });
      if (needed == unused.end()) return text;
      text.insert(0, needed->text + '\n');
      unused.erase(needed);
    }
  }

  // Any name will do for the only file, but for one that was meant for a stream, or is a slip away.
  bool may_name_file(const std::string& name) const {
    if (name.empty()) return true;
    return syntax::suggest(name, stream_names_).empty() &&
           std::ranges::count(stream_names_, name) == 0;
  }

  // Gives each of the query's inputs the file loaded under its name, or else the unnamed one.
  job::QuerySettings with_data(const std::string& entry) const {
    format_query(kTextName, entry);  // Else an unfinished entry would run into the declarations.
    job::QuerySettings arguments = base_;
    arguments.text = with_pipelines(entry);
    const Query query = QueryFile(arguments).parse();
    for (const flowjit_input* input : query.inputs()) {
      auto data = loaded_.find(input->name);
      if (data == loaded_.end()) {
        data = loaded_.size() == 1 ? loaded_.begin() : loaded_.find("");
        if (data == loaded_.end()) continue;
        if (input->column_count == 0 && !may_name_file(input->name)) {
          throw io::UsageError(fmt::format(
              "there is no stream or file `{0}`: type a pipeline that ends in `into {0}`, or use "
              ".load {0}=FILE",
              input->name));
        }
      }
      for (const std::string& path : data->second.paths) {
        arguments.inputs.push_back(fmt::format("{}={}", input->name, path));
      }
    }
    return arguments;
  }

  int evaluate(const std::string& entry) {
    // First, so that even after a failure the name means neither a file nor an earlier pipeline.
    for (const std::string& name : names_after({"into"}, entry)) {
      stream_names_.push_back(name);
      std::erase_if(pipelines_, [&](auto& each) { return std::ranges::count(each.streams, name); });
    }
    job::Settings run{.query = with_data(entry)};
    const Query query = QueryFile(run.query).parse();
    if (query.streams().empty()) return declare(entry, query);
    if (std::ranges::count(query.streams(), std::string_view()) == 0) return keep(entry, run.query);
    for (const flowjit_input* input : query.inputs()) {
      const std::string prefix = fmt::format("{}=", input->name);
      if (std::ranges::none_of(run.query.inputs,
                               [&](auto& each) { return each.starts_with(prefix); })) {
        throw io::UsageError(
            fmt::format("there is no data yet: use .load {}FILE", prefix == "=" ? "" : prefix));
      }
    }
    if (most_rows_ > 0) run.most_rows = most_rows_;
    return run_command(run);
  }

  int declare(const std::string& entry, const Query& query) {
    if (const Error report = query.check(); report.status() != FLOWJIT_OK) throw Error(report);
    std::erase_if(declarations_, [&](auto& each) { return subject_of(each) == subject_of(entry); });
    declarations_.push_back(entry);
    offer_words();
    return kDone;
  }

  int keep(const std::string& entry, const job::QuerySettings& arguments) {
    if (const int status = check_command({.query = arguments}); status != kDone) return status;
    pipelines_.push_back({entry, names_after({"into"}, entry)});
    offer_words();
    return kDone;
  }

  LineEditor editor_;
  job::QuerySettings base_;
  std::map<std::string, Loaded> loaded_;  // By the input's name, if one was given.
  std::vector<std::string> declarations_;
  std::vector<Pipeline> pipelines_;
  std::vector<std::string> stream_names_;  // All that have followed `into`, kept or not.
  uint64_t most_rows_ = kDefaultRows;
};

}  // namespace

int repl_command(const job::QuerySettings& arguments) { return Repl(arguments).go(); }

}  // namespace flowjit::cli
