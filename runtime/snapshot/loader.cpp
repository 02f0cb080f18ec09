#include "runtime/snapshot/loader.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/arithmetic.h"
#include "runtime/engine.h"
#include "runtime/nested/widening.h"
#include "runtime/scalars/decimal.h"
#include "runtime/state/collection.h"
#include "runtime/state/record_pool.h"
#include "runtime/state/ring.h"
#include "runtime/state/stored_text.h"

namespace flowjit::snapshot {
namespace {

using state::Field;
using state::Storage;

bool is_list(Storage storage) { return storage >= Storage::Collection; }
bool counts_ticks(const Field& field) {
  return field.type.holds(TypeKind::Time) || field.type.holds(TypeKind::Duration) ||
         field.meaning == Field::Meaning::Ticks || field.meaning == Field::Meaning::SquaredTicks;
}
bool holds_all(Type from, const Field& to) {
  // As texts, 9 would be more than 10.
  return is_wider(from, to.type) && (to.type != kString || to.meaning != Field::Meaning::Extreme);
}

[[noreturn]] void refuse_type(const FieldShape& from, const Field& to) {
  throw SnapshotError(fmt::format("`{}` was {}, and {} cannot hold that", to.name,
                                  type_name(from.type), type_name(to.type)));
}

// For each of the layout's fields, the saved one that it loads. Where both have an id as often,
// as with two columns of one name or two uses of a trigger, they are paired in order.
std::vector<const FieldShape*> sources_of(const Shape& saved, const Shape& ours) {
  std::map<std::string_view, std::array<std::vector<const FieldShape*>, 2>> by_id;
  for (size_t side = 0; side < 2; ++side) {
    for (const FieldShape& field : side == 0 ? saved : ours) {
      for (const std::string& id : field.ids) by_id[id][side].push_back(&field);
    }
  }
  std::vector<const FieldShape*> sources;
  for (const FieldShape& field : ours) {
    const FieldShape* source = nullptr;
    for (const std::string& id : field.ids) {
      const auto& [before, now] = by_id[id];
      const FieldShape* const paired = before.size() == now.size()
                                           ? before[std::ranges::find(now, &field) - now.begin()]
                                           : nullptr;
      if (id.starts_with("column ") && paired != nullptr) {
        source = paired;
        break;
      }
      // `value(n)` may be there as an int for one aggregate, and as a text for another.
      const auto fitness = [&](const FieldShape* each) {
        return each == nullptr ? std::tuple(-1, false, false)
                               : std::tuple(int{each->type == field.type}, each->type.is_exact(),
                                            each == paired);
      };
      for (const FieldShape* each : before) {
        const bool may_be_another = id.starts_with("column ") && each->type != field.type &&
                                    !is_wider(each->type, field.type);
        if (!may_be_another && fitness(each) >= fitness(source)) source = each;
      }
      if (source == paired && source != nullptr) break;
    }
    sources.push_back(source);
  }
  return sources;
}

}  // namespace

bool is_wider(Type from, Type to) {
  if (to == kString) return from == kInt || from == kFloat;
  if (from.is_nested()) return from != to && nests_wider(from, to);
  return number_widens(from, to);
}

int64_t Conversion::time(int64_t saved) const {
  if (ticks == 1 || saved == kBeforeAll || saved == kAfterAll) return saved;
  const Int128 scaled = Int128{saved} * ticks;
  if (scaled == saturated(scaled)) return static_cast<int64_t>(scaled);
  throw SnapshotError(
      fmt::format("it holds a time outside {}, or a duration as long, which "
                  "nanoseconds cannot count",
                  kNanos.years()));
}

int64_t Conversion::watermark(int64_t saved) const {
  return saved == kBeforeAll || saved == kAfterAll ? saved : time(saved + 1) - 1;
}

int64_t Conversion::origin(int64_t saved) const {
  const Origin origin{saved};
  if (!origin.known() || origin.input() >= inputs.size() || inputs[origin.input()] < 0) return -1;
  return Origin::of(inputs[origin.input()], origin.label()).bits;
}

Datum read_value(const FieldShape& field, ByteReader& in) {
  if (field.nullable && in.flag()) return {};
  if (field.storage == Storage::Text) return Datum::of_text(in.text());
  Datum value{.null = false};
  const std::string_view bytes = in.take(size_of(field.storage));
  std::memcpy(&value.decimal, bytes.data(), std::min(bytes.size(), sizeof(Int128)));
  return value;
}

std::pair<size_t, int64_t> read_list_head(const FieldShape& field, ByteReader& in) {
  const int64_t first = in.number(0, kAfterAll / 2);
  return {first == 0 && field.storage == Storage::Collection ? 0 : in.count(), first};
}

void skip(const FieldShape& field, ByteReader& in) {
  if (!is_list(field.storage)) {
    read_value(field, in);
    return;
  }
  for (size_t left = read_list_head(field, in).first; left > 0; --left) {
    for (const FieldShape& item : field.items) skip(item, in);
  }
}

Loader::Loader(const Shape& shape, const state::Layout& layout, const Conversion& conversion)
    : shape_(shape), layout_(layout), conversion_(conversion), targets_(shape.size()) {
  const std::vector<const FieldShape*> sources = sources_of(shape, shape_of(layout));
  auto source = sources.begin();
  for (const Field& field : layout.fields()) {
    if (!field.saved) continue;
    const FieldShape* const from = *source++;
    if (from == nullptr || field.is_fresh) {
      if (field.meaning == Field::Meaning::Gap) gaps_.push_back(&field);
      continue;
    }
    const bool is_same = from->type == field.type;
    Target target{&field, is_same && from->storage == field.storage &&
                              field.storage < Storage::Text &&
                              field.meaning != Field::Meaning::Origin &&
                              (conversion.ticks == 1 || !counts_ticks(field))};
    const bool has_items = is_list(from->storage) || is_list(field.storage);
    // A variable may have become a list or a map, or ceased to be one.
    if (has_items && !is_same && from->storage != field.storage) refuse_type(*from, field);
    expect(from->storage == field.storage || !(is_same || has_items));
    if (has_items) {
      target.items = std::make_unique<Loader>(from->items, *field.item_layout(), conversion);
    } else if (!is_same && !holds_all(from->type, field) && !conversion.widens_blanks) {
      refuse_type(*from, field);
    }
    targets_[from - shape.data()].push_back(std::move(target));
  }
}

void Loader::load(ByteReader& in, std::byte* record, state::Meter& meter) const {
  for (size_t index = 0; index < targets_.size(); ++index) {
    if (targets_[index].empty()) skip(shape_[index], in);
    const ByteReader start = in;
    for (const Target& target : targets_[index]) {
      load_field(shape_[index], target, in = start, record, meter);
    }
  }
  for (const Field* gap : gaps_) gap->in<uint8_t>(record) = 1;
}

void Loader::load_field(const FieldShape& from, const Target& to, ByteReader& in, std::byte* record,
                        state::Meter& meter) const {
  const Field& field = *to.field;
  if (!to.items) {
    const bool is_null = from.nullable && in.flag();
    if (field.nullable) record[field.null_offset] = static_cast<std::byte>(is_null);
    if (is_null && !field.nullable && !field.initial.is_null()) {
      throw SnapshotError(
          fmt::format("`{}` was null, which its handlers can no longer make it", field.name));
    }
    if (is_null) return;
    // A size known here makes the commonest copy one move.
    if (to.is_copied && field.storage == Storage::Word) return in.raw(record + field.offset, 8);
    if (to.is_copied) return in.raw(record + field.offset, size_of(field.storage));
    return convert(from, field, in, record, meter);
  }
  auto [left, first] = read_list_head(from, in);
  if (field.items) {
    auto& ring = field.in<state::Ring>(record);
    for (ring.head = ring.tail = first; left > 0; --left) {
      to.items->load(in, ring.push(*field.items, meter), meter);
    }
    return;
  }
  state::RecordPool loaded(field.collection->item, meter);
  for (; left > 0; --left, loaded.clear()) {
    std::byte* const item = loaded.at(loaded.create());
    to.items->load(in, item, meter);
    state::Collection::ensure(field.in<state::Collection*>(record), *field.collection, meter)
        .adopt(item);
  }
}

void Loader::convert(const FieldShape& from, const Field& to, ByteReader& in, std::byte* record,
                     state::Meter& meter) const {
  const bool is_key = &to < layout_.keys().data() + layout_.keys().size();
  if (from.storage == Storage::Text) {
    // An operand that its row did not give is empty, and not null.
    const std::string_view text = in.text();
    if (from.type == to.type && (conversion_.ticks == 1 || !counts_ticks(to))) {
      return to.in<state::StoredText>(record).assign(text, meter);
    }
    if (text.empty() && (!to.nullable || from.type.has_parts())) return;
    const std::optional<std::string> wider =
        widen_nested(from.type, text, conversion_.zone, conversion_.ticks, to.type);
    if (!wider || (is_key && !keeps_keys(from.type, to.type))) {
      refuse_type(from, to);
    }
    return to.in<state::StoredText>(record).assign(*wider, meter);
  }
  Datum value = read_value({{}, from.storage}, in);
  Int128 number = from.storage == Storage::Word ? value.integer : value.decimal;
  if (from.storage == Storage::ThreeWords && *(in.rest().data() - 8) != (number < 0 ? -1 : 0)) {
    refuse_type(from, to);
  }
  if (to.meaning == Field::Meaning::Origin) {
    number = conversion_.origin(value.integer);
  } else if (from.type == to.type && to.meaning == Field::Meaning::LastTick) {
    number = conversion_.watermark(value.integer);
  } else if (from.type == kFloat && to.type == kFloat) {
    const auto ticks = static_cast<double>(conversion_.ticks);
    number = std::bit_cast<int64_t>(value.real * ticks *
                                    (to.meaning == Field::Meaning::SquaredTicks ? ticks : 1));
  } else if (from.type == to.type) {
    number = from.storage == Storage::Word ? conversion_.time(value.integer)
                                           : number * conversion_.ticks;
  } else if (!holds_all(from.type, to)) {
    if (to.nullable || number != 0) refuse_type(from, to);
    return;
  } else if (to.type == kString) {
    return to.in<state::StoredText>(record).assign(to_text(from.type, value, conversion_.zone),
                                                   meter);
  } else if (to.type == kFloat) {
    const double real = decimal_to_float(number, from.type.scale);
    // Two keys must not become one.
    if (is_key && (from.type != kInt || static_cast<Int128>(real) != number)) refuse_type(from, to);
    number = std::bit_cast<int64_t>(real);
  } else {
    const std::optional<Int128> rescaled = rescale(number, from.type.scale, to.type.scale);
    if (!rescaled) refuse_type(from, to);
    number = *rescaled;
  }
  const std::array<Int128, 2> wide{number, number < 0 ? -1 : 0};
  std::memcpy(record + to.offset, wide.data(), size_of(to.storage));
}

}  // namespace flowjit::snapshot
