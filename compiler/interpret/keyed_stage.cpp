#include "compiler/interpret/keyed_stage.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/plan/event_times.h"

namespace flowjit::interpret {

void KeyedStage::take(const Row& row, Side /*side*/) {
  if (!logic_.waits()) return take_now(row, ++arrivals_);
  const Key key = key_of(row, logic_.keys);
  if (logic_.is_ordered_by_key() && row.time - 1 <= watermark()) {
    if (const auto known = horizons_.find(key);
        known != horizons_.end() && row.time < known->second) {
      return handle_late(row, key, logic_.late);
    }
    // Its key's timers may be behind the watermark too.
    for (auto own = entries_.find(key); own != entries_.end() && next_due(*own->second) < row.time;
         own = entries_.find(key)) {
      run_event_timer(*own->second);
    }
    return take_now(row, ++arrivals_);
  }
  if (logic_.has_event_time && row.time <= watermark()) return handle_late(row, key, logic_.late);
  Row held = row;
  held.time = std::max(row.time, watermark() + 1);
  waiting_.emplace(std::pair(held.time, ++arrivals_), std::move(held));
  if (!logic_.is_ordered_by_key()) advance();
}

void KeyedStage::take_now(const Row& row, int64_t ordinal) {
  const Key key = key_of(row, logic_.keys);
  std::unique_ptr<Entry>& entry = entries_[key];
  if (!entry) {
    entry = blank_entry();
    entry->key = key;
    entry->serial = ordinal;
  }
  unschedule(*entry);
  try {
    if (on_row(*entry, row) && logic_.is_ordered_by_key()) horizons_[key] = row.time;
    entry->latest = row.time;
  } catch (const Failure& failure) {
    reject(row, failure);
  }
  settle(*entry);
}

int64_t KeyedStage::next_due(const Entry& entry) const {
  return std::min(entry.next_timer(false),
                  logic_.expire ? entry.latest + *logic_.expire - 1 : kAfterAll);
}

void KeyedStage::unschedule(const Entry& entry) {
  event_timers_.erase({next_due(entry), entry.serial});
  clock_timers_.erase({entry.next_timer(true), entry.serial});
}

void KeyedStage::settle(Entry& entry) {
  if (entry.is_blank()) {
    entries_.erase(Key(entry.key));
    return;
  }
  if (const int64_t due = next_due(entry); due != kAfterAll)
    event_timers_[{due, entry.serial}] = &entry;
  if (const int64_t due = entry.next_timer(true); due != kAfterAll)
    clock_timers_[{due, entry.serial}] = &entry;
}

int64_t KeyedStage::next_event_timer() const {
  return std::min(next_in(event_timers_),
                  waiting_.empty() ? kAfterAll : waiting_.begin()->first.first - 1);
}

void KeyedStage::run_event_timer(Entry& entry) {
  const int64_t now = next_due(entry);
  if (logic_.is_ordered_by_key()) horizons_[entry.key] = now + 1;
  unschedule(entry);
  if (entry.next_timer(false) == now) {
    on_timer(entry, false, now);
    return settle(entry);
  }
  trace(entry.key, [&] { return fmt::format("`expire` forgets the key at {}", time_text(now)); });
  on_forget(entry, now);
  entries_.erase(Key(entry.key));
}

void KeyedStage::run_clock_timer() {
  const int64_t now = next_clock_timer();
  Entry& entry = *clock_timers_.begin()->second;
  unschedule(entry);
  on_timer(entry, true, now);
  settle(entry);
}

int64_t KeyedStage::advance() {
  for (int64_t due = next_event_timer(); due <= watermark() && due != kAfterAll;
       due = next_event_timer()) {
    if (next_in(event_timers_) == due) {
      run_event_timer(*event_timers_.begin()->second);
    } else {
      const auto first = waiting_.extract(waiting_.begin());
      take_now(first.mapped(), first.key().second);
    }
  }
  if (!has_ended()) return watermark();
  std::map<int64_t, Entry*> by_serial;
  for (const auto& [key, entry] : entries_) by_serial[entry->serial] = entry.get();
  for (const auto& [serial, entry] : by_serial)
    on_forget(*entry, std::max(greatest_time(), outgoing_watermark() + 1));
  clock_timers_.clear();
  entries_.clear();
  return kAfterAll;
}

Row KeyedStage::row_of_keys(const Entry& entry, int64_t time) const {
  Row row = world_.blank_row();
  row.time = std::min(time, plan::event_time_range(world_.plan).last);
  row.flushed = has_ended();
  for (size_t index = 0; index < entry.key.size(); ++index)
    row.values[logic_.keys[index]] = entry.key[index];
  return row;
}

void KeyedStage::stop(const Entry& entry, const char* cause, Span span, Origin origin) const {
  throw RunError(
      about_key(entry.key.empty() ? std::nullopt : std::optional(text(entry.key)), cause), span,
      origin);
}

std::optional<StageUsage> KeyedStage::usage() const {
  return usage_of(entries_.size() + waiting_.size(), 0,
                  event_timers_.size() + clock_timers_.size());
}

void KeyedStage::take_state(const Stage& narrower, const Widening& widen) {
  const auto& old = dynamic_cast<const KeyedStage&>(narrower);
  arrivals_ = old.arrivals_;
  for (const auto& [key, time] : old.horizons_)
    horizons_[widen.key(key, logic_.keys)] = widen.instant(time);
  for (const auto& [place, row] : old.waiting_) {
    waiting_.emplace(std::pair(widen.row_time(place.first, edge()), place.second),
                     widen.row(row, edge()));
  }
  for (const auto& [key, narrow] : old.entries_) {
    const auto [added, is_new] = entries_.emplace(widen.key(key, logic_.keys), blank_entry());
    Widening::require_new_key(is_new);
    Entry& entry = *added->second;
    entry.key = added->first;
    entry.serial = narrow->serial;
    entry.latest = widen.instant(narrow->latest);
    widen_entry(*narrow, widen, entry);
    settle(entry);
  }
}

}  // namespace flowjit::interpret
