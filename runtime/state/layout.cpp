#include "runtime/state/layout.h"

#include <bit>
#include <cstring>
#include <utility>

#include "runtime/state/collection.h"
#include "runtime/state/ring.h"
#include "runtime/state/stored_text.h"

namespace flowjit::state {

Storage storage_of(Type type) {
  if (type.is_blob()) return Storage::Text;
  return type.kind == TypeKind::Decimal ? Storage::TwoWords : Storage::Word;
}

size_t size_of(Storage storage) {
  switch (storage) {
    case Storage::Byte:
      return 1;
    case Storage::TwoWords:
    case Storage::Text:
      return 16;
    case Storage::ThreeWords:
      return 24;
    case Storage::Ring:
      return sizeof(Ring);
    default:
      return 8;
  }
}

Field Field::of(std::string name, Type type) {
  return {.name = std::move(name), .storage = storage_of(type), .type = type, .nullable = true};
}

Field Field::moved_by(uint32_t distance) const {
  Field moved = *this;
  moved.offset += distance;
  if (nullable) moved.null_offset += distance;
  return moved;
}

Datum Field::read(const std::byte* record) const {
  if (nullable && record[null_offset] != std::byte{0}) return {};
  if (storage == Storage::Text) return Datum::of_text(in<StoredText>(record).view());
  Datum datum{.null = false};
  datum.integer = in(record);
  if (storage == Storage::TwoWords) std::memcpy(&datum.decimal, record + offset, sizeof(Int128));
  return datum;
}

void Field::lend(std::byte* record, const Datum& value) const {
  if (nullable) record[null_offset] = static_cast<std::byte>(value.null);
  if (storage == Storage::Text) {
    in<PackedText>(record) = value.null ? PackedText() : PackedText::borrow(value.text.view());
  } else {
    const Int128 bits = value.null ? 0 : value.decimal;
    std::memcpy(record + offset, &bits, size_of(storage));
  }
}

const Layout* Field::item_layout() const { return collection ? &collection->item : items.get(); }

uint32_t Layout::reserve(size_t bytes) {
  if (bytes == 1) {
    if (next_byte_ % 8 == 0) next_byte_ = reserve(8);
    return next_byte_++;
  }
  const auto offset = static_cast<uint32_t>(blank_.size());
  blank_.resize(offset + bytes);
  return offset;
}

void Layout::place(const Field& field) {
  if (field.storage >= Storage::Text) owners_.push_back(fields_.size());
  fields_.push_back(field);
  Datum initial = field.initial.datum();
  if (field.storage == Storage::Text && !initial.null) {
    initial_texts_.push_back(std::make_shared<const std::string>(initial.text.view()));
    initial = Datum::of_text(*initial_texts_.back());
  }
  if (field.nullable || !initial.null) field.lend(blank_.data(), initial);
}

void Layout::add_keys(std::vector<Field> keys) {
  for (Field& key : keys) key.offset = reserve(size_of(key.storage));
  key_count_ = keys.size();
  key_words_ = size() / sizeof(int64_t);
  for (Field& key : keys) {
    key.null_offset = reserve(1);
    place(key);
  }
}

Field Layout::add(Field field) {
  field.offset = reserve(size_of(field.storage));
  if (field.nullable) field.null_offset = reserve(1);
  place(field);
  return field;
}

uint32_t Layout::embed(const Layout& part, bool saved) {
  const uint32_t start = reserve(part.size());
  for (const Field& field : part.fields_) {
    Field moved = field.moved_by(start);
    moved.saved &= saved;
    place(moved);
  }
  return start;
}

void Layout::own_texts(std::byte* record, Meter& meter) const {
  for (size_t next = 0; next < owners_.size(); ++next) {
    const Field& field = fields_[owners_[next]];
    if (field.storage != Storage::Text) continue;
    try {
      field.in<StoredText>(record).own(meter);
    } catch (...) {
      // The rest are still borrowed, and must not be freed with the record.
      for (const size_t index : std::span(owners_).subspan(next)) {
        std::memset(record + fields_[index].offset, 0, size_of(fields_[index].storage));
      }
      throw;
    }
  }
}

void Layout::create(std::byte* record, const std::byte* key, Meter& meter) const {
  if (blank_.empty()) return;
  std::memcpy(record, blank_.data(), size());
  if (key != nullptr) {
    // With a constant size, the commonest key is copied without a call.
    constexpr size_t kOneWordKey = sizeof(int64_t) + 1;
    if (key_size() == kOneWordKey) {
      std::memcpy(record, key, kOneWordKey);
    } else {
      std::memcpy(record, key, key_size());
    }
  }
  if (owns_memory()) own_texts(record, meter);
}

void Layout::copy(std::byte* record, const std::byte* source, Meter& meter) const {
  std::memcpy(record, source, size());
  if (owns_memory()) own_texts(record, meter);
}

void Layout::release(std::byte* record, Meter& meter) const {
  for (const size_t index : owners_) {
    const Field& field = fields_[index];
    if (field.storage == Storage::Text) {
      field.in<StoredText>(record).clear(meter);
    } else if (field.storage == Storage::Collection) {
      delete std::exchange(field.in<Collection*>(record), nullptr);
    } else if (field.storage == Storage::Ring) {
      field.in<Ring>(record).clear(*field.items, meter);
    } else if (size_t* const block = std::exchange(field.in<size_t*>(record), nullptr)) {
      state::release(block, *block, meter);
    }
  }
}

void Layout::prefetch_owned(const std::byte* record) const {
  constexpr uintptr_t kLine = 64;
  for (const size_t index : owners_) {
    const Field& field = fields_[index];
    // Each kind starts with its address.
    const uintptr_t address = field.in<uintptr_t>(record);
    if (field.storage == Storage::Text) {
      const uint64_t tail = field.in<PackedText>(record).tail;
      const uintptr_t if_long = -(tail >> 63);
      const uintptr_t text = (address & if_long) | (std::bit_cast<uintptr_t>(record) & ~if_long);
      __builtin_prefetch(std::bit_cast<const void*>(text));
      __builtin_prefetch(
          std::bit_cast<const void*>(text + ((tail - 1) & PackedText::kMaxSize & if_long)));
    } else if (address == 0) {
      continue;
    } else if (field.storage == Storage::Ring) {
      const Ring& ring = field.in<Ring>(record);
      __builtin_prefetch(ring.at(*field.items, ring.head));
      __builtin_prefetch(ring.at(*field.items, ring.tail));
    } else {
      for (uintptr_t line = 0; line < 4; ++line) {
        __builtin_prefetch(std::bit_cast<const void*>(address + line * kLine));
      }
    }
  }
}

}  // namespace flowjit::state
