#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <span>
#include <utility>

#include "base/buffer.h"
#include "runtime/exchange/recorder.h"
#include "runtime/operators/context.h"
#include "runtime/operators/parallel_spec.h"

namespace flowjit::exchange {

using operators::Record;

struct EffectRecord {
  Record head;
  const Effect* effect;
};

inline size_t step_of(const Record& record) { return record.tick >> Record::kStepShift; }

// Where a tick is for a fragment: see Round.
inline int64_t position_of(int64_t tick, size_t fragment) {
  return (tick >> Record::kStepShift) * 2 + (tick >> (fragment - 1) & 1);
}

template <typename T>
const T& field_of(const Record& record, size_t offset) {
  return *reinterpret_cast<const T*>(reinterpret_cast<const std::byte*>(&record) + offset);
}

// Records side by side, which are added through an Outbox.
class RecordBuffer {
 public:
  // Empties it.
  void open(size_t stride, operators::Outbox& outbox) {
    stride_ = stride;
    keep(0, outbox);
  }
  // Makes it end after so many records.
  void keep(size_t count, operators::Outbox& outbox) const {
    outbox = {bytes_.data() + count * stride_,
              bytes_.data() + bytes_.capacity() / stride_ * stride_};
  }
  void make_room(operators::Outbox& outbox) {
    constexpr size_t kLeastRecords = 64;
    const size_t records = count(outbox);
    if ((records + 1) * stride_ > bytes_.capacity())
      bytes_.reserve(std::max(2 * records, kLeastRecords) * stride_);
    keep(records, outbox);
  }

  size_t stride() const { return stride_; }
  size_t count(const operators::Outbox& outbox) const {
    return (outbox.next - bytes_.data()) / stride_;
  }
  Record& operator[](size_t index) const {
    return *reinterpret_cast<Record*>(bytes_.data() + index * stride_);
  }
  const std::byte* data() const { return bytes_.data(); }

 private:
  Buffer<std::byte> bytes_;
  size_t stride_ = 1;
};

// Of whole words. A call of memcpy would take longer than most records do.
inline Record& copy_record(const Record& record, size_t size, std::byte* target) {
  const auto* const source = reinterpret_cast<const std::byte*>(&record);
  for (size_t at = 0; at + sizeof(Record) < size; at += sizeof(Record)) {
    std::memcpy(target + at, source + at, sizeof(Record));
    asm("");  // Or the compiler makes it that call.
  }
  std::memcpy(target + size - sizeof(Record), source + size - sizeof(Record), sizeof(Record));
  return *reinterpret_cast<Record*>(target);
}

// The records of one morsel, or one piece of a merge, for one shard.
struct alignas(operators::kCacheLine) Parcel : operators::Outbox {
  void open(size_t stride) { records.open(stride, *this); }
  size_t size() const { return records.count(*this); }
  Record& add(const Record& record) {
    if (next == end) records.make_room(*this);
    claim(next, kClaimAhead);
    return copy_record(record, records.stride(), std::exchange(next, next + records.stride()));
  }

  RecordBuffer records;
  int64_t first_ordinal = 0;  // Its records' count from it.
  int64_t marks = 0;
};

// Which shard of a fragment takes each record.
struct Routing {
  // `spare` is for a record that any shard can take.
  size_t shard_for(const Record& record, size_t spare) const {
    return is_keyed[record.channel] ? owners[record.group] : spare;
  }

  std::array<bool, Record::kEffect + 1> is_keyed{};  // By channel.
  std::array<uint8_t, Record::kKeyGroups> owners{};
};

}  // namespace flowjit::exchange
