#include "compiler/codegen/state/container_view.h"

#include "compiler/codegen/state/key_probe.h"

namespace flowjit::codegen {

const state::Field& ContainerView::value_field() const {
  return field_.items ? field_.items->fields()[0] : field_.collection->value;
}

ir::Value ContainerView::size() const {
  if (field_.items) return ring().size();
  const ir::Variable size = code_.variable(code_.word(0));
  code_.when(!map().is_zero(),
             [&] { size.set(table().at(offsetof(state::TableView, live_records)).load()); });
  return size.get();
}

ir::Value ContainerView::number_at(const Scalar& position, ir::Label absent) const {
  const ir::Value index = (position.value < 0).select(position.value + size(), position.value - 1);
  code_.jump_if(position.null | !index.unsigned_below(size()), absent);
  return ring().head() + index;
}

ir::Value ContainerView::find(const Scalar& key, ir::Label absent) const {
  if (field_.items) return ring().at(number_at(key, absent));
  code_.jump_if(key.null | map().is_zero(), absent);
  return KeyProbe(site_, field_.collection->item, key)
      .find(
          table(),
          [&] {
            code_.jump(absent);
            return code_.address(nullptr);
          },
          ir::Odds::Even);
}

Scalar ContainerView::at(const Scalar& key) const {
  const ScalarVariable value(code_, value_field().type);
  const ir::Label done = code_.label();
  value.set(load(find(key, done), value_field()));
  code_.place(done);
  return value.get();
}

Scalar ContainerView::has(const Scalar& key) const {
  const ir::Variable found = code_.variable(code_.bit(false));
  const ir::Label done = code_.label();
  find(key, done);
  found.set(code_.bit(true));
  code_.place(done);
  return {kBool, key.null, found.get()};
}

void ContainerView::for_each(const std::function<void(const Scalar&)>& visit) const {
  code_.count(ring().head(), ring().tail(),
              [&](ir::Value number) { visit(load(ring().at(number), value_field())); });
}

Scalar ContainerView::packed(const Span& span) const {
  const ir::Value datum = code_.memory(sizeof(Datum));
  site_.call(primitives::pack, site_.address(&span), site_.address(&field_), record_, datum);
  return load_datum(datum, field_.type);
}

void ContainerView::append(const Scalar& element) const {
  store(site_, ring().push(), value_field(), element);
}

void ContainerView::put(const Scalar& key, const Scalar& value, const Refuse& refuse) const {
  if (field_.items) {
    const ir::Label absent = code_.label();
    const ir::Label done = code_.label();
    store(site_, find(key, absent), value_field(), value);
    code_.jump(done);
    code_.place(absent);
    refuse(code_.bit(true), kNoSuchPosition);
    return code_.place(done);
  }
  const state::CollectionSpec& spec = *field_.collection;
  refuse(key.null, kNullMapKey);
  site_.rarely(map().is_zero(), [&] {
    site_.call(primitives::create_map, site_.address(&spec), address_of(record_, field_));
  });
  const ir::Value item =
      KeyProbe(site_, spec.item, key).find_or_insert(table(), [&](ir::Value added) {
        store_raw(added, spec.number, increment(map().at(state::OrderedMap::offsets().keys_added)));
      });
  store(site_, item, spec.value, value);
}

void ContainerView::remove(const Scalar& key) const {
  const ir::Label done = code_.label();
  if (field_.items) {
    const ir::Value number = number_at(key, done);
    code_.when(
        equal(number, ring().head()), [&] { ring().pop(); },
        [&] {
          site_.call(primitives::erase_item, site_.address(field_.items.get()),
                     address_of(record_, field_), number);
        });
  } else {
    const ir::Value item = find(key, done);
    site_.call(primitives::erase_key, table(), item);
  }
  code_.place(done);
}

void ContainerView::assign(const Scalar& whole) const {
  site_.call(primitives::unpack, site_.address(&field_), record_, whole.value, whole.size);
}

}  // namespace flowjit::codegen
