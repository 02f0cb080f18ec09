#include "runtime/exchange/governor.h"

#include <algorithm>
#include <utility>

namespace flowjit::exchange {
namespace {

// About what scattering and merging add to a row.
constexpr double kExchangeCost = 14;
constexpr double kMergedExchangeCost = 32;
// It must promise to take no more than this share of the time.
constexpr double kWorthTrying = 0.85;
// Of the shards' work, one thread would have had to do about so much.
constexpr double kUsefulWork = 0.75;
// Past gains make up for only so much later loss.
constexpr double kMostCredit = 20e6;
// A round loses no more than this or its own worth, as one that waited for the compiler would seem
// to.
constexpr double kMostLossOfARound = 100e3;

}  // namespace

// A host's own jobs, such as parsing a file, may already keep the helpers busy.
double Governor::free_threads() {
  constexpr std::chrono::milliseconds kWatch(100);
  const Clock::time_point now = Clock::now();
  const auto helpers = static_cast<double>(workers_.threads() - 1);
  if (watched_since_ == Clock::time_point() || now - watched_since_ > kWatch) {
    const std::chrono::nanoseconds spent =
        workers_.job_time() - std::exchange(job_time_, workers_.job_time());
    const bool is_first = watched_since_ == Clock::time_point();
    busy_helpers_ = is_first ? (spent.count() != 0 ? helpers : 0)
                             : std::chrono::duration<double>(spent) / (now - watched_since_);
    watched_since_ = now;
  }
  return 1 + std::max(helpers - busy_helpers_, 0.0);
}

void Governor::note_alone(size_t rows, double time, bool are_merged) {
  rows_ += static_cast<double>(rows);
  wait_ -= time;
  samples_.at(sample_count_++ % samples_.size()) = time / static_cast<double>(rows);
  // The least, since a sample may have met a cold cache, a table's growth or the compiler.
  row_cost_ = std::ranges::min(samples_);
  const double shared =
      (row_cost_ + (are_merged ? kMergedExchangeCost : kExchangeCost)) / free_threads();
  saving_ = shared <= kWorthTrying * row_cost_ && wait_ <= 0 ? row_cost_ - shared : 0;
}

// If nobody knows, few are counted on: a run that ends at once has then lost a twentieth at most.
double Governor::saving_ahead() const {
  if (saving_ == 0) return 0;
  return std::max(saving_ * (static_cast<double>(expected_rows_) - rows_), row_cost_ * rows_ / 20);
}

void Governor::note_scattering(double cost) {
  stake_ = cost;
  balance_ = 0;
}

void Governor::note_shared(size_t rows, double time, double work) {
  rows_ += static_cast<double>(rows);
  const double alone = std::max(row_cost_ * static_cast<double>(rows), kUsefulWork * work);
  balance_ =
      std::min(balance_ + std::max(alone - time, -std::max(alone, kMostLossOfARound)), kMostCredit);
}

void Governor::note_gathering(double cost) {
  wait_ = patience_ * (stake_ + loss() + cost);
  patience_ *= 2;
  saving_ = 0;
}

}  // namespace flowjit::exchange
