#include "runtime/operators/look_ahead.h"

namespace flowjit::operators {

LookAhead::LookAhead(Environment& environment, const LookAheadSpec& spec)
    : KeyedEntries(environment, spec, environment.make_cursor<LookAheadCursor>(spec)),
      ahead_(spec) {
  own().waiting = &rows_;
}

// Where the query makes text, which must be freed, the hook gives one row at a time.
void LookAhead::give_ready() {
  do {
    run(ahead_.give_ready);
  } while (own().first_due == kBeforeAll);
  wake_by(own().first_due);
}

void LookAhead::revive(std::byte* entry) {
  ahead_.is_ended.in<uint8_t>(entry) = 0;
  schedule(table_.ref_of(entry));
}

bool LookAhead::lets_go(std::byte* entry) {
  if (ahead_.values.in<state::Ring>(entry).empty()) return true;
  if (ahead_.is_swept) return false;
  ahead_.is_ended.in<uint8_t>(entry) = 1;
  if (ahead_.horizon.exists()) {
    ahead_.horizon.in(entry) =
        std::max(ahead_.horizon.in(entry), ahead_.latest.in(entry) + ahead_.lifetime.value_or(0));
  }
  own().first_due = kBeforeAll;
  return false;
}

void LookAhead::run_window_due(int64_t now) {
  own().first_due == now ? give_ready() : KeyedEntries::run_window_due(now);
}

void LookAhead::finish() {
  give_ready();
  rows_.clear(ahead_.waiting.row, meter_);
  KeyedEntries::finish();
}

void LookAhead::count_usage(StageUsage& usage) const {
  KeyedEntries::count_usage(usage);
  usage.keys += rows_.tail - rows_.head;
}

void LookAhead::save_state(snapshot::Writer& writer) const {
  KeyedEntries::save_state(writer);
  const QueuedRows& waiting = ahead_.waiting;
  writer.begin_section("rows", waiting.row);
  writer.write({static_cast<size_t>(rows_.tail - rows_.head),
                [&](size_t index) {
                  return rows_.at(waiting.row, rows_.head + static_cast<int64_t>(index));
                },
                waiting.keys});
}

void LookAhead::restore_state(const snapshot::Reader& reader) {
  KeyedEntries::restore_state(reader);
  const QueuedRows& waiting = ahead_.waiting;
  reader.read("rows", waiting.row, meter_, [&](const snapshot::Reader::Record& saved) {
    saved.load(rows_.push(waiting.row, meter_));
  });
  int64_t items = 0;
  table_.for_each([&](state::Ref ref) {
    const auto& values = ahead_.values.in<state::Ring>(table_.at(ref));
    items += values.tail - values.head;
  });
  snapshot::expect(items == rows_.tail);
  if (rows_.empty()) return;
  cursor_.first_held = waiting.time.in(rows_.at(waiting.row, rows_.head));
  own().first_due = kBeforeAll;
}

std::unique_ptr<Operator> LookAheadSpec::start(Environment& environment) const {
  return std::make_unique<LookAhead>(environment, *this);
}

}  // namespace flowjit::operators
