#include <deque>
#include <map>

#include "compiler/interpret/aggregate.h"
#include "compiler/interpret/stage.h"

namespace flowjit::interpret {
namespace {

using Neighbour = plan::Previous::Kind;

// A `rolling` whose rows wait for later ones. It keeps each key's rows, and works out the first
// waiting row's values from scratch once nothing can change them.
class LookAhead final : public StageOf<plan::Rolling> {
 public:
  using StageOf::StageOf;

  void validate(const Row& row, Side /*side*/) override { item_of(row); }

  void take(const Row& row, Side /*side*/) override {
    Item item = item_of(row);
    const Key key = key_of(row, op_.keys);
    Series& series = series_[key];
    if (!series.items.empty()) {
      const Item& last = series.items.back();
      if (op_.is_ordered_by_key &&
          (row.time <= series.given_until ||
           is_late_for_key(row.time, last.time(), last.watermark, op_.expire))) {
        return handle_late(row, key, plan::LatePolicy::Stop);
      }
      const bool is_forgotten = op_.expire && row.time - *op_.expire >= last.time();
      item.run = last.run + (is_forgotten ? 1 : 0);
      item.number = last.number + 1;
    }
    series.items.push_back(std::move(item));
    waiting_.push_back(row);
    emit_watermark(advance());
  }

  int64_t next_event_timer() const override {
    if (waiting_.empty()) return kAfterAll;
    const Series& series = series_.at(key_of(waiting_.front(), op_.keys));
    const int64_t expiry = op_.expire ? series.items.back().time() + *op_.expire - 1 : kAfterAll;
    const int64_t end = is_span() ? waiting_.front().time + op_.offsets().last : kAfterAll;
    return std::min(expiry, end > watermark() ? end : kAfterAll);
  }

  std::optional<StageUsage> usage() const override {
    return usage_of(series_.size() + waiting_.size(), 0);
  }

 private:
  struct Item {
    Contribution contribution;
    std::vector<Value> values;       // For `next` and `interpolate`.
    int64_t watermark = kBeforeAll;  // When it came.
    int64_t number = 0;
    int64_t run = 0;  // `expire` parts a key's rows into runs.

    int64_t time() const { return contribution.time; }
  };

  struct Series {
    std::deque<Item> items;
    size_t given = 0;
    int64_t given_until = kBeforeAll;  // The end of the last span that was given.
  };

  bool has_frame() const { return op_.alignment != plan::Alignment::Trailing; }
  bool is_span() const { return has_frame() && op_.frame == plan::Frame::Span; }

  Item item_of(const Row& row) const {
    Item item{contribution_of(op_.aggregates, row), {}, watermark()};
    for (const auto& each : op_.previous) item.values.push_back(evaluate(*each.value, row));
    return item;
  }

  // Of the rows in the run of the first one that waits, the nearest with a value.
  static const Item* nearest_value(const Series& series, size_t index, int step) {
    const Item& own = series.items[series.given];
    for (size_t at = series.given + step;
         at < series.items.size() && series.items[at].run == own.run; at += step) {
      if (!series.items[at].values[index].is_null()) return &series.items[at];
    }
    return nullptr;
  }

  // By its key's later rows, and with `by_time` by the watermark too.
  bool is_complete(const Series& series, bool by_time) const {
    const Item& own = series.items[series.given];
    const Item& last = series.items.back();
    if (last.run != own.run || (by_time && has_expired(last.time(), last.watermark, op_.expire)))
      return true;
    for (size_t index = 0; index < op_.previous.size(); ++index) {
      const plan::Previous& wanted = op_.previous[index];
      const bool lacks = wanted.kind == Neighbour::Next
                             ? last.number - own.number < wanted.rows_back
                             : own.values[index].is_null() &&
                                   nearest_value(series, index, -1) != nullptr &&
                                   nearest_value(series, index, 1) == nullptr;
      if (lacks) return false;
    }
    if (!is_span()) return !has_frame() || last.number - own.number >= op_.offsets().last;
    const int64_t end = own.time() + op_.offsets().last;
    return last.time() > end || (by_time && watermark() >= end && watermark() > own.watermark);
  }

  std::vector<const Contribution*> frame(const Series& series) const {
    const Item& own = series.items[series.given];
    const auto [first, last] = op_.offsets();
    std::vector<const Contribution*> rows;
    for (const Item& item : series.items) {
      const int64_t offset = is_span() ? item.time() - own.time() : item.number - own.number;
      if (offset > last) break;
      if (item.run == own.run && offset >= first &&
          (op_.alignment != plan::Alignment::Ahead || item.number >= own.number)) {
        rows.push_back(&item.contribution);
      }
    }
    return rows;
  }

  Value value_of(const Series& series, size_t index) const {
    const Item& own = series.items[series.given];
    const plan::Previous& wanted = op_.previous[index];
    if (wanted.kind == Neighbour::Next) {
      const size_t at = series.given + wanted.rows_back;
      return at < series.items.size() && series.items[at].run == own.run
                 ? series.items[at].values[index]
                 : Value(wanted.value->type);
    }
    if (!own.values[index].is_null()) return own.values[index];
    const Item* const before = nearest_value(series, index, -1);
    const Item* const after = nearest_value(series, index, 1);
    if (before == nullptr || after == nullptr) return Value(kFloat);
    const auto past = [&](const Item& item) {
      return static_cast<double>(has_event_time() ? Int128{item.time()} - before->time()
                                                  : item.number - before->number);
    };
    const double start = real(before->values[index]);
    if (past(own) == 0) return make_float(start);
    return make_float((real(after->values[index]) - start) / past(*after) * past(own) + start);
  }

  // Whether no row that has yet to be given can read the oldest.
  bool is_spent(const Series& series) const {
    if (series.given < 2) return false;
    const Item& oldest = series.items[0];
    const Item& given = series.items[series.given - 1];
    for (size_t index = 0; index < op_.previous.size(); ++index) {
      const auto has_value = [&](const Item& item) { return !item.values[index].is_null(); };
      const auto later = series.items.begin() + 1;
      if (has_value(oldest) &&
          std::none_of(later, later + static_cast<ptrdiff_t>(series.given - 1), has_value))
        return false;
    }
    return !has_frame() || (is_span() ? oldest.time() - given.time()
                                      : oldest.number - given.number) < op_.offsets().first;
  }

  void give_first(Series& series) {
    Row row = std::move(waiting_.front());
    waiting_.pop_front();
    row.flushed |= has_ended() && !is_complete(series, false);
    const std::vector<Value> aggregates = fatally(
        [&] { return aggregate_all(op_.aggregates, frame(series), op_.min_rows); }, row.origin);
    std::vector<Value> values;
    for (size_t index = 0; index < op_.previous.size(); ++index)
      values.push_back(value_of(series, index));
    if (is_span()) series.given_until = row.time + op_.offsets().last;
    for (++series.given; is_spent(series); --series.given) series.items.pop_front();
    try {
      define(op_.results, row, {.aggregates = aggregates, .previous = values});
    } catch (const Failure& failure) {
      return reject(row, failure);
    }
    emit(row);
  }

  int64_t advance() override {
    while (!waiting_.empty()) {
      const Key key = key_of(waiting_.front(), op_.keys);
      Series& series = series_.at(key);
      if (!has_ended() && !is_complete(series, true))
        return std::min(watermark(), waiting_.front().time - 1);
      trace(key, [&] {
        return fmt::format("the row at {} has waited long enough",
                           time_text(waiting_.front().time));
      });
      give_first(series);
    }
    if (has_ended()) series_.clear();
    return watermark();
  }

  void take_state(const Stage& narrower, const Widening& widen) override {
    const auto& old = dynamic_cast<const LookAhead&>(narrower);
    std::vector<plan::ExprPtr> values;
    for (const auto& each : op_.previous) values.push_back(each.value);
    for (const Row& row : old.waiting_) waiting_.push_back(widen.row(row, edge()));
    for (const auto& [key, series] : old.series_) {
      Series wide{{}, series.given, widen.last_tick(series.given_until)};
      for (const Item& item : series.items) {
        wide.items.push_back({widen.contribution(item.contribution, op_.aggregates, edge()),
                              widen.values(item.values, values), widen.last_tick(item.watermark),
                              item.number, item.run});
      }
      Widening::require_new_key(series_.emplace(widen.key(key, op_.keys), std::move(wide)).second);
    }
  }

  std::map<Key, Series, KeyOrder> series_;
  std::deque<Row> waiting_;
};

}  // namespace

StagePtr make_look_ahead(World& world, const plan::Stage& stage) {
  return std::make_unique<LookAhead>(world, stage);
}

}  // namespace flowjit::interpret
