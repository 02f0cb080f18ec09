#pragma once

#include <functional>
#include <span>
#include <vector>

#include "compiler/codegen/state/records.h"

namespace flowjit::codegen {

// A row's key in registers, and its inline probe of a state::KeyTable.
class KeyProbe {
 public:
  // `layout` is that of the table's records.
  KeyProbe(const Site& site, const state::Layout& layout, std::span<const plan::ColumnId> columns,
           const Row& row);
  KeyProbe(const Site& site, const state::Layout& layout, const Scalar& value);

  ir::Value has_null() const;
  // The key as a record in memory, for a primitive.
  ir::Value spill() const;

  // The key's record, or else what `if_absent` gives.
  ir::Value find(ir::Value table, const std::function<ir::Value()>& if_absent,
                 ir::Odds absent = ir::Odds::Rare) const;
  ir::Value find_or_insert(ir::Value table,
                           const std::function<void(ir::Value record)>& if_new = {}) const;

  // As state::KeyTable has it.
  ir::Value hash(ir::Value multiplier) const;
  // The words of the key's text at this place among its texts, with the hash of a long one.
  TextWords text(size_t index) const {
    return {words_[texts_[index].word], words_[texts_[index].word + 1]};
  }
  // The slot at which the search starts.
  ir::Value home(ir::Value table) const;
  // A guess, by one word, at whether the record is the key's.
  ir::Value may_be_in(ir::Value record) const;

 private:
  struct TextKey {
    size_t word;  // The first of its two.
    ir::Value bytes;
    ir::Value compares_bytes;  // As it must if it is long.
  };

  void add(const Scalar& key);
  void add_text(const Scalar& key);
  void write_to(ir::Value key) const;
  // Also gives `if_absent` the empty slot that ended the search, and how many it had passed.
  ir::Value search(ir::Value table, const std::function<ir::Value(ir::Value, ir::Value)>& if_absent,
                   ir::Odds absent) const;
  ir::Value append(ir::Value table, ir::Value slot) const;
  void jump_if_same(ir::Value record, ir::Label same) const;
  void jump_if_text_differs(const TextKey& text, ir::Value record, ir::Label differs) const;

  Site site_;
  const state::Layout& layout_;
  std::vector<ir::Value> words_;
  std::vector<ir::Value> nulls_;
  std::vector<TextKey> texts_;
};

ir::Value slot_address(ir::Value table, ir::Value slot);
// The record of a pool at a state::Ref, which is an I32.
ir::Value record_at(ir::Value pool, ir::Value ref);

}  // namespace flowjit::codegen
