#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "runtime/snapshot/heading.h"
#include "runtime/state/layout.h"

// A snapshot's table of contents, as docs/checkpoint-format.md describes it.
namespace flowjit::snapshot {

inline constexpr int64_t kVersion = 2;
inline constexpr size_t kKeyGroups = 128;

struct FieldShape;
using Shape = std::vector<FieldShape>;

struct FieldShape {
  Texts ids;
  state::Storage storage = state::Storage::Word;
  Type type = kInt;
  bool nullable = false;
  Shape items;  // Of a ring or a collection.
};

Shape shape_of(const state::Layout& layout);
// Null if no field has the id.
const FieldShape* find(const Shape& shape, std::string_view id);

struct Timer {
  bool is_event = true;
  int64_t time = 0;
  int64_t serial = 0;  // It orders the timers of one time.
  int64_t parts = 0;   // A bit for each of the stage's "triggers" that set it.
};

// The records of one key group, by ordinal.
struct Group {
  size_t number = 0;
  size_t records = 0;
  size_t begin = 0;  // In Contents::bytes.
  size_t end = 0;
};

// The records of one window or slice, or all of a section's.
struct Table {
  int64_t start = 0;
  int64_t end = 0;
  std::vector<Group> groups;

  size_t records() const;
};

struct Section {
  std::string name;
  Shape shape;
  bool has_timers = false;
  std::vector<Table> tables;
};

// The state of one stage, input or output, or of the host.
struct Part : Heading {
  std::map<std::string, std::vector<int64_t>, std::less<>> numbers;
  std::vector<Section> sections;

  // `absent` if there is none.
  int64_t number(std::string_view name, int64_t absent = 0, size_t index = 0) const;
  std::span<const int64_t> all(std::string_view name) const;
  const Section* section(std::string_view name) const;
  bool has_records() const;
};

struct Contents {
  std::string_view bytes;
  std::shared_ptr<const std::string> owned;  // The bytes, if they are not the caller's.
  std::vector<Part> parts;

  // Null if there is none.
  const Part* find(std::string_view kind, std::string_view identity = "") const;
};

// All of these throw SnapshotError.
[[noreturn]] void fail_as_damaged();
inline void expect(bool is_sound) {
  if (!is_sound) fail_as_damaged();
}
inline ByteReader reader_of(std::string_view bytes) { return {bytes, fail_as_damaged}; }

// Every version has the same header and checksum.
struct Envelope {
  int64_t version;
  std::string_view body;
};
inline constexpr size_t kHeaderBytes = 24;
std::string header(size_t length);
Envelope open_envelope(std::string_view snapshot);

void write_contents(const std::vector<Part>& parts, ByteWriter& out);
// Of a snapshot of this version, whose envelope is sound.
Contents read_contents(std::string_view snapshot);

}  // namespace flowjit::snapshot
