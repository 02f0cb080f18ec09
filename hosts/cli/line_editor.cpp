#include "hosts/cli/line_editor.h"

#include <editline/readline.h>
#include <unistd.h>

#include <algorithm>
#include <clocale>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <string_view>

#include "hosts/cli/console.h"

namespace flowjit::cli {
namespace {

constexpr int kHistoryLength = 1000;

// libedit's callbacks take no context.
std::vector<std::string> known_words;
volatile std::sig_atomic_t was_cancelled = 0;

using Text = std::unique_ptr<char, decltype(&std::free)>;

char* next_completion(const char* prefix, int state) {
  static size_t next = 0;
  if (state == 0) next = 0;
  while (next < known_words.size()) {
    const std::string& word = known_words[next++];
    if (word.starts_with(prefix) || word.starts_with('`' + std::string(prefix))) {
      return strdup(word.c_str());
    }
  }
  return nullptr;
}

char** complete(const char* prefix, int start, int /*end*/) {
  if (start > 0 && std::string_view(rl_line_buffer).starts_with(".load")) return nullptr;
  rl_attempted_completion_over = 1;
  rl_completion_append_character = '\0';
  return rl_completion_matches(prefix, next_completion);
}

std::optional<LineEditor::Line> read_plainly() {
  char* buffer = nullptr;
  size_t capacity = 0;
  const ssize_t size = getline(&buffer, &capacity, stdin);
  const Text owner(buffer, std::free);
  if (size <= 0) return std::nullopt;
  return LineEditor::Line{
      {buffer, static_cast<size_t>(buffer[size - 1] == '\n' ? size - 1 : size)}};
}

}  // namespace

LineEditor::LineEditor() : interactive_(is_terminal(STDIN_FILENO) && is_terminal(STDOUT_FILENO)) {
  if (!interactive_) return;
  // Queries are UTF-8 whatever the user's locale.
  std::setlocale(LC_CTYPE, "C.UTF-8");
  static char breaks[] = " \t\n\"'(){}[],|;=<>+*%!?";
  rl_readline_name = "flowjit";
  rl_basic_word_break_characters = breaks;
  rl_attempted_completion_function = complete;
  using_history();
  stifle_history(kHistoryLength);
  if (const char* home = std::getenv("HOME")) {
    history_path_ = std::string(home) + "/.flowjit_history";
    read_history(history_path_.c_str());
  }
  // Without SA_RESTART, so that it ends the wait for a key.
  struct sigaction action{};
  action.sa_handler = [](int) { was_cancelled = 1; };
  sigaction(SIGINT, &action, nullptr);
}

LineEditor::~LineEditor() {
  if (interactive_) std::signal(SIGINT, SIG_DFL);
}

std::optional<LineEditor::Line> LineEditor::read(const std::string& prompt) {
  if (!interactive_) return read_plainly();
  was_cancelled = 0;
  const Text text(readline(prompt.c_str()), std::free);
  if (text && was_cancelled == 0) return Line{text.get()};
  show_text("\n");
  return was_cancelled == 0 ? std::nullopt : std::optional(Line{.cancelled = true});
}

void LineEditor::remember(const std::string& entry) {
  if (!interactive_) return;
  add_history(entry.c_str());
  if (!history_path_.empty()) write_history(history_path_.c_str());
}

void LineEditor::set_words(std::vector<std::string> words) {
  std::ranges::sort(words);
  words.erase(std::unique(words.begin(), words.end()), words.end());
  known_words = std::move(words);
}

}  // namespace flowjit::cli
