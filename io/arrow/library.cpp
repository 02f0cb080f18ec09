#include "io/arrow/library.h"

#include <arrow/buffer.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "io/arrow/formats.h"

namespace flowjit::io::columnar {
namespace {

// Not mapped, since a file that is then cut short would kill the process.
class BorrowedFile final : public arrow::io::RandomAccessFile {
 public:
  BorrowedFile(int descriptor, int64_t size) : descriptor_(descriptor), size_(size) {}

  arrow::Status Close() override { return {}; }
  bool closed() const override { return false; }
  arrow::Result<int64_t> GetSize() override { return size_; }
  arrow::Result<int64_t> Tell() const override { return offset_; }
  arrow::Status Seek(int64_t offset) override {
    offset_ = offset;
    return {};
  }

  arrow::Result<int64_t> Read(int64_t size, void* out) override {
    ARROW_ASSIGN_OR_RAISE(size, ReadAt(offset_, size, true, out));
    offset_ += size;
    return size;
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> Read(int64_t size) override {
    ARROW_ASSIGN_OR_RAISE(auto bytes, ReadAt(offset_, size, true));
    offset_ += bytes->size();
    return bytes;
  }

  arrow::Result<int64_t> ReadAt(int64_t offset, int64_t size, bool may_be_short,
                                void* out) override {
    ARROW_ASSIGN_OR_RAISE(size, within(offset, size, may_be_short));
    for (int64_t done = 0; done < size;) {
      const ssize_t got =
          pread(descriptor_, static_cast<char*>(out) + done, size - done, offset + done);
      if (got == 0) return arrow::Status::IOError("it has become shorter");
      if (got > 0) {
        done += got;
      } else if (errno != EINTR) {
        return arrow::Status::IOError(std::generic_category().message(errno));
      }
    }
    return size;
  }

  arrow::Result<std::shared_ptr<arrow::Buffer>> ReadAt(int64_t offset, int64_t size,
                                                       bool may_be_short) override {
    ARROW_ASSIGN_OR_RAISE(size, within(offset, size, may_be_short));
    ARROW_ASSIGN_OR_RAISE(std::shared_ptr<arrow::Buffer> bytes, arrow::AllocateBuffer(size));
    ARROW_RETURN_NOT_OK(ReadAt(offset, size, false, bytes->mutable_data()));
    return bytes;
  }

 private:
  arrow::Result<int64_t> within(int64_t offset, int64_t size, bool may_be_short) const {
    if (offset < 0 || size < 0 || offset > size_ || (size > size_ - offset && !may_be_short)) {
      return arrow::Status::IOError("a part lies outside the file");
    }
    return std::min(size, size_ - offset);
  }

  int descriptor_;
  int64_t size_;
  int64_t offset_ = 0;
};

class ApacheLibrary final : public Library {
 public:
  std::unique_ptr<FileReader> read_file(Format format, int descriptor,
                                        int64_t size) const override {
    auto file = std::make_shared<BorrowedFile>(descriptor, size);
    return format == Format::Parquet ? read_parquet(file) : read_ipc_file(file);
  }

  std::unique_ptr<StreamReader> read_stream() const override { return read_ipc_stream(); }

  std::unique_ptr<FileWriter> write_file(Format format, ArrowSchema* schema) const override {
    return make_writer(format, schema);
  }
};

}  // namespace
}  // namespace flowjit::io::columnar

const flowjit::io::columnar::Library* flowjit_arrow_library() {
  static const flowjit::io::columnar::ApacheLibrary library;
  return &library;
}
