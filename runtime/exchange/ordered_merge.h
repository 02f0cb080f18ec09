#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "runtime/exchange/records.h"
#include "runtime/operators/operator.h"

namespace flowjit::exchange {

// When one thread would have given a record. Two that are equal are of one key, and so of one
// shard.
struct Stamp {
  static constexpr int64_t kRow = kAfterAll;

  int64_t position = 0;
  int64_t pass = kRow;  // Which stage the watermark had come to, unless a row caused the record.
  operators::Firing firing;
  int64_t ordinal = 0;

  friend auto operator<=>(const Stamp&, const Stamp&) = default;
};

// Records that the watermark or the clock brought, and whose stamps differ only in their ordinals.
struct Burst {
  Stamp stamp;  // With ordinal 0.
  size_t begin = 0;
  size_t end = 0;
};

// What a shard has given, by rising stamps. A record outside the bursts was caused by a row.
struct ShardOutput {
  const RecordBuffer* records = nullptr;
  size_t count = 0;
  std::span<const Burst> bursts;
};

// Puts the records of a fragment's shards in the order of one thread, in pieces that threads share.
class OrderedMerge {
 public:
  // Records that lie side by side.
  struct Segment {
    const RecordBuffer* records;
    size_t begin;
    size_t end;
  };
  // One thread's memory, kept from piece to piece.
  struct alignas(operators::kCacheLine) Workspace {
    struct Part {
      const Stamp* stamp;
      Segment segment;
    };
    struct Item {
      int64_t ordinal;
      const Record* record;
    };

    std::vector<Segment> segments;
    std::vector<Part> parts;
    std::vector<Part> spare_parts;
    std::vector<Item> items;
    std::vector<Item> spare_items;
    std::vector<size_t> part_ends;
    std::vector<size_t> item_ends;
    std::vector<uint32_t> places;
    std::vector<const Record*> of_rows;
    std::vector<const Record*> ordered;  // For a caller that is soon done with them.
  };

  // Records after the `limit` are left out.
  OrderedMerge(size_t fragment, std::vector<ShardOutput> outputs, const std::optional<Stamp>& limit,
               size_t piece_records);

  size_t pieces() const { return cuts_.size() - 1; }
  size_t records_before(size_t piece) const;
  size_t taken_from(size_t shard) const { return cuts_.back()[shard]; }
  void order(size_t piece, Workspace& workspace, std::vector<const Record*>& ordered) const;

 private:
  Stamp stamp_of(const ShardOutput& output, size_t index) const;
  void split_into_parts(size_t piece, Workspace& workspace) const;

  size_t fragment_;
  std::vector<ShardOutput> outputs_;
  std::vector<std::vector<size_t>> cuts_;  // By piece and shard, where it begins.
};

}  // namespace flowjit::exchange
