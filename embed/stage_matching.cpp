#include "embed/stage_matching.h"

#include <algorithm>
#include <cstdint>

namespace flowjit::embed {
namespace {

// A longest common subsequence, with each pair as early as it can be.
std::vector<std::optional<size_t>> earliest_partners(std::span<const std::string_view> before,
                                                     std::span<const std::string_view> now) {
  // By where the rests of the two start.
  std::vector longest(before.size() + 1, std::vector<uint32_t>(now.size() + 1));
  for (size_t old = before.size(); old-- > 0;) {
    for (size_t fresh = now.size(); fresh-- > 0;) {
      longest[old][fresh] = before[old] == now[fresh]
                                ? longest[old + 1][fresh + 1] + 1
                                : std::max(longest[old + 1][fresh], longest[old][fresh + 1]);
    }
  }
  std::vector<std::optional<size_t>> partners(before.size());
  for (size_t old = 0, fresh = 0; old < before.size() && fresh < now.size();) {
    if (before[old] == now[fresh]) {
      partners[old++] = fresh++;
    } else {
      ++(longest[old][fresh + 1] == longest[old][fresh] ? fresh : old);
    }
  }
  return partners;
}

}  // namespace

std::vector<Match> match_in_order(std::span<const std::string_view> before,
                                  std::span<const std::string_view> now) {
  std::vector<Match> matches;
  if (std::ranges::equal(before, now)) {
    while (matches.size() < now.size()) matches.push_back({matches.size()});
    return matches;
  }
  const auto latest = earliest_partners(std::vector(before.rbegin(), before.rend()),
                                        std::vector(now.rbegin(), now.rend()));
  auto from_the_end = latest.rbegin();
  for (const std::optional<size_t> first : earliest_partners(before, now)) {
    std::optional<size_t> last = *from_the_end++;
    if (last) last = now.size() - 1 - *last;
    matches.push_back(first == last ? Match{first} : Match{{}, true});
  }
  return matches;
}

}  // namespace flowjit::embed
