#pragma once

#include <map>
#include <string>
#include <vector>

namespace flowjit::snapshot {

using Texts = std::vector<std::string>;

// What a part of a snapshot is of, in the query's terms and not in any plan's.
struct Heading {
  std::string kind;      // "window tumble"
  std::string identity;  // What must not change: "window tumble 1m by shop".
  std::map<std::string, Texts, std::less<>> lists;

  const Texts& list(std::string_view name) const {
    static const Texts kNone;
    const auto found = lists.find(name);
    return found == lists.end() ? kNone : found->second;
  }
};

}  // namespace flowjit::snapshot
