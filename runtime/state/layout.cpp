#include "runtime/state/layout.h"

#include <fmt/core.h>

#include <charconv>
#include <cstring>
#include <utility>

#include "runtime/state/collection.h"
#include "runtime/state/ring.h"
#include "runtime/state/snapshot_bytes.h"
#include "runtime/state/stored_text.h"

namespace flowjit::state {
namespace {

std::string type_in_shape(const Field& field) {
  return fmt::format("{} {}{} ", static_cast<int>(field.storage), type_name(field.type),
                     field.nullable ? "?" : "");
}

const Layout* items_of(const Field& field) {
  return field.storage == Storage::Collection ? &field.collection->row : field.items.get();
}

bool take_prefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

// What follows a "(" in a name is an expression as the compiler wrote it out. That may change
// between releases, and the snapshot is already known to be of this query.
bool take_name(std::string_view& text, std::string_view name) {
  size_t size = 0;
  text.remove_prefix(std::from_chars(text.data(), text.data() + text.size(), size).ptr -
                     text.data());
  if (!take_prefix(text, ":") || size > text.size()) return false;
  const std::string_view saved = text.substr(0, size);
  text.remove_prefix(size);
  return take_prefix(text, "\n") &&
         saved.substr(0, saved.find('(')) == name.substr(0, name.find('('));
}

}  // namespace

Storage storage_of(Type type) {
  if (type.kind == TypeKind::String) return Storage::Text;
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
  const Datum initial = field.initial.datum();
  if (initial.null) {
    if (field.nullable) blank_[field.null_offset] = std::byte{1};
  } else if (field.storage == Storage::Text) {
    initial_texts_.push_back(std::make_shared<const std::string>(initial.text.view()));
    field.in<StoredText>(blank_.data()) = StoredText::borrow(*initial_texts_.back());
  } else {
    std::memcpy(&blank_[field.offset], &initial.decimal, size_of(field.storage));
  }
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

uint32_t Layout::embed(const Layout& part, const std::string& prefix) {
  const uint32_t start = reserve(part.size());
  for (const Field& field : part.fields_) {
    Field moved = field.moved_by(start);
    moved.name = prefix + field.name;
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
    } else {
      field.in<Ring>(record).clear(*field.items, meter);
    }
  }
}

std::string Layout::shape() const {
  std::string shape;
  for (const Field& field : fields_) {
    if (!field.saved) continue;
    shape += fmt::format("{}{}:{}\n", type_in_shape(field), field.name.size(), field.name);
    if (const Layout* items = items_of(field)) shape += "{\n" + items->shape() + "}\n";
  }
  return shape;
}

bool Layout::take_shape(std::string_view& saved, bool has_added_fields) const {
  for (const Field& field : fields_) {
    if (!field.saved || (field.is_added && !has_added_fields)) continue;
    if (!take_prefix(saved, type_in_shape(field)) || !take_name(saved, field.name)) return false;
    const Layout* items = items_of(field);
    if (items != nullptr &&
        !(take_prefix(saved, "{\n") && items->take_shape(saved, has_added_fields) &&
          take_prefix(saved, "}\n"))) {
      return false;
    }
  }
  return true;
}

void Layout::save_shape(SnapshotWriter& writer) const { writer.text(shape()); }

void Layout::check_shape(SnapshotReader& reader) const {
  const std::string_view saved = reader.text();
  const auto fits = [&](bool has_added_fields) {
    std::string_view rest = saved;
    return take_shape(rest, has_added_fields) && rest.empty();
  };
  if (fits(!reader.lacks_added_fields)) return;
  reader.lacks_added_fields = true;
  if (fits(false)) return;
  throw SnapshotError(
      "the snapshot holds other fields than this program keeps; restore it with the options that "
      "it was made with");
}

void Layout::save(const std::byte* record, SnapshotWriter& writer) const {
  for (const Field& field : fields_) {
    if (!field.saved) continue;
    if (field.nullable) {
      writer.raw(record + field.null_offset, 1);
      if (record[field.null_offset] != std::byte{0}) continue;
    }
    if (field.storage == Storage::Text) {
      writer.text(field.in<StoredText>(record).view());
    } else if (field.storage == Storage::Collection) {
      const Collection* collection = field.in<Collection*>(record);
      writer.word(collection != nullptr ? 1 : 0);
      if (collection != nullptr) collection->save(writer);
    } else if (field.storage == Storage::Ring) {
      field.in<Ring>(record).save(*field.items, writer);
    } else {
      writer.raw(record + field.offset, size_of(field.storage));
    }
  }
}

void Layout::load(std::byte* record, SnapshotReader& reader, Meter& meter) const {
  for (const Field& field : fields_) {
    if (!field.saved || (field.is_added && reader.lacks_added_fields)) continue;
    if (field.nullable) {
      reader.raw(record + field.null_offset, 1);
      if (record[field.null_offset] != std::byte{0}) continue;
    }
    if (field.storage == Storage::Text) {
      field.in<StoredText>(record).assign(reader.text(), meter);
    } else if (field.storage == Storage::Collection) {
      if (reader.word() != 0) {
        Collection::ensure(field.in<Collection*>(record), *field.collection, meter).load(reader);
      }
    } else if (field.storage == Storage::Ring) {
      field.in<Ring>(record).load(*field.items, reader, meter);
    } else {
      reader.raw(record + field.offset, size_of(field.storage));
    }
  }
}

}  // namespace flowjit::state
