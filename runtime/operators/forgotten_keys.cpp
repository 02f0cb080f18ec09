#include "runtime/operators/forgotten_keys.h"

#include <algorithm>
#include <vector>

namespace flowjit::operators {
namespace {

constexpr int64_t kLoggedKeys = 16'384;
constexpr const char* kMarksSection = "forgotten keys";

}  // namespace

void ForgottenKeys::note(const std::byte* key, int64_t horizon) {
  if (log_.tail - log_.head == kLoggedKeys) {
    if (disorder_ != 0) {
      empty_log();
    } else {
      floor_ = std::max(floor_, spec_.horizon.in(log_.at(spec_.mark, log_.head)));
      log_.pop(spec_.mark, meter_);
    }
  }
  if (log_.tail - log_.head == log_.capacity) log_.grow(spec_.mark, meter_);
  std::byte* const mark = log_.at(spec_.mark, log_.tail++);
  spec_.mark.create(mark, key, meter_);
  spec_.horizon.in(mark) = horizon;
}

state::Ring* ForgottenKeys::full_log() {
  const bool is_full = log_.tail - log_.head == kLoggedKeys && log_.capacity == kLoggedKeys;
  return is_full && disorder_ == 0 && !spec_.mark.owns_memory() ? &log_ : nullptr;
}

void ForgottenKeys::remember(const std::byte* key, int64_t horizon) {
  if (horizon <= floor_) return;
  int64_t& known = spec_.horizon.in(table_.at(table_.find_or_insert(key)));
  known = std::max(known, horizon);
}

void ForgottenKeys::empty_log() {
  for (; !log_.empty(); log_.pop(spec_.mark, meter_)) {
    const std::byte* const mark = log_.at(spec_.mark, log_.head);
    remember(mark, spec_.horizon.in(mark));
  }
  if (table_.size() > table_limit_) drop_oldest();
}

void ForgottenKeys::drop_oldest() {
  const std::vector<state::Ref> refs = table_.live();
  std::vector<int64_t> horizons;
  horizons.reserve(refs.size());
  for (const state::Ref ref : refs) horizons.push_back(spec_.horizon.in(table_.at(ref)));
  const auto oldest_kept = horizons.end() - kRemembered;
  std::ranges::nth_element(horizons, oldest_kept);
  const int64_t cut =
      std::min(*oldest_kept, saturated(Int128{std::ranges::max(horizons)} - margin()));
  for (const state::Ref ref : refs) {
    const int64_t horizon = spec_.horizon.in(table_.at(ref));
    if (horizon > cut) continue;
    floor_ = std::max(floor_, horizon);
    table_.erase(ref);
  }
  table_limit_ = 2 * std::max(table_.size(), kRemembered);
}

bool ForgottenKeys::is_late(const std::byte* key, int64_t time, int64_t watermark) {
  if (time > watermark) return false;
  disorder_ = std::max(disorder_, saturated(Int128{watermark} + 1 - time));
  empty_log();
  const state::Ref ref = table_.find(key);
  return time < floor_ || (ref != 0 && time < spec_.horizon.in(table_.at(ref)));
}

void ForgottenKeys::shrink() {
  log_.clear(spec_.mark, meter_);
  table_.shrink();
}

void ForgottenKeys::save(snapshot::Writer& writer,
                         std::span<const std::pair<const std::byte*, int64_t>> idle) const {
  state::Meter meter;
  ForgottenKeys all(spec_, meter);
  all.floor_ = floor_;
  const auto add = [&](const std::byte* mark) { all.remember(mark, spec_.horizon.in(mark)); };
  table_.for_each([&](state::Ref ref) { add(table_.at(ref)); });
  for (int64_t number = log_.head; number < log_.tail; ++number) add(log_.at(spec_.mark, number));
  for (const auto& [key, horizon] : idle) all.remember(key, horizon);
  writer.part().numbers.insert({{"keys known after", {floor_}}, {"disorder", {disorder_}}});
  writer.begin_section(kMarksSection, spec_.mark);
  const std::vector<state::Ref> refs = all.table_.live();
  writer.write(snapshot::Records::of(all.table_, refs));
}

void ForgottenKeys::restore(const snapshot::Reader& reader, int64_t watermark) {
  // A stage that went by the watermark has kept no account of its keys.
  if (reader.part.section(kMarksSection) == nullptr) {
    floor_ = saturated(Int128{watermark} + 1);
    return;
  }
  floor_ = reader.time("keys known after");
  disorder_ = saturated(Int128{std::max<int64_t>(reader.part.number("disorder"), 0)} *
                        reader.conversion.ticks);
  state::RecordPool loaded(spec_.mark, meter_);
  reader.read(kMarksSection, spec_.mark, meter_, [&](const snapshot::Reader::Record& saved) {
    std::byte* const mark = loaded.at(loaded.create());
    saved.load(mark);
    remember(mark, spec_.horizon.in(mark));
    loaded.clear();
  });
}

}  // namespace flowjit::operators
