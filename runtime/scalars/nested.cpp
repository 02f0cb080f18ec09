// Making nested values, and taking them apart.

#include <algorithm>

#include "base/unicode.h"
#include "runtime/nested/json_reader.h"
#include "runtime/nested/json_text.h"
#include "runtime/nested/order.h"
#include "runtime/scalars/binding.h"

namespace flowjit::scalars {
namespace {

bool make(const Operands& in) {
  const std::span values(in.arguments, in.count());
  if (in.call.function == Function::MakeObject && std::ranges::all_of(values, &Datum::null)) {
    return in.give_null();
  }
  return in.give_parts([&](PartsWriter& out) {
    for (size_t i = 0; i < values.size() && out.size() <= kMaxValueBytes; ++i) {
      out.add(in.call.arguments[i], values[i]);
    }
  });
}

bool make_map(const Operands& in) {
  const Type key = in.call.result.key();
  const Type value = in.call.result.value();
  const Parts first = in.parts(0);
  const Parts second = in.parts(in.count() - 1);
  if (first.size() != second.size()) return in.fail("the lists differ in length");
  const auto part = [&](size_t entry, size_t index, Type type) {
    if (in.count() == 2) return (index == 0 ? first : second).at(entry, type);
    return first.is_null(entry) ? Datum{} : Parts(first.bytes(entry)).at(index, type);
  };
  std::vector<Datum> keys;
  for (size_t i = 0; i < first.size(); ++i) keys.push_back(part(i, 0, key));
  if (std::ranges::any_of(keys, &Datum::null)) return in.fail("a key is null");
  const auto is_less = [&](const Datum& a, const Datum& b) { return compare(key, a, b) < 0; };
  std::ranges::sort(keys, is_less);
  if (std::ranges::adjacent_find(keys, std::not_fn(is_less)) != keys.end()) {
    return in.fail("a key comes twice");
  }
  return in.give_parts([&](PartsWriter& out) {
    for (size_t i = 0; i < first.size(); ++i) {
      const PartsWriter::Open entry = out.open();
      out.add(key, part(i, 0, key));
      out.add(value, part(i, 1, value));
      out.close(entry);
      out.end_part();
    }
  });
}

bool member(const Operands& in) { return in.give(in.parts(0).at(in.integer(1), in.call.result)); }

bool element(const Operands& in) {
  const Parts elements = in.parts(0);
  const std::optional<size_t> index = index_at(in.integer(1), elements.size());
  return index ? in.give(elements.at(*index, in.call.result)) : in.give_null();
}

// Of a key that JSON has twice, the last counts.
std::optional<Parts> find_entry(const Operands& in) {
  const Type key = in.call.arguments[1];
  const Parts entries = in.parts(0);
  for (size_t i = entries.size(); i-- > 0;) {
    const Parts entry(entries.bytes(i));
    if (compare(key, entry.at(0, key), in.arguments[1]) == 0) return entry;
  }
  return std::nullopt;
}

bool look_up(const Operands& in) {
  const std::optional<Parts> entry = find_entry(in);
  return entry ? in.give(entry->at(1, in.call.result)) : in.give_null();
}

std::vector<std::string_view> json_elements(std::string_view array) {
  std::vector<std::string_view> elements;
  JsonCursor in(array);
  in.elements([&] { return !elements.emplace_back(in.value()).empty(); });
  return elements;
}

bool json_part(const Operands& in) {
  std::string_view found = "null";
  if (in.call.arguments[1] == kInt) {
    const std::vector<std::string_view> elements = json_elements(in.text(0));
    if (const auto index = index_at(in.integer(1), elements.size())) found = elements[*index];
  } else {
    JsonCursor object(in.text(0));
    object.fields([&](std::string_view name) {
      const std::string_view value = object.value();
      if (name == in.text(1)) found = value;
      return true;
    });
  }
  return found == "null" ? in.give_null() : in.give_text(found);
}

// A JSON string without its quotes, and any other value as it is written.
std::string_view text_of_json(std::string_view json, Scratch& scratch) {
  std::string unescaped;
  const std::string_view text = JsonCursor(json).string(unescaped).value_or(json);
  return text.data() == unescaped.data() ? scratch.keep(text).view() : text;
}

bool json_to_text(const Operands& in) { return in.give_text(text_of_json(in.text(0), in.scratch)); }

bool canonical(const Operands& in) {
  PartsWriter& out = in.scratch.parts;
  out.clear();
  const PartsWriter::Open only = out.open();
  add_canonical(out, in.call.result, in.arguments[0]);
  return in.give_copy(Parts(out.close(only)).bytes(0).view());
}

bool size(const Operands& in) {
  const Type type = in.call.arguments[0];
  const size_t count = type.is_nested() ? in.parts(0).size()
                       : type == kBytes ? in.text(0).size()
                       : in.text(0)[0] == '['
                           ? json_elements(in.text(0)).size()
                           : count_characters(text_of_json(in.text(0), in.scratch));
  return in.give_int(static_cast<int64_t>(count));
}

bool has(const Operands& in) {
  const Type type = in.call.arguments[0];
  if (type.kind == TypeKind::Map) return in.give_bool(find_entry(in).has_value());
  if (type.kind == TypeKind::List) {
    const Parts elements = in.parts(0);
    for (size_t i = 0; i < elements.size(); ++i) {
      const Datum each = elements.at(i, type.element());
      if (compare(type.element(), each, in.arguments[1]) == 0) return in.give_bool(true);
    }
    return in.give_bool(false);
  }
  const std::string_view wanted = text_of_json(in.text(1), in.scratch);
  if (in.text(0)[0] != '[') {
    return in.give_bool(text_of_json(in.text(0), in.scratch).find(wanted) != std::string::npos);
  }
  return in.give_bool(std::ranges::any_of(json_elements(in.text(0)), [&](std::string_view each) {
    if (each[0] == '"' && in.text(1)[0] == '"') return text_of_json(each, in.scratch) == wanted;
    return compare(kJson, Datum::of_text(each), in.arguments[1]) == 0;
  }));
}

bool map_parts(const Operands& in) {
  if (in.call.function == Function::Entries) return in.give(in.arguments[0]);
  const Parts entries = in.parts(0);
  const size_t index = in.call.function == Function::Keys ? 0 : 1;
  const Type type = in.call.result.element();
  return in.give_parts([&](PartsWriter& out) {
    for (size_t i = 0; i < entries.size(); ++i)
      out.add(type, Parts(entries.bytes(i)).at(index, type));
  });
}

bool to_json(const Operands& in) {
  return in.give_copy(json_text(in.call.arguments[0], in.arguments[0], in.call.zone));
}

bool reshape(const Operands& in) {
  JsonReader reader(in.call.zone, JsonReader::Fit::Loose);
  const std::optional<Datum> value =
      reader.convert(in.call.arguments[0], in.arguments[0], in.call.zone, in.call.result);
  if (!value) return in.fail(reader.misfit());
  return in.call.result.is_blob() && !value->null ? in.give_copy(value->text.view())
                                                  : in.give(*value);
}

}  // namespace

void bind_make(Binding& binding) {
  binding.use<make>(std::ranges::any_of(binding.call.arguments, &Type::is_blob));
  binding.call.takes_nulls = true;
}

void bind_make_map(Binding& binding) { binding.use<make_map>(true); }

void bind_member(Binding& binding) {
  binding.use<member>();
  binding.call.can_give_null = true;
}

void bind_element(Binding& binding) {
  binding.call.can_give_null = true;
  if (binding.kind(0) == TypeKind::List) return binding.use<element>();
  if (binding.kind(0) == TypeKind::Map) return binding.use<look_up>();
  binding.use<json_part>();
}

void bind_canonical(Binding& binding) { binding.use<canonical>(); }
void bind_size(Binding& binding) { binding.use<size>(); }
void bind_has(Binding& binding) { binding.use<has>(); }
void bind_map_parts(Binding& binding) { binding.use<map_parts>(); }

void bind_reshape(Binding& binding) {
  if (binding.call.result == kJson) return binding.use<to_json>();
  if (binding.call.result == kString) return binding.use<json_to_text>();
  binding.use<reshape>(true);
}

}  // namespace flowjit::scalars
