#include "runtime/snapshot/reader.h"

#include <queue>

namespace flowjit::snapshot {

void for_each_record(const Contents& contents, const Table& table,
                     const std::function<void(int64_t, ByteReader&)>& take) {
  std::vector<ByteReader> groups;
  using Next = std::pair<int64_t, size_t>;  // An ordinal, and its group.
  std::priority_queue<Next, std::vector<Next>, std::greater<>> next;
  const auto look_ahead = [&](size_t group) {
    if (!groups[group].at_end()) next.emplace(groups[group].number(1, kAfterAll / 2), group);
  };
  for (const Group& group : table.groups) {
    groups.push_back(reader_of(contents.bytes.substr(group.begin, group.end - group.begin)));
    look_ahead(groups.size() - 1);
  }
  while (!next.empty()) {
    const auto [ordinal, group] = next.top();
    next.pop();
    take(ordinal, groups[group]);
    look_ahead(group);
  }
}

void read_timers(ByteReader& in, std::vector<Timer>& timers) {
  timers.clear();
  for (size_t left = in.count(); left > 0; --left) {
    timers.push_back({in.flag(), in.number(), in.number(0, kAfterAll / 2), in.number()});
  }
}

void Reader::read(std::string_view name, const state::Layout& layout, state::Meter& meter,
                  const std::function<void(const Record&)>& take) const {
  const Section* const section = part.section(name);
  if (section == nullptr) return;
  const Loader loader(section->shape, layout, conversion);
  std::vector<Timer> timers;
  ByteReader* in = nullptr;
  const std::function load = [&](std::byte* record) -> std::span<const Timer> {
    loader.load(*in, record, meter);
    if (section->has_timers) read_timers(*in, timers);
    return timers;
  };
  for (const Table& table : section->tables) {
    for_each_record(contents, table, [&](int64_t ordinal, ByteReader& group) {
      in = &group;
      take({table, ordinal, load});
    });
  }
}

}  // namespace flowjit::snapshot
