#pragma once

#include <string>
#include <vector>

#include "runtime/state/collection.h"

namespace flowjit::state {

// The values of `collect`. They lie in the order of their arrival, in which they leave a frame.
class ListedValues final : public ValueCollection {
 public:
  using ValueCollection::ValueCollection;

  void add(const Datum& value, int64_t arrival) override { add_at(value, arrival, 0); }
  void add_at(const Datum& value, int64_t arrival, int64_t time);
  void remove(const Datum& value) override;
  Datum result(double fraction, Scratch& scratch) override;

  void absorb(Collection& other) override;
  size_t size() const override { return entries_.size() - removed_; }
  void for_each(const Visit& visit) const override;
  void adopt(std::byte* item) override;

 private:
  struct Entry {
    int64_t time;
    int64_t arrival;
    size_t begin;  // In `bytes_`, which has it as a part of a list.
    size_t size;
  };

  std::span<const Entry> entries() const { return std::span(entries_).subspan(removed_); }
  void reweigh() { weigh(sizeof *this + entries_.capacity() * sizeof(Entry) + bytes_.capacity()); }

  std::vector<Entry> entries_;
  size_t removed_ = 0;  // From the front.
  std::string bytes_;
};

}  // namespace flowjit::state
