#include "compiler/partition/fragments.h"

#include <algorithm>
#include <map>
#include <set>

#include "compiler/plan/live_columns.h"
#include "compiler/plan/traverse.h"

namespace flowjit::partition {
namespace {

using plan::Keys;
using Outlet = std::pair<size_t, plan::Port>;  // A position, and one of that stage's ports.

void keep_only(Keys& keys, const Keys& allowed) {
  std::erase_if(keys, [&](plan::ColumnId key) { return std::ranges::count(allowed, key) == 0; });
}

class Fragmenter {
 public:
  explicit Fragmenter(const plan::Plan& plan)
      : plan_(plan), all_(plan::properties_of(plan)), size_(all_.size()), is_rest_(size_) {
    for (size_t input = 0; input < plan.inputs.size(); ++input)
      streams_[input] = !plan.inputs[input].is_table;
  }

  std::optional<Fragments> run() && {
    if (!reads_tables_only_by_lookup() || !limits_wait_for_the_end() || !looks_ahead_once() ||
        std::ranges::any_of(all_, &plan::StageProperties::waits_for_rows))
      return std::nullopt;
    place_regions();
    find_rest();
    if (std::ranges::count(is_rest_, true) == 0) share_a_fork();
    while (number_fragments() > Fragments::kMostAfterTheHead) find_rest();
    if (cut_.fragments.size() == 1) return std::nullopt;
    add_exchanges();
    return std::move(cut_);
  }

 private:
  template <typename Kind>
  const Kind* as(size_t position) const {
    return std::get_if<Kind>(&plan_.stages[position].operation);
  }
  template <typename... Kinds>
  bool is(size_t position) const {
    return ((as<Kinds>(position) != nullptr) || ...);
  }
  bool is_lookup(size_t position) const {
    return is<plan::Join>(position) && as<plan::Join>(position)->kind == plan::JoinKind::Table;
  }
  plan::InputSet streams_of(size_t position) const { return all_[position].inputs & streams_; }
  // It has ended before the first row of a stream.
  bool is_of_tables(size_t position) const { return streams_of(position).none(); }
  size_t sides_of(size_t position) const {
    return is_lookup(position) ? 1 : all_[position].upstream.size();
  }
  Outlet outlet_for(size_t position, size_t side) const {
    return {all_[position].upstream[side], plan_.stages[position].inputs[side].port};
  }
  template <typename Visit>
  void for_each_edge(Visit visit) const {
    for (size_t position = 0; position < size_; ++position) {
      for (size_t side = 0; !is_of_tables(position) && side < sides_of(position); ++side)
        visit(position, side);
    }
  }

  bool reads_tables_only_by_lookup() const {
    bool is_so = true;
    for_each_edge([&](size_t position, size_t side) {
      is_so &= !is_of_tables(all_[position].upstream[side]);
    });
    for (size_t position = 0; position < size_; ++position)
      is_so &= !is_lookup(position) || is_of_tables(all_[position].upstream[1]);
    return is_so;
  }

  // Any other limit ends the input at a row, which threads would have gone past.
  bool limits_wait_for_the_end() const {
    std::vector<bool> waits(size_);
    for (size_t position = 0; position < size_; ++position) {
      if (is_of_tables(position) || is<plan::Source>(position)) continue;
      waits[position] =
          (is<plan::Sort, plan::Top>(position) && !all_[position].holdback) ||
          std::ranges::all_of(std::span(all_[position].upstream).first(sides_of(position)),
                              [&](size_t before) { return waits[before]; });
      if (is<plan::Limit>(position) && (!waits[position] || plan_.outputs.size() > 1)) return false;
    }
    return true;
  }

  // Two joins that are told of the same row would answer in one step, in no order that stamps show.
  bool looks_ahead_once() const {
    std::set<size_t> told;
    return std::ranges::all_of(all_, [&](const plan::StageProperties& stage) {
      return !stage.answers_early || told.insert(*stage.input_order[1].time_stage).second;
    });
  }

  // Those by which its state can be split with no change to the order of its results and errors.
  std::optional<Keys> keys_of(size_t position) const {
    if (!all_[position].keys || is_lookup(position) || is_of_tables(position)) return std::nullopt;
    Keys keys = all_[position].keys->front();
    // A firing takes the place of its key's last one, even in another group.
    if (const auto* top = as<plan::Top>(position); top != nullptr && top->window)
      keep_only(keys, top->window->keys);
    // Slices are merged for many keys at once, between firings.
    const auto merge_can_fail = [](const plan::Aggregate& each) {
      return each.user && plan::can_fail(each.user->on_merge.body);
    };
    const auto* window = as<plan::Window>(position);
    if (window != nullptr &&
        (window->kind == plan::WindowKind::Hop || window->kind == plan::WindowKind::Cumulate) &&
        std::ranges::any_of(window->aggregates, merge_can_fail)) {
      keys.clear();
    }
    return keys;
  }

  bool gives_rows_as_time_passes(size_t position) const {
    if (const auto* join = as<plan::Join>(position))
      return join->answers_left_rows() || (join->keep_unmatched && !is_lookup(position));
    return is<plan::Window, plan::Process, plan::Match, plan::Reorder, plan::Top, plan::Sort>(
        position);
  }

  // A stamp names a row by its ordinal in the fragment's input. So a stage that stamps must get
  // each such row as it comes, and at most once. `takes_in_turn` says that of the stages before.
  bool comes_in_turn(Outlet outlet, const std::vector<bool>& takes_in_turn) const {
    return takes_in_turn[outlet.first] &&
           (outlet.second != plan::Port::Main ||
            is<plan::Filter, plan::Compute, plan::Rolling, plan::Distinct>(outlet.first));
  }

  void place_regions() {
    std::vector<bool> takes_in_turn;
    const auto note_last = [&](const Regions& regions) {
      const size_t last = takes_in_turn.size();
      takes_in_turn.push_back(regions.of(last).first == last ||
                              comes_in_turn(outlet_for(last, 0), takes_in_turn));
    };
    regions_ = place(all_, [&](size_t position, const Regions& regions) {
      if (position != 0) note_last(regions);
      Demand demand{keys_of(position), sides_of(position) != 1};
      if (demand.keys && !demand.keys->empty() && gives_rows_as_time_passes(position))
        demand.starts_a_region |= !comes_in_turn(outlet_for(position, 0), takes_in_turn);
      return demand;
    });
  }

  std::set<Outlet> entries_of_rest() const {
    std::set<Outlet> entries;
    for_each_edge([&](size_t position, size_t side) {
      if (is_rest_[position] && !is_rest_[all_[position].upstream[side]])
        entries.insert(outlet_for(position, side));
    });
    return entries;
  }

  std::vector<size_t> readers_of(Outlet outlet) const {
    std::vector<size_t> readers;
    for_each_edge([&](size_t position, size_t side) {
      if (outlet_for(position, side) == outlet) readers.push_back(position);
    });
    return readers;
  }

  // A fragment takes each step of an input's watermark whole, before or after a row. That is not
  // how it comes after a `limit`, a second `time`, or where branches meet again. So all that
  // follows those is one last fragment, the rest, which grows until each input has only one way in.
  void find_rest() {
    std::vector<bool> is_plain(size_);
    for (size_t position = 0; position < size_; ++position) {
      if (is_of_tables(position)) continue;
      const std::vector<size_t>& before = all_[position].upstream;
      const bool comes_plainly =
          std::ranges::all_of(before, [&](size_t each) { return is_plain[each]; });
      is_plain[position] = comes_plainly && all_[position].readers.size() == 1 &&
                           is<plan::Source, plan::Filter, plan::Compute, plan::Union>(position);
      if (is<plan::Limit>(position) || (is<plan::Time>(position) && !comes_plainly) ||
          (sides_of(position) == 2 && (streams_of(before[0]) & streams_of(before[1])).any())) {
        is_rest_[position] = true;
      }
    }
    do {
      close_rest();
    } while (join_two_entries());
  }

  void close_rest() {
    for_each_edge([&](size_t position, size_t side) {
      if (is_rest_[all_[position].upstream[side]]) is_rest_[position] = true;
    });
  }

  bool join_two_entries() {
    plan::InputSet entered;
    for (const Outlet& entry : entries_of_rest()) {
      if ((entered & streams_of(entry.first)).any()) return is_rest_[entry.first] = true;
      entered |= streams_of(entry.first);
      const std::vector<size_t> readers = readers_of(entry);
      const auto inside =
          std::ranges::count_if(readers, [&](size_t each) { return is_rest_[each]; });
      if (inside == 1 || inside == std::ssize(readers)) continue;
      for (const size_t reader : readers) is_rest_[reader] = true;
      return true;
    }
    return false;
  }

  // Empty if all its rows must meet.
  Keys keys_of_rest() const {
    const std::set<Outlet> entries = entries_of_rest();
    if (entries.size() != 1) return {};
    const auto [from, port] = *entries.begin();
    const auto live = plan::live_columns(plan_)[from].at(static_cast<size_t>(port));
    Keys keys(live.begin(), live.end());
    std::vector<bool> takes_in_turn(size_, true);
    bool has_state = false;
    for_each_edge([&](size_t position, size_t side) {
      if (!is_rest_[position]) return;
      const Outlet outlet = outlet_for(position, side);
      if (is_rest_[outlet.first] && !comes_in_turn(outlet, takes_in_turn))
        takes_in_turn[position] = false;
      if (is<plan::Time>(position) ||
          (gives_rows_as_time_passes(position) && !takes_in_turn[position]))
        keys.clear();
      std::optional<Keys> own = keys_of(position);
      if (!own) return;
      has_state = true;
      const auto& [left, right] = *all_[position].keys;
      for (size_t index = 0; index < right.size(); ++index) {
        if (left[index] != right[index]) std::erase(*own, left[index]);
      }
      keep_only(keys, *own);
    });
    return has_state ? keys : Keys();
  }

  // Branches that go by the same key need only one exchange, before they part.
  void share_a_fork() {
    for (size_t position = 0; position < size_; ++position) {
      const std::vector<size_t>& readers = all_[position].readers;
      if (is_of_tables(position) || readers.size() < 2 ||
          !is<plan::Source>(regions_.of(position).first))
        continue;
      for (const size_t reader : readers) is_rest_[reader] = true;
      close_rest();
      if (!keys_of_rest().empty()) return;
      is_rest_.assign(size_, false);
    }
  }

  // Gives how many follow the head. Those that are too many are added to the rest.
  size_t number_fragments() {
    cut_.fragments.assign(1, {});
    fragment_of_.assign(size_, 0);
    for (size_t position = 0; position < size_; ++position) {
      if (is_of_tables(position) || is_rest_[position]) continue;
      const Region& region = regions_.of(position);
      const auto is_in_head = [&](size_t before) { return fragment_of_[before] == 0; };
      if (region.first != position) {
        fragment_of_[position] = fragment_of_[region.first];
      } else if (region.placement != Placement::Local ||
                 !std::ranges::all_of(all_[position].upstream, is_in_head)) {
        fragment_of_[position] = cut_.fragments.size();
        cut_.fragments.push_back({region.placement, region.keys});
      }
    }
    if (std::ranges::count(is_rest_, true) != 0) {
      const Keys keys = keys_of_rest();
      for (size_t position = 0; position < size_; ++position) {
        if (is_rest_[position]) fragment_of_[position] = cut_.fragments.size();
      }
      cut_.fragments.push_back({keys.empty() ? Placement::Single : Placement::Keyed, keys});
    }
    const size_t count = cut_.fragments.size() - 1;
    for (size_t position = 0; count > Fragments::kMostAfterTheHead && position < size_;
         ++position) {
      if (fragment_of_[position] >= Fragments::kMostAfterTheHead) is_rest_[position] = true;
    }
    return count;
  }

  void add_exchanges() {
    cut_.plan = plan_;
    cut_.plan.stages.clear();
    auto next_id = static_cast<StageId>(plan::positions_by_id(plan_).size());
    std::map<std::pair<Outlet, size_t>, StageId> exchanges;
    for (size_t position = 0; position < size_; ++position) {
      plan::Stage stage = plan_.stages[position];
      const size_t index = fragment_of_[position];
      const Fragments::Fragment& fragment = cut_.fragments[index];
      for (size_t side = 0; side < sides_of(position); ++side) {
        const Outlet outlet = outlet_for(position, side);
        if (fragment_of_[outlet.first] == index) continue;
        const auto [known, is_new] = exchanges.try_emplace({outlet, index}, next_id);
        if (is_new) {
          const bool is_right = side == 1 && !is_rest_[position] && !fragment.keys.empty();
          cut_.plan.stages.push_back(
              {next_id++, stage.span, {stage.inputs[side]}, plan::Compute()});
          cut_.stages.push_back({fragment_of_[outlet.first], false, index,
                                 is_right ? all_[position].keys->back() : fragment.keys});
        }
        stage.inputs[side] = {known->second};
      }
      cut_.plan.stages.push_back(std::move(stage));
      cut_.stages.push_back(
          {index, fragment.placement == Placement::Keyed && gives_rows_as_time_passes(position)});
    }
  }

  const plan::Plan& plan_;
  const std::vector<plan::StageProperties> all_;
  const size_t size_;
  plan::InputSet streams_;
  Regions regions_;
  std::vector<bool> is_rest_;
  std::vector<size_t> fragment_of_;
  Fragments cut_;
};

}  // namespace

std::optional<Fragments> cut_into_fragments(const plan::Plan& plan) {
  return Fragmenter(plan).run();
}

}  // namespace flowjit::partition
