#pragma once

#include <cstddef>
#include <new>
#include <span>
#include <utility>
#include <vector>

namespace flowjit::state {

// Floats in order, none of them NaN, in sorted leaves of about the root of their number. Reading
// near where an earlier read was costs nothing more.
class RankedFloats {
 public:
  explicit RankedFloats(std::span<const double> sorted);

  size_t size() const { return size_; }
  size_t bytes() const { return bytes_ + leaves_.capacity() * (sizeof(Leaf) + sizeof(double)); }

  void insert(double value);
  // It must hold `gone`.
  void erase(double gone);
  void replace(double gone, double value);
  // The value of that rank and the next, or twice the last.
  std::pair<double, double> at(size_t rank);
  // How many are less, and how many equal.
  std::pair<size_t, size_t> count_around(double value) const;

  template <typename Visit>
  void for_each(Visit visit) const {
    for (const Leaf& leaf : leaves_) visit(std::span(leaf.padded).first(leaf.size));
  }

 private:
  // A vector that lay across two cache lines would take twice as long to store.
  template <typename T>
  struct InLines {
    using value_type = T;
    static constexpr std::align_val_t kLine{64};
    static T* allocate(size_t count) {
      return static_cast<T*>(operator new(count * sizeof(T), kLine));
    }
    static void deallocate(T* memory, size_t /*count*/) { operator delete(memory, kLine); }
    bool operator==(const InLines&) const = default;
  };
  using Floats = std::vector<double, InLines<double>>;

  struct Leaf {
    Floats padded;  // With infinities, so that vector code needs no last part.
    size_t size = 0;
  };

  // Where reads of one quantile were last.
  struct Cursor {
    size_t leaf = 0;
    size_t before = 0;  // How many values the earlier leaves have.
  };

  size_t leaf_limit() const;
  size_t leaf_for(double value) const;
  size_t leaf_with(double value) const;
  void resize(Leaf& leaf, size_t size);
  void reallocate(Leaf& leaf);
  void count(size_t leaf, size_t change);
  void insert_into(size_t index, double value);
  void erase_from(size_t index, double gone);

  std::vector<Leaf> leaves_;
  std::vector<double> bounds_;  // Between each leaf's values and the next one's.
  std::vector<Cursor> cursors_;
  size_t size_ = 0;
  size_t bytes_ = 0;
};

}  // namespace flowjit::state
