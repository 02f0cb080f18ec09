#include "runtime/operators/ranking.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "runtime/state/collection.h"

namespace flowjit::operators {
namespace {

using state::Ref;

// Without a window, all rows are ranked together at the end of input.
constexpr Bounds kWholeInput{kAfterAll, kBeforeAll};

}  // namespace

Bounds Ranking::window_of(const std::byte* row) const {
  return ranking_.window_end.exists()
             ? Bounds{ranking_.window_end.in(row), ranking_.window_start.in(row)}
             : kWholeInput;
}

const std::string& Ranking::identity(const std::vector<state::Field>& keys, const std::byte* row) {
  identity_.clear();
  for (const state::Field& key : keys) state::append_identity(identity_, key.type, key.read(row));
  return identity_;
}

int Ranking::order(Ref a, Ref b) const {
  for (const auto& [field, descending] : ranking_.order) {
    const Datum left = field.read(rows_.at(a));
    const Datum right = field.read(rows_.at(b));
    const int sign = compare(field.type, left, right);
    if (sign != 0) return descending && !left.null && !right.null ? -sign : sign;
  }
  return 0;
}

std::byte* Ranking::create_row() {
  std::byte* const row = rows_.at(rows_.create());
  ranking_.serial.in(row) = ranking_.group_serial.in(row) =
      spec_.is_stamped ? cursor_.arrivals : ++cursor_.arrivals;
  return row;
}

void Ranking::add(std::byte* row) {
  const Ref ref = rows_.ref_of(row);
  Group& group = windows_[window_of(row)][identity(ranking_.group_keys, row)];
  if (group.serial == 0) group.serial = ranking_.group_serial.in(row);
  ranking_.group_serial.in(row) = group.serial;
  wake_by(next_due());

  const auto count = static_cast<size_t>(ranking_.count);
  if (ranking_.replaces) {
    record_firing(ref);
  } else if (group.kept >= count) {
    const int sign = count == 0 ? 1 : order(ref, group.rows[count - 1]);
    if (sign > 0 || (sign == 0 && !ranking_.with_ties)) {
      rows_.free(ref);
      return;
    }
  }
  group.rows.push_back(ref);
  if (ranking_.replaces || group.rows.size() / 2 < std::max(count, group.kept)) return;
  cut(group);
  if (ranking_.bar.exists()) set_bar(group);
}

void Ranking::set_bar(Group& group) {
  const Ref last = group.rows[ranking_.count - 1];
  if (group.bar == 0) {
    std::vector<std::byte> key(ranking_.bars.size());
    for (size_t index = 0; index < ranking_.bar_keys.size(); ++index) {
      Datum value = ranking_.bar_keys[index].read(rows_.at(last));
      // A key has just one zero.
      if (ranking_.bar_keys[index].type == kFloat) {
        value.real =
            std::isnan(value.real) ? std::numeric_limits<double>::quiet_NaN() : value.real + 0.0;
      }
      ranking_.bars.keys()[index].lend(key.data(), value);
    }
    group.bar = bars_.insert(key.data());
  }
  ranking_.bar.in<Ref>(bars_.at(group.bar)) = last;
}

void Ranking::record_firing(Ref ref) {
  const std::byte* const row = rows_.at(ref);
  const Bounds window = window_of(row);
  const int64_t pane = ranking_.pane.exists() ? ranking_.pane.in(row) : ranking_.serial.in(row);
  std::vector<Firing>& firings = firings_[identity(ranking_.firing_keys, row)];
  if (firings.empty() || firings.back().window != window || firings.back().pane != pane) {
    std::erase_if(firings, [&](const Firing& old) {
      const bool covers = window.start <= old.window.start && old.window.end <= window.end;
      if (ranking_.merges ? !covers : old.window != window) return false;
      for (const Ref replaced : old.rows) ranking_.serial.in(rows_.at(replaced)) = 0;
      return true;
    });
    firings.push_back({window, pane, {}});
  }
  firings.back().rows.push_back(ref);

  // A window that fires early very often must not keep all of its old firings.
  Group& group = windows_[window][identity(ranking_.group_keys, row)];
  if (group.rows.size() > 2 * group.kept) {
    drop_replaced(group);
    group.kept = group.rows.size();
  }
}

void Ranking::forget_firing(Ref ref) {
  const auto firings = firings_.find(identity(ranking_.firing_keys, rows_.at(ref)));
  if (firings == firings_.end()) return;
  const Bounds window = window_of(rows_.at(ref));
  std::erase_if(firings->second, [&](const Firing& firing) { return firing.window == window; });
  if (firings->second.empty()) firings_.erase(firings);
}

void Ranking::drop_replaced(Group& group) {
  std::erase_if(group.rows, [&](Ref ref) {
    if (!is_replaced(ref)) return false;
    rows_.free(ref);
    return true;
  });
}

void Ranking::cut(Group& group) {
  std::vector<Ref>& rows = group.rows;
  std::ranges::stable_sort(rows, [&](Ref a, Ref b) { return order(a, b) < 0; });
  size_t kept = std::min(rows.size(), static_cast<size_t>(ranking_.count));
  while (ranking_.with_ties && kept > 0 && kept < rows.size() &&
         order(rows[kept - 1], rows[kept]) == 0) {
    ++kept;
  }
  for (const Ref ref : std::span(rows).subspan(kept)) rows_.free(ref);
  rows.resize(kept);
  group.kept = kept;
}

void Ranking::give(Group& group, int64_t time) {
  if (ranking_.replaces) {
    drop_replaced(group);
    for (const Ref ref : group.rows) forget_firing(ref);
  }
  if (group.bar != 0) bars_.erase(group.bar);
  cut(group);
  int64_t rank = 0;
  // An earlier fragment ranks its own rows too, only to drop those that cannot make the cut.
  const bool is_own = environment_.replica == nullptr || environment_.replica->owns(spec_);
  for (size_t index = 0; is_own && index < group.rows.size(); ++index) {
    const bool is_tie =
        ranking_.with_ties && index > 0 && order(group.rows[index - 1], group.rows[index]) == 0;
    if (!is_tie) rank = static_cast<int64_t>(index) + 1;
    run(ranking_.release, rows_.at(group.rows[index]), time, rank);
  }
  for (const Ref ref : group.rows) rows_.free(ref);
}

void Ranking::give_first(int64_t time) {
  std::vector<Group*> groups;
  for (auto& [key, group] : windows_.begin()->second) groups.push_back(&group);
  std::ranges::sort(groups, {}, &Group::serial);
  const Bounds window = windows_.begin()->first;
  for (Group* group : groups) {
    stamp({window.end - 1, operators::Firing::Kind::WindowEnd, window}, group->serial);
    give(*group, time);
  }
  windows_.erase(windows_.begin());
}

int64_t Ranking::next_due() const {
  return windows_.empty() || !ranking_.window_end.exists() ? kAfterAll
                                                           : windows_.begin()->first.end - 1;
}

void Ranking::finish() {
  if (!windows_.empty()) give_first(greatest_time());
  rows_.shrink();
  bars_.shrink();
}

void Ranking::count_usage(StageUsage& usage) const {
  constexpr size_t kNodeBytes = 128;
  usage.keys = rows_.size();
  usage.timers = ranking_.window_end.exists() ? windows_.size() : 0;
  usage.bytes += rows_.size() * sizeof(Ref) + firings_.size() * kNodeBytes;
  for (const auto& [window, groups] : windows_) usage.bytes += groups.size() * kNodeBytes;
}

void Ranking::save_state(snapshot::Writer& writer) const {
  std::vector<Ref> refs = rows_.live_in_order(ranking_.serial);
  std::erase_if(refs, [&](Ref ref) { return is_replaced(ref); });
  snapshot::Records records = snapshot::Records::of(rows_, refs, &ranking_.serial);
  records.keys = ranking_.group_keys;
  writer.begin_section("rows", ranking_.row);
  writer.write(records);
}

void Ranking::restore_state(const snapshot::Reader& reader) {
  reader.read("rows", ranking_.row, meter_, [&](const snapshot::Reader::Record& saved) {
    std::byte* const row = rows_.at(rows_.create());
    saved.load(row);
    ranking_.serial.in(row) = note_ordinal(saved.ordinal);
    add(row);
  });
}

std::unique_ptr<Operator> RankingSpec::start(Environment& environment) const {
  return std::make_unique<Ranking>(environment, *this);
}

}  // namespace flowjit::operators
