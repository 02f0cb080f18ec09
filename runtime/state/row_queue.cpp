#include "runtime/state/row_queue.h"

namespace flowjit::state {

std::byte* RowQueue::push_straggler(int64_t time) {
  const Ref ref = stragglers_.create();
  order_.push({time, ++arrivals_, ref});
  next_straggler_ = std::min(next_straggler_, time);
  time_.in(stragglers_.at(ref)) = time;
  return stragglers_.at(ref);
}

void RowQueue::shrink() {
  ordered_.clear(item_, meter_);
  stragglers_.shrink();
}

std::vector<const std::byte*> RowQueue::rows() const {
  std::vector<const std::byte*> rows;
  rows.reserve(size());
  DueQueue rest = order_;
  const auto add_stragglers_before = [&](int64_t time) {
    while (rest.next_time() < time) rows.push_back(stragglers_.at(rest.pop().ref));
  };
  for (int64_t number = ordered_.head; number < ordered_.tail; ++number) {
    add_stragglers_before(time_.in(ordered_.at(item_, number)));
    rows.push_back(ordered_.at(item_, number));
  }
  add_stragglers_before(kAfterAll);
  return rows;
}

}  // namespace flowjit::state
