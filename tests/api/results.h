#pragma once

#include <string>
#include <vector>

#include "flowjit/flowjit.hpp"

namespace flowjit::testing {

using Lines = std::vector<std::string>;

inline Timestamp at(int64_t seconds) { return Timestamp(std::chrono::seconds(seconds)); }

// Times are in seconds.
inline std::string show(const flowjit_value& value) {
  switch (value.type.kind) {
    case FLOWJIT_NULL:
      return "";
    case FLOWJIT_STRING:
      return {value.as.text.data, value.as.text.size};
    case FLOWJIT_FLOAT:
      return std::to_string(value.as.real);
    case FLOWJIT_TIME:
      return std::to_string(value.as.integer / 1'000'000);
    default:
      return std::to_string(value.as.integer);
  }
}

inline void append(const Rows& rows, Lines& lines) {
  for (size_t row = 0; row < rows.size(); ++row) {
    std::string& line = lines.emplace_back();
    for (size_t column = 0; column < rows.columns().size(); ++column) {
      line += (column == 0 ? "" : ",") + show(rows.value(row, column));
    }
  }
}

inline Lines pull_all(Instance& instance, size_t output = 0) {
  Lines lines;
  while (const std::optional<Rows> rows = instance.pull(output)) append(*rows, lines);
  return lines;
}

// The message of the Error that `action` throws, after its status; or "no error".
template <typename Action>
std::string failure_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return std::to_string(error.status()) + " " + error.what();
  }
  return "no error";
}

}  // namespace flowjit::testing

#define EXPECT_FAILS(statement, status, words)                                    \
  do {                                                                            \
    const std::string message = flowjit::testing::failure_of([&] { statement; }); \
    EXPECT_EQ(message[0] - '0', status) << message;                               \
    EXPECT_NE(message.find(words), std::string::npos) << message;                 \
  } while (false)
