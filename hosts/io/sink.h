#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/calendar.h"
#include "hosts/io/error.h"
#include "hosts/io/format.h"

struct ArrowArray;
struct ArrowSchema;

namespace flowjit::io {

class Workers;

// The one Kafka transaction that all of a checkpointed run's topics are written in. To take
// checkpoint N: sync() every sink, write N as pending, commit(N), promote N. On restart a pending N
// holds if last_committed() is N, and is dropped if that is N - 1 (nothing, before the first).
class Transactions {
 public:
  virtual ~Transactions() = default;
  virtual std::optional<int64_t> last_committed() = 0;
  virtual void commit(int64_t checkpoint) = 0;
};

// `address` is the run's first kafka:// sink. `job_id` is unique to the checkpoint directory and
// stored there before this call, which aborts what an earlier run of the job left open.
std::shared_ptr<Transactions> open_transactions(const std::string& address,
                                                const std::string& kafka_config,
                                                const std::string& job_id);

struct SinkSpec {
  std::string address;           // A path, "-" or kafka://.
  std::optional<Format> format;  // Else by extension; else a table on a terminal; else CSV.
  Zone zone;                     // With the precision of the rows.
  bool escape_formulas = false;
  std::string kafka_config;
  bool checkpointed = false;  // sync() will be called.
  std::string resume;         // A position from sync() to cut the file back to, or empty.
  std::shared_ptr<Transactions> transactions;
  Workers* workers = nullptr;  // Must outlive the sink.
};

class Sink {
 public:
  // Does not flush.
  virtual ~Sink() = default;

  // Takes over a struct array, as Arrow moves one. Blocks while the other end is slow.
  virtual void write(ArrowArray* rows) = 0;
  // Hands on all that was written. Call it before waiting for input.
  virtual void flush() = 0;
  // Makes all that was written durable, and gives the position after it. Also valid after finish().
  virtual std::string sync() = 0;
  // After the last row, also when the run has failed.
  virtual void finish() = 0;
};

// `schema` is only borrowed.
std::unique_ptr<Sink> open_sink(const SinkSpec& spec, const ArrowSchema& schema);
// Appends to `text`, which must outlive the sink.
std::unique_ptr<Sink> open_text_sink(const SinkSpec& spec, const ArrowSchema& schema,
                                     std::string* text);

// Throws a usage error if an output file is also an input, or is named twice, under any name.
// Call it before opening a sink. Inputs may include the query's own file.
void check_outputs(std::span<const std::string> inputs, std::span<const std::string> outputs);

}  // namespace flowjit::io
