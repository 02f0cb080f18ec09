#pragma once

#include <string>
#include <string_view>
#include <vector>

// The tables of docs/reference.md, which is compiled in.
namespace flowjit::lsp {

struct Entry {
  std::string section;  // The heading of the second level above it.
  std::vector<std::string> forms;
  std::vector<std::string> names;  // By form.
  std::vector<std::string> other_names;
  std::string text;  // Markdown.

  bool is_named(std::string_view name) const;
};

const std::vector<Entry>& reference();

// What those sections say of a name, as Markdown. Empty if nothing.
std::string describe(std::string_view name, const std::vector<std::string_view>& sections);
std::string code_block(std::string_view code);

}  // namespace flowjit::lsp
