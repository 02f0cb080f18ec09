#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "flowjit/arrow.h"
#include "io/kafka/address.h"
#include "io/kafka/settings.h"
#include "io/schemas/avro_writer.h"
#include "io/schemas/transcoder.h"

namespace flowjit::io {

// The values of an output topic in Avro, by a schema that is given or else derived from the
// columns.
class AvroOutput {
 public:
  // Registers the schema.
  AvroOutput(const KafkaAddress& address, const KafkaSettings& settings,
             schemas::SchemaOptions options, const ArrowSchema& schema, const Zone& zone);

  // As for a sink.
  std::string why_fixed(const ArrowSchema& schema) const;
  void retype(const ArrowSchema& schema, const Zone& zone);

  // Sets `value` to the row's message. Gives why it has none, or nothing.
  std::string write(const ArrowArray& rows, int64_t row, std::string& value);

 private:
  void start(const ArrowSchema& schema, const Zone& zone, std::chrono::milliseconds patience);
  schemas::SchemaSource source_for(std::span<const Member> columns) const;
  int32_t id_for(const std::string& schema) const;

  std::string topic_;
  schemas::SchemaOptions options_;
  std::vector<std::string> beside_;  // Columns that the message holds outside its value.
  bool registers_;
  std::optional<schemas::Registry> registry_;
  std::optional<schemas::SchemaSource> file_;

  Zone zone_;
  std::vector<Member> columns_;
  std::optional<schemas::AvroWriter> writer_;
  std::string frame_;
  std::vector<Datum> row_;
};

}  // namespace flowjit::io
