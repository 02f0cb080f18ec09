#pragma once

#include <cassert>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/state/meter.h"
#include "runtime/value.h"

namespace flowjit::state {

class Layout;
struct CollectionSpec;

// The numbers are written in snapshots.
enum class Storage : uint8_t {
  Byte = 0,
  Word = 1,
  TwoWords = 2,
  ThreeWords = 3,
  Text = 4,        // A StoredText.
  Collection = 5,  // A Collection*, null while it is empty.
  Ring = 6,
  Block = 7,  // Null, or the address of plain bytes, whose first word counts them. It is not saved.
};

Storage storage_of(Type type);
size_t size_of(Storage storage);

struct Field {
  static constexpr uint32_t kAbsent = UINT32_MAX;

  // What a snapshot's reader must know beyond the type.
  enum class Meaning : uint8_t {
    Value,
    Extreme,   // It was chosen by the order of its type.
    LastTick,  // A time that ends a period, as window_last does.
    Ticks,     // A float that counts them.
    SquaredTicks,
    Origin,  // Origin::bits
    Gap,     // Set where totals lack some of their rows, so also if a snapshot lacks the field.
  };

  std::string name;  // Snapshots know it by this, or by one of its aliases.
  Storage storage = Storage::Word;
  Type type = kInt;
  bool nullable = false;
  bool saved = true;      // Otherwise it is rebuilt on restoring.
  bool is_fresh = false;  // What a snapshot has under its name is something else.
  Meaning meaning = Meaning::Value;
  std::vector<std::string> aliases;
  Value initial;  // If null, a field that is not nullable starts as zeros.
  std::shared_ptr<const CollectionSpec> collection;
  std::shared_ptr<const Layout> items;  // Of a ring.

  // Set by the layout.
  uint32_t offset = kAbsent;
  uint32_t null_offset = kAbsent;  // Of a byte that is 1 for null.

  // A nullable field for values of the language.
  static Field of(std::string name, Type type);

  bool exists() const { return offset != kAbsent; }
  Field moved_by(uint32_t distance) const;

  template <typename T = int64_t>
  T& in(std::byte* record) const {
    assert(exists() && sizeof(T) <= size_of(storage));
    return *reinterpret_cast<T*>(record + offset);
  }
  template <typename T = int64_t>
  const T& in(const std::byte* record) const {
    assert(exists() && sizeof(T) <= size_of(storage));
    return *reinterpret_cast<const T*>(record + offset);
  }
  Datum read(const std::byte* record) const;
  // For a record that owns nothing: a text is borrowed.
  void lend(std::byte* record, const Datum& value) const;
  // The layout of a ring's or a collection's items; otherwise null.
  const Layout* item_layout() const;
};

// The shape of a record of state. Generated code reads and writes its fields directly; with this
// description the runtime can make, copy, free and save a record of any query.
class Layout {
 public:
  // Keys come first: their words, then a null byte for each. A null key's words are zero.
  void add_keys(std::vector<Field> keys);
  Field add(Field field);
  // Adds the fields of `part`, keeping their distances. Returns where they start.
  uint32_t embed(const Layout& part, bool saved = true);

  size_t size() const { return blank_.size(); }
  const std::vector<Field>& fields() const { return fields_; }
  std::span<const Field> keys() const { return {fields_.data(), key_count_}; }
  size_t key_words() const { return key_words_; }
  size_t key_size() const { return key_words_ * sizeof(int64_t) + key_count_; }
  bool owns_memory() const { return !owners_.empty(); }
  // A new record, but for its key. It is empty if copying its bytes is not enough to make one.
  std::span<const std::byte> blank() const {
    return {blank_.data(), initial_texts_.empty() ? size() : 0};
  }

  // These three write a record that holds nothing yet. `key` may be null. `copy` is for records
  // without collections or rings.
  void create(std::byte* record, const std::byte* key, Meter& meter) const;
  void copy(std::byte* record, const std::byte* source, Meter& meter) const;
  // Fetches what a row is likely to touch of the memory that the record owns.
  void prefetch_owned(const std::byte* record) const;
  // Frees what the record owns, and leaves those fields empty.
  void release(std::byte* record, Meter& meter) const;

 private:
  uint32_t reserve(size_t bytes);
  void place(const Field& field);
  void own_texts(std::byte* record, Meter& meter) const;

  std::vector<Field> fields_;
  std::vector<size_t> owners_;  // The fields that may hold heap memory.
  std::vector<std::byte> blank_;
  std::vector<std::shared_ptr<const std::string>> initial_texts_;  // `blank_` points into them.
  size_t key_count_ = 0;
  size_t key_words_ = 0;
  uint32_t next_byte_ = 0;  // Bytes share a word until it is full.
};

}  // namespace flowjit::state
