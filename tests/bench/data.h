#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "flowjit/arrow.h"

namespace bench {

inline constexpr int64_t kSecond = 1'000'000;
inline constexpr int64_t kRowSpacing = 100;  // Microseconds: 10 rows a millisecond.

// In Arrow's layout.
struct Column {
  std::string name;
  std::string format;
  std::vector<int64_t> ints;  // Also times, and the offsets of strings.
  std::vector<double> floats;
  std::string text;
  std::vector<uint8_t> validity;  // Empty if no value is null.

  std::string_view string_at(size_t row) const {
    return {text.data() + ints[row], static_cast<size_t>(ints[row + 1] - ints[row])};
  }
};

struct Table {
  std::string name;
  size_t rows = 0;
  std::vector<Column> columns;

  const Column& operator[](std::string_view column) const;
  void shift_times(int64_t micros);
  // For the other peers, a file of each column's raw 8-byte values or offsets, and one of its text.
  void dump(const std::string& folder) const;
};

// Reads the files of `dump`. The first column holds times, and the others ints.
Table load(const std::string& folder, std::string name, const std::vector<std::string>& columns);

// ts, key and value: a time, a random int and a random float with two decimals.
Table make_events(std::string name, size_t rows, int64_t keys, int64_t spacing = kRowSpacing);
// Moves 5% of the rows back in time, by up to a second.
void disorder(Column& times);
// Makes 5% of the values null.
void add_nulls(Column& floats);

// The Yahoo Streaming Benchmark's: ts, ad_id and event_type; ad_id and campaign_id.
Table make_ad_events(size_t rows);
Table make_ads();

// Presents ranges of a table's rows as Arrow struct arrays, without copying them.
class ArrowView {
 public:
  explicit ArrowView(const Table& table);
  ArrowView(const ArrowView&) = delete;
  ArrowView& operator=(const ArrowView&) = delete;

  const ArrowSchema& schema() const { return schema_; }
  // `begin` is a multiple of 8. The result lasts until the next call.
  const ArrowArray& slice(size_t begin, size_t end);

 private:
  struct Child {
    ArrowSchema schema;
    ArrowArray array;
    const void* buffers[3];
  };

  const Table& table_;
  std::vector<Child> children_;
  std::vector<ArrowSchema*> child_schemas_;
  std::vector<ArrowArray*> child_arrays_;
  const void* no_validity_ = nullptr;
  ArrowSchema schema_{};
  ArrowArray array_{};
};

}  // namespace bench
