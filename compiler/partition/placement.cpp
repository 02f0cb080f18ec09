#include "compiler/partition/placement.h"

#include <algorithm>

namespace flowjit::partition {
namespace {

Placement placement_for(const std::optional<plan::Keys>& keys) {
  if (!keys) return Placement::Local;
  return keys->empty() ? Placement::Single : Placement::Keyed;
}

bool brings_together(const Region& region, const plan::Keys& keys) {
  return region.placement == placement_for(keys) &&
         std::ranges::all_of(
             region.keys, [&](plan::ColumnId key) { return std::ranges::count(keys, key) != 0; });
}

}  // namespace

Regions place(std::span<const plan::StageProperties> stages,
              const std::function<Demand(size_t, const Regions&)>& demand_of, bool keyed_inputs) {
  Regions regions;
  for (size_t position = 0; position < stages.size(); ++position) {
    const auto [keys, starts_a_region] = demand_of(position, regions);
    if (!starts_a_region && !stages[position].upstream.empty()) {
      const size_t index = regions.by_stage[stages[position].upstream[0]];
      Region& region = regions.all[index];
      if (keyed_inputs && stages[region.first].upstream.empty() &&
          region.placement == Placement::Local && placement_for(keys) == Placement::Keyed) {
        region = {region.first, Placement::Keyed, *keys};
      }
      if (!keys || brings_together(region, *keys)) {
        regions.by_stage.push_back(index);
        continue;
      }
    }
    regions.by_stage.push_back(regions.all.size());
    regions.all.push_back({position, placement_for(keys), keys.value_or(plan::Keys())});
  }
  return regions;
}

}  // namespace flowjit::partition
