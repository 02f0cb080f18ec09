#include "compiler/syntax/tree.h"

namespace flowjit::syntax {

std::string dotted(const std::vector<Name>& path) {
  std::string text;
  for (const Name& name : path) {
    if (&name != &path.front()) text += '.';
    text += name.text;
  }
  return text;
}

const Option* Stage::option(std::string_view word) const {
  for (const Option& option : options) {
    if (option.word.text == word) return &option;
  }
  return nullptr;
}

}  // namespace flowjit::syntax
