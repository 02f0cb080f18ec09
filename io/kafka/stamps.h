#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "io/kafka/probe.h"

namespace flowjit::io {

// A stamp is a header with a job's id and the number of the checkpoint that commits the message.
// It lasts as long as the results do, which is longer than Kafka keeps a quiet group's offsets.
class Stamps {
 public:
  static constexpr const char* kHeader = "flowjit";
  static constexpr size_t kMostBytes = 52;  // With the header's name.

  Stamps(std::string brokers, KafkaSettings settings, const std::string& job_id)
      : brokers_(std::move(brokers)), settings_(std::move(settings)), prefix_(job_id + "/") {}

  std::string stamp_of(int64_t checkpoint) const { return prefix_ + std::to_string(checkpoint); }

  // Reads what has been committed to a topic since its partitions had `saved_ends`, or all of it if
  // those are not known. Gives why a stamp could be missing from it, or nothing.
  std::string search(TopicProbe& topic, std::vector<int64_t> saved_ends);
  // Of the stamps found, or 0.
  int64_t highest() const { return highest_; }

 private:
  void read(const std::string& topic, std::span<const int64_t> ends);
  void take_stamp(const rd_kafka_message_t& message);

  std::string brokers_;
  KafkaSettings settings_;
  std::string prefix_;
  std::map<std::string, std::vector<int64_t>> unread_;  // By topic and partition.
  int64_t highest_ = 0;
};

}  // namespace flowjit::io
