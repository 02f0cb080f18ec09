#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

namespace flowjit {

// A caller's thread and its helpers. These start when first needed, take no signals, and sleep when
// there is no work. A forked child gets new ones.
//
// There are two kinds of work. A job is queued and waited for later, as a file's next chunk is. The
// tasks of `run` are wanted at once, and go before any job.
class Workers {
 public:
  static constexpr size_t kMostThreads = 256;

  struct Job;
  // Threads count from 0, which is the caller's.
  using Task = std::function<void(size_t index, size_t thread)>;
  enum class Waking : uint8_t { AtOnce, OnlyIfStalled };

  // `threads` counts the caller's own. With 0 there is one for each usable core.
  explicit Workers(size_t threads);
  ~Workers();

  size_t threads() const;
  // Gives how many threads there are, which is fewer if the system has refused some.
  size_t start();

  std::shared_ptr<Job> submit(std::function<void()> work);
  // Does queued jobs meanwhile, and rethrows what this one threw.
  void wait(Job& job);
  // Returns once the job is certain not to be running, now or later.
  void cancel(Job& job) noexcept;
  // All that helpers have spent on jobs.
  std::chrono::nanoseconds job_time() const;

  // Runs a task for each index, and rethrows once all have ended. The first is the caller's, and a
  // thread has the same ones each time unless it falls behind.
  //
  // If there are no more tasks than threads, they may stall. Whenever all that are left have done
  // so, the caller's thread calls `relieve`, which may run further tasks, and then they go on.
  void run(size_t tasks, const Task& task, Waking waking = Waking::AtOnce,
           const std::function<void()>& relieve = {});
  // For a task. False if `relieve` has thrown, and so it is to end.
  bool stall(size_t thread);

 private:
  struct Phase;
  class State;

  State& state() const;

  mutable size_t threads_;
  mutable std::unique_ptr<State> state_;
};

}  // namespace flowjit
