#include "hosts/cli/option_table.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace flowjit::cli {

OptionEntry::Takes OptionEntry::takes() const {
  if (!choices.empty()) return Takes::Choice;
  if (placeholder.empty()) return Takes::Nothing;
  if (placeholder == "DIR") return Takes::Folder;
  if (placeholder == "PATH") return Takes::Query;
  for (const char* word : {"FILE", "INPUT", "QUERY", "SINK", "SOURCE"}) {
    if (placeholder.find(word) != std::string::npos) return Takes::File;
  }
  return Takes::Text;
}

std::string OptionEntry::label() const {
  return fmt::format("{}{}{}", fmt::join(names, ","),
                     names.empty() || placeholder.empty() ? "" : " ", placeholder);
}

std::string CommandEntry::operands() const {
  std::string text = commands.empty() ? "[OPTIONS]" : "[OPTIONS] [COMMAND]";
  for (const OptionEntry& argument : arguments) {
    const std::string word = argument.placeholder + (argument.repeats ? "..." : "");
    text += argument.is_required ? " " + word : fmt::format(" [{}]", word);
  }
  return text;
}

std::string help_text(const CommandEntry& command, std::string_view name) {
  std::string text = fmt::format("{}\nUsage: {} {}\n", command.summary, name, command.operands());
  std::string last_heading;
  const auto add = [&](const std::string& heading, const std::string& label,
                       const std::string& help) {
    if (heading != last_heading) text += fmt::format("\n{}:\n", last_heading = heading);
    text += fmt::format("  {:25} {}\n", label, help);
  };
  for (const OptionEntry& each : command.arguments) add("Arguments", each.label(), each.help);
  for (const OptionEntry& each : command.options) add(each.heading, each.label(), each.help);
  for (const CommandEntry& each : command.commands) add("Commands", each.name, each.summary);
  return fmt::format("{}\n{}\n", text, command.footer);
}

}  // namespace flowjit::cli
