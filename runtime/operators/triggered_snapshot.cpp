// How a Triggered operator saves and restores its entries and their timers.

#include <deque>

#include "runtime/operators/triggered.h"

namespace flowjit::operators {
namespace {

// Triggers are known by name, and those of one name by their order. From `a or b` to `b or c`, a
// timer's bits 0b11 become 0b01.
std::vector<int64_t> bits_now(const snapshot::Texts& saved, snapshot::Texts ours) {
  std::vector<int64_t> bits;
  for (const std::string& name : saved) {
    const auto found = std::ranges::find(ours, name);
    bits.push_back(found == ours.end() ? 0 : int64_t{1} << (found - ours.begin()));
    if (found != ours.end()) found->clear();
  }
  return bits;
}

}  // namespace

void Triggered::begin_entries(snapshot::Writer& writer) const {
  // A shard may have serials only for its stamps.
  if (entries_.serial.exists() && !spec_.is_stamped)
    writer.part().numbers["ordinals of rows"] = {1};
  writer.begin_section("entries", entries_.entry, entries_.at_last.exists() || entries_.has_timers);
}

// Where each table counts from 1, two keys could come to have one serial as entries and timers pass
// theirs on. So each table starts after the last, and the first after any count of timers.
int64_t Triggered::first_ordinal(const snapshot::Reader& reader) {
  constexpr int64_t kAfterTimers = int64_t{1} << 40;
  if (!entries_.serial.exists() || spec_.is_stamped || reader.part.number("ordinals of rows") != 0)
    return 0;
  return note_ordinal(entries_.has_timers ? std::max(cursor_.arrivals, kAfterTimers)
                                          : cursor_.arrivals);
}

void Triggered::save_entries(const state::KeyTable& table, snapshot::Writer& writer) const {
  const std::vector<state::Ref> refs = table.live_in_order(entries_.serial);
  snapshot::Records records = snapshot::Records::of(table, refs, &entries_.serial);
  records.add_timers = [&](size_t index, std::vector<snapshot::Timer>& timers) {
    const Owner owner{const_cast<state::KeyTable*>(&table), refs[index]};
    if (entries_.at_last.exists()) {
      const uint8_t parts = entries_.at_last.in<uint8_t>(table.at(owner.ref));
      if (parts != 0) timers.push_back({true, bounds_of(owner).end - 1, 0, parts});
    }
    for (const state::Timers* set : {&event_timers_, &clock_timers_}) {
      for (const auto [time, serial, parts] : set->of(owner)) {
        timers.push_back({set == &event_timers_, time, serial, parts});
      }
    }
  };
  writer.write(records);
}

void Triggered::restore_entries(const snapshot::Reader& reader,
                                const std::function<state::KeyTable&(Bounds)>& table_for,
                                const std::function<void(Owner)>& add) {
  const std::vector<int64_t> bits =
      bits_now(reader.part.list("triggers"), spec_.heading->list("triggers"));
  const snapshot::Table* current = nullptr;
  state::KeyTable* table = nullptr;
  int64_t first = 0;
  // A record is added a few records late, once its slot of the index has been fetched.
  constexpr size_t kLookAhead = 8;
  std::deque<Owner> loaded;
  const auto add_first = [&] {
    const Owner owner = loaded.front();
    loaded.pop_front();
    add(owner);
    if (entries_.rebuild) run(entries_.rebuild, owner.table->at(owner.ref));
  };
  reader.read("entries", entries_.entry, meter_, [&](const snapshot::Reader::Record& saved) {
    if (std::exchange(current, &saved.table) != &saved.table) {
      table = &table_for(
          {reader.conversion.time(saved.table.end), reader.conversion.time(saved.table.start)});
      if (table->size() == 0) table->reserve(saved.table.records());
      first = first_ordinal(reader);
    }
    const Owner owner{table, table->create()};
    std::byte* const record = table->at(owner.ref);
    for (snapshot::Timer timer : saved.load(record)) {
      int64_t parts = 0;
      for (size_t part = 0; part < bits.size(); ++part)
        parts |= (timer.parts >> part & 1) * bits[part];
      timer.parts = parts;
      if (parts != 0 && entries_.has_timers) restore_timer(owner, timer, reader.conversion);
    }
    if (entries_.serial.exists()) entries_.serial.in(record) = note_ordinal(first + saved.ordinal);
    if (entries_.contents.exists() && entries_.contents.in<Contents>(record) == Contents::Empty) {
      close_gaps(record + entries_.totals);
    }
    table->prefetch_slot(table->at(owner.ref));
    loaded.push_back(owner);
    if (loaded.size() > kLookAhead) add_first();
  });
  while (!loaded.empty()) add_first();
}

void Triggered::restore_timer(Owner owner, snapshot::Timer timer,
                              const snapshot::Conversion& conversion) {
  const int64_t last = is_global_ ? kBeforeAll : bounds_of(owner).end - 1;
  const bool is_at_last = timer.is_event && conversion.watermark(timer.time) == last;
  const int64_t time =
      is_at_last || (timer.is_event && (timer.parts & entries_.last_tick_parts) != 0)
          ? conversion.watermark(timer.time)
          : conversion.time(timer.time);
  if (is_at_last && is_shared_timer(bounds_of(owner), time)) {
    entries_.at_last.in<uint8_t>(owner.table->at(owner.ref)) |= static_cast<uint8_t>(timer.parts);
    return;
  }
  state::Timers& set = timer.is_event ? event_timers_ : clock_timers_;
  snapshot::expect(set.restore(owner, {time, note_ordinal(timer.serial), timer.parts}));
}

void Triggered::close_gaps(std::byte* totals) const {
  for (const state::Field& gap : entries_.gaps) gap.in<uint8_t>(totals) = 0;
}

}  // namespace flowjit::operators
