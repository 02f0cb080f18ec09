#pragma once

#include <functional>
#include <map>
#include <vector>

#include "runtime/engine.h"
#include "runtime/snapshot/contents.h"
#include "runtime/snapshot/loader.h"

namespace flowjit::snapshot {

// Calls `take(ordinal, in)` for each of the table's records, from all its key groups by ordinal.
void for_each_record(const Contents& contents, const Table& table,
                     const std::function<void(int64_t, ByteReader&)>& take);
void read_timers(ByteReader& in, std::vector<Timer>& timers);

// One part of a snapshot, as the program that restores it sees it.
struct Reader {
  struct Record {
    const Table& table;
    int64_t ordinal;
    // Must be called once, with a record that was just created. Gives its timers as they are saved.
    const std::function<std::span<const Timer>(std::byte*)>& load;
  };

  // For each record of the section, if there is one.
  void read(std::string_view section, const state::Layout& layout, state::Meter& meter,
            const std::function<void(const Record&)>& take) const;

  int64_t time(std::string_view name, size_t index = 0) const {
    return conversion.time(part.number(name, kBeforeAll, index));
  }
  int64_t watermark(std::string_view name, size_t index = 0) const {
    return conversion.watermark(part.number(name, kBeforeAll, index));
  }
  int64_t count(std::string_view name) const {
    expect(part.number(name) >= 0 && part.number(name) <= kAfterAll / 2);
    return part.number(name);
  }

  const Contents& contents;
  const Part& part;
  const Conversion& conversion;
};

// What an engine goes on from. A stage that has no part starts empty.
struct Resumption {
  const Contents* contents = nullptr;
  Conversion conversion;
  std::map<StageId, const Part*> parts;
  bool is_upgrade = false;
  // Rows up to this time wait outside the engine without all their columns.
  int64_t unknown_until = kBeforeAll;
};

// A stage's saved state does not fit it.
struct StageRefused : SnapshotError {
  StageRefused(const Part& part, const std::string& why) : SnapshotError(why), part(part) {}
  const Part& part;
};

}  // namespace flowjit::snapshot
