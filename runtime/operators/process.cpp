#include "runtime/operators/process.h"

#include <algorithm>
#include <cstring>

#include "runtime/operators/reorder.h"
#include "runtime/snapshot/reader.h"
#include "runtime/snapshot/writer.h"

namespace flowjit::operators {

using state::Ref;

Process::Process(Environment& environment, const ProcessSpec& spec)
    : Holding(environment, spec, environment.make_cursor<ProcessCursor>(spec)),
      process_(spec),
      rows_(spec.waiting.row, spec.waiting.time, meter_),
      table_(spec.entry, meter_, /*often_misses=*/true),
      workspace_(spec.workspace, meter_) {
  cursor_.table = &table_;
  if (spec.by_key) forgotten_.emplace(*spec.by_key, meter_);
  // The host cannot be asked for room before the machine exists.
  const auto check = std::exchange(meter_.check, nullptr);
  own().workspace = workspace_.at(workspace_.create());
  meter_.check = check;
  meter_.check_at = 0;
}

void Process::keep(const std::byte* key, int64_t ordinal) {
  std::byte* const entry = table_.at(table_.insert(key));
  std::byte* const filled = workspace_.at(state::kFirstRef);
  const size_t key_size = process_.entry.key_size();
  const size_t size = process_.entry.size() - key_size;
  if (const std::span<const std::byte> blank = process_.entry.blank(); !blank.empty()) {
    std::memcpy(entry + key_size, filled + key_size, size);
    std::memcpy(filled + key_size, &blank[key_size], size);
  } else {
    std::swap_ranges(entry + key_size, entry + key_size + size, filled + key_size);
  }
  process_.serial.in(entry) = ordinal;
  schedule(entry);
}

void Process::keep_blank(const std::byte* key, int64_t time) {
  if (own().idle >= ProcessCursor::kMostIdle) {
    ForgottenKeys& forgotten = forgotten_.value();
    forgotten.note(key, time);
    own().full_log = forgotten.full_log();
    own().floor = &forgotten.floor();
    return;
  }
  std::byte* const entry = table_.at(table_.insert(key));
  process_.serial.in(entry) = cursor_.arrivals;
  process_.horizon.in(entry) = time;
  if (process_.latest.exists()) process_.latest.in(entry) = time;
  process_.is_idle.in<uint8_t>(entry) = 1;
  ++own().idle;
}

void Process::free(std::byte* entry) {
  if (forgotten_) forgotten_->note(entry, process_.horizon.in(entry));
  table_.erase(table_.ref_of(entry));
}

bool Process::catch_up(const std::byte* key, int64_t time) {
  own().full_log = nullptr;
  const Ref ref = table_.find(key);
  if (ref == 0) return !forgotten_.value().is_late(key, time, cursor_.watermark);
  std::byte* const entry = table_.at(ref);
  if (time < process_.horizon.in(entry)) return false;
  // The entry's item in the queue stays, and will find nothing to do.
  while (process_.serial.in(entry) != 0 && process_.is_idle.in<uint8_t>(entry) == 0) {
    const int64_t due = first_due(TimeDomain::Event, entry);
    if (due >= time) break;
    run_timer(TimeDomain::Event, entry, due);
  }
  return true;
}

int64_t Process::time_of(const ProcessSpec::Timer& timer, const std::byte* entry) {
  const bool is_dropped = timer.is_dropped.exists() && timer.is_dropped.in<uint8_t>(entry) != 0;
  return entry[timer.time.null_offset] != std::byte{0} || is_dropped ? kAfterAll
                                                                     : timer.time.in(entry);
}

int64_t Process::expiry(const std::byte* entry) const {
  return process_.lifetime ? process_.latest.in(entry) + *process_.lifetime - 1 : kAfterAll;
}

bool Process::is_stale(TimeDomain domain, const state::DueQueue::Item& item) const {
  return ticket(domain, table_.at(item.ref)) != item.use;
}

void Process::reschedule(std::byte* entry) {
  for (const state::Field& field : process_.scheduled) {
    if (field.exists()) field.in(entry) = kAfterAll;
  }
  process_.tickets.in(entry) = 0;
  schedule(entry);
}

void Process::schedule(std::byte* entry) {
  for (const TimeDomain domain : {TimeDomain::Event, TimeDomain::Processing}) {
    if (process_.scheduled[static_cast<size_t>(domain)].exists()) schedule(domain, entry);
  }
}

int64_t Process::first_due(TimeDomain domain, const std::byte* entry) const {
  int64_t due = domain == TimeDomain::Event ? expiry(entry) : kAfterAll;
  for (const ProcessSpec::Timer& timer : process_.timers) {
    if (timer.domain == domain) due = std::min(due, time_of(timer, entry));
  }
  return due;
}

void Process::schedule(TimeDomain domain, std::byte* entry) {
  const int64_t due = first_due(domain, entry);
  if (due >= scheduled(domain, entry)) return;
  scheduled(domain, entry) = due;
  constexpr size_t kSpareItems = 1024;
  if (queue(domain).size() > 3 * table_.size() + kSpareItems) {
    queue(domain).erase_if([&](const auto& item) { return is_stale(domain, item); });
  }
  // A freed entry reads as zeros.
  ticket(domain, entry) = tickets_ += 2;
  queue(domain).push({due, process_.serial.in(entry), table_.ref_of(entry), tickets_});
  if (domain == TimeDomain::Event) wake_by(due);
}

int64_t Process::next_due() const {
  return std::min(queue(TimeDomain::Event).next_time(),
                  rows_.size() == 0 ? kAfterAll : rows_.next_time() - 1);
}

// A row is due a tick before its time, and so after the timers of that tick.
void Process::run_due(int64_t now) {
  if (queue(TimeDomain::Event).next_time() == now) return run_next(TimeDomain::Event);
  rows_.pop([&](std::byte* row, int64_t time) {
    stamp({now, Firing::Kind::Row}, process_.waiting.ordinal.in(row));
    run(process_.waiting.release, row, time);
  });
}

state::DueQueue::Item Process::pop(state::DueQueue& items) {
  // Records that are due together lie far apart, and so do the slots that freeing them changes.
  constexpr size_t kLookAhead = 8;
  if (const state::DueQueue::Item* later = items.peek(2 * kLookAhead)) {
    __builtin_prefetch(table_.at(later->ref));
    __builtin_prefetch(table_.at(later->ref) + process_.entry.size() - 1);
    const state::DueQueue::Item& sooner = *items.peek(kLookAhead);
    if (process_.serial.in(table_.at(sooner.ref)) == sooner.serial)
      table_.prefetch_slot(table_.at(sooner.ref));
  }
  return items.pop();
}

void Process::run_next(TimeDomain domain) {
  state::DueQueue& items = queue(domain);
  const state::DueQueue::Item item = pop(items);
  if (!is_stale(domain, item)) look_at(domain, item);
  while (items.size() != 0 && is_stale(domain, items.next())) pop(items);
}

void Process::look_at(TimeDomain domain, const state::DueQueue::Item& item) {
  std::byte* const entry = table_.at(item.ref);
  if (process_.is_idle.in<uint8_t>(entry) != 0) {
    --own().idle;
    return free(entry);
  }
  scheduled(domain, entry) = kAfterAll;
  // An entry that has been idle since has another turn among those of this time.
  if (process_.serial.in(entry) != item.serial) return schedule(domain, entry);
  stamp({item.time, Firing::Kind::Timer}, item.serial);
  run_timer(domain, entry, item.time);
}

void Process::run_timer(TimeDomain domain, std::byte* entry, int64_t time) {
  const auto timer = std::ranges::find_if(process_.timers, [&](const ProcessSpec::Timer& each) {
    return each.domain == domain && time_of(each, entry) == time;
  });
  if (timer != process_.timers.end()) {
    timer->time.lend(entry, {});
    run(timer->run, entry, time, horizon());
  } else if (domain == TimeDomain::Event && expiry(entry) == time) {
    if (forgotten_) process_.horizon.in(entry) = time + 1;
    if (process_.forget) run(process_.forget, entry, time, horizon());
    free(entry);
  }
  if (process_.serial.in(entry) != 0) schedule(entry);
}

std::vector<Ref> Process::entries_in_order() const {
  std::vector<Ref> refs = table_.live_in_order(process_.serial);
  std::erase_if(refs, [&](Ref ref) { return process_.is_idle.in<uint8_t>(table_.at(ref)) != 0; });
  return refs;
}

void Process::finish() {
  if (process_.forget) {
    const int64_t now = std::max(greatest_time(), passed_on() + 1);
    for (const Ref ref : entries_in_order()) {
      stamp({kAfterAll, Firing::Kind::Expiry}, process_.serial.in(table_.at(ref)));
      run(process_.forget, table_.at(ref), now, horizon());
    }
  }
  queues_ = {};
  own().idle = 0;
  table_.shrink();
  rows_.shrink();
  own().full_log = nullptr;
  if (forgotten_) forgotten_->shrink();
}

void Process::stop(const std::byte* key, const char* cause, Span span, Origin origin) const {
  std::optional<std::string> values;
  for (const state::Field& field : process_.entry.keys()) {
    const Datum value = field.read(key);
    values = (values ? *values + "," : "") +
             (value.null ? "null" : to_text(field.type, value, environment_.spec.zone));
  }
  throw RunError(about_key(values, cause), span, origin);
}

void Process::count_usage(StageUsage& usage) const {
  const size_t keys = table_.size() - own().idle;
  usage.keys = keys + rows_.size();
  usage.bytes += rows_.index_bytes();
  for (const state::DueQueue& items : queues_) {
    // Any further items are stale.
    usage.timers += std::min(items.size(), keys);
    usage.bytes += items.bytes();
  }
}

void Process::save_state(snapshot::Writer& writer) const {
  const std::vector<Ref> refs = entries_in_order();
  writer.begin_section("entries", process_.entry);
  writer.write(snapshot::Records::of(table_, refs, &process_.serial));
  save_queue("rows", process_.waiting, rows_, writer);
  if (!forgotten_) return;
  std::vector<std::pair<const std::byte*, int64_t>> idle;
  table_.for_each([&](Ref ref) {
    const std::byte* const entry = table_.at(ref);
    if (process_.is_idle.in<uint8_t>(entry) != 0)
      idle.emplace_back(entry, process_.horizon.in(entry));
  });
  forgotten_->save(writer, idle);
}

void Process::restore_state(const snapshot::Reader& reader) {
  note_ordinal(restore_queue("rows", process_.waiting, rows_, reader, meter_));
  if (forgotten_) forgotten_->restore(reader, cursor_.watermark);
  reader.read("entries", process_.entry, meter_, [&](const snapshot::Reader::Record& saved) {
    const Ref ref = table_.create();
    std::byte* const entry = table_.at(ref);
    saved.load(entry);
    snapshot::expect(table_.find(entry) == 0);
    table_.link(ref);
    process_.serial.in(entry) = note_ordinal(saved.ordinal);
    // A key that had no `expire` counts as just seen.
    if (process_.lifetime && process_.latest.in(entry) == kBeforeAll) {
      process_.latest.in(entry) = std::max(greatest_time(), cursor_.watermark + 1);
    }
    if (forgotten_ && process_.horizon.in(entry) == kBeforeAll)
      process_.horizon.in(entry) = saturated(Int128{cursor_.watermark} + 1);
    run(process_.rebuild, entry);
    if (process_.serial.in(entry) != 0) schedule(entry);
  });
}

std::unique_ptr<Operator> ProcessSpec::start(Environment& environment) const {
  return std::make_unique<Process>(environment, *this);
}

}  // namespace flowjit::operators
