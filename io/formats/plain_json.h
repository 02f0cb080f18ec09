#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "runtime/nested/json_reader.h"

namespace flowjit::io {

// Reads nested values as most programs write them: without escapes, with the fields in their
// struct's order, and with at most one space after a comma or a colon. The text is valid and
// padded.
class PlainJson {
 public:
  // `general` reads the parts of rarer types.
  PlainJson(Type type, JsonReader& general) : root_(node_of(type, "")), general_(general) {}

  // Nothing if the general reader must decide. The value lasts until the next call.
  std::optional<std::string_view> read(std::string_view text);

 private:
  struct Node {
    Type type;
    std::string key;  // Of a member: `"name":`, padded to whole words.
    size_t key_size = 0;
    std::vector<Node> parts;
  };
  // Where a call has come to. `in` is null after a failure.
  struct Place {
    const char* in;
    char* out;
  };

  static Node node_of(Type type, const std::string& name);
  Place read_value(const Node& node, Place at, uint32_t* ends);
  Place read_list(const Node& list, Place at, uint32_t* ends);
  Place read_struct(const Node& whole, Place at, uint32_t* ends);
  Place read_rare(Type type, Place at);

  Node root_;
  JsonReader& general_;
  Buffer<char> out_;
  Buffer<uint32_t> ends_;  // Of the parts of the values that are open.
  const char* in_end_ = nullptr;
  const char* out_end_ = nullptr;
};

}  // namespace flowjit::io
