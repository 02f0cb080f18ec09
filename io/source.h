#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/calendar.h"
#include "base/column_roles.h"
#include "base/local_times.h"
#include "base/silence.h"
#include "base/type.h"
#include "base/workers.h"
#include "io/bad_row.h"
#include "io/error.h"
#include "io/formats/format.h"
#include "runtime/columns/arrow_export.h"

namespace flowjit::io {

class ByteStream;
class RowTexts;

enum class DateOrder : uint8_t { Unknown, DayFirst, MonthFirst, YearFirst };

// Messages name these by the flags given here.
struct ReadOptions {
  std::optional<Format> format;  // --input-format; else by extension, else by the first byte.
  char delimiter = 0;            // --delimiter
  char decimal_mark = 0;         // --decimal-mark . or ,
  DateOrder date_order = DateOrder::Unknown;  // --date-order dmy, mdy or ymd
  std::string time_format;                    // --time-format, as for strftime
  std::string encoding;                       // --encoding, as for iconv
  bool no_header = false;    // --no-header: the declared names in order, then column1, column2...
  int64_t header_line = 0;   // --header-line, from 1
  bool trim = false;         // --trim: drop the spaces around unquoted text
  bool follow = false;       // --follow: the last file never ends
  std::string kafka_config;  // --kafka-config, a file of librdkafka settings
  std::vector<std::string> nulls;  // --null: more words that stand for null
};

struct Column {
  std::string name;  // A nested JSON field is "a.b.c".
  Type type;         // Null if it has shown no value.
  // For a string column that looks like something else, such as `1,200` or 01/02/2024, or most of
  // whose values do. Given this type, start() reads the column so or says why not.
  // For a nested one that is inferred: what it is if the query needs its text.
  std::optional<Type> likely;
  // Why it is a string, to show beside a type error about it. Often empty.
  std::string hint;

  // For fit_types.
  bool guessed = false;            // Neither a declaration nor a checkpoint has fixed its type.
  bool has_markers = false;        // Such as "n/a", which are null unless it is a string.
  std::string altered;             // If a number would not keep some value, which.
  std::string merged;              // If two spellings are one number, which.
  std::string misfit;              // A value that is not of the likely type.
  bool finer_than_micros = false;  // As times, some of its values are.
  bool keeps_type = false;         // Though it is nested, and only passes.
  Roles roles;                     // From fit_types.
};

// What the job's outputs do with nested values. Each is true if any of them does.
struct OutputForms {
  bool flat = true;     // An input's object is a column for each of its fields, as in CSV.
  bool nested = false;  // It stays whole.
  bool typed = false;   // Its type is written too, as in Parquet.
};

struct SourceSpec {
  std::string name = "data";           // Of the input, for the `input` line that messages suggest.
  std::vector<std::string> addresses;  // Paths or "-", read in turn; or one kafka:// address.
  std::vector<std::string> outputs;    // What the job writes, which folders and globs leave out.
  OutputForms forms;
  ReadOptions options;
  Zone zone;
  std::vector<Column> declared;
  // The names in the query, with their dots. A Kafka message's key, time, partition and offset are
  // columns only if mentioned or declared. So is a JSON object as a whole, unless an output nests.
  std::vector<std::string> mentioned;
  std::vector<std::string> iso_columns;  // Whose times a schema gives, so --time-format does not.
  bool is_table = false;
  bool is_only_sampled = false;  // Only its columns are wanted.
  bool widens = false;           // It may give pieces of the kind Offer.
  std::string resume;            // A position() to go on from, or empty.
  bool resumable = true;         // position() may be called, so a checksum is kept of what is read.
  // With checkpoints, how the paths start of the files that keep what has been taken from a pipe.
  std::string spool;
  // Whether a signal has come, which may also have stopped a pipe's writer within a row.
  std::function<bool()> is_interrupted = [] { return false; };
  // The first address, if it is a pipe that is open already: its writer may have gone since.
  int opened_pipe = -1;
  Workers* workers = nullptr;  // Must outlive the source.
};

struct ColumnUse {
  Type type;
  bool used = true;
  Roles roles;

  Type batch_type() const { return used ? type : Type{}; }
};

// An inferred column, as it would have to be to hold a value.
struct WiderColumn {
  size_t index = 0;
  Type type;
  bool needs_nanos = false;
  std::string new_name;   // If it is a JSON field that is no column yet.
  bool is_typed = false;  // A schema gives its type.
};

// What one read gives. Its pointers hold until the next read.
struct Piece {
  enum class Kind { Rows, Bad, Offer, Nothing, PartitionEnd, End };

  Kind kind = Kind::Nothing;
  int32_t partition = 0;
  // A struct array with a child per column; an unused one is of the null type. The caller may move
  // it out and release it later; otherwise the source releases it.
  ArrowArray* rows = nullptr;
  const int64_t* labels = nullptr;  // Absent: `first_label` + row.
  int64_t first_label = 0;
  const BadRow* bad = nullptr;
  // The columns that would hold the next row, `first_label`. Accept or refuse them, and read again.
  std::span<const WiderColumn> offer;
  // Of rows that are as their file has them. They are then only lent, and have the used columns.
  const ArrowSchema* schema = nullptr;
};

struct Place {
  std::string file;  // "orders.csv", "stdin", "orders[3]" for a topic's partition.
  int64_t line = 0;
  int64_t item = 0;  // As in BadRow.
};

struct Progress {
  int64_t bytes = 0;
  std::optional<int64_t> total_bytes;
};

// Rows from files, a pipe or a topic. Call infer() until it is true, then start(), then read().
// Neither waits for a live source: wait_for_input() does.
class Source {
 public:
  virtual ~Source() = default;

  // A pipe, a followed file, or a topic without an end.
  virtual bool live() const = 0;
  virtual int32_t partitions() const { return 1; }

  // False while a live source has no row. After its first row, this takes up to half a second.
  virtual bool infer() = 0;
  // Declared columns have their declared types. Called before infer() is true, it settles for the
  // declared columns alone. A resumed source has the columns that it had before.
  virtual const std::vector<Column>& columns() = 0;
  // For a resumed source whose query has changed: infer() and columns() may then add to the columns
  // that it had, and give them the types that are declared now.
  virtual void reopen_columns() {}
  // One use for each of columns(). Times and durations come in the ticks of `precision`.
  virtual void start(std::span<const ColumnUse> uses, Precision precision = kMicros) = 0;

  // The next piece of one of the `wanted` partitions, or of any if none is named.
  virtual Piece read(std::span<const int32_t> wanted = {}) = 0;
  // Each answers an offer. One that is refused is not made again: such rows are bad, and `why`
  // follows "since" in their reason. After accepting, call retype().
  virtual void accept_offer() = 0;
  virtual void refuse_offer(std::string why) = 0;
  // Like start(), for the rows that read() has not yet given.
  virtual void retype(std::span<const ColumnUse> uses, Precision precision) = 0;
  // Ends the input: read() gives the rows that a pipe has already handed over, and then End.
  virtual void stop() = 0;
  // Notices what happens while nothing is read. Call it a few times a second.
  virtual void tend() {}
  // For each partition, the silence that it is in as of the last read() or tend(), if any.
  virtual std::span<const std::optional<Silence>> silences() const = 0;
  // Says that they will move time, so that it is worth more to be sure of them.
  virtual void rely_on_silences() {}

  virtual std::string partition_name(int32_t partition) const = 0;
  // How far it has been read, for people: "orders.csv at line 42". It may be empty.
  virtual std::string whereabouts() const = 0;
  virtual Place place(int64_t label) const = 0;
  std::string describe(int64_t label) const;  // "orders.csv:42"
  // The text of a row of one of the last few pieces, else nothing.
  virtual std::optional<std::string> row_text(int64_t label) const = 0;
  // Adds those of the last piece that had rows.
  virtual void copy_last_rows(RowTexts& texts) const = 0;
  virtual Progress progress() const = 0;
  // Of a topic, each partition's messages that are not yet read. Any thread may call it.
  virtual std::vector<int64_t> lags() const { return {}; }
  // What the user should know, such as a title that was skipped. Each is given once.
  virtual std::vector<std::string> take_notes() = 0;
  virtual GuessedTimes guessed_times() const = 0;

  // False for a while if no position could say what has been read.
  virtual bool has_position() const { return true; }
  // Just past the last piece read, as versioned bytes.
  virtual std::string position() const = 0;
  // That position is safely stored, so nothing before it will be asked for again.
  virtual void release(bool /*finished*/) {}

  // What to poll for more input, or -1 if only asking again tells.
  virtual int ready_descriptor() const = 0;
};

// Throws if a path cannot be read, or if the input is not the one that `spec.resume` came from.
std::unique_ptr<Source> open_source(SourceSpec spec);
// Each reads what it is given as if that were the file `spec.addresses[0]`.
std::unique_ptr<Source> open_stream(SourceSpec spec, std::shared_ptr<ByteStream> bytes);
std::unique_ptr<Source> open_text(SourceSpec spec, std::string_view text);

// The struct schema of `columns`. With `uses`, that of the batches that a started source gives.
OwnedSchema schema_of(std::span<const Column> columns, const Zone& zone,
                      std::span<const ColumnUse> uses = {});

// Returns when one of `sources` may have more, at `deadline`, or after wake().
void wait_for_input(std::span<Source* const> sources,
                    std::chrono::steady_clock::time_point deadline);
// Ends the current or next wait. Safe in a signal handler and from any thread.
void wake();

}  // namespace flowjit::io
