#include <arrow/c/bridge.h>
#include <arrow/ipc/writer.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>
#include <parquet/arrow/writer.h>

#include "io/arrow/formats.h"

namespace flowjit::io::columnar {
namespace {

// The caller writes the bytes, so that a file need not stay open, and fails in its words.
class Collector final : public arrow::io::OutputStream {
 public:
  arrow::Status Close() override { return {}; }
  bool closed() const override { return false; }
  arrow::Result<int64_t> Tell() const override { return size_; }

  using OutputStream::Write;
  arrow::Status Write(const void* data, int64_t size) override {
    if (size > 0) bytes_.append(static_cast<const char*>(data), size);
    size_ += size;
    return {};
  }

  std::string take() { return std::exchange(bytes_, {}); }

 private:
  std::string bytes_;
  int64_t size_ = 0;
};

class ParquetWriter final : public FileWriter {
 public:
  explicit ParquetWriter(std::shared_ptr<arrow::Schema> schema) : schema_(std::move(schema)) {
    const auto pages = parquet::WriterProperties::Builder()
                           .compression(arrow::Compression::SNAPPY)
                           ->enable_page_checksum()
                           ->build();
    // Parquet itself has neither zones nor durations.
    const auto arrays = parquet::ArrowWriterProperties::Builder().store_schema()->build();
    writer_ = checked(parquet::arrow::FileWriter::Open(*schema_, arrow::default_memory_pool(),
                                                       bytes_, pages, arrays));
  }

  std::string write(ArrowArray* rows) override {
    const auto batch = checked(arrow::ImportRecordBatch(rows, schema_));
    check(writer_->NewRowGroup());
    for (const auto& column : batch->columns()) check(writer_->WriteColumnChunk(*column));
    return bytes_->take();
  }

  std::string finish() override {
    check(writer_->Close());
    return bytes_->take();
  }

 private:
  std::shared_ptr<arrow::Schema> schema_;
  std::shared_ptr<Collector> bytes_ = std::make_shared<Collector>();
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
};

class IpcWriter final : public FileWriter {
 public:
  IpcWriter(std::shared_ptr<arrow::Schema> schema, bool is_stream) : schema_(std::move(schema)) {
    arrow::ipc::IpcWriteOptions options;
    options.use_threads = false;
    writer_ = checked(is_stream ? arrow::ipc::MakeStreamWriter(bytes_, schema_, options)
                                : arrow::ipc::MakeFileWriter(bytes_, schema_, options));
  }

  std::string write(ArrowArray* rows) override {
    check(writer_->WriteRecordBatch(*checked(arrow::ImportRecordBatch(rows, schema_))));
    return bytes_->take();
  }

  std::string finish() override {
    check(writer_->Close());
    return bytes_->take();
  }

 private:
  std::shared_ptr<arrow::Schema> schema_;
  std::shared_ptr<Collector> bytes_ = std::make_shared<Collector>();
  std::shared_ptr<arrow::ipc::RecordBatchWriter> writer_;
};

}  // namespace

std::unique_ptr<FileWriter> make_writer(Format format, ArrowSchema* schema) {
  auto imported = checked(arrow::ImportSchema(schema));
  if (format == Format::Parquet) return std::make_unique<ParquetWriter>(std::move(imported));
  return std::make_unique<IpcWriter>(std::move(imported), format == Format::ArrowStream);
}

}  // namespace flowjit::io::columnar
