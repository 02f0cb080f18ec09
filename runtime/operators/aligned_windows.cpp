#include "runtime/operators/aligned_windows.h"

namespace flowjit::operators {

using state::KeyTable;
using state::Ref;

KeyTable& AlignedWindows::table_of(Bounds window) {
  if (const auto found = ahead_.find(window); found != ahead_.end()) return *found->second;
  const bool is_ahead = window.end - 1 > reached();
  wake_by(is_ahead ? window.end - 1 : closing_time(window));
  return open(is_ahead ? ahead_ : behind_, window, entry_.layout);
}

bool AlignedWindows::locate(int64_t time) {
  if (windows_.grid.kind == WindowGrid::Kind::Tumble) {
    const Bounds window = windows_.grid.first_ending_after(time);
    if (closing_time(window) <= cursor_.watermark) return false;
    aim(window, &table_of(window));
    return true;
  }
  cursor_.width = 0;
  const Bounds same = windows_.grid.covering(time, covering_);
  current_.clear();
  for (const Bounds window : covering_) {
    if (closing_time(window) > cursor_.watermark) current_.push_back(&table_of(window));
  }
  if (current_.empty()) return false;
  aim(same, nullptr);
  cursor_.tables = current_.data();
  cursor_.table_count = static_cast<int64_t>(current_.size());
  return true;
}

int64_t AlignedWindows::next_window_due() const {
  return std::min(ahead_.empty() ? kAfterAll : ahead_.begin()->first.end - 1,
                  behind_.empty() ? kAfterAll : closing_time(behind_.begin()->first));
}

void AlignedWindows::run_window_due(int64_t now) {
  if (!behind_.empty() && closing_time(behind_.begin()->first) == now) {
    close_first(behind_);
    return;
  }
  KeyTable& window = *ahead_.begin()->second;
  if (windows_.fill) fill(window);
  if (entry_.lateness == 0) {
    close_first(ahead_);
    return;
  }
  window.for_each([&](Ref ref) { reach_last({&window, ref}); });
  behind_.insert(ahead_.extract(ahead_.begin()));
}

void AlignedWindows::close_first(Tables& tables) {
  const Bounds bounds = tables.begin()->first;
  KeyTable& window = *tables.begin()->second;
  if (environment_.spec.makes_text) {
    // The texts that a hook makes are freed only when it returns.
    window.for_each([&](Ref ref) { close(window.at(ref), bounds, closing_time(bounds)); });
  } else if (window.size() != 0) {
    // No key ever leaves a window's table, so its records have no gaps.
    close(window.at(state::kFirstRef), bounds, closing_time(bounds), window.size());
  }
  if (entry_.has_timers) window.for_each([&](Ref ref) { cancel_timers({&window, ref}); });
  discard_first(tables);
}

void AlignedWindows::fill(KeyTable& window) {
  const bool has_begun = window.start <= greatest_time();
  if (!has_begun && cursor_.watermark == kAfterAll) return;
  window.for_each([&](Ref ref) {
    std::byte* const record = window.at(ref);
    if (has_begun) {
      entry_.contents.in<Contents>(record) = Contents::Unreported;
      if (entry_.at_last.exists()) entry_.at_last.in<uint8_t>(record) = 1;
    }
    carry_fill(record, window.end - 1);
  });
}

void AlignedWindows::carry_fill(const std::byte* record, int64_t time) {
  const int64_t latest = entry_.latest.in(record);
  const Bounds next = windows_.grid.first_ending_after(time + 1);
  if (next.start - *windows_.fill >= latest) return;
  KeyTable& table = table_of(next);
  int64_t& carried = entry_.latest.in(table.at(table.find_or_insert(record)));
  carried = std::max(carried, latest);
}

void AlignedWindows::count_usage(StageUsage& usage) const {
  for (const Tables* tables : {&ahead_, &behind_}) {
    for (const auto& [bounds, table] : *tables) usage.keys += table->size();
    usage.timers += tables->size();
    usage.bytes += tables->size() * sizeof(KeyTable);
  }
  count_timers(usage);
}

void AlignedWindows::save_state(state::SnapshotWriter& writer) const {
  entry_.layout.save_shape(writer);
  writer.count(ahead_.size() + behind_.size());
  for (const Tables* tables : {&behind_, &ahead_}) {
    for (const auto& [bounds, owned] : *tables) {
      const KeyTable& table = *owned;
      writer.word(bounds.start);
      writer.word(bounds.end);
      writer.count(table.size());
      table.for_each([&](Ref ref) { save_entry(table, ref, writer); });
    }
  }
}

void AlignedWindows::restore_state(state::SnapshotReader& reader) {
  entry_.layout.check_shape(reader);
  for (size_t windows = reader.count(); windows > 0; --windows) {
    const int64_t start = reader.word();
    KeyTable& table = table_of({reader.word(), start});
    for (size_t keys = reader.count(); keys > 0; --keys) table.link(load_entry(table, reader));
  }
}

}  // namespace flowjit::operators
