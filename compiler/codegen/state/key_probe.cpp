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
constexpr size_t kLargestAppended = 256;

}  // namespace

ir::Value slot_address(ir::Value table, ir::Value slot) {
  return table.at(offsetof(TableView, slots)).load(Kind::Pointer).at(slot * sizeof(state::Ref));
}

ir::Value record_at(ir::Value pool, ir::Value ref) {
  return pool.at(offsetof(TableView, records)).load(Kind::Pointer).at(ref.to(Kind::Word) * 8);
}

KeyProbe::KeyProbe(const Site& site, const state::Layout& layout,
                   std::span<const plan::ColumnId> columns, const Row& row)
    : site_(site), layout_(layout) {
  for (const plan::ColumnId id : columns) add(row.columns.at(id));
}

KeyProbe::KeyProbe(const Site& site, const state::Layout& layout, const Scalar& value)
    : site_(site), layout_(layout) {
  add(value);
}

void KeyProbe::add_text(const Scalar& key) {
  ir::Function& code = site_.code();
  const TextWords packed = pack_text(key);
  const ir::Variable tail = code.variable(packed.tail);
  code.when(
      equal(packed.tail >> PackedText::kHashShift,
            static_cast<int64_t>(PackedText::kLongTag) >> PackedText::kHashShift),
      [&] { tail.set(packed.tail | site_.call(primitives::hash_text, key.value, key.size)); },
      ir::Odds::Rare);
  texts_.push_back(
      {words_.size(), key.value,
       key.has_long_neighbours.exists() ? key.has_long_neighbours & !key.null : packed.is_long()});
  words_.insert(words_.end(), {packed.head, tail.get()});
}

void KeyProbe::add(const Scalar& key) {
  ir::Function& code = site_.code();
  nulls_.push_back(key.null);
  if (key.is_text()) return add_text(key);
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

ir::Value KeyProbe::hash(ir::Value multiplier) const {
  std::vector<ir::Value> words = words_;
  for (const TextKey& text : texts_) {
    words[text.word] = words[text.word] & ((words[text.word + 1] >> 63) ^ -1);
  }
  ir::Value hash = words[0] * multiplier;
  for (const ir::Value word : std::span(words).subspan(1)) {
    hash = (hash.rotate_left(state::KeyTable::kRotation) ^ word) * multiplier;
  }
  return hash;
}

ir::Value KeyProbe::home(ir::Value table) const {
  if (words_.empty()) return site_.code().word(0);
  return hash(table.at(offsetof(TableView, multiplier)).load())
      .unsigned_shift_right(table.at(offsetof(TableView, shift)).load());
}

ir::Value KeyProbe::may_be_in(ir::Value record) const {
  return equal(record.at(8 * (std::ssize(words_) - 1)).load(), words_.back());
}

// Their tails are equal. A short text among long ones is compared as 16 bytes, like the shortest of
// those, so that no branch has to tell them apart.
void KeyProbe::jump_if_text_differs(const TextKey& text, ir::Value record,
                                    ir::Label differs) const {
  ir::Function& code = site_.code();
  const ir::Value held = record.at(static_cast<int64_t>(8 * text.word));
  const auto compare_bytes = [&] {
    const ir::Value tail = words_[text.word + 1];
    const ir::Value theirs = (tail < 0).pick(held.load(Kind::Pointer), held);
    const ir::Value last = (tail < 0).pick((tail & PackedText::kMaxSize) - 16, code.word(0));
    const auto difference = [&](ir::Value at) {
      return theirs.at(at).load_unaligned(Kind::TwoWords) ^
             text.bytes.at(at).load_unaligned(Kind::TwoWords);
    };
    code.jump_if(differ(difference(code.word(0)) | difference(last), 0), differs, ir::Odds::Rare);
    code.count(code.word(1), (last + 15) >> 4, [&](ir::Value part) {
      code.jump_if(differ(difference(part << 4), 0), differs, ir::Odds::Rare);
    });
  };
  code.when(text.compares_bytes, compare_bytes,
            [&] { code.jump_if(differ(held.load(), words_[text.word]), differs, ir::Odds::Rare); });
}

void KeyProbe::jump_if_same(ir::Value record, ir::Label same) const {
  ir::Function& code = site_.code();
  ir::Value agree = code.bit(true);
  for (size_t index = 0; index < words_.size(); ++index) {
    if (std::ranges::count(texts_, index, &TextKey::word) != 0) continue;
    agree = agree & equal(record.at(static_cast<int64_t>(8 * index)).load(), words_[index]);
  }
  for (size_t index = 0; index < nulls_.size(); ++index) {
    agree = agree & equal(record.at(layout_.keys()[index].null_offset).load(Kind::Byte),
                          nulls_[index].to(Kind::Byte));
  }
  const ir::Label differs = code.label();
  code.jump_if(!agree, differs, ir::Odds::Rare);
  for (const TextKey& text : texts_) jump_if_text_differs(text, record, differs);
  code.jump(same);
  code.place(differs);
}

ir::Value KeyProbe::search(ir::Value table,
                           const std::function<ir::Value(ir::Value, ir::Value)>& if_absent,
                           ir::Odds absent) const {
  ir::Function& code = site_.code();
  const ir::Variable record = code.variable(code.address(nullptr));
  const ir::Label missing = code.label("new_key");
  const ir::Label found = code.label("found_key");
  const ir::Value first = home(table);
  const ir::Variable slot = code.variable(first);
  const auto mask = [&] { return table.at(offsetof(TableView, mask)).load(); };
  const auto try_slot = [&] {
    const ir::Value ref = slot_address(table, slot.get()).load(Kind::I32);
    code.jump_if(ref.is_zero(), missing, absent);
    record.set(record_at(table, ref));
    jump_if_same(record.get(), found);
    slot.set((slot.get() + 1) & mask());
  };
  // Where that takes little code, the first slot is tried apart, and the usual row enters no loop.
  if (texts_.empty()) try_slot();
  code.repeat([&](ir::Label /*done*/) { try_slot(); });
  code.place(missing);
  record.set(if_absent(slot_address(table, slot.get()), (slot.get() - first) & mask()));
  code.place(found);
  return record.get();
}

ir::Value KeyProbe::find(ir::Value table, const std::function<ir::Value()>& if_absent,
                         ir::Odds absent) const {
  return search(table, [&](ir::Value, ir::Value) { return if_absent(); }, absent);
}

ir::Value KeyProbe::find_or_insert(ir::Value table,
                                   const std::function<void(ir::Value)>& if_new) const {
  ir::Function& code = site_.code();
  const auto noted = [&](ir::Value record) {
    if (if_new) if_new(record);
    return record;
  };
  const auto by_call = [&] { return site_.call(primitives::insert_key, table, spill()); };
  if (words_.empty() || layout_.blank().empty() || layout_.size() > kLargestAppended) {
    return find(table, [&] { return noted(by_call()); });
  }
  const auto insert = [&](ir::Value slot, ir::Value passed) {
    const ir::Variable record = code.variable(code.address(nullptr));
    code.when(
        table.at(offsetof(TableView, room)).load().is_zero(), [&] { record.set(by_call()); },
        [&] {
          const ir::Value collisions = table.at(offsetof(TableView, collisions));
          collisions.store(collisions.load() + passed);
          record.set(append(table, slot));
        },
        ir::Odds::Rare);
    return noted(record.get());
  };
  return search(table, insert, ir::Odds::Rare);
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
  // If copying one text fails, the record must not be left with another that it only borrows.
  const auto words_of = [&](const TextKey& text) {
    return record.at(static_cast<int64_t>(kWord * text.word));
  };
  for (size_t index = 1; index < texts_.size(); ++index) {
    words_of(texts_[index]).at(kWord).store(site_.code().word(0));
  }
  for (const TextKey& text : texts_) {
    words_of(text).at(kWord).store(words_[text.word + 1]);
    site_.code().when(words_[text.word + 1] < 0,
                      [&] { site_.call(primitives::own_text, words_of(text)); });
  }
  return record;
}

}  // namespace flowjit::codegen
