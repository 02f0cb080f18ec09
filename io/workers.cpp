#include "io/workers.h"

#include <algorithm>
#include <condition_variable>
#include <csignal>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

namespace flowjit::io {

struct Workers::Job {
  std::function<void()> work;
  std::exception_ptr error;
  bool done = false;
};

struct Workers::State {
  int count = 1;
  std::mutex mutex;
  std::condition_variable queued, finished;
  std::deque<std::shared_ptr<Job>> queue;
  std::vector<std::thread> threads;
  bool closing = false;

  auto find(const Job& job) {
    return std::find_if(queue.begin(), queue.end(), [&](auto& next) { return next.get() == &job; });
  }

  void run(std::unique_lock<std::mutex>& lock, const decltype(queue)::iterator& entry) {
    const std::shared_ptr<Job> job = std::move(*entry);
    queue.erase(entry);
    lock.unlock();
    try {
      job->work();
    } catch (...) {
      job->error = std::current_exception();
    }
    lock.lock();
    job->done = true;
    finished.notify_all();
  }

  void help_until_done(std::unique_lock<std::mutex>& lock, const Job& job) {
    while (!job.done) {
      if (queue.empty()) {
        finished.wait(lock);
      } else {
        const auto own = find(job);
        run(lock, own != queue.end() ? own : queue.begin());
      }
    }
  }

  void serve() {
    std::unique_lock lock(mutex);
    for (;;) {
      queued.wait(lock, [&] { return closing || !queue.empty(); });
      if (closing) return;
      run(lock, queue.begin());
    }
  }

  void start_threads() {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (int i = 1; i < count; ++i) threads.emplace_back([this] { serve(); });
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
  }
};

Workers::Workers(int threads) : state_(std::make_unique<State>()) {
  state_->count = std::max(threads, 1);
}

Workers::~Workers() {
  {
    const std::lock_guard lock(state_->mutex);
    state_->closing = true;
  }
  state_->queued.notify_all();
  for (std::thread& thread : state_->threads) thread.join();
}

int Workers::threads() const { return state_->count; }

std::shared_ptr<Workers::Job> Workers::submit(std::function<void()> work) {
  auto job = std::make_shared<Job>(Job{.work = std::move(work)});
  {
    const std::lock_guard lock(state_->mutex);
    if (state_->threads.empty()) state_->start_threads();
    state_->queue.push_back(job);
  }
  state_->queued.notify_one();
  return job;
}

void Workers::wait(Job& job) {
  std::unique_lock lock(state_->mutex);
  state_->help_until_done(lock, job);
  if (job.error) std::rethrow_exception(job.error);
}

void Workers::run_all(size_t count, const std::function<void(size_t)>& task) {
  std::vector<std::shared_ptr<Job>> jobs(count);
  for (size_t index = 0; index < count; ++index) {
    jobs[index] = std::make_shared<Job>(Job{.work = [&task, index] { task(index); }});
  }
  std::unique_lock lock(state_->mutex);
  if (state_->threads.empty()) state_->start_threads();
  state_->queue.insert(state_->queue.begin(), jobs.begin(), jobs.end());
  state_->queued.notify_all();
  for (const std::shared_ptr<Job>& job : jobs) state_->help_until_done(lock, *job);
  for (const std::shared_ptr<Job>& job : jobs) {
    if (job->error) std::rethrow_exception(job->error);
  }
}

void Workers::cancel(Job& job) noexcept {
  std::unique_lock lock(state_->mutex);
  if (const auto own = state_->find(job); own != state_->queue.end()) {
    job.done = true;
    state_->queue.erase(own);
  }
  state_->finished.wait(lock, [&] { return job.done; });
}

}  // namespace flowjit::io
