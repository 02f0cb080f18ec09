#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace flowjit::embed {

struct Match {
  std::optional<size_t> partner;
  bool is_ambiguous = false;
};

// Pairs as many of `before` as it can with equal ones of `now`, keeping their order. From A B to
// B A B, both have one partner. From A to A A, the A could have either.
std::vector<Match> match_in_order(std::span<const std::string_view> before,
                                  std::span<const std::string_view> now);

}  // namespace flowjit::embed
