#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "base/silence.h"
#include "io/kafka/landmark.h"

namespace flowjit::io {

// What the brokers said of a topic in one round of questions.
struct Survey {
  std::chrono::steady_clock::time_point asked;
  std::chrono::steady_clock::time_point expires;  // By when the next one is due.
  Silence answered;  // From the first round since the last outage, to when this one was asked.
  std::vector<int64_t> ends;
  std::vector<bool> has_leader;  // Without one, the end is the last that was known.
  std::set<size_t> unwritable;   // Partitions below min.insync.replicas.
  Landmark landmark;

  bool is_current() const { return std::chrono::steady_clock::now() < expires; }
};

// Surveys an input topic all the time, on a thread of its own, so also while the run is held up.
//
// A round asks for the partitions' ends, then for the list of partitions, and then whether this is
// still the same topic. So a message below those ends was written before any partition that the
// survey lacks existed, and is of the right topic. The source takes no other: if partition 1 is
// added and gets a row for 12:00:01, the row for 12:00:02 in partition 0 cannot overtake it.
class TopicWatch {
 public:
  struct Setup {
    std::unique_ptr<TopicProbe> probe;
    std::vector<int64_t> ends;  // That the partitions have had before.
    std::string cluster_id;
    Landmark landmark;
    std::string remedy;  // For a topic that is not the same.
    // Tells the reading client of that many partitions. False if it has to be told again.
    std::function<bool(size_t)> announce;
    int bell = -1;  // Rung for each survey.
  };

  // Throws unless a first survey finds the same topic.
  explicit TopicWatch(Setup setup);
  TopicWatch(const TopicWatch&) = delete;
  TopicWatch& operator=(const TopicWatch&) = delete;
  ~TopicWatch();

  const std::string& cluster_id() const { return setup_.cluster_id; }
  // Any thread may call this.
  std::shared_ptr<const Survey> latest() const;
  // Throws what has ended the watch.
  void check() const;
  // Asks for a survey soon, since a message waits for one.
  void hurry();
  // A partition's end stands still while an in-sync follower is away, or while too few are in sync,
  // though its leader answers. From now on, those are outages too.
  void mind_replicas() { minds_replicas_ = true; }
  void stop();

 private:
  using Clock = std::chrono::steady_clock;

  void run();
  KafkaStatus take_survey();
  KafkaStatus find_ends(Survey& survey);
  KafkaStatus recognise(Survey& survey);
  KafkaStatus check_replicas(Survey& survey) const;
  KafkaStatus suspect(std::string_view change);
  [[noreturn]] void refuse(std::string_view change) const;
  Clock::duration pause(bool is_hurried) const;

  Setup setup_;
  Survey last_;  // Also if it came too late to be shown.
  Placement placement_;
  Clock::time_point replicas_checked_;
  size_t announced_ = 0;
  std::vector<int64_t> recognised_ends_;
  Clock::time_point landmark_found_;
  std::optional<Clock::time_point> suspect_since_;
  std::vector<Clock::duration> round_trips_;  // The last few.

  std::atomic<bool> minds_replicas_ = false;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::shared_ptr<const Survey> shown_;
  std::exception_ptr failure_;
  bool is_hurried_ = false;
  bool is_stopped_ = false;
  std::thread thread_;
};

}  // namespace flowjit::io
