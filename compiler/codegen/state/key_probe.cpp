#include "compiler/codegen/state/key_probe.h"

#include <cstring>
#include <limits>

#include "compiler/codegen/state/records.h"
#include "runtime/state/key_table.h"

namespace flowjit::codegen {

using ir::Kind;
using state::TableView;

namespace {

// For a larger record, a call costs little beside the copy, and keeps the loop short.
constexpr size_t kLargestAppended = 128;

ir::Value slot_address(ir::Value table, ir::Value slot) {
  return table.at(offsetof(TableView, slots)).load(Kind::Pointer).at(slot * sizeof(state::Ref));
}

}  // namespace

ir::Value record_at(ir::Value pool, ir::Value ref) {
  return pool.at(offsetof(TableView, records)).load(Kind::Pointer).at(ref.to(Kind::Word) * 8);
}

ir::Value take_turn(const Site& site, const state::Layout& layout,
                    const std::function<ir::Value()>& key) {
  const auto& split = site.unit().plan.machine.split;
  if (!split || split->stage != site.index()) return site.code().bit(true);
  return site.call(primitives::take_turn, site.address(&layout), key());
}

KeyProbe::KeyProbe(const Site& site, const state::Layout& layout,
                   std::span<const plan::ColumnId> columns, const Row& row)
    : site_(site), layout_(layout), has_long_text_(site.code().bit(false)) {
  for (const plan::ColumnId id : columns) add(row.columns.at(id));
}

void KeyProbe::add(const Scalar& key) {
  ir::Function& code = site_.code();
  nulls_.push_back(key.null);
  if (key.is_text()) {
    const PackedText packed = pack_text(key);
    words_.insert(words_.end(), {packed.head, packed.tail});
    has_long_text_ = has_long_text_ | packed.is_long;
    return;
  }
  ir::Value value = key.null.select(key.value.like(0), key.value);
  if (key.type == kFloat) {
    // All NaNs are one key, and so are both zeros.
    const ir::Value nan = code.real(std::numeric_limits<double>::quiet_NaN());
    value = value.is_nan().select(nan, value + 0).bits_as(Kind::Word);
  }
  words_.push_back(value.to(Kind::Word));
  if (value.kind() == Kind::TwoWords) words_.push_back((value >> 64).to(Kind::Word));
}

ir::Value KeyProbe::has_null() const {
  ir::Value any = site_.code().bit(false);
  for (const ir::Value null : nulls_) any = any | null;
  return any;
}

ir::Value KeyProbe::spill() const {
  const ir::Value key = site_.code().memory(layout_.key_size());
  write_to(key);
  return key;
}

void KeyProbe::write_to(ir::Value key) const {
  for (size_t index = 0; index < words_.size(); ++index) {
    key.at(static_cast<int64_t>(8 * index)).store(words_[index]);
  }
  for (size_t index = 0; index < nulls_.size(); ++index) {
    key.at(layout_.keys()[index].null_offset).store(nulls_[index].to(Kind::Byte));
  }
}

ir::Value KeyProbe::home(ir::Value table) const {
  if (words_.empty()) return site_.code().word(0);
  const ir::Value multiplier = table.at(offsetof(TableView, multiplier)).load();
  ir::Value hash = words_[0] * multiplier;
  for (const ir::Value word : std::span(words_).subspan(1)) {
    hash = (hash.rotate_left(state::KeyTable::kRotation) ^ word) * multiplier;
  }
  return hash.unsigned_shift_right(table.at(offsetof(TableView, shift)).load());
}

ir::Value KeyProbe::matches(ir::Value record) const {
  ir::Value same = site_.code().bit(true);
  for (size_t index = 0; index < words_.size(); ++index) {
    same = same & equal(record.at(static_cast<int64_t>(8 * index)).load(), words_[index]);
  }
  for (size_t index = 0; index < nulls_.size(); ++index) {
    same = same & equal(record.at(layout_.keys()[index].null_offset).load(Kind::Byte),
                        nulls_[index].to(Kind::Byte));
  }
  return same;
}

ir::Value KeyProbe::find(ir::Value table, const std::function<ir::Value()>& if_absent,
                         ir::Odds absent) const {
  ir::Function& code = site_.code();
  const ir::Variable record = code.variable(code.address(nullptr));
  const ir::Label missing = code.label("new_key");
  const ir::Label found = code.label("found_key");
  const auto try_slot = [&](ir::Value slot) {
    const ir::Value ref = slot_address(table, slot).load(Kind::I32);
    code.jump_if(ref.is_zero(), missing, absent);
    record.set(record_at(table, ref));
    code.jump_if(matches(record.get()), found, ir::Odds::Usual);
  };
  code.when(has_long_text_, [&] {
    record.set(site_.call(primitives::find_key, table, spill()));
    code.jump_if(record.get().is_zero(), missing, absent);
    code.jump(found);
  });
  // The first slot is tried apart, so that the usual row enters no inner loop.
  const ir::Variable slot = code.variable(home(table));
  try_slot(slot.get());
  code.repeat([&](ir::Label /*done*/) {
    slot.set((slot.get() + 1) & table.at(offsetof(TableView, mask)).load());
    try_slot(slot.get());
  });
  code.place(missing);
  record.set(if_absent());
  code.place(found);
  return record.get();
}

ir::Value KeyProbe::find_or_insert(ir::Value table) const {
  return find(table, [&] { return insert(table); });
}

ir::Value KeyProbe::insert(ir::Value table) const {
  const auto by_call = [&] { return site_.call(primitives::insert_key, table, spill()); };
  if (words_.empty() || layout_.blank().empty() || layout_.size() > kLargestAppended) {
    return by_call();
  }
  ir::Function& code = site_.code();
  const ir::Variable record = code.variable(code.address(nullptr));
  // Collisions go to the runtime, which counts them to notice a bad multiplier.
  const ir::Value slot = slot_address(table, home(table));
  code.when(
      has_long_text_ | !slot.load(Kind::I32).is_zero() |
          table.at(offsetof(TableView, room)).load().is_zero(),
      [&] { record.set(by_call()); }, [&] { record.set(append(table, slot)); }, ir::Odds::Rare);
  return record.get();
}

ir::Value KeyProbe::append(ir::Value table, ir::Value slot) const {
  constexpr int64_t kWord = sizeof(int64_t);
  const auto size = static_cast<int64_t>(layout_.size());
  const ir::Value ref = table.at(offsetof(TableView, next)).load();
  increment(table.at(offsetof(TableView, next)), size / kWord);
  increment(table.at(offsetof(TableView, live_records)));
  increment(table.at(offsetof(TableView, linked)));
  increment(table.at(offsetof(TableView, room)), -1);
  const ir::Value record = record_at(table, ref);
  slot.store(ref.to(Kind::I32));
  for (int64_t offset = 0; offset < size; offset += kWord) {
    int64_t word = 0;
    std::memcpy(&word, &layout_.blank()[offset], kWord);
    record.at(offset).store(site_.code().word(word));
  }
  write_to(record);
  return record;
}

void KeyProbe::prefetch_slot(ir::Value table) const { slot_address(table, home(table)).prefetch(); }

void KeyProbe::prefetch_record(ir::Value table) const {
  const ir::Value record = record_at(table, slot_address(table, home(table)).load(Kind::I32));
  record.prefetch();
  record.at(static_cast<int64_t>(layout_.size()) - 1).prefetch();
}

}  // namespace flowjit::codegen
