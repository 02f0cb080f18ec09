#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "runtime/state/collection.h"
#include "runtime/state/key_table.h"

// The lists and maps that handlers change in place. A list is a Ring, and a map a Collection, which
// is null until it has had a key.
namespace flowjit::state {

Field container_field(std::string name, Type type);
inline bool is_container(const Field& field) {
  return field.type.is_nested() && field.item_layout() != nullptr;
}

// To and from a value, as nested/parts.h has it. The first throws length_error if that is too
// large.
Text pack(const Field& container, const std::byte* record, Scratch& scratch);
void unpack(const Field& container, std::byte* record, Text value, Meter& meter);

// Generated code probes and fills `table` inline, and numbers each new key from `keys_added`.
class OrderedMap final : public Collection {
 public:
  struct Offsets {
    int64_t table;  // Of its TableView.
    int64_t keys_added;
  };
  // From the address of the Collection.
  static Offsets offsets();

  OrderedMap(const CollectionSpec& spec, Meter& meter);

  size_t size() const override { return table_.size(); }
  void for_each(const Visit& visit) const override;
  void adopt(std::byte* item) override;
  void absorb(Collection& other) override;

 private:
  KeyTable table_;
  int64_t keys_added_ = 0;
};

}  // namespace flowjit::state
