#include "runtime/state/listed_values.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "base/downcast.h"
#include "runtime/nested/parts.h"

namespace flowjit::state {

void ListedValues::add_at(const Datum& value, int64_t arrival, int64_t time) {
  const std::string_view part = part_bytes(spec_.value.type, value);
  entries_.push_back({time, arrival, bytes_.size(), part.size()});
  bytes_ += part;
  reweigh();
}

void ListedValues::remove(const Datum& /*value*/) {
  if (++removed_ < size()) return;
  const size_t gone = size() == 0 ? bytes_.size() : entries_[removed_].begin;
  entries_.erase(entries_.begin(), entries_.begin() + static_cast<ptrdiff_t>(removed_));
  removed_ = 0;
  bytes_.erase(0, gone);
  for (Entry& entry : entries_) entry.begin -= gone;
}

Datum ListedValues::result(double /*fraction*/, Scratch& scratch) {
  std::span<const Entry> listed = entries();
  if (listed.empty()) return {};
  const size_t payload = bytes_.size() - listed[0].begin;
  const size_t size = payload + sizeof(uint32_t) * (listed.size() + 1);
  if (size > kMaxValueBytes) {
    throw std::length_error(
        fmt::format("collect would give a list of more than {} MiB; use smaller windows",
                    kMaxValueBytes >> 20));
  }
  const auto place = [](const Entry& entry) { return std::pair(entry.time, entry.arrival); };
  std::vector<Entry> sorted;
  if (!std::ranges::is_sorted(listed, {}, place)) {
    sorted.assign(listed.begin(), listed.end());
    std::ranges::stable_sort(sorted, {}, place);
    listed = sorted;
  }
  char* const list = scratch.allocate(size);
  char* ends = list + payload;
  const auto put = [&ends](uint32_t word) {
    std::memcpy(std::exchange(ends, ends + sizeof word), &word, sizeof word);
  };
  size_t end = 0;
  for (const Entry& entry : listed) put(end += bytes_.copy(list + end, entry.size, entry.begin));
  put(listed.size());
  return Datum::of_text({list, size});
}

void ListedValues::absorb(Collection& other) {
  auto& rest = downcast<ListedValues>(other);
  for (Entry entry : rest.entries_) {
    entry.begin += bytes_.size();
    entries_.push_back(entry);
  }
  bytes_ += rest.bytes_;
  reweigh();
}

void ListedValues::for_each(const Visit& visit) const {
  std::vector<std::byte> item(spec_.item.size());
  for (const Entry& entry : entries()) {
    spec_.number.in(item.data()) = entry.arrival;
    spec_.time.in(item.data()) = entry.time;
    spec_.value.lend(item.data(), part_value(spec_.value.type, {&bytes_[entry.begin], entry.size}));
    visit(item.data());
  }
}

void ListedValues::adopt(std::byte* item) {
  add_at(spec_.value.read(item), spec_.number.in(item), spec_.time.in(item));
}

}  // namespace flowjit::state
