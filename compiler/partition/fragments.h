#pragma once

#include <optional>
#include <vector>

#include "compiler/partition/placement.h"

// Cuts a plan into a chain of fragments, for threads that must give the results of one, in its
// order. The first fragment, the head, is all that comes before any state. Each other one is a
// region, but for the last, which may have to be more: see `find_rest`.
namespace flowjit::partition {

struct Fragments {
  static constexpr size_t kMostAfterTheHead = 8;

  struct Fragment {
    Placement placement = Placement::Local;
    plan::Keys keys;
  };
  struct Stage {
    size_t fragment = 0;
    bool is_stamped = false;  // It gives results as time passes, and shares that with other shards.
    // Of an exchange: the fragment that its readers are in, and the columns that choose a shard.
    std::optional<size_t> target;
    plan::Keys keys;
  };

  plan::Plan plan;  // With an empty Compute for each exchange.
  std::vector<Fragment> fragments;
  std::vector<Stage> stages;  // By position.
};

// Nothing if it has no state, or threads could not keep the order of one.
std::optional<Fragments> cut_into_fragments(const plan::Plan& plan);

}  // namespace flowjit::partition
