#include "base/workers.h"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <mutex>
#include <optional>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "base/cores.h"

namespace flowjit {
namespace {

using std::chrono::steady_clock;
using Lock = std::unique_lock<std::mutex>;

// The next tasks mostly come sooner than a sleeping thread would wake.
constexpr std::chrono::microseconds kSpin(300);

// How many forks lie between the first process and this one.
uint64_t fork_depth() {
  static std::atomic<uint64_t> depth;
  [[maybe_unused]] static const int kWatching = pthread_atfork(nullptr, nullptr, [] { ++depth; });
  return depth.load(std::memory_order_relaxed);
}

void relax() {
#ifdef __x86_64__
  __builtin_ia32_pause();
#endif
}

// The lock is held only for moments, so it is not worth sleeping for.
void take(Lock& lock) {
  constexpr int kTries = 100;
  for (int tried = 0; tried < kTries; ++tried, relax()) {
    if (lock.try_lock()) return;
  }
  lock.lock();
}

}  // namespace

struct Workers::Job {
  std::function<void()> work;
  std::exception_ptr error;
  bool done = false;
};

// The tasks of one call of `run`.
struct Workers::Phase {
  struct Share {
    size_t next;
    size_t end;
  };

  const Task& task;
  const std::function<void()>& relieve;
  std::vector<Share> shares;  // By thread.
  size_t unfinished = 0;
  bool is_open = true;  // To helpers.
  size_t stalled = 0;
  uint64_t reliefs = 0;
  std::exception_ptr error;
};

class Workers::State {
 public:
  explicit State(size_t threads) : seats_(threads), spins_(threads <= usable_cores()) {}
  ~State() {
    Lock lock(mutex_);
    closing_ = true;
    announce();
    lock.unlock();
    for (std::thread& helper : helpers_) helper.join();
  }

  bool is_inherited() const { return depth_ != fork_depth(); }
  std::chrono::nanoseconds job_time() const { return std::chrono::nanoseconds(job_nanos_); }

  size_t start() {
    if (std::exchange(is_started_, true)) return helpers_.size() + 1;
    sigset_t all, before;
    sigfillset(&all);
    helpers_.reserve(seats_.size());
    pthread_sigmask(SIG_SETMASK, &all, &before);
    try {
      for (size_t thread = 1; thread < seats_.size(); ++thread) {
        helpers_.emplace_back([this, thread] { serve(thread); });
      }
    } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): fewer will do.
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return helpers_.size() + 1;
  }

  void submit(std::shared_ptr<Job> job) {
    start();
    const Lock lock(mutex_);
    jobs_.push_back(std::move(job));
    ++changes_;
    helpers_called_.notify_one();
  }

  void wait(const Job& job) {
    for (Lock lock(mutex_); !job.done;) {
      if (jobs_.empty()) {
        caller_called_.wait(lock);
      } else {
        run_job(lock, find(job) != jobs_.end() ? find(job) : jobs_.begin());
      }
    }
  }

  void cancel(Job& job) {
    Lock lock(mutex_);
    if (const auto own = find(job); own != jobs_.end()) {
      job.done = true;
      jobs_.erase(own);
    }
    caller_called_.wait(lock, [&] { return job.done; });
  }

  void run(Phase& phase) {
    const size_t threads = phase.is_open ? start() : 1;
    const auto first_of = [&](size_t thread) {
      return (std::min(thread, threads) * phase.unfinished + threads - 1) / threads;
    };
    for (size_t thread = 0; thread < seats_.size(); ++thread) {
      phase.shares.push_back({first_of(thread), first_of(thread + 1)});
    }
    Lock lock(mutex_, std::defer_lock);
    take(lock);
    Phase* const outer = std::exchange(phase_, &phase);
    if (phase.is_open) announce();
    while (phase.unfinished != 0) {
      if (!run_task(lock, 0) && !relieve_if_stuck(lock, phase)) pause(lock, 0, spins_);
    }
    phase_ = outer;
  }

  bool stall(size_t thread) {
    Lock lock(mutex_);
    Phase& phase = *seats_[thread].phase;
    if (phase.error) return false;
    if (phase.unfinished > phase.stalled + 1 && !std::exchange(phase.is_open, true)) start();
    ++phase.stalled;
    announce();
    for (const uint64_t reliefs = phase.reliefs; phase.reliefs == reliefs;) {
      if (thread == 0 ? relieve_if_stuck(lock, phase) : phase_ != &phase && run_task(lock, thread))
        continue;
      pause(lock, thread, spins_);
    }
    return !phase.error;
  }

 private:
  struct Seat {
    Phase* phase = nullptr;  // Of the task in hand.
    bool is_in_job = false;
  };

  std::deque<std::shared_ptr<Job>>::iterator find(const Job& job) {
    return std::ranges::find(jobs_, &job, &std::shared_ptr<Job>::get);
  }

  void announce() {
    ++changes_;
    caller_called_.notify_one();
    helpers_called_.notify_all();
  }

  // Until something may have changed.
  void pause(Lock& lock, size_t thread, bool spins) {
    const uint64_t seen = changes_;
    if (spins) {
      lock.unlock();
      for (const auto end = steady_clock::now() + kSpin;
           changes_ == seen && steady_clock::now() < end;)
        relax();
      take(lock);
    }
    if (changes_ == seen) (thread == 0 ? caller_called_ : helpers_called_).wait(lock);
  }

  void serve(size_t thread) {
    pthread_setname_np(pthread_self(), "flowjit-helper");
    Lock lock(mutex_);
    for (bool expects_tasks = false; !closing_;) {
      if (run_task(lock, thread)) {
        expects_tasks = true;
      } else if (!jobs_.empty()) {
        const steady_clock::time_point began = steady_clock::now();
        seats_[thread].is_in_job = true;
        run_job(lock, jobs_.begin());
        seats_[thread].is_in_job = expects_tasks = false;
        job_nanos_ += std::chrono::nanoseconds(steady_clock::now() - began).count();
      } else {
        pause(lock, thread, spins_ && expects_tasks);
      }
    }
  }

  void run_job(Lock& lock, const std::deque<std::shared_ptr<Job>>::iterator& entry) {
    const std::shared_ptr<Job> job = std::move(*entry);
    jobs_.erase(entry);
    lock.unlock();
    try {
      job->work();
    } catch (...) {
      job->error = std::current_exception();
    }
    lock.lock();
    job->done = true;
    caller_called_.notify_one();
  }

  // A thread that is only waking keeps its tasks, since their data is in its cache.
  std::optional<size_t> claim(size_t thread) {
    if (Phase::Share& own = phase_->shares[thread]; own.next < own.end) return own.next++;
    for (size_t other = 0; other < seats_.size(); ++other) {
      Phase::Share& share = phase_->shares[other];
      const bool is_busy = seats_[other].is_in_job || seats_[other].phase == phase_;
      if (is_busy && share.next < share.end) return --share.end;
    }
    return std::nullopt;
  }

  bool run_task(Lock& lock, size_t thread) {
    if (phase_ == nullptr || (thread != 0 && !phase_->is_open)) return false;
    Phase& phase = *phase_;
    const std::optional<size_t> index = claim(thread);
    if (!index) return false;
    Phase* const outer = std::exchange(seats_[thread].phase, &phase);
    attempt(lock, phase, [&] { phase.task(*index, thread); });
    seats_[thread].phase = outer;
    if (--phase.unfinished == phase.stalled && thread != 0) {
      ++changes_;
      caller_called_.notify_one();
    }
    return true;
  }

  bool relieve_if_stuck(Lock& lock, Phase& phase) {
    if (phase.stalled != phase.unfinished) return false;
    if (!phase.error) attempt(lock, phase, phase.relieve);
    phase.stalled = 0;
    ++phase.reliefs;
    announce();
    return true;
  }

  template <typename Work>
  static void attempt(Lock& lock, Phase& phase, const Work& work) {
    std::exception_ptr error;
    lock.unlock();
    try {
      work();
    } catch (...) {
      error = std::current_exception();
    }
    take(lock);
    if (!phase.error) phase.error = std::move(error);
  }

  const uint64_t depth_ = fork_depth();
  std::vector<std::thread> helpers_;
  bool is_started_ = false;
  std::atomic<int64_t> job_nanos_ = 0;

  std::mutex mutex_;
  std::condition_variable helpers_called_;
  std::condition_variable caller_called_;
  std::vector<Seat> seats_;
  const bool spins_;
  std::deque<std::shared_ptr<Job>> jobs_;
  Phase* phase_ = nullptr;  // The innermost.
  bool closing_ = false;
  alignas(64) std::atomic<uint64_t> changes_ = 0;
};

Workers::Workers(size_t threads) : threads_(std::min(threads, kMostThreads)) {}

// A child has neither the parent's threads to join, nor any that would release their locks.
Workers::~Workers() {
  if (state_ && state_->is_inherited()) std::ignore = state_.release();
}

Workers::State& Workers::state() const {
  if (state_ && state_->is_inherited()) std::ignore = state_.release();
  if (!state_) state_ = std::make_unique<State>(threads());
  return *state_;
}

size_t Workers::threads() const {
  if (threads_ == 0) threads_ = std::min(usable_cores(), kMostThreads);
  return threads_;
}

size_t Workers::start() { return state().start(); }

std::shared_ptr<Workers::Job> Workers::submit(std::function<void()> work) {
  auto job = std::make_shared<Job>(Job{.work = std::move(work)});
  state().submit(job);
  return job;
}

void Workers::wait(Job& job) {
  state().wait(job);
  if (job.error) std::rethrow_exception(job.error);
}

void Workers::cancel(Job& job) noexcept { state_->cancel(job); }

std::chrono::nanoseconds Workers::job_time() const {
  return state_ ? state_->job_time() : std::chrono::nanoseconds();
}

void Workers::run(size_t tasks, const Task& task, Waking waking,
                  const std::function<void()>& relieve) {
  Phase phase{task, relieve, {}, tasks, waking == Waking::AtOnce && tasks > 1};
  state().run(phase);
  if (phase.error) std::rethrow_exception(phase.error);
}

bool Workers::stall(size_t thread) { return state_->stall(thread); }

}  // namespace flowjit
