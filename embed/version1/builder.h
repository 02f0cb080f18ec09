#pragma once

#include <functional>

#include "compiler/plan/plan.h"
#include "runtime/snapshot/contents.h"

namespace flowjit::embed::version1 {

// The contents in the making. All records are put in the first key group.
struct Builder {
  snapshot::Part& part() { return contents.parts.back(); }
  snapshot::Part& begin_part(const snapshot::Heading& heading) {
    return contents.parts.emplace_back(snapshot::Part{heading});
  }
  void begin_section(std::string name, snapshot::Shape shape, bool has_timers = false) {
    part().sections.push_back({std::move(name), std::move(shape), has_timers});
  }
  // `write(ordinal)` writes one record, starting with that ordinal or one of its own.
  void add_table(size_t records, const std::function<void(int64_t)>& write, int64_t start = 0,
                 int64_t end = 0) {
    const size_t begin = out.size();
    for (size_t index = 1; index <= records; ++index) write(static_cast<int64_t>(index));
    if (records != 0)
      part().sections.back().tables.push_back({start, end, {{0, records, begin, out.size()}}});
  }
  snapshot::Contents finish() && {
    contents.owned = std::make_shared<const std::string>(std::move(out.bytes()));
    contents.bytes = *contents.owned;
    return std::move(contents);
  }

  snapshot::Contents contents;
  ByteWriter out;
};

void migrate_engine(std::string_view bytes, const plan::Plan& checked, Builder& builder);

}  // namespace flowjit::embed::version1
