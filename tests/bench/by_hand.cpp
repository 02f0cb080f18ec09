#include "tests/bench/by_hand.h"

#include <deque>
#include <limits>
#include <stdexcept>
#include <utility>

namespace bench::by_hand {
namespace {

// Open addressing with linear probing, at most half full, with the state beside its key.
template <typename State>
class KeyTable {
 public:
  State& operator[](int64_t key) {
    Slot& slot = probe(key);
    if (slot.used) [[likely]] {
      return slot.state;
    }
    return insert(key);
  }

  State* find(int64_t key) {
    Slot& slot = probe(key);
    return slot.used ? &slot.state : nullptr;
  }

  // Later slots of the cluster move back, so that no probe meets a false gap.
  void erase(int64_t key) {
    const size_t mask = slots_.size() - 1;
    size_t gap = &probe(key) - slots_.data();
    for (size_t at = (gap + 1) & mask; slots_[at].used; at = (at + 1) & mask) {
      if (((at - home(slots_[at].key)) & mask) >= ((at - gap) & mask))
        slots_[std::exchange(gap, at)] = slots_[at];
    }
    slots_[gap] = {};
    --size_;
  }

  template <typename Visit>
  void drain(Visit visit) {
    for (Slot& slot : slots_) {
      if (slot.used) visit(slot.key, slot.state);
      slot = {};
    }
    size_ = 0;
  }

 private:
  struct Slot {
    int64_t key = 0;
    State state{};
    bool used = false;
  };

  size_t home(int64_t key) const {
    return static_cast<uint64_t>(key) * 0x9E3779B97F4A7C15 >> shift_;
  }

  Slot& probe(int64_t key) {
    size_t at = home(key);
    while (slots_[at].key != key && slots_[at].used) [[unlikely]] {
      at = (at + 1) & (slots_.size() - 1);
    }
    return slots_[at];
  }

  [[gnu::noinline]] State& insert(int64_t key) {
    if (++size_ * 2 > slots_.size()) {
      --shift_;
      for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(slots_.size() * 2))) {
        if (slot.used) probe(slot.key) = slot;
      }
    }
    return (probe(key) = {key, {}, true}).state;
  }

  std::vector<Slot> slots_ = std::vector<Slot>(16);
  int shift_ = 60;
  size_t size_ = 0;
};

// Kahan's, as in pandas.
struct Sum {
  double total = 0;
  double excess = 0;
  int64_t count = 0;

  void add(double value) {
    const double corrected = value - excess;
    const double next = total + corrected;
    excess = (next - total) - corrected;
    total = next;
    ++count;
  }
};

class Output {
 public:
  explicit Output(const Receiver& receiver) : receiver_(receiver) {}

  [[gnu::noinline]] void add(Result result) {
    results_.push_back(result);
    if (results_.size() == 4096) flush();
  }
  void flush() {
    receiver_(results_);
    results_.clear();
  }

 private:
  const Receiver& receiver_;
  std::vector<Result> results_;
};

// With no lag, the first row past a window closes it, and a row before it is late. So one window
// is open at a time, and its bounds stand for the watermark.
template <typename Take, typename Close>
void in_windows(const Table& events, int64_t size, Take take, Close close) {
  const int64_t* times = events["ts"].ints.data();
  int64_t start = std::numeric_limits<int64_t>::min();
  int64_t end = start;
  for (size_t row = 0, rows = events.rows; row < rows; ++row) {
    const int64_t time = times[row];
    if (time < start || time >= end) [[unlikely]] {
      if (time < start) throw std::runtime_error("a row is late");
      close(start);
      start = time - (time % size + size) % size;
      end = start + size;
    }
    take(row, start);
  }
  close(start);
}

}  // namespace

void count_or_timeout(const Table& events, int64_t count, int64_t timeout,
                      const Receiver& receiver) {
  const int64_t* keys = events["key"].ints.data();
  const double* values = events["value"].floats.data();
  KeyTable<Sum> batches;
  Output output(receiver);
  const auto take = [&](size_t row, int64_t start) {
    Sum& batch = batches[keys[row]];
    batch.add(values[row]);
    if (batch.count < count) [[likely]] {
      return;
    }
    output.add({keys[row], start, batch.total, 0});
    batch = {};
  };
  in_windows(events, timeout, take, [&](int64_t start) {
    batches.drain([&](int64_t key, const Sum& rest) {
      if (rest.count > 0) output.add({key, start, rest.total, 0});
    });
  });
  output.flush();
}

void tumble(const Table& events, int64_t size, const Receiver& receiver) {
  const int64_t* keys = events["key"].ints.data();
  const double* values = events["value"].floats.data();
  KeyTable<Sum> sums;
  Output output(receiver);
  const auto take = [&](size_t row, int64_t) { sums[keys[row]].add(values[row]); };
  in_windows(events, size, take, [&](int64_t start) {
    sums.drain(
        [&](int64_t key, const Sum& sum) { output.add({key, start, sum.total, sum.count}); });
  });
  output.flush();
}

// With no lag, timers are set in the order in which they fall due. One that has been moved or
// cancelled is skipped when its turn comes.
void small_then_large(const Table& events, double small, double large, int64_t memory,
                      const Receiver& receiver) {
  const int64_t* times = events["ts"].ints.data();
  const int64_t* keys = events["key"].ints.data();
  const double* values = events["value"].floats.data();
  KeyTable<int64_t> smalls;
  std::deque<std::pair<int64_t, int64_t>> timers;
  Output output(receiver);
  int64_t latest = std::numeric_limits<int64_t>::min();
  for (size_t row = 0, rows = events.rows; row < rows; ++row) {
    if (times[row] < latest) throw std::runtime_error("a row is late");
    latest = times[row];
    for (; !timers.empty() && timers.front().first + memory < latest; timers.pop_front()) {
      const int64_t* time = smalls.find(timers.front().second);
      if (time != nullptr && *time == timers.front().first) smalls.erase(timers.front().second);
    }
    const int64_t* before = smalls.find(keys[row]);
    if (before != nullptr && values[row] > large) output.add({keys[row], *before, values[row], 0});
    if (values[row] < small) {
      smalls[keys[row]] = latest;
      timers.emplace_back(latest, keys[row]);
    } else if (before != nullptr) {
      smalls.erase(keys[row]);
    }
  }
  output.flush();
}

void views_by_campaign(const Table& events, const Table& ads, int64_t size,
                       const Receiver& receiver) {
  KeyTable<int64_t> campaigns;
  for (size_t row = 0; row < ads.rows; ++row) {
    campaigns[ads["ad_id"].ints[row]] = ads["campaign_id"].ints[row];
  }
  const int64_t* ad_ids = events["ad_id"].ints.data();
  const Column& types = events["event_type"];
  KeyTable<int64_t> views;
  Output output(receiver);
  const auto take = [&](size_t row, int64_t) {
    if (types.string_at(row) != "view") return;
    if (const int64_t* campaign = campaigns.find(ad_ids[row])) ++views[*campaign];
  };
  in_windows(events, size, take, [&](int64_t start) {
    views.drain([&](int64_t campaign, int64_t count) { output.add({campaign, start, 0, count}); });
  });
  output.flush();
}

}  // namespace bench::by_hand
