#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "flowjit/flowjit.h"
#include "hosts/cli/option_table.h"

namespace flowjit::cli {
namespace {

// So that it can be copied from the page into a shell, and no line is taken for a request.
std::string roff(const std::string& text) {
  return "\\&" +
         absl::StrReplaceAll(text, {{"\\", "\\e"}, {"-", "\\-"}, {"'", "\\(aq"}, {"`", "\\(ga"}});
}

std::string tagged(const OptionEntry& option) {
  std::vector<std::string> names;
  names.reserve(option.names.size());
  for (const std::string& name : option.names) names.push_back("\\fB" + roff(name) + "\\fR");
  return fmt::format(".TP\n{}{}\\fI{}\\fR\n{}\n", fmt::join(names, ", "), names.empty() ? "" : " ",
                     roff(option.placeholder), roff(option.help));
}

std::string options_and_footer(const CommandEntry& command) {
  std::string page;
  for (const OptionEntry& argument : command.arguments) page += tagged(argument);
  std::string heading = "Options";
  for (const OptionEntry& option : command.options) {
    if (option.heading != heading) page += fmt::format(".SS {}\n", roff(heading = option.heading));
    page += tagged(option);
  }
  for (const std::string& paragraph :
       std::vector<std::string>(absl::StrSplit(command.footer, "\n\n"))) {
    const bool has_examples = paragraph.find("\n  ") != std::string::npos;
    page += has_examples ? ".PP\n.nf\n" : ".PP\n";
    for (const std::string& line : std::vector<std::string>(absl::StrSplit(paragraph, '\n')))
      page += roff(line) + "\n";
    if (has_examples) page += ".fi\n";
  }
  return page;
}

}  // namespace

std::string man_page(const CommandEntry& program) {
  std::string page = fmt::format(
      ".TH FLOWJIT 1 \"\" \"flowjit {}\" \"User Commands\"\n.ad l\n.nh\n"
      ".SH NAME\nflowjit \\- {}\n.SH SYNOPSIS\n.nf\n",
      flowjit_version(), program.summary);
  for (const CommandEntry& command : program.commands)
    page += fmt::format("\\fBflowjit {}\\fR {}\n", command.name, roff(command.operands()));
  page += ".fi\n.SH DESCRIPTION\n" + options_and_footer(program);
  for (const CommandEntry& command : program.commands) {
    page += fmt::format(".SH FLOWJIT {}\n{}.\n{}", absl::AsciiStrToUpper(command.name),
                        roff(command.summary), options_and_footer(command));
  }
  return page;
}

}  // namespace flowjit::cli
