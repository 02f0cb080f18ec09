#pragma once

#include <optional>
#include <string>
#include <vector>

namespace flowjit::cli {

// Reads stdin a line at a time: on a terminal with editing, history and completion. There can be
// only one at a time.
class LineEditor {
 public:
  LineEditor();
  LineEditor(const LineEditor&) = delete;
  LineEditor& operator=(const LineEditor&) = delete;
  ~LineEditor();

  struct Line {
    std::string text;
    bool cancelled = false;  // By Ctrl-C.
  };

  // Nothing at the end of input.
  std::optional<Line> read(const std::string& prompt);
  void remember(const std::string& entry);
  // Paths are completed after `.load` instead.
  void set_words(std::vector<std::string> words);

  bool is_interactive() const { return interactive_; }

 private:
  bool interactive_;
  std::string history_path_;
};

}  // namespace flowjit::cli
