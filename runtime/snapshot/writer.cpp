#include "runtime/snapshot/writer.h"

#include <zlib.h>

#include <algorithm>

#include "runtime/state/collection.h"
#include "runtime/state/ring.h"
#include "runtime/state/stored_text.h"

namespace flowjit::snapshot {
namespace {

using state::Field;

constexpr size_t kBatchRecords = 64;

uLong add_to_checksum(uLong checksum, std::string_view bytes) {
  return crc32_z(checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

void absorb(Section& section, Section& more) {
  std::map<std::pair<int64_t, int64_t>, size_t> known;
  for (const Table& table : section.tables)
    known.emplace(std::pair(table.start, table.end), known.size());
  for (Table& table : more.tables) {
    const auto found = known.find({table.start, table.end});
    if (found == known.end()) {
      section.tables.push_back(std::move(table));
    } else {
      std::ranges::copy(table.groups, std::back_inserter(section.tables[found->second].groups));
    }
  }
}

void absorb(Part& part, Part& more) {
  for (const auto& [name, numbers] : more.numbers) {
    std::vector<int64_t>& own = part.numbers.try_emplace(name, numbers).first->second;
    std::ranges::transform(own, numbers, own.begin(), std::ranges::max);
  }
  for (size_t index = 0; index < part.sections.size(); ++index) {
    absorb(part.sections[index], more.sections.at(index));
  }
}

}  // namespace

Records Records::of(const state::RecordPool& pool, std::span<const state::Ref> refs,
                    const Field* ordinal) {
  return {refs.size(),          [&pool, refs](size_t index) { return pool.at(refs[index]); },
          pool.layout().keys(), ordinal != nullptr && ordinal->exists() ? ordinal : nullptr,
          pool.start,           pool.end};
}

Writer::Writer(ByteWriter::Sink sink)
    : out_([this, sink = std::move(sink)](std::string_view bytes) {
        checksum_ = add_to_checksum(checksum_, bytes);
        sink(bytes);
      }) {
  out_.raw(header(0).data(), kHeaderBytes).flush();
  checksum_ = 0;
}

Part& Writer::begin_part(const Heading& heading) { return parts_.emplace_back(Part{heading}); }

void Writer::write_as_one_part(size_t shards, const std::function<void(size_t)>& write) {
  write(0);
  for (size_t shard = 1; shard < shards; ++shard) {
    write(shard);
    absorb(parts_[parts_.size() - 2], parts_.back());
    parts_.pop_back();
  }
}

void Writer::begin_section(std::string name, const state::Layout& layout, bool has_timers) {
  part().sections.push_back({std::move(name), shape_of(layout), has_timers});
  layout_ = &layout;
}

std::vector<uint8_t> Writer::groups_of(const Records& records) {
  std::vector<uint8_t> groups(records.count);
  ByteWriter key;
  for (size_t index = 0; !records.keys.empty() && index < records.count; ++index) {
    const std::byte* const record = records.at(index);
    if (group_of) {
      groups[index] = group_of(records.keys, record);
      continue;
    }
    key.bytes().clear();
    for (const Field& field : records.keys) write_field(field, record, key);
    groups[index] = add_to_checksum(0, key.bytes()) % kKeyGroups;
  }
  return groups;
}

void Writer::write(const Records& records) {
  if (records.count == 0) return;
  const std::vector<uint8_t> groups = groups_of(records);
  const std::string_view all(reinterpret_cast<const char*>(groups.data()), groups.size());
  Table table{records.start, records.end};
  std::vector<size_t> batch;
  for (size_t number = 0, last = std::ranges::max(groups); number <= last; ++number) {
    Group group{number, 0, out_.size()};
    // Searching a byte for each record costs less memory than a list for each group.
    const auto next = [&](size_t from) { return all.find(static_cast<char>(number), from); };
    for (size_t index = next(0); index != all.npos; group.records += batch.size()) {
      for (batch.clear(); index != all.npos && batch.size() < kBatchRecords;
           index = next(index + 1)) {
        batch.push_back(index);
      }
      // A group's records lie far apart, so a batch of them is fetched at once.
      for (const size_t each : batch) {
        const std::byte* const record = records.at(each);
        __builtin_prefetch(record);
        __builtin_prefetch(record + layout_->size() - 1);
      }
      for (const size_t each : batch) write_entry(records, each);
    }
    group.end = out_.size();
    if (group.records != 0) table.groups.push_back(group);
  }
  part().sections.back().tables.push_back(std::move(table));
}

void Writer::write_entry(const Records& records, size_t index) {
  const std::byte* const record = records.at(index);
  out_.number(records.ordinal != nullptr ? records.ordinal->in(record)
                                         : static_cast<int64_t>(index) + 1);
  for (const Field& field : layout_->fields()) {
    if (records.ring != nullptr && field.offset == records.ring->offset) {
      records.write_ring(index);
    } else if (field.saved) {
      write_field(field, record, out_);
    }
  }
  if (!part().sections.back().has_timers) return;
  timers_.clear();
  records.add_timers(index, timers_);
  write_timers(timers_, out_);
}

void Writer::write_record(const state::Layout& layout, const std::byte* record) {
  for (const Field& field : layout.fields()) {
    if (field.saved) write_field(field, record, out_);
  }
}

void Writer::write_field(const Field& field, const std::byte* record, ByteWriter& out) {
  if (field.nullable) {
    const bool is_null = record[field.null_offset] != std::byte{0};
    out.flag(is_null);
    if (is_null) return;
  }
  if (field.storage == state::Storage::Text) {
    out.text(field.in<state::StoredText>(record).view());
  } else if (field.collection) {
    const auto* const items = field.in<state::Collection*>(record);
    out.number(items != nullptr ? 1 : 0);
    if (items == nullptr) return;
    out.count(items->size());
    items->for_each([&](const std::byte* item) { write_record(field.collection->item, item); });
  } else if (field.items) {
    const auto& ring = field.in<state::Ring>(record);
    out.number(ring.head).number(ring.tail - ring.head);
    for (int64_t number = ring.head; number < ring.tail; ++number) {
      write_record(*field.items, ring.at(*field.items, number));
    }
  } else {
    out.raw(record + field.offset, size_of(field.storage));
    if (field.meaning == Field::Meaning::Gap && field.in<uint8_t>(record) != 0) {
      part().numbers.try_emplace("has gaps", 1, 1);
    }
  }
}

std::string Writer::finish() {
  write_contents(parts_, out_);
  out_.flush();
  std::string whole = header(out_.size() + sizeof(int64_t));
  const auto length = static_cast<z_off_t>(out_.size() - kHeaderBytes);
  out_.count(crc32_combine(add_to_checksum(0, whole), checksum_, length)).flush();
  return whole;
}

void write_timers(std::span<const Timer> timers, ByteWriter& out) {
  out.count(timers.size());
  for (const auto [is_event, time, serial, parts] : timers) {
    out.flag(is_event).number(time).number(serial).number(parts);
  }
}

std::string in_memory(const std::function<void(Writer&)>& write) {
  std::string bytes;
  Writer writer([&](std::string_view piece) { bytes += piece; });
  write(writer);
  const std::string head = writer.finish();
  std::ranges::copy(head, bytes.begin());
  return bytes;
}

}  // namespace flowjit::snapshot
