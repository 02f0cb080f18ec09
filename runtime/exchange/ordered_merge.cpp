#include "runtime/exchange/ordered_merge.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <ranges>
#include <utility>

namespace flowjit::exchange {
namespace {

using Segment = OrderedMerge::Segment;
using Workspace = OrderedMerge::Workspace;

// Sorts items that lie in sorted runs, which stop at `ends`. It is stable.
template <typename Item, typename Less>
void merge_runs(std::vector<Item>& items, std::vector<Item>& spare, std::vector<size_t>& ends,
                Less less) {
  spare.resize(items.size());
  for (; ends.size() > 1; items.swap(spare)) {
    size_t kept = 0;
    for (size_t run = 0, begin = 0; run < ends.size(); run += 2) {
      const Item* const middle = items.data() + ends[run];
      const size_t end = ends[std::min(run + 1, ends.size() - 1)];
      std::merge(std::as_const(items).data() + begin, middle, middle,
                 std::as_const(items).data() + end, spare.data() + begin, less);
      begin = ends[kept++] = end;
    }
    ends.resize(kept);
  }
}

template <typename Visit>
void for_each_record(std::span<const Segment> segments, Visit visit) {
  // Most of them lie in another core's cache.
  constexpr size_t kAhead = 1024;
  for (const auto [records, begin, end] : segments) {
    const size_t stride = records->stride();
    for (const std::byte *at = records->data() + begin * stride,
                         *last = records->data() + end * stride;
         at != last; at += stride) {
      __builtin_prefetch(std::bit_cast<const void*>(std::bit_cast<uintptr_t>(at) + kAhead));
      visit(reinterpret_cast<const Record*>(at));
    }
  }
}

// Of the workspace's segments, none of which is empty. Gives the end of what it has written.
const Record** order_by_ordinal(Workspace& workspace, const Record** ordered) {
  // Counting costs about as much for this many ordinals as comparing does for one record.
  constexpr int64_t kSparsest = 8;
  const std::span<const Segment> segments = workspace.segments;
  if (segments.size() <= 1) {
    for_each_record(segments, [&](const Record* record) { *ordered++ = record; });
    return ordered;
  }
  int64_t least = kAfterAll;
  int64_t greatest = 0;
  int64_t count = 0;
  for (const Segment& segment : segments)
    count += static_cast<int64_t>(segment.end - segment.begin);
  std::vector<Workspace::Item>& items = workspace.items;
  items.resize(count);
  Workspace::Item* next = items.data();
  workspace.item_ends.clear();
  for (const Segment& segment : segments) {
    for_each_record({&segment, 1}, [&](const Record* record) {
      *next++ = {record->ordinal, record};
      least = std::min(least, record->ordinal);
      greatest = std::max(greatest, record->ordinal);
    });
    workspace.item_ends.push_back(next - items.data());
  }
  if (greatest - least > kSparsest * count) {
    merge_runs(items, workspace.spare_items, workspace.item_ends,
               [](const auto& a, const auto& b) { return a.ordinal < b.ordinal; });
    return std::ranges::transform(items, ordered, &Workspace::Item::record).out;
  }
  std::vector<uint32_t>& places = workspace.places;
  places.assign(greatest - least + 2, 0);
  for (const Workspace::Item& item : items) ++places[item.ordinal - least + 1];
  std::partial_sum(places.begin(), places.end(), places.begin());
  for (const Workspace::Item& item : items) ordered[places[item.ordinal - least]++] = item.record;
  return ordered + count;
}

}  // namespace

OrderedMerge::OrderedMerge(size_t fragment, std::vector<ShardOutput> outputs,
                           const std::optional<Stamp>& limit, size_t piece_records)
    : fragment_(fragment), outputs_(std::move(outputs)) {
  const auto count_while = [&](size_t shard, auto test) -> size_t {
    const auto indexes = std::views::iota(size_t{0}, outputs_[shard].count);
    return std::ranges::partition_point(
               indexes, [&](size_t index) { return test(stamp_of(outputs_[shard], index)); }) -
           indexes.begin();
  };
  std::vector<size_t> ends;
  for (size_t shard = 0; shard < outputs_.size(); ++shard) {
    const bool is_limited = limit && outputs_.size() > 1;
    ends.push_back(is_limited
                       ? count_while(shard, [&](const Stamp& stamp) { return stamp <= *limit; })
                       : outputs_[shard].count);
  }
  size_t pieces = (std::reduce(ends.begin(), ends.end()) + piece_records - 1) / piece_records;
  // So that each thread has as many.
  if (pieces > 1) pieces = (pieces + ends.size() - 1) / ends.size() * ends.size();
  const size_t largest = std::ranges::max_element(ends) - ends.begin();
  cuts_.emplace_back(outputs_.size());
  for (size_t piece = 1; piece < pieces; ++piece) {
    const size_t index = ends[largest] * piece / pieces;
    const Stamp first = stamp_of(outputs_[largest], index);
    std::vector<size_t> cut = cuts_.back();
    for (size_t shard = 0; shard < outputs_.size(); ++shard) {
      cut[shard] =
          shard == largest
              ? index
              : std::clamp(count_while(shard, [&](const Stamp& stamp) { return stamp < first; }),
                           cut[shard], ends[shard]);
    }
    cuts_.push_back(std::move(cut));
  }
  if (pieces != 0) cuts_.push_back(std::move(ends));
}

size_t OrderedMerge::records_before(size_t piece) const {
  return std::reduce(cuts_[piece].begin(), cuts_[piece].end());
}

Stamp OrderedMerge::stamp_of(const ShardOutput& output, size_t index) const {
  const Record& record = (*output.records)[index];
  const auto burst = std::ranges::upper_bound(output.bursts, index, {}, &Burst::end);
  Stamp stamp = burst != output.bursts.end() && burst->begin <= index
                    ? burst->stamp
                    : Stamp{position_of(record.tick, fragment_)};
  stamp.ordinal = record.ordinal;
  return stamp;
}

// The bursts become its parts, by their stamps, and what lies between them its segments.
void OrderedMerge::split_into_parts(size_t piece, Workspace& workspace) const {
  workspace.segments.clear();
  workspace.parts.clear();
  workspace.part_ends.clear();
  for (size_t shard = 0; shard < outputs_.size(); ++shard) {
    const auto& [records, count, bursts] = outputs_[shard];
    size_t next = cuts_[piece][shard];
    const size_t end = cuts_[piece + 1][shard];
    for (auto burst = std::ranges::upper_bound(bursts, next, {}, &Burst::end);
         next < end && burst != bursts.end() && burst->begin < end; ++burst) {
      if (next < burst->begin) workspace.segments.push_back({records, next, burst->begin});
      workspace.parts.push_back(
          {&burst->stamp, {records, std::max(next, burst->begin), std::min(end, burst->end)}});
      next = burst->end;
    }
    if (next < end) workspace.segments.push_back({records, next, end});
    workspace.part_ends.push_back(workspace.parts.size());
  }
  merge_runs(workspace.parts, workspace.spare_parts, workspace.part_ends,
             [](const auto& a, const auto& b) { return *a.stamp < *b.stamp; });
}

void OrderedMerge::order(size_t piece, Workspace& workspace,
                         std::vector<const Record*>& ordered) const {
  ordered.resize(records_before(piece + 1) - records_before(piece));
  if (outputs_.size() == 1) {
    workspace.segments = {{outputs_[0].records, cuts_[piece][0], cuts_[piece + 1][0]}};
    order_by_ordinal(workspace, ordered.data());
    return;
  }
  split_into_parts(piece, workspace);
  if (workspace.parts.empty()) {
    order_by_ordinal(workspace, ordered.data());
    return;
  }
  workspace.of_rows.resize(ordered.size());
  const Record** row = workspace.of_rows.data();
  const Record** const last_row = order_by_ordinal(workspace, row);
  const Record** next = ordered.data();
  for (auto part = workspace.parts.begin(); part != workspace.parts.end();) {
    const Stamp& stamp = *part->stamp;
    while (row != last_row && position_of((*row)->tick, fragment_) < stamp.position)
      *next++ = *row++;
    workspace.segments.assign(1, part++->segment);
    while (part != workspace.parts.end() && *part->stamp == stamp)
      workspace.segments.push_back(part++->segment);
    next = order_by_ordinal(workspace, next);
  }
  std::copy(row, last_row, next);
}

}  // namespace flowjit::exchange
