#pragma once

#include <cstddef>
#include <functional>
#include <memory>

namespace flowjit::io {

// The threads that sources and sinks share. They start when first needed, and take no signals.
class Workers {
 public:
  struct Job;

  // `threads` counts the caller's own, which does queued jobs while it waits.
  explicit Workers(int threads);
  ~Workers();

  int threads() const;
  std::shared_ptr<Job> submit(std::function<void()> work);
  // Rethrows what the job threw.
  void wait(Job& job);
  // Runs a task for each index below `count`, ahead of the queued jobs. Rethrows once all have
  // ended.
  void run_all(size_t count, const std::function<void(size_t)>& task);
  // Returns once the job is certain not to be running, now or later.
  void cancel(Job& job) noexcept;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace flowjit::io
