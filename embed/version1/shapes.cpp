#include "embed/version1/shapes.h"

#include <algorithm>
#include <charconv>
#include <map>

#include "compiler/plan/traverse.h"

namespace flowjit::embed::version1 {
namespace {

using plan::AggregateKind;
using snapshot::FieldShape;
using snapshot::Shape;
using state::Storage;

constexpr const char* kUnread = "unread";

std::string_view take_until(ByteReader& in, char end) {
  const std::string_view taken = in.take(in.rest().find(end));
  in.take(1);
  return taken;
}

size_t take_number(ByteReader& in, char end) {
  const std::string_view digits = take_until(in, end);
  size_t number = 0;
  in.expect(std::from_chars(digits.begin(), digits.end(), number).ptr == digits.end());
  return number;
}

Type type_named(std::string_view name) {
  for (const Type type : {kBool, kInt, kFloat, kString, kTime, kDuration}) {
    if (type_name(type) == name) return type;
  }
  for (int scale = 0; scale <= kDecimalDigits; ++scale) {
    if (type_name(decimal_type(scale)) == name) return decimal_type(scale);
  }
  snapshot::fail_as_damaged();
}

// A line for each field, such as "4 string? 8:key shop". Items follow between "{" and "}".
Shape parse_shape(ByteReader& in, int depth) {
  Shape shape;
  while (!in.at_end() && !in.rest().starts_with('}')) {
    FieldShape& field = shape.emplace_back();
    const size_t storage = take_number(in, ' ');
    in.expect(storage <= static_cast<size_t>(Storage::Ring) && depth < 3);
    field.storage = static_cast<Storage>(storage);
    const std::string_view type = take_until(in, ' ');
    field.nullable = type.ends_with('?');
    field.type = type_named(type.substr(0, type.size() - field.nullable));
    const std::string& name = field.ids.emplace_back(in.take(take_number(in, ':')));
    in.take(1);
    if (field.storage < Storage::Collection) {
      in.expect((field.storage == Storage::Text) == (field.type == kString));
      continue;
    }
    in.take(2);
    field.items = parse_shape(in, depth + 1);
    in.take(2);
    if (field.storage == Storage::Ring || name.starts_with("distinct(")) continue;
    if (name != "rows") field.items = {{{"value"}, state::storage_of(field.type), field.type}};
    if (!name.starts_with("sample(")) field.items.insert(field.items.begin(), {{"arrival"}});
  }
  return shape;
}

std::string first_field_of(const plan::Aggregate& aggregate) {
  static constexpr std::array kNames{"count",     "sum",       "sum",      "min",     "max",
                                     "first",     "last",      "arg_min",  "arg_max", "var.count",
                                     "var.count", "sample",    "distinct", "max",     "min",
                                     "cov.count", "cov.count", "texts",    "list"};
  static_assert(static_cast<size_t>(AggregateKind::Collect) + 1 ==
                kNames.size());  // No query had more.
  return aggregate.user ? aggregate.user->name + ":count"
                        : kNames.at(static_cast<size_t>(aggregate.kind));
}

// Returns the place of the one that `is_same` finds, or of `fresh`.
size_t share(std::vector<Total>& totals, const Total& fresh, const std::vector<plan::Label>& labels,
             const auto& is_same) {
  auto found = std::ranges::find_if(totals, is_same);
  if (found == totals.end()) found = totals.insert(found, fresh);
  for (const plan::Label& label : labels) {
    if (std::ranges::count(found->labels, label.operands) == 0)
      found->labels.push_back(label.operands);
  }
  return found - totals.begin();
}

}  // namespace

Shape read_shape(ByteReader& in) {
  ByteReader text = snapshot::reader_of(in.text());
  return parse_shape(text, 0);
}

snapshot::Texts ids_of(const std::string& name, const snapshot::Texts& labels) {
  snapshot::Texts ids;
  for (const std::string& label : labels) ids.push_back(name + "(" + label + ")");
  return ids;
}

Totals::Totals(const plan::Operation& operation, bool is_optimized, bool in_blocks) {
  const auto* window = std::get_if<plan::Window>(&operation);
  const auto* rolling = std::get_if<plan::Rolling>(&operation);
  if (window == nullptr && rolling == nullptr) return;
  const bool counts_all = in_blocks || (rolling != nullptr && rolling->min_rows > 1);
  const bool shares_samples = window != nullptr && window->kind != plan::WindowKind::SlidingCount;
  const auto same = [](const plan::ExprPtr& a, const plan::ExprPtr& b) {
    return plan::equal(a, b) && (!a || !plan::calls_host(*a));
  };
  for (const plan::Aggregate& each : window != nullptr ? window->aggregates : rolling->aggregates) {
    const size_t operands =
        share(operands_, {"taken", &each}, each.labels, [&](const Total& other) {
          return is_optimized && same(other.aggregate->filter, each.filter) &&
                 std::ranges::equal(other.aggregate->arguments, each.arguments, same);
        });
    const auto need = [&](const std::string& name) {
      const bool is_its_own =
          name == "texts" || name.ends_with(":count") || (name == "sample" && !shares_samples);
      share(totals_, {name, &each, operands}, each.labels, [&](const Total& other) {
        return other.name == name && other.operands == operands &&
               (!is_its_own || plan::equal(*other.aggregate, each));
      });
    };
    need(first_field_of(each));
    if (each.kind != AggregateKind::CountDistinct && (counts_all || first_field_of(each) == "sum"))
      need("count");
  }
  for (const plan::Previous& each :
       rolling != nullptr ? rolling->previous : std::vector<plan::Previous>()) {
    share(previous_, {"previous"}, each.labels, [](const Total&) { return false; });
  }
}

bool Totals::rename(Shape& shape) const {
  // By the name of a first field, those of it that are yet to come.
  std::map<std::string, std::vector<const Total*>> coming;
  for (const std::vector<Total>* list : {&totals_, &operands_, &previous_}) {
    for (const Total& total : *list) coming[total.name].push_back(&total);
  }
  const std::map<std::string, std::vector<const Total*>> expected = coming;
  const auto has_operands = [](const Shape& fields) {
    return std::ranges::any_of(
        fields, [](const FieldShape& field) { return field.ids[0].starts_with("taken("); });
  };
  // A frame with operands had no totals for its newer rows, so all of them are worked out anew.
  const bool drops_totals =
      has_operands(shape) || std::ranges::any_of(shape, [&](const FieldShape& field) {
        return has_operands(field.items);
      });
  const bool has_own_totals =
      std::ranges::count(shape, snapshot::Texts{"start"}, &FieldShape::ids) != 0;

  const Total* current = nullptr;
  size_t values = 0;
  for (FieldShape& field : shape) {
    std::string name = field.ids[0];
    if (field.storage == Storage::Ring && name != "previous" && !rename(field.items)) return false;
    if (name.starts_with("key ") || name.starts_with("column ") ||
        (name != "previous" && !name.ends_with(')')))
      continue;
    const bool is_suffix = name.starts_with("suffix.");
    field.ids = {kUnread};
    if (is_suffix && has_own_totals) continue;
    const std::string whole = name.substr(is_suffix ? name.find('.') + 1 : 0);
    name = whole.substr(0, whole.find('('));
    const auto next = coming.find(name);
    if (whole == "max(flushed())" && (next == coming.end() || next->second.empty())) {
      field.ids = {whole};
      continue;
    }
    if (next != coming.end()) {
      if (next->second.empty()) return false;
      current = next->second.front();
      next->second.erase(next->second.begin());
      values = 0;
    }
    if (current == nullptr) return false;
    if (name == "value") name.append(values++, '\'');
    const bool is_total = current->name != "taken" && field.storage < Storage::Collection;
    if (!is_total || !drops_totals) field.ids = ids_of(name, current->labels);
  }
  return std::ranges::all_of(coming, [&](const auto& left) {
    return left.second.empty() || left.second.size() == expected.at(left.first).size();
  });
}

}  // namespace flowjit::embed::version1
