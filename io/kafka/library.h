#pragma once

#include <librdkafka/rdkafka.h>

#include <memory>
#include <string>

namespace flowjit::io {

// clang-format off
#define FLOWJIT_KAFKA_FUNCTIONS(X) \
  X(AdminOptions_destroy) X(AdminOptions_new) X(AdminOptions_set_broker) \
  X(AdminOptions_set_request_timeout) X(ConfigEntry_name) X(ConfigEntry_value) \
  X(ConfigResource_configs) X(ConfigResource_destroy) X(ConfigResource_error) \
  X(ConfigResource_new) X(DescribeConfigs) X(DescribeConfigs_result_resources) \
  X(abort_transaction) X(begin_transaction) X(clusterid) X(commit_queue) X(commit_transaction) \
  X(committed) X(conf_destroy) X(conf_new) X(conf_set) X(conf_set_dr_msg_cb) X(conf_set_error_cb) \
  X(conf_set_log_cb) X(conf_set_opaque) X(consume_queue) X(consume_start_queue) X(consume_stop) \
  X(consumer_group_metadata_destroy) X(consumer_group_metadata_new) X(destroy_flags) X(err2str) \
  X(error_code) X(error_destroy) X(error_is_retriable) X(error_string) X(event_destroy) \
  X(event_error) X(fatal_error) X(flush) X(header_add) X(header_get_all) X(header_get_last) \
  X(headers_destroy) X(headers_new) X(init_transactions) X(last_error) \
  X(mem_free) X(message_destroy) X(message_errstr) X(message_headers) X(message_timestamp) \
  X(metadata) X(metadata_destroy) X(new) X(offsets_for_times) X(outq_len) X(poll) X(producev) \
  X(queue_destroy) X(queue_io_event_enable) X(queue_new) X(queue_poll) \
  X(send_offsets_to_transaction) X(topic_destroy) X(topic_name) X(topic_new) \
  X(topic_partition_list_add) X(topic_partition_list_destroy) X(topic_partition_list_new)
// clang-format on

// The functions of librdkafka, by their own names. It is loaded on first use, because with TLS and
// SASL it would add milliseconds to the start of every run.
struct KafkaLibrary {
#define FLOWJIT_DECLARE(name) decltype(&::rd_kafka_##name) rd_kafka_##name;
  FLOWJIT_KAFKA_FUNCTIONS(FLOWJIT_DECLARE)
#undef FLOWJIT_DECLARE
};

const KafkaLibrary& kafka();

template <typename T>
using KafkaHandle = std::unique_ptr<T, void (*)(T*)>;

// Null if none comes within `timeout` ms.
inline KafkaHandle<rd_kafka_event_t> next_event(rd_kafka_queue_t* queue, int timeout) {
  return {kafka().rd_kafka_queue_poll(queue, timeout), kafka().rd_kafka_event_destroy};
}

inline constexpr size_t kKafkaReasonSize = 512;

// librdkafka's own reason for a failure would quote the value.
inline rd_kafka_conf_res_t set_kafka_setting(rd_kafka_conf_t* settings, const std::string& name,
                                             const std::string& value) {
  char reason[kKafkaReasonSize];
  return kafka().rd_kafka_conf_set(settings, name.c_str(), value.c_str(), reason, sizeof reason);
}

}  // namespace flowjit::io
