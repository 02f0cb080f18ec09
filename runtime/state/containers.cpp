#include "runtime/state/containers.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>

#include "runtime/nested/parts.h"
#include "runtime/state/ring.h"
#include "runtime/state/stored_text.h"

namespace flowjit::state {
namespace {

void assign(const Field& field, std::byte* record, const Datum& value, Meter& meter) {
  if (field.storage != Storage::Text || value.null) return field.lend(record, value);
  field.lend(record, Datum::of_text(""));
  field.in<StoredText>(record).assign(value.text.view(), meter);
}

}  // namespace

Field container_field(std::string name, Type type) {
  Field field{.name = std::move(name), .storage = Storage::Ring, .type = type};
  Layout item;
  if (type.kind == TypeKind::List) {
    item.add(Field::of("value", type.element()));
    field.items = std::make_shared<const Layout>(std::move(item));
  } else {
    item.add_keys({Field::of("key", type.key())});
    field.storage = Storage::Collection;
    field.collection = std::make_shared<const CollectionSpec>(
        CollectionKind::Map, Field::of("value", type.value()), std::move(item));
  }
  return field;
}

Text pack(const Field& container, const std::byte* record, Scratch& scratch) {
  PartsWriter& out = scratch.parts;
  const Layout& item = *container.item_layout();
  const auto add = [&](const Field& field, const std::byte* from) {
    out.add(field.type, field.read(from));
    if (out.size() <= kMaxValueBytes) return;
    throw std::length_error(
        "this list or map takes over 256 MB, too much for one value; go over it with `for`, or "
        "keep fewer elements");
  };
  out.clear();
  const PartsWriter::Open whole = out.open();
  if (container.items) {
    const Ring& ring = container.in<Ring>(record);
    for (int64_t number = ring.head; number < ring.tail; ++number)
      add(item.fields()[0], ring.at(item, number));
  } else if (const Collection* const map = container.in<Collection*>(record)) {
    map->for_each([&](const std::byte* from) {
      const PartsWriter::Open entry = out.open();
      add(item.keys()[0], from);
      add(container.collection->value, from);
      out.close(entry);
      out.end_part();
    });
  }
  return scratch.keep(out.close(whole).view());
}

void unpack(const Field& container, std::byte* record, Text value, Meter& meter) {
  const Layout& item = *container.item_layout();
  const Parts parts(value);
  if (container.items) {
    Ring& ring = container.in<Ring>(record);
    while (!ring.empty()) ring.pop(item, meter);
    for (size_t index = 0; index < parts.size(); ++index) {
      assign(item.fields()[0], ring.push(item, meter), parts.at(index, container.type.element()),
             meter);
    }
    return;
  }
  Collection*& map = container.in<Collection*>(record);
  delete std::exchange(map, nullptr);
  RecordPool made(item, meter);
  for (size_t index = 0; index < parts.size(); ++index, made.clear()) {
    const Parts entry(parts.bytes(index));
    Datum key = entry.at(0, container.type.key());
    if (container.type.key() == kFloat)
      key.real = std::isnan(key.real) ? std::numeric_limits<double>::quiet_NaN() : key.real + 0.0;
    std::byte* const added = made.at(made.create());
    assign(item.keys()[0], added, key, meter);
    assign(container.collection->value, added, entry.at(1, container.type.value()), meter);
    Collection::ensure(map, *container.collection, meter).adopt(added);
  }
}

OrderedMap::Offsets OrderedMap::offsets() {
  Meter meter;
  const Field field = container_field("", map_type(kInt, kInt));
  const OrderedMap model(*field.collection, meter);
  const auto distance = [&](const void* member) {
    return static_cast<const char*>(member) -
           reinterpret_cast<const char*>(static_cast<const Collection*>(&model));
  };
  return {distance(static_cast<const TableView*>(&model.table_)), distance(&model.keys_added_)};
}

OrderedMap::OrderedMap(const CollectionSpec& spec, Meter& meter)
    : Collection(spec, meter), table_(spec.item, meter) {
  weigh(sizeof *this);
}

void OrderedMap::for_each(const Visit& visit) const {
  for (const Ref ref : table_.live_in_order(spec_.number)) visit(table_.at(ref));
}

void OrderedMap::adopt(std::byte* item) {
  const Ref ref = table_.find_or_insert(item);
  const size_t key_size = spec_.item.key_size();
  std::swap_ranges(item + key_size, item + spec_.item.size(), table_.at(ref) + key_size);
  spec_.number.in(table_.at(ref)) = ++keys_added_;
}

void OrderedMap::absorb(Collection& other) {
  other.for_each([&](const std::byte* item) { adopt(const_cast<std::byte*>(item)); });
}

}  // namespace flowjit::state
