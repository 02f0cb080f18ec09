#pragma once

#include <cstddef>
#include <deque>
#include <memory>

#include "runtime/exchange/code.h"
#include "runtime/machine/machine.h"

namespace flowjit::exchange {

// For a plan with a RangeSpec: each thread takes a range of a push's rows. The first goes through
// the home machine, and each other through a fresh one that first takes the few rows before it.
//
// That is a guess that nothing odd lies between. A range counts only if it started in the phase in
// which the one before it ended. Otherwise, or if anything fails, it is dropped with all after it,
// and the home machine takes those rows itself.
class Ranges {
 public:
  Ranges(const Code& code, const Threading& threading, Effects& effects);

  // `home` may become another machine, which has gone on from it.
  void push(std::unique_ptr<operators::Machine>& home, size_t input, Morsels& morsels, size_t rows);

 private:
  class Range;
  struct Push;

  size_t reach(const operators::Machine& home) const;
  size_t count_for(const Push& push, size_t rows) const;
  void take_at_home(const Push& push, size_t begin, size_t end);
  size_t try_ranges(Push& push, size_t begin, size_t end, size_t count);
  size_t accept(Push& push, std::deque<Range>& ranges, size_t end_of_first, bool is_in_place);
  void follow(std::unique_ptr<operators::Machine>& home, Range& range);

  Code code_;
  const operators::RangeSpec& spec_;
  const Threading& threading_;
  Effects& effects_;
  bool writes_in_place_;     // Then no result is copied, but a bad row spoils the ranges after it.
  double row_nanos_ = 0;     // On one thread.
  size_t rows_to_wait_ = 0;  // Before it guesses again,
  size_t last_wait_ = 0;     // which is longer after each wrong guess.
};

}  // namespace flowjit::exchange
