#include <absl/strings/str_replace.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "hosts/cli/option_table.h"

namespace flowjit::cli {
namespace {

using Takes = OptionEntry::Takes;

// Bash splits a word at `=`, so `--format=c` and `--input orders=o` come here in three pieces. With
// `-o default` it offers files wherever this function offers nothing.
constexpr const char* kBashStart = R"(_flowjit() {
  local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} options= words=
  if [[ $word == = ]]; then
    word=
  elif [[ $before == = ]]; then
    before=${COMP_WORDS[COMP_CWORD - 2]}
  fi
  case $( ((COMP_CWORD > 1)) && echo "${COMP_WORDS[1]}") in
)";

constexpr const char* kBashEnd = R"(  esac
  [[ $word == -* ]] && words=$options
  [[ -z $words ]] || compopt +o default 2>/dev/null
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o default -F _flowjit flowjit
)";

std::string bash_action(Takes takes, const std::vector<std::string>& choices) {
  if (takes == Takes::Choice) return fmt::format("words='{}'", fmt::join(choices, " "));
  if (takes == Takes::Folder) return "compopt +o default -o dirnames 2>/dev/null";
  return takes == Takes::File || takes == Takes::Query ? ":" : "words=' '";
}

std::string bash_case(const std::string& pattern, const CommandEntry& command) {
  std::vector<std::string> names;
  std::string values;
  for (const OptionEntry& option : command.options) {
    names.insert(names.end(), option.names.begin(), option.names.end());
    if (option.takes() == Takes::Nothing) continue;
    values += fmt::format("        {}) {} ;;\n", fmt::join(option.names, " | "),
                          bash_action(option.takes(), option.choices));
  }
  OptionEntry operand = command.arguments.empty() ? OptionEntry() : command.arguments.back();
  for (const CommandEntry& each : command.commands) operand.choices.push_back(each.name);
  return fmt::format(
      "    {})\n      options='{}'\n      case $before in\n{}        *) {} ;;\n      esac\n      "
      ";;\n",
      pattern, fmt::join(names, " "), values, bash_action(operand.takes(), operand.choices));
}

// Within single quotes, and a part of a specification for `_arguments`.
std::string for_zsh(const std::string& text) {
  return absl::StrReplaceAll(text, {{"'", "'\\''"}, {"[", "\\["}, {"]", "\\]"}, {":", "\\:"}});
}

std::string zsh_value(const OptionEntry& option) {
  const Takes takes = option.takes();
  if (takes == Takes::Nothing) return "";
  const bool may_be_named = option.placeholder.find('=') != std::string::npos;
  return fmt::format(":{}:{}", for_zsh(option.placeholder),
                     takes == Takes::Choice   ? fmt::format("({})", fmt::join(option.choices, " "))
                     : takes == Takes::Text   ? " "
                     : takes == Takes::Folder ? "_files -/"
                     : takes == Takes::Query  ? "_files -g \"*.flow\""
                     : may_be_named           ? "{compset -P \"*=\"; _files}"
                                              : "_files");
}

std::string zsh_arguments(const CommandEntry& command) {
  std::string text = "_arguments";
  for (const OptionEntry& option : command.options) {
    for (const std::string& name : option.names) {
      const bool takes_equals = name.starts_with("--") && option.takes() != Takes::Nothing;
      text += fmt::format(" \\\n      '{}{}{}[{}]{}'", option.repeats ? "*" : "", name,
                          takes_equals ? "=" : "", for_zsh(option.help), zsh_value(option));
    }
  }
  for (const OptionEntry& argument : command.arguments)
    text += fmt::format(" \\\n      '{}{}'", argument.repeats ? "*" : "", zsh_value(argument));
  return text;
}

std::string for_fish(const std::string& text) {
  return "'" + absl::StrReplaceAll(text, {{"\\", "\\\\"}, {"'", "\\'"}}) + "'";
}

std::string fish_line(const std::string& condition, const OptionEntry& option) {
  std::string line = fmt::format("complete -c flowjit -n '{}'", condition);
  for (const std::string& name : option.names)
    line += name.starts_with("--") ? " -l " + name.substr(2) : " -s " + name.substr(1);
  const Takes takes = option.takes();
  if (takes != Takes::Nothing && !option.names.empty()) line += " -r";
  if (takes == Takes::Choice) line += fmt::format(" -a '{}'", fmt::join(option.choices, " "));
  if (takes == Takes::Folder) line += " -a '(__fish_complete_directories)'";
  if (takes == Takes::File || takes == Takes::Query) line += " -F";
  if (takes == Takes::Choice || takes == Takes::Folder || takes == Takes::Text) line += " -f";
  return fmt::format("{} -d {}\n", line, for_fish(option.help));
}

}  // namespace

std::string bash_completions(const CommandEntry& program) {
  std::string cases = bash_case("'' | help", program);
  for (const CommandEntry& command : program.commands) cases += bash_case(command.name, command);
  return kBashStart + cases + kBashEnd;
}

std::string zsh_completions(const CommandEntry& program) {
  std::string names;
  std::string cases;
  for (const CommandEntry& command : program.commands) {
    names += fmt::format("    '{}:{}'\n", command.name, for_zsh(command.summary));
    cases += fmt::format("    {}) {} ;;\n", command.name, zsh_arguments(command));
  }
  // zsh runs a file of its $fpath as the function's body, and else it is sourced.
  return fmt::format(R"(#compdef flowjit
_flowjit() {{
  local -a subcommands=(
{}  )
  if ((CURRENT == 2)); then
    {} \
      ':COMMAND:{{_describe command subcommands}}'
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
{}  esac
}}
if [[ $zsh_eval_context[-1] == loadautofunc ]]; then _flowjit; else compdef _flowjit flowjit; fi
)",
                     names, zsh_arguments(program), cases);
}

std::string fish_completions(const CommandEntry& program) {
  std::string text = "complete -c flowjit -n __fish_use_subcommand -f\n";
  for (const OptionEntry& option : program.options)
    text += fish_line("__fish_use_subcommand", option);
  for (const CommandEntry& command : program.commands) {
    text +=
        fish_line("__fish_use_subcommand", {.help = command.summary, .choices = {command.name}});
    const std::string condition = fmt::format("contains {} (commandline -opc)[2]", command.name);
    for (const OptionEntry& each : command.arguments) text += fish_line(condition, each);
    for (const OptionEntry& each : command.options) text += fish_line(condition, each);
  }
  return text;
}

}  // namespace flowjit::cli
