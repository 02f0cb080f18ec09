#include "runtime/state/frequencies.h"

#include <algorithm>
#include <ranges>
#include <stdexcept>

#include "base/downcast.h"

namespace flowjit::state {

bool Frequencies::Order::operator()(const Ranked& a, const Ranked& b) const {
  if (a.first != b.first) return a.first < b.first;
  return compare(a.second.type(), a.second.datum(), b.second.datum()) < 0;
}

void Frequencies::reweigh() {
  constexpr size_t kNodeBytes = sizeof(Ranked) + 4 * sizeof(void*);
  weigh((order_ ? order_->size() * kNodeBytes : 0) + text_bytes_);
}

void Frequencies::move_in_order(const Datum& value, int64_t change) {
  if (!order_) return;
  const Type type = spec_.value.type;
  const Datum plain = type == kFloat ? Datum::of_float(value.real + 0.0) : value;
  Ranked ranked{-counts_.times(value), Value(type, plain)};
  const size_t bytes = type.is_blob() ? value.text.size : 0;
  if (ranked.first == 0) {
    ranked.first = -change;
    order_->insert(std::move(ranked));
    text_bytes_ += bytes;
  } else if (ranked.first != change) {
    auto node = order_->extract(ranked);
    node.value().first -= change;
    order_->insert(std::move(node));
  } else {
    order_->erase(ranked);
    text_bytes_ -= bytes;
  }
  reweigh();
}

void Frequencies::forget_order() {
  order_.reset();
  reads_ = text_bytes_ = 0;
  reweigh();
}

void Frequencies::add(const Datum& value, int64_t arrival) {
  move_in_order(value, 1);
  counts_.add(value, arrival);
}

void Frequencies::remove(const Datum& value) {
  move_in_order(value, -1);
  counts_.remove(value);
}

void Frequencies::add_all(const ValueCollection& other) {
  forget_order();
  counts_.add_all(downcast<const Frequencies>(other).counts_);
}

void Frequencies::remove_all(const ValueCollection& other) {
  forget_order();
  counts_.remove_all(downcast<const Frequencies>(other).counts_);
}

void Frequencies::absorb(Collection& other) { add_all(downcast<ValueCollection>(other)); }

std::vector<Datum> Frequencies::commonest(size_t count) {
  constexpr size_t kReadsBeforeOrdering = 8;
  constexpr size_t kFewValues = 16;
  const Type type = spec_.value.type;
  if (!order_ && size() > kFewValues && ++reads_ > kReadsBeforeOrdering) {
    order_.emplace();
    for (const auto& [times, value] : counts_.counted_values()) {
      order_->emplace(-times, Value(type, value));
      text_bytes_ += type.is_blob() ? value.text.size : 0;
    }
    reweigh();
  }
  std::vector<Datum> values;
  if (order_) {
    for (const Ranked& ranked : *order_ | std::views::take(count))
      values.push_back(ranked.second.datum());
    return values;
  }
  auto all = counts_.counted_values();
  const auto end = all.begin() + static_cast<ptrdiff_t>(std::min(count, all.size()));
  std::partial_sort(all.begin(), end, all.end(), [&](const auto& a, const auto& b) {
    return a.first != b.first ? a.first > b.first : compare(type, a.second, b.second) < 0;
  });
  for (auto each = all.begin(); each != end; ++each) values.push_back(each->second);
  return values;
}

Datum Frequencies::result(double count, Scratch& scratch) {
  const Type type = spec_.value.type;
  const std::vector<Datum> values = commonest(std::max<size_t>(static_cast<size_t>(count), 1));
  if (values.empty()) return {};
  if (count == 0)
    return type.is_blob() ? Datum::of_text(scratch.keep(values[0].text.view()).view()) : values[0];
  PartsWriter& out = scratch.parts;
  out.clear();
  const PartsWriter::Open list = out.open();
  for (const Datum& value : values) {
    out.add(type, value);
    if (out.size() > kMaxValueBytes)
      throw std::length_error(
          "most_common would give a list of more than 256 MiB; ask for fewer values");
  }
  return Datum::of_text(scratch.keep(out.close(list).view()).view());
}

}  // namespace flowjit::state
