#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <utility>
#include <vector>

namespace flowjit::state {

// Floats, none of them NaN, whose last by `Order` is on top. An erased one waits in a second heap
// until it reaches the top, so every step is O(log n) amortized, in two arrays and with no nodes.
template <typename Order>
class ErasableHeap {
 public:
  size_t size() const { return held_.size() - erased_.size(); }
  size_t bytes() const { return (held_.capacity() + erased_.capacity()) * sizeof(double); }
  double top() const { return held_.front(); }

  void push(double value) { push_to(held_, value); }
  double pop() {
    const double value = pop_from(held_);
    settle();
    return value;
  }
  // It must hold `value`.
  void erase(double value) {
    push_to(erased_, value);
    settle();
  }

  // From the top down, which is also the order of a heap.
  std::vector<double> sorted() const { return difference(held_, erased_); }

 private:
  static constexpr size_t kSlack = 8;

  static void push_to(std::vector<double>& heap, double value) {
    heap.push_back(value);
    std::ranges::push_heap(heap, Order());
  }
  static double pop_from(std::vector<double>& heap) {
    std::ranges::pop_heap(heap, Order());
    const double value = heap.back();
    heap.pop_back();
    return value;
  }
  static std::vector<double> difference(std::vector<double> held, std::vector<double> erased) {
    const auto top_first = [](double left, double right) { return Order()(right, left); };
    std::ranges::sort(held, top_first);
    std::ranges::sort(erased, top_first);
    std::vector<double> rest;
    rest.reserve(held.size());
    std::ranges::set_difference(held, erased, std::back_inserter(rest), top_first);
    return rest;
  }

  void settle() {
    while (!erased_.empty() && erased_.front() == held_.front()) {
      pop_from(erased_);
      pop_from(held_);
    }
    if (erased_.size() > size() + kSlack) {
      held_ = difference(std::exchange(held_, {}), std::exchange(erased_, {}));
    }
  }

  std::vector<double> held_;
  std::vector<double> erased_;  // Each is also in `held_`, below its top.
};

}  // namespace flowjit::state
