// A list or a map with one element added, replaced or removed.
#include <cmath>
#include <limits>

#include "runtime/scalars/binding.h"

namespace flowjit::scalars {
namespace {

size_t size_of_whole(const Operands& in) { return in.arguments[0].null ? 0 : in.parts(0).size(); }

// Where the position or the key is.
std::optional<size_t> find(const Operands& in) {
  const size_t size = size_of_whole(in);
  if (in.arguments[1].null) return std::nullopt;
  if (in.call.result.kind == TypeKind::List) return index_at(in.integer(1), size);
  const Type key = in.call.result.key();
  for (size_t index = 0; index < size; ++index) {
    if (compare(key, Parts(in.parts(0).bytes(index)).at(0, key), in.arguments[1]) == 0)
      return index;
  }
  return std::nullopt;
}

void add_entry(const Operands& in, PartsWriter& out) {
  const Type map = in.call.result;
  Datum key = in.arguments[1];
  if (map.key() == kFloat) {
    key.real = std::isnan(key.real) ? std::numeric_limits<double>::quiet_NaN() : key.real + 0.0;
  }
  const PartsWriter::Open entry = out.open();
  out.add(map.key(), key);
  out.add(map.value(), in.arguments[2]);
  out.close(entry);
  out.end_part();
}

bool edit(const Operands& in) {
  const Function function = in.call.function;
  const bool is_list = in.call.result.kind == TypeKind::List;
  const std::optional<size_t> found = function == Function::Append ? std::nullopt : find(in);
  if (function == Function::Put && (is_list ? !found : in.arguments[1].null)) {
    in.scratch.failure = is_list ? kNoSuchPosition : kNullMapKey;
    return false;
  }
  const Type element = in.call.result.element();
  const size_t size = size_of_whole(in);
  return in.give_parts([&](PartsWriter& out) {
    for (size_t index = 0; index <= size; ++index) {
      if (index != found.value_or(size)) {
        if (index < size) out.add(element, in.parts(0).at(index, element));
      } else if (function != Function::Remove) {
        is_list ? out.add(element, in.arguments[in.count() - 1]) : add_entry(in, out);
      }
    }
  });
}

}  // namespace

void bind_edit(Binding& binding) {
  binding.call.takes_nulls = true;
  binding.use<edit>(binding.call.function != Function::Remove);
}

}  // namespace flowjit::scalars
