#include "io/kafka/watch.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/value_text.h"
#include "io/error.h"
#include "io/posix.h"

namespace flowjit::io {
namespace {

using namespace std::chrono_literals;

constexpr auto kLandmarkLife = 10s;
constexpr auto kReplicaInterval = 500ms;
// A broker that is starting may briefly know less than it did.
constexpr auto kLongestSuspicion = 3s;
constexpr size_t kRoundTripsKept = 3;

}  // namespace

TopicWatch::TopicWatch(Setup setup) : setup_(std::move(setup)) {
  TopicProbe& probe = *setup_.probe;
  last_.ends = setup_.ends;
  last_.has_leader.assign(last_.ends.size(), true);
  last_.landmark = setup_.landmark;
  if (setup_.cluster_id.empty()) setup_.cluster_id = probe.cluster_id();
  probe.client().insist("read topic " + probe.name(), [&] { return take_survey(); });
  thread_ = std::thread(&TopicWatch::run, this);
}

TopicWatch::~TopicWatch() {
  stop();
  thread_.join();
}

std::shared_ptr<const Survey> TopicWatch::latest() const {
  const std::lock_guard lock(mutex_);
  return shown_;
}

void TopicWatch::check() const {
  const std::lock_guard lock(mutex_);
  if (failure_ && !is_stopped_) std::rethrow_exception(failure_);
}

void TopicWatch::hurry() {
  const std::lock_guard lock(mutex_);
  if (!std::exchange(is_hurried_, true)) changed_.notify_one();
}

void TopicWatch::stop() {
  const std::lock_guard lock(mutex_);
  is_stopped_ = true;
  changed_.notify_one();
}

// Answers about many partitions are long, so they are asked for less often.
TopicWatch::Clock::duration TopicWatch::pause(bool is_hurried) const {
  const auto partitions = static_cast<int64_t>(last_.ends.size());
  return is_hurried ? 10ms + partitions * 50us : 100ms + partitions * 250us;
}

void TopicWatch::run() {
  std::unique_lock lock(mutex_);
  for (KafkaStatus status = kKafkaOk; !failure_;) {
    const Clock::time_point done = Clock::now();
    changed_.wait_until(lock, done + pause(status == kKafkaOk), [&] { return is_stopped_; });
    changed_.wait_until(lock, done + pause(false), [&] { return is_stopped_ || is_hurried_; });
    if (is_stopped_) return;
    is_hurried_ = false;
    lock.unlock();
    std::exception_ptr failure;
    try {
      status = take_survey();
      KafkaClient& client = setup_.probe->client();
      client.poll(0);
      if (status == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED) {
        client.fail("read topic " + setup_.probe->name(), status);
      }
    } catch (...) {
      failure = std::current_exception();
    }
    lock.lock();
    failure_ = failure;
    [[maybe_unused]] const auto written = write(setup_.bell, "", 1);
  }
}

KafkaStatus TopicWatch::take_survey() {
  Survey survey = last_;
  survey.asked = Clock::now();
  const int64_t asked = wall_clock_micros();
  if (const KafkaStatus status = find_ends(survey); status != kKafkaOk) return status;
  if (const KafkaStatus status = recognise(survey); status != kKafkaOk) return status;
  suspect_since_.reset();
  if (!minds_replicas_ || (placement_.followers.empty() && placement_.under_replicated.empty())) {
    survey.unwritable.clear();
    survey.answered.until = asked;
  } else if (survey.asked - replicas_checked_ >= kReplicaInterval) {
    if (const KafkaStatus status = check_replicas(survey); status != kKafkaOk) return status;
    replicas_checked_ = survey.asked;
    survey.answered.until = asked;
  }

  // An answer that takes much longer than is usual on this link marks an outage.
  const Clock::duration allowed = 400ms + 8 * std::ranges::min(round_trips_);
  const Clock::time_point now = Clock::now();
  const bool is_slow = now - survey.asked > allowed;
  if (now >= last_.expires) survey.answered = {asked, asked};
  survey.expires = is_slow ? now : now + pause(false) + allowed;
  last_ = survey;
  const std::lock_guard lock(mutex_);
  shown_ = std::make_shared<const Survey>(std::move(survey));
  return kKafkaOk;
}

KafkaStatus TopicWatch::find_ends(Survey& survey) {
  const TopicProbe& probe = *setup_.probe;
  for (;;) {
    std::vector<int64_t> ends;
    for (const bool has_leader : survey.has_leader) {
      ends.push_back(has_leader ? RD_KAFKA_OFFSET_END : RD_KAFKA_OFFSET_INVALID);
    }
    const KafkaStatus found = probe.find_offsets(ends);
    const Clock::time_point before = Clock::now();
    const KafkaStatus listed = probe.list_partitions(placement_);
    const std::vector<bool>& has_leader = placement_.has_leader;
    if (listed == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) return suspect("it has been deleted");
    if (listed != kKafkaOk) return listed;
    if (round_trips_.size() == kRoundTripsKept) round_trips_.erase(round_trips_.begin());
    round_trips_.push_back(Clock::now() - before);

    if (const std::string id = probe.cluster_id(); id != setup_.cluster_id) {
      refuse(fmt::format("it is on the cluster {}, not {}", id, setup_.cluster_id));
    }
    if (has_leader.size() < ends.size()) return suspect("it has fewer partitions");
    if (has_leader != survey.has_leader) {
      survey.ends.resize(has_leader.size());
      survey.has_leader = has_leader;
      continue;
    }
    if (found != kKafkaOk) return found;
    for (size_t partition = 0; partition < ends.size(); ++partition) {
      if (!has_leader[partition]) continue;
      if (ends[partition] < survey.ends[partition]) return suspect("it has fewer messages");
      survey.ends[partition] = ends[partition];
    }
    if (announced_ < ends.size() && !setup_.announce(ends.size())) {
      return RD_KAFKA_RESP_ERR__TIMED_OUT;
    }
    announced_ = ends.size();
    return kKafkaOk;
  }
}

// A new landmark is found before the old one is checked, so that both are of the same topic.
KafkaStatus TopicWatch::recognise(Survey& survey) {
  const TopicProbe& probe = *setup_.probe;
  const Landmark old = survey.landmark;
  const bool has_message = old.checksum != Landmark::kNoMessage;
  // A gap between surveys is time enough to make a topic again with as many messages.
  if (survey.ends == recognised_ends_ && last_.is_current()) return kKafkaOk;
  if (static_cast<size_t>(old.partition) >= survey.ends.size()) refuse("it has fewer partitions");
  if (!survey.has_leader[old.partition]) return kKafkaOk;
  if (survey.ends[old.partition] <= old.offset) return suspect("it has fewer messages");

  std::optional<Landmark> fresh;
  if (!has_message || survey.asked - landmark_found_ > kLandmarkLife) {
    std::vector<int64_t> ends = survey.ends;
    for (size_t index = 0; index < ends.size(); ++index) {
      if (!survey.has_leader[index]) ends[index] = 0;
    }
    const auto grown = std::ranges::mismatch(ends, recognised_ends_).in1;
    fresh = Landmark::find(probe, ends, grown - ends.begin());
    if (!fresh) return RD_KAFKA_RESP_ERR__TIMED_OUT;
  }
  const Landmark::Verdict verdict = old.check(probe);
  if (verdict == Landmark::Verdict::NoAnswer) return RD_KAFKA_RESP_ERR__TIMED_OUT;
  if (verdict == Landmark::Verdict::Replaced) {
    refuse(fmt::format("partition {} has another message at offset {}", old.partition, old.offset));
  }
  if (fresh) {
    survey.landmark = *fresh;
    landmark_found_ = survey.asked;
  } else if (verdict == Landmark::Verdict::Gone) {
    landmark_found_ = {};
    return kKafkaOk;
  }
  recognised_ends_ = survey.ends;
  return kKafkaOk;
}

// The minimum is asked for each time, since lowering it is one way to end such an outage.
KafkaStatus TopicWatch::check_replicas(Survey& survey) const {
  const TopicProbe& probe = *setup_.probe;
  std::optional<TopicConfig> config;
  if (!placement_.under_replicated.empty()) {
    if (const KafkaStatus status = probe.find_config(config); status != kKafkaOk) return status;
  }
  const int64_t least = config ? parse_int((*config)["min.insync.replicas"]).value_or(1) : 1;
  survey.unwritable.clear();
  for (const auto& [partition, in_sync] : placement_.under_replicated) {
    if (in_sync < least) survey.unwritable.insert(partition);
  }
  return probe.ping(placement_.followers);
}

KafkaStatus TopicWatch::suspect(std::string_view change) {
  if (!suspect_since_) suspect_since_ = Clock::now();
  if (Clock::now() - *suspect_since_ >= kLongestSuspicion || !latest()) refuse(change);
  recognised_ends_.clear();
  return RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
}

void TopicWatch::refuse(std::string_view change) const {
  throw Error(fmt::format("topic {} is not the one that this job has been reading: {}\n  hint: {}",
                          setup_.probe->name(), change, setup_.remedy));
}

}  // namespace flowjit::io
