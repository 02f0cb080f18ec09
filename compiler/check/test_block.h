#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/type.h"
#include "runtime/source_span.h"

// A `test` block, as docs/testing.md describes it.
namespace flowjit {

// Padding is trimmed, quotes are undone, and a time of day has been given the date 1970-01-01.
struct TestTable {
  std::vector<std::string> header;
  // Each as long as the header. An empty cell without quotes has no value.
  std::vector<std::vector<std::optional<std::string>>> rows;
};

enum class TestStepKind : uint8_t {
  Given,        // Push `table` to the input `stream`.
  Watermark,    // Move the watermark of the input `stream`, or of all inputs, to `nanos`.
  Clock,        // Move the wall clock, which starts at 0, to `nanos`.
  End,          // End the input `stream`, or all inputs.
  Expect,       // The output `stream` has given just `table` since its last Expect.
  ExpectError,  // Compiling, or a step before this one, has failed with `text` in its message.
};

struct TestStep {
  TestStepKind kind = TestStepKind::Given;
  Span span;
  std::string stream;  // Empty for the only input, all inputs, or the main output.
  TestTable table;     // Expect compares only the columns named. `nothing` has no header.
  bool any_order = false;
  Int128 nanos = 0;
  std::string text;
};

struct TestBlock {
  std::string name;
  Span span;
  std::vector<TestStep> steps;
};

}  // namespace flowjit
