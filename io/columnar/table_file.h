#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "io/columnar/cells.h"
#include "io/columnar/slices.h"
#include "io/files/input_file.h"

namespace flowjit::io::columnar {

// A file is not what its format says, or is not whole yet.
struct Damaged : Error {
  using Error::Error;
};

// How far a file has been read.
struct TablePlace {
  int64_t rows = 0;
  ContentMark mark;  // Of size 0 if any file will do.
};

// The mark of a regular file's first `size` bytes. Nothing if it has fewer.
std::optional<ContentMark> mark_of(int descriptor, int64_t size);
[[noreturn]] void refuse_other_file(const std::string& path);

// A Parquet or Arrow file or pipe, whose first bytes tell which. One with a footer is first copied
// to a temporary file, unless it can be read in any order where it is.
class TableFile {
 public:
  using Supply = Slices::Supply;

  struct Setup {
    TablePlace from;
    bool follows = false;  // If it is a stream.
    bool keeps_mark = false;
    Workers* workers = nullptr;
  };

  TableFile(std::shared_ptr<InputFile> file, const Setup& setup);

  // False while a pipe has not brought the schema.
  bool open();
  const std::vector<FileColumn>& columns() const { return columns_; }
  // Once it is open, and after each Supply::Schema.
  void select(std::span<const int> fields);
  // With Supply::Rows, the rows of `slice` from `begin` on are the next ones.
  Supply next(Slice& slice, int64_t& begin);

  std::string name() const { return input_name(file_->path()); }
  bool has_footer() const { return footed_.get() >= 0; }
  int ready_descriptor() const { return file_->ready_descriptor(); }
  int64_t bytes_read() const;
  // It covers all the rows that have been given.
  ContentMark mark() const;

 private:
  template <typename Call>
  auto guarded(Call call);
  bool find_format();
  bool copy_to_temporary();
  void open_footer(int64_t size);
  void expect_same_file() const;

  std::shared_ptr<InputFile> file_;
  std::shared_ptr<ByteStream> bytes_;  // Decompressed.
  Setup setup_;
  FileStamp stamp_;
  ContentMark mark_;  // Unless it is a stream on a pipe.
  bool is_verified_;  // As the file that `setup_.from` is in.
  std::string head_;
  std::optional<Format> format_;
  Descriptor footed_;
  std::unique_ptr<Slices> slices_;
  std::vector<FileColumn> columns_;
  bool is_open_ = false;
  int64_t rows_ = 0;  // Given or passed over.
};

}  // namespace flowjit::io::columnar
