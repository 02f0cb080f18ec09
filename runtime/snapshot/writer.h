#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "runtime/snapshot/contents.h"
#include "runtime/state/record_pool.h"

namespace flowjit::snapshot {

// One table's records, in the order that restoring must keep.
struct Records {
  size_t count = 0;
  std::function<const std::byte*(size_t index)> at;  // The record lasts until the next call.
  std::span<const state::Field> keys;                // Which give its key group.
  const state::Field* ordinal = nullptr;             // Without one, its index serves.
  int64_t start = 0;
  int64_t end = 0;
  std::function<void(size_t index, std::vector<Timer>&)> add_timers;
  // Writes this ring, whose rows lie elsewhere.
  const state::Field* ring = nullptr;
  std::function<void(size_t index)> write_ring;

  // It borrows `refs`.
  static Records of(const state::RecordPool& pool, std::span<const state::Ref> refs,
                    const state::Field* ordinal = nullptr);
};

// Writes a snapshot a key group at a time, and holds none of it but its table of contents.
class Writer {
 public:
  // The sink gets a blank header first.
  explicit Writer(ByteWriter::Sink sink);
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;

  // The part lasts until the next one begins.
  Part& begin_part(const Heading& heading);
  Part& part() { return parts_.back(); }
  // For state that lies in shards: all that `write` saves goes to one part. Each of its numbers is
  // the greatest that was saved, and a key group may be listed once for each shard.
  void write_as_one_part(size_t shards, const std::function<void(size_t shard)>& write);
  void begin_section(std::string name, const state::Layout& layout, bool has_timers = false);
  void write(const Records& records);
  // Returns the header, for the caller to put in place of the blank one.
  std::string finish();

  // For Records::write_ring.
  ByteWriter& bytes() { return out_; }
  void write_record(const state::Layout& layout, const std::byte* record);

  // If set, it gives each record a number below 256 in place of its key group.
  std::function<uint8_t(std::span<const state::Field> keys, const std::byte* record)> group_of;

 private:
  void write_field(const state::Field& field, const std::byte* record, ByteWriter& out);
  std::vector<uint8_t> groups_of(const Records& records);
  void write_entry(const Records& records, size_t index);

  ByteWriter out_;
  unsigned long checksum_ = 0;  // Of all after the header.
  std::vector<Part> parts_;
  const state::Layout* layout_ = nullptr;
  std::vector<Timer> timers_;
};

void write_timers(std::span<const Timer> timers, ByteWriter& out);
// The whole snapshot that `write` makes.
std::string in_memory(const std::function<void(Writer&)>& write);

}  // namespace flowjit::snapshot
