#include "hosts/flink/native/intake.h"

#include <algorithm>
#include <numeric>

#include "base/unicode.h"
#include "embed/convert.h"
#include "embed/info.h"

namespace flowjit::flink {
namespace {

constexpr size_t kShownBytes = 200;

// Columns.java adds this to a time or a duration that had digits finer than its microseconds.
constexpr int64_t kFiner = int64_t{1} << 62;
constexpr TimeRange kMarkedFiner{kFiner - kFiner / 4, kFiner + kFiner / 4};

bool fits_as_it_is(const Columns::Column& column, Type type) {
  const auto fits = [type](int64_t word) {
    return type == kTime ? kMicros.times().holds(word) : !kMarkedFiner.holds(word);
  };
  return column.type == type &&
         (!embed::counts_ticks(type) || std::ranges::all_of(column.words, fits));
}

embed::Cell cell_of(Type type, const Datum& datum) {
  if (datum.null || !embed::counts_ticks(type)) return {type, datum};
  const bool is_finer = kMarkedFiner.holds(datum.integer);
  return embed::Cell::of_nanos(type, is_finer ? kMicros.to_nanos(datum.integer - kFiner) + 1
                                              : kMicros.to_nanos(datum.integer));
}

}  // namespace

Intake::Intake(const plan::Plan& plan, size_t input, std::vector<Type> sent)
    : plan_(plan), input_(plan.inputs[input]), sent_(std::move(sent)), rows_(sent_) {
  for (const plan::InputColumn& column : input_.columns) {
    converters_.emplace_back(plan.columns[column.column].type, plan.zone);
  }
}

Columns& Intake::arrivals() {
  first_label_ += static_cast<int64_t>(rows_.rows);
  for (size_t index = 0; index < sent_.size(); ++index) rows_.columns[index].type = sent_[index];
  return rows_;
}

Batch Intake::arrange(std::span<const int32_t> groups, size_t group_count, const Reject& reject) {
  is_bad_.assign(rows_.rows, 0);
  convert(reject);

  // A counting sort, which keeps each group's rows in order.
  const auto group_of = [&](size_t row) { return groups.empty() ? 0 : groups[row]; };
  starts_.assign(group_count + 2, 0);
  for (size_t row = 0; row < rows_.rows; ++row) starts_[group_of(row) + 2] += 1 - is_bad_[row];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  order_.resize(starts_.back());
  for (size_t row = 0; row < rows_.rows; ++row) {
    if (is_bad_[row] == 0) order_[starts_[group_of(row) + 1]++] = static_cast<int64_t>(row);
  }
  const ColumnView* views = gatherer_.gather(rows_, order_);
  for (int64_t& row : order_) row += first_label_;
  return {order_.size(), views, order_.data()};
}

void Intake::convert(const Reject& reject) {
  std::vector<std::pair<size_t, Columns::Column>> converted;
  for (size_t index = 0; index < sent_.size(); ++index) {
    const plan::InputColumn& column = input_.columns[index];
    const Type type = plan_.columns[column.column].type;
    if (fits_as_it_is(rows_.columns[index], type)) continue;
    Columns::Column to{type};
    to.words.resize(rows_.rows * to.width());
    to.nulls.resize(rows_.rows);
    for (size_t row = 0; row < rows_.rows; ++row) {
      const embed::Cell cell = cell_of(sent_[index], rows_.at(index, row));
      const auto fitted = converters_[index].convert(cell);
      rows_.set(to, row, fitted.value_or(Datum()));
      if (fitted || std::exchange(is_bad_[row], 1) != 0) continue;
      reject(row, converters_[index].explain_misfit(input_.name, column.name, cell));
    }
    converted.emplace_back(index, std::move(to));
  }
  // Not sooner, so that a rejected row is shown as it came.
  for (auto& [index, column] : converted) rows_.columns[index] = std::move(column);
}

std::string Intake::describe(int64_t label) const {
  const auto row = static_cast<size_t>(label - first_label_);
  std::string text;
  for (size_t index = 0; row < rows_.rows && index < sent_.size(); ++index) {
    const Type type = rows_.columns[index].type;
    const Datum datum = rows_.at(index, row);
    text += (index == 0 ? "" : ", ") + input_.columns[index].name + "=";
    if (datum.null) {
      text += "null";
    } else {
      text +=
          shortened(to_text(embed::in_range(type, datum, kMicros) ? type : kInt, datum, plan_.zone),
                    kShownBytes);
    }
  }
  return text;
}

}  // namespace flowjit::flink
