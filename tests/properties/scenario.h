#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "runtime/value.h"

namespace flowjit::properties {

using Cells = std::vector<Value>;

struct Column {
  std::string name;
  Type type;
  // Tame values are small enough that sums of them neither overflow nor cancel. Inexact ones may
  // differ between engines in their last bits, so nothing may depend on them.
  enum class Nature : uint8_t { Tame, Wild, Inexact } nature = Nature::Tame;
};

// Something that the host does.
struct Event {
  // At a Pause the results so far are compared, so rows must also come at the same moment.
  enum class Kind : uint8_t { Row, Clock, Watermark, Pause } kind = Kind::Row;
  size_t input = 0;
  Cells cells;
  int64_t time = 0;
};

struct Output {
  std::string name;
  bool ordered = true;  // Whether the language fixes the order of all its rows.
};

// A query and all that is fed to it. Every input has the columns of `input_columns`.
struct Scenario {
  std::string query;
  std::vector<std::string> inputs;
  std::vector<Output> outputs;
  int64_t first_clock = 0;
  std::vector<Event> events;
};

std::span<const Column> input_columns();

std::string describe(const Cells& cells);
// The query with a `test` block that replays the events.
std::string describe(const Scenario& scenario);

}  // namespace flowjit::properties
