#include "runtime/operators/join_rows.h"
#include "base/arithmetic.h"

#include <utility>

namespace flowjit::operators {

using state::Ref;

namespace {

constexpr std::array kSideSections{"left rows", "right rows"};

// A row is saved together with its key.
struct KeyedRow {
  KeyedRow(const JoinSpec& join, size_t side)
      : layout(join.keys), row(layout.embed(join.sides[side].row)) {}

  state::Layout layout;
  uint32_t row;
};

}  // namespace

JoinRows::JoinRows(Environment& environment, const JoinSpec& spec)
    : TwoSided(environment, spec),
      join_(spec),
      keys_(spec.keys, meter_),
      rows_{{{spec.sides[0].row, meter_}, {spec.sides[1].row, meter_}}} {
  cursor_.table = &keys_;
  own().rows = {&rows_[0], &rows_[1]};
  for (size_t side = spec.matched.exists() ? 1 : 0; side < 2; ++side) {
    waits_[side] = std::max<int64_t>(spec.sides[side].lifetime.value_or(0), 0) / 16;
  }
}

std::byte* JoinRows::hold(size_t side, const std::byte* key, int64_t time) {
  const Ref ref = rows_[side].create();
  append(side, keys_.find_or_insert(key), ref, time,
         spec_.is_stamped ? cursor_.arrivals : ++cursor_.arrivals);
  return rows_[side].at(ref);
}

void JoinRows::append(size_t side, Ref key, Ref ref, int64_t time, int64_t serial) {
  const JoinSpec::Side& list = join_.sides[side];
  std::byte* const row = rows_[side].at(ref);
  std::byte* const entry = keys_.at(key);
  const Ref previous = std::exchange(list.last.in<Ref>(entry), ref);
  list.time.in(row) = time;
  list.serial.in(row) = serial;
  list.key.in<Ref>(row) = key;
  list.previous.in<Ref>(row) = previous;
  (previous == 0 ? list.first.in<Ref>(entry) : list.next.in<Ref>(rows_[side].at(previous))) = ref;
  if (!list.lifetime) return;
  const int64_t greatest =
      previous == 0 ? time : std::max(time, list.greatest.in(rows_[side].at(previous)));
  int64_t& disorder = list.disorder.in(entry);
  disorder = previous == 0 ? 0 : std::max(disorder, saturated(Int128{greatest} - time));
  list.greatest.in(row) = greatest;
  const int64_t expiry = time + *list.lifetime;
  expiries_[side].push({expiry, serial, ref});
  wake_by(due_time(side, expiry));
}

void JoinRows::remove(size_t side, Ref ref) {
  const JoinSpec::Side& list = join_.sides[side];
  state::RecordPool& rows = rows_[side];
  const Ref key = list.key.in<Ref>(rows.at(ref));
  const Ref previous = list.previous.in<Ref>(rows.at(ref));
  const Ref next = list.next.in<Ref>(rows.at(ref));
  std::byte* const entry = keys_.at(key);
  (previous == 0 ? list.first.in<Ref>(entry) : list.next.in<Ref>(rows.at(previous))) = next;
  (next == 0 ? list.last.in<Ref>(entry) : list.previous.in<Ref>(rows.at(next))) = previous;
  rows.free(ref);
  if (join_.sides[0].first.in<Ref>(entry) == 0 && join_.sides[1].first.in<Ref>(entry) == 0) {
    keys_.erase(key);
  }
}

size_t JoinRows::most_right_rows_of_a_key() const {
  if (rows_[1].size() == keys_.size()) return 1;
  const JoinSpec::Side& list = join_.sides[1];
  size_t most = 1;
  keys_.for_each([&](Ref key) {
    size_t rows = 0;
    for (Ref ref = list.first.in<Ref>(keys_.at(key)); ref != 0;
         ref = list.next.in<Ref>(rows_[1].at(ref)))
      ++rows;
    most = std::max(most, rows);
  });
  return most;
}

void JoinRows::give_if_unmatched(Ref ref, int64_t due) {
  std::byte* const row = rows_[0].at(ref);
  if (join_.matched.exists() && join_.matched.in<uint8_t>(row) == 0) {
    stamp({due}, join_.sides[0].serial.in(row));
    run(join_.release_unmatched, row, join_.sides[0].time.in(row));
  }
}

int64_t JoinRows::due_time(size_t side, int64_t expiry) const {
  return expiry < kAfterAll - waits_[side] ? expiry + waits_[side] : expiry;
}

int64_t JoinRows::next_due() const {
  return std::min(due_time(0, expiries_[0].next_time()), due_time(1, expiries_[1].next_time()));
}

void JoinRows::run_due(int64_t now) {
  const size_t side = due_time(0, expiries_[0].next_time()) == now ? 0 : 1;
  do {
    const Ref ref = expiries_[side].pop().ref;
    if (side == 0) give_if_unmatched(ref, now);
    remove(side, ref);
  } while (expiries_[side].next_time() <= now);
}

void JoinRows::finish() {
  if (join_.matched.exists()) {
    for (const Ref ref : rows_[0].live_in_order(join_.sides[0].serial))
      give_if_unmatched(ref, kAfterAll);
  }
  keys_.shrink();
  for (state::RecordPool& rows : rows_) rows.shrink();
}

void JoinRows::count_usage(StageUsage& usage) const {
  for (size_t side = 0; side < 2; ++side) {
    usage.keys += rows_[side].size();
    usage.timers += expiries_[side].size();
    usage.bytes += expiries_[side].bytes();
  }
}

void JoinRows::save_state(snapshot::Writer& writer) const {
  save_sides(writer);
  for (size_t side = 0; side < 2; ++side) {
    const JoinSpec::Side& list = join_.sides[side];
    const KeyedRow keyed(join_, side);
    const state::Field serial = list.serial.moved_by(keyed.row);
    const std::vector<Ref> refs = rows_[side].live_in_order(list.serial);
    std::vector<std::byte> both(keyed.layout.size());
    const auto at = [&](size_t index) {
      const std::byte* const row = rows_[side].at(refs[index]);
      std::copy_n(keys_.at(list.key.in<Ref>(row)), keyed.row, both.data());
      std::copy_n(row, list.row.size(), both.data() + keyed.row);
      return both.data();
    };
    writer.begin_section(kSideSections[side], keyed.layout);
    writer.write({refs.size(), at, keyed.layout.keys(), &serial});
  }
}

void JoinRows::restore_state(const snapshot::Reader& reader) {
  restore_sides(reader);
  for (size_t side = 0; side < 2; ++side) {
    const JoinSpec::Side& list = join_.sides[side];
    const KeyedRow keyed(join_, side);
    state::RecordPool loaded(keyed.layout, meter_);
    reader.read(
        kSideSections[side], keyed.layout, meter_, [&](const snapshot::Reader::Record& saved) {
          std::byte* const both = loaded.at(loaded.create());
          saved.load(both);
          const Ref ref = rows_[side].create();
          std::swap_ranges(both + keyed.row, both + keyed.layout.size(), rows_[side].at(ref));
          append(side, keys_.find_or_insert(both), ref, list.time.in(rows_[side].at(ref)),
                 note_ordinal(saved.ordinal));
          loaded.clear();
        });
  }
}

std::unique_ptr<Operator> JoinSpec::start(Environment& environment) const {
  return std::make_unique<JoinRows>(environment, *this);
}

}  // namespace flowjit::operators
