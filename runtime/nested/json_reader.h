#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "runtime/nested/json_cursor.h"
#include "runtime/nested/parts.h"

namespace flowjit {

// Reads JSON text as a value of a type.
class JsonReader {
 public:
  enum class Fit : uint8_t {
    // The value would be written back as the same JSON. So "7" is no int, and an object has no
    // field that its struct lacks.
    Exact,
    // As for a declared type: "7" is an int, any value has a text, and other fields are left out.
    Loose,
  };

  JsonReader(Zone zone, Fit fit) : zone_(std::move(zone)), fit_(fit) {}

  // The value lasts until the next call.
  std::optional<Datum> read(std::string_view text, Type type);
  // A value of another type, by way of its JSON. Its times count the ticks of `from_zone`.
  std::optional<Datum> convert(Type from, const Datum& value, const Zone& from_zone, Type to);

  // Why the last one gave nothing, as in `[2].qty is "many", which is not an int`.
  std::string misfit() const;
  // Whether nanoseconds would have helped.
  bool needs_nanos() const { return needs_nanos_; }

 private:
  bool add(JsonCursor& in, Type type);
  bool add_list(JsonCursor& in, Type element);
  bool add_map(JsonCursor& in, Type map);
  bool add_struct(JsonCursor& in, Type type);
  bool add_other_members(JsonCursor& in, Type type, size_t first);
  bool read_scalar(JsonCursor& in, Type type, Datum& value);
  std::optional<Datum> parse(std::string_view text, Type type);
  std::optional<Datum> parse_time(std::string_view text);
  bool refuse(JsonCursor in, Type type);
  bool within(const std::string& step);
  const std::vector<std::string>& keys_of(Type type);

  Zone zone_;
  Fit fit_;
  PartsWriter parts_;
  TextBuffer converted_;
  std::string unescaped_;
  std::string bytes_;
  // By struct, how each member's field starts in compact JSON.
  std::unordered_map<const TypeShape*, std::vector<std::string>> keys_;
  std::pair<const TypeShape*, const std::vector<std::string>*> last_keys_{};
  std::string place_;
  std::string cause_;  // Empty if the text is not JSON.
  bool needs_nanos_ = false;
};

}  // namespace flowjit
