#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "base/calendar.h"
#include "base/workers.h"
#include "io/bad_row.h"
#include "io/error.h"
#include "io/formats/format.h"

struct ArrowArray;
struct ArrowSchema;

namespace flowjit::io {

// The one Kafka transaction that all of a checkpointed run's topics are written in. To take
// checkpoint N: sync() every sink, write N with position() as pending, commit(N), promote N. On
// restart a pending N holds if Kafka has committed N, and is dropped if that is N - 1.
class Transactions {
 public:
  struct Findings {
    int64_t last_checkpoint = 0;  // That has results after the position, or 0.
    std::string doubt;            // Why there could be a later one. Often empty.
  };

  virtual ~Transactions() = default;

  // These two disturb no other run of the job. The marker is the last committed checkpoint, unless
  // Kafka has forgotten that. search() looks at the results themselves; `position` may be empty.
  virtual std::optional<int64_t> marker() = 0;
  virtual Findings search(const std::string& position) = 0;

  // Ends any other run of the job, aborts what it left open, and goes on after `checkpoint`.
  virtual void take_over(int64_t checkpoint) = 0;
  // How long a transaction may stay open.
  virtual std::chrono::milliseconds timeout() const = 0;
  virtual std::string position() = 0;
  virtual void commit(int64_t checkpoint) = 0;
  // Keeps Kafka from forgetting a job that has no results. Call it a few times a second.
  virtual void keep_alive() = 0;
};

// `addresses` are the run's kafka:// sinks. `job_id` is unique to the checkpoint folder, and stored
// there before this call.
std::shared_ptr<Transactions> open_transactions(std::span<const std::string> addresses,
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
  // For a topic. `reject` takes a row that it refuses, or throws.
  std::function<void(const BadRow&)> reject;
  std::function<void(const std::string&)> warn;
  // For a path that holds a row's values. Throws if the run reads it, or already writes it.
  std::function<void(const std::string&)> claim;
};

class Sink {
 public:
  // Does not flush.
  virtual ~Sink() = default;

  // Takes over a struct array, as Arrow moves one. Blocks while the other end is slow.
  virtual void write(ArrowArray* rows) = 0;
  // Why it could not take rows of this schema, which has its columns and perhaps more; else empty.
  virtual std::string why_fixed(const ArrowSchema& schema) const = 0;
  // Later rows have these types, and the precision of `zone`.
  virtual void retype(const ArrowSchema& schema, const Zone& zone) = 0;
  // Hands on all that was written. Call it before waiting for input.
  virtual void flush() = 0;
  // Makes all that was written durable, and gives the position after it. Also valid after finish().
  virtual std::string sync() = 0;
  // A checkpoint now holds that position.
  virtual void commit() {}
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
