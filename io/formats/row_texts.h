#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace flowjit::io {

// Labels rise, except in a JSON array that has several items on each of several lines.
std::optional<size_t> find_label(std::span<const int64_t> labels, int64_t label);

// The text of rows that a query holds and may yet reject, by their labels.
class RowTexts {
 public:
  RowTexts() = default;
  // From save().
  explicit RowTexts(std::string_view saved);

  // Labels must rise.
  void add(int64_t label, std::string_view text);
  std::optional<std::string> find(int64_t label) const;
  std::string save() const;

 private:
  std::string_view at(size_t row) const;

  std::vector<int64_t> labels_;
  std::vector<size_t> ends_;
  std::string texts_;
};

}  // namespace flowjit::io
