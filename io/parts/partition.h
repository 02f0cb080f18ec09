#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/columnar/encoder.h"
#include "io/formats/row_writer.h"

namespace flowjit::io {

// What the files of an output have alike.
struct FileKind {
  FileKind(Format format, columnar::Shape shape, const SinkSpec& spec, std::string extension);

  Format format;
  columnar::Shape shape;
  std::string extension;
  bool is_draft;
  std::optional<RowWriter> text;  // Unless the format is columnar.
};

// The rows that go to one path. Its file is open only within a call, and different partitions may
// be written on different threads.
class Partition {
 public:
  Partition(std::string stem, bool has_all_columns)
      : stem_(std::move(stem)), has_all_columns_(has_all_columns) {}

  bool has_all_columns() const { return has_all_columns_; }
  // A file that has its footer takes no more rows, so there may be several.
  std::string path(const FileKind& kind, int file) const;
  int files() const { return files_; }
  // Whether it holds the makings of a footer.
  bool is_unfinished() const { return encoder_ != nullptr; }

  // Writes the pending rows. With `finishes`, the file is then whole, and a draft is durable.
  void write(const FileKind& kind, bool finishes);

  columnar::PendingRows pending;

 private:
  std::string encode(const FileKind& kind, bool is_new);
  void remove_earlier_files(const FileKind& kind) const;

  std::string stem_;
  bool has_all_columns_;
  int files_ = 0;
  std::unique_ptr<columnar::Encoder> encoder_;
};

}  // namespace flowjit::io
