#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/inference/field.h"
#include "io/parts/part_files.h"

// What a checkpoint's positions tell without the files or topics that they are in.
namespace flowjit::job {

struct SavedInput {
  explicit SavedInput(std::string_view position);

  bool is_topic = false;
  bool has_header = false;  // So its rows bring no further columns.
  std::vector<io::Field> fields;
  std::string place;  // "line 42", or "topic orders at offsets 7, 9"
};

struct SavedOutput {
  // An empty position is that of an output that has none.
  explicit SavedOutput(std::string_view position);

  bool is_topic = false;
  bool is_file = false;  // One that is cut back on resuming, unlike stdout.
  int64_t bytes = 0;
  std::optional<io::PartsPosition> parts;
};

}  // namespace flowjit::job
