#pragma once

#include <string>
#include <string_view>
#include <vector>

// The command line as data, and the texts that are made from it.
namespace flowjit::cli {

struct OptionEntry {
  enum class Takes : uint8_t { Nothing, Text, Choice, File, Query, Folder };

  std::vector<std::string> names;  // "-o" and "--output". None for an argument.
  std::string placeholder;         // Empty for a flag.
  std::string heading;
  std::string help;
  std::vector<std::string> choices;
  bool is_required = false;
  bool repeats = false;

  Takes takes() const;
  // "-o,--output SINK"
  std::string label() const;
};

struct CommandEntry {
  std::string name;
  std::string summary;
  std::string footer;  // Paragraphs, in which indented lines are examples.
  std::vector<OptionEntry> arguments;
  std::vector<OptionEntry> options;  // By heading.
  std::vector<CommandEntry> commands;

  // "[OPTIONS] DIR"
  std::string operands() const;
};

// In option_table.cpp. `name` is "flowjit" or "flowjit run".
std::string help_text(const CommandEntry& command, std::string_view name);
// In man_page.cpp.
std::string man_page(const CommandEntry& program);
// In shell_completions.cpp.
std::string bash_completions(const CommandEntry& program);
std::string zsh_completions(const CommandEntry& program);
std::string fish_completions(const CommandEntry& program);

}  // namespace flowjit::cli
