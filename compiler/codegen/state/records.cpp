#include "compiler/codegen/state/records.h"

#include <algorithm>
#include "runtime/state/ring.h"
#include "runtime/state/stored_text.h"

namespace flowjit::codegen {
namespace {

using ir::Kind;
using state::Field;
using state::Ring;
using state::Storage;
using state::StoredText;

constexpr int64_t kTail = offsetof(StoredText, tail);

void store_text(const Site& site, ir::Value address, const Scalar& text) {
  const TextWords packed = pack_text(text);
  site.code().when((packed.tail | address.at(kTail).load()) < 0,
                   [&] {
                     site.call(primitives::assign_text, address, text.value,
                               text.null.select(text.size.like(0), text.size));
                   },
                   [&] {
                     address.store(packed.head);
                     address.at(kTail).store(packed.tail);
                   });
}

}  // namespace

Kind stored_kind(const Field& field) {
  switch (field.storage) {
    case Storage::Byte:
      return Kind::Byte;
    case Storage::TwoWords:
      return Kind::TwoWords;
    case Storage::ThreeWords:
      return Kind::ThreeWords;
    case Storage::Collection:
    case Storage::Block:
      return Kind::Pointer;
    default:
      return field.type == kFloat ? Kind::Float : Kind::Word;
  }
}

ir::Value load_raw(ir::Value record, const Field& field) {
  return address_of(record, field).load(stored_kind(field));
}

void store_raw(ir::Value record, const Field& field, ir::Value value) {
  address_of(record, field).store(value.to(stored_kind(field)));
}

ir::Value increment(ir::Value address, int64_t by) {
  const ir::Value next = address.load() + by;
  address.store(next);
  return next;
}

Scalar load(ir::Value record, const Field& field) {
  Scalar scalar{field.type, field.nullable
                                ? differ(record.at(field.null_offset).load(Kind::Byte), 0)
                                : record.function().bit(false)};
  if (scalar.is_text()) return packed_text(field.type, scalar.null, address_of(record, field));
  scalar.value = load_raw(record, field).to(kind_of(field.type));
  return scalar;
}

Scalar detach(const Site& site, const Scalar& scalar) {
  if (!scalar.is_text()) return scalar;
  return {scalar.type, scalar.null, site.call(primitives::keep_text, scalar.value, scalar.size),
          scalar.size};
}

void store(const Site& site, ir::Value record, const Field& field, const Scalar& scalar) {
  if (scalar.is_text()) {
    store_text(site, address_of(record, field), scalar);
  } else {
    store_raw(record, field, scalar.value);
  }
  if (field.nullable) record.at(field.null_offset).store(scalar.null.to(Kind::Byte));
}

void initialize(const Site& site, ir::Value record, const state::Layout& layout) {
  ir::Function& code = site.code();
  for (const Field& field : layout.fields()) {
    if (field.storage == Storage::Text) {
      address_of(record, field).store(code.number(Kind::TwoWords, 0));
    } else if (field.storage == Storage::Ring) {
      code.copy(address_of(record, field), code.text(std::string(sizeof(Ring), '\0')),
                sizeof(Ring));
    } else {
      address_of(record, field).store(code.number(stored_kind(field), 0));
    }
    if (!field.initial.is_null()) {
      store(site, record, field, literal(code, field.initial));
    } else if (field.nullable) {
      record.at(field.null_offset).store(code.number(Kind::Byte, 1));
    }
  }
}

void release(const Site& site, ir::Value record, const state::Layout& layout) {
  if (layout.owns_memory()) site.call(primitives::release_record, site.address(&layout), record);
}

void reset(const Site& site, ir::Value record, const state::Layout& layout) {
  release(site, record, layout);
  initialize(site, record, layout);
}

void store_row(const Site& site, ir::Value record, const lower::RowFormat& format, const Row& row) {
  for (const auto& [id, field] : format.columns) store(site, record, field, row.columns.at(id));
  if (format.origin.exists()) store_raw(record, format.origin, row.origin());
  if (format.flushed.exists()) store_raw(record, format.flushed, row.flushed);
}

void load_columns(ir::Value record, const lower::RowFormat& format, Row& row) {
  for (const auto& [id, field] : format.columns) row.columns[id] = load(record, field);
  if (format.flushed.exists())
    row.flushed = row.flushed | differ(load_raw(record, format.flushed), 0);
}

Row load_row(ir::Value record, const lower::RowFormat& format, ir::Value time, ir::Label done) {
  Row row = Row::made(time, record.function().bit(false), done);
  load_columns(record, format, row);
  if (format.origin.exists())
    row.origin = [record, &format] { return load_raw(record, format.origin); };
  return row;
}

void for_each_collected(const Site& site, ir::Value rows,
                        const std::function<void(ir::Value)>& visit) {
  ir::Function& code = site.code();
  const ir::Variable index = code.variable(code.word(0));
  code.repeat([&](ir::Label done) {
    const ir::Value record = site.call(primitives::collected_row, rows, index.get());
    code.jump_if(record.is_zero(), done);
    index.set(index.get() + 1);
    visit(record);
  });
}

// Two overlapping loads cover any size in their range, and read nothing past the text.
TextWords pack_text(const Scalar& text) {
  ir::Function& code = text.value.function();
  if (text.tail.exists()) {
    return {text.null.select(code.word(0), text.head), text.null.select(code.word(0), text.tail)};
  }
  const ir::Value size = text.null.select(code.word(0), text.size);
  const ir::Value too_long = size > StoredText::kInlineBytes;
  const ir::Variable head = code.variable(code.word(0));
  const ir::Variable tail = code.variable(size << StoredText::kTagShift);
  const auto part = [&](ir::Value offset, Kind kind) {
    return text.value.at(offset).load_unaligned(kind).to(Kind::Word) << offset * 8;
  };
  const auto up_to_seven = [&] {
    code.when(
        size >= 4, [&] { head.set(part(code.word(0), Kind::I32) | part(size - 4, Kind::I32)); },
        [&] {
          code.when(size > 0, [&] {
            head.set(part(code.word(0), Kind::Byte) | part(size >> 1, Kind::Byte) |
                     part(size - 1, Kind::Byte));
          });
        });
  };
  const auto eight_or_more = [&] {
    code.when(
        too_long,
        [&] {
          head.set(text.value.bits_as(Kind::Word));
          tail.set(size | StoredText::kLongTag);
        },
        [&] {
          head.set(text.value.load_unaligned(Kind::Word));
          const ir::Value last_seven =
              text.value.at(size - 8).load_unaligned(Kind::Word).unsigned_shift_right(code.word(8));
          tail.set(tail.get() | last_seven.unsigned_shift_right((code.word(15) - size) * 8));
        });
  };
  code.when(size >= 8, eight_or_more, up_to_seven);
  return {head.get(), tail.get()};
}

ir::Value RingView::head() const { return ring_.at(offsetof(Ring, head)).load(); }

ir::Value RingView::tail() const { return ring_.at(offsetof(Ring, tail)).load(); }

ir::Value RingView::is_full() const {
  return equal(size(), ring_.at(offsetof(Ring, capacity)).load());
}

ir::Value RingView::at(ir::Value number) const {
  const ir::Value capacity = ring_.at(offsetof(Ring, capacity)).load();
  return ring_.at(offsetof(Ring, items))
      .load(Kind::Pointer)
      .at((number & (capacity - 1)) * item_.size());
}

void RingView::prefetch_after(ir::Value number) const {
  constexpr int64_t kCacheLine = 64;
  constexpr int64_t kLongItemsAhead = 4;
  const auto size = static_cast<int64_t>(item_.size());
  const ir::Value item = at(number + (size > kCacheLine ? kLongItemsAhead : kCacheLine / size + 1));
  for (int64_t line = 0; line < std::min(size, 2 * kCacheLine); line += kCacheLine)
    item.at(line).prefetch();
}

ir::Value RingView::push() const {
  const ir::Value number = tail();
  site_.code().when(
      is_full(), [&] { site_.call(primitives::grow_ring, site_.address(&item_), ring_); },
      ir::Odds::Rare);
  set_tail(number + 1);
  return at(number);
}

void RingView::set_head(ir::Value number) const { ring_.at(offsetof(Ring, head)).store(number); }

void RingView::set_tail(ir::Value number) const { ring_.at(offsetof(Ring, tail)).store(number); }

void RingView::pop_while(const std::function<ir::Value(ir::Value)>& test) const {
  site_.code().repeat([&](ir::Label done) {
    site_.code().jump_if(is_empty(), done);
    site_.code().jump_if(!test(at(head())), done);
    pop();
  });
}

void RingView::pop_all() const {
  if (!item_.owns_memory()) return set_head(tail());
  pop_while([&](ir::Value /*item*/) { return site_.code().bit(true); });
}

void RingView::pop() const {
  release(site_, at(head()), item_);
  increment(ring_.at(offsetof(Ring, head)));
}

}  // namespace flowjit::codegen
