#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/formats/format.h"
#include "runtime/columns/arrow_export.h"

// What the plugin in this folder gives. It alone links Apache's libraries, so only a run that has
// such a file waits for them to load. Calls throw a std::exception with those libraries' words.
namespace flowjit::io::columnar {

// Some rows of the chosen columns. Their buffers have been checked, and their types are among those
// that the engine imports wherever one means the same. A layout may differ from slice to slice.
struct Slice {
  struct Column {
    OwnedSchema field;
    OwnedArray values;
  };

  int64_t rows = 0;
  std::vector<Column> columns;
};

// A row group of Parquet, or a record batch of an Arrow file. To get its next slice, call decode()
// for each lane, on any threads, and then take().
class Group {
 public:
  virtual ~Group() = default;

  virtual size_t lanes() const = 0;
  virtual bool is_worth_a_thread() const = 0;
  virtual void decode(size_t lane) = 0;
  virtual Slice take() = 0;
  virtual bool ended() const = 0;
};

// A file with a footer. It must outlive its groups.
class FileReader {
 public:
  virtual ~FileReader() = default;

  virtual OwnedSchema schema() const = 0;
  virtual int groups() const = 0;
  // Nothing if only reading it would tell.
  virtual std::optional<int64_t> rows_in(int group) const = 0;
  // `fields` are indexes in the schema, and rise.
  virtual std::unique_ptr<Group> open(int group, std::span<const int> fields) = 0;
};

// Arrow's stream format. One stream may follow another, with its own schema.
class StreamReader {
 public:
  enum class Event { None, Schema, Batch };

  virtual ~StreamReader() = default;

  // consume() takes just so many bytes.
  virtual int64_t wanted() const = 0;
  virtual Event consume(std::string bytes) = 0;
  virtual bool may_end() const = 0;
  virtual OwnedSchema schema() const = 0;
  // The batch of the last event.
  virtual Slice take(std::span<const int> fields) = 0;
};

// Each call gives the file's next bytes.
class FileWriter {
 public:
  virtual ~FileWriter() = default;

  // Takes over the rows, and makes them one group.
  virtual std::string write(ArrowArray* rows) = 0;
  virtual std::string finish() = 0;
};

class Library {
 public:
  // The descriptor is borrowed, and its offset is left alone.
  virtual std::unique_ptr<FileReader> read_file(Format format, int descriptor,
                                                int64_t size) const = 0;
  virtual std::unique_ptr<StreamReader> read_stream() const = 0;
  // Takes over the schema.
  virtual std::unique_ptr<FileWriter> write_file(Format format, ArrowSchema* schema) const = 0;

 protected:
  ~Library() = default;
};

}  // namespace flowjit::io::columnar

extern "C" [[gnu::visibility("default")]] const flowjit::io::columnar::Library*
flowjit_arrow_library();
