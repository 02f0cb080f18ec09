#include <arrow/array.h>
#include <arrow/buffer.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>

#include <mutex>

#include "io/arrow/formats.h"
#include "io/arrow/plain.h"

namespace flowjit::io::columnar {
namespace {

// A batch of nulls or of runs may claim any length in a few bytes.
constexpr int64_t kMostBatchRows = INT32_MAX;

arrow::ipc::IpcReadOptions read_options() {
  arrow::ipc::IpcReadOptions options;
  options.use_threads = false;
  options.ensure_alignment = arrow::ipc::Alignment::kDataTypeSpecificAlignment;
  return options;
}

// Of the first `count` columns.
Slice slice_of(const arrow::RecordBatch& batch, size_t count) {
  if (batch.num_rows() < 0 || batch.num_rows() > kMostBatchRows) {
    throw std::runtime_error("a record batch has more rows than the limit of 2^31");
  }
  check(batch.Validate());
  Slice slice{batch.num_rows()};
  for (int index = 0; index < static_cast<int>(count); ++index) {
    try {
      slice.columns.push_back(export_column(*batch.schema()->field(index), *batch.column(index)));
    } catch (const std::exception& error) {
      throw std::runtime_error("column \"" + batch.column_name(index) + "\": " + error.what());
    }
  }
  return slice;
}

// Arrow's reader is for one thread at a time.
struct ChosenFields {
  std::vector<int> fields;
  std::shared_ptr<arrow::ipc::RecordBatchFileReader> reader;
  std::mutex mutex;
};

class IpcGroup final : public Group {
 public:
  IpcGroup(std::shared_ptr<ChosenFields> chosen, int index)
      : chosen_(std::move(chosen)), index_(index) {}

  size_t lanes() const override { return 1; }
  bool is_worth_a_thread() const override { return true; }
  bool ended() const override { return ended_; }

  void decode(size_t /*lane*/) override {
    std::unique_lock lock(chosen_->mutex);
    const auto batch = checked(chosen_->reader->ReadRecordBatch(index_));
    lock.unlock();
    slice_ = slice_of(*batch, chosen_->fields.size());
  }

  Slice take() override {
    ended_ = true;
    return std::move(slice_);
  }

 private:
  std::shared_ptr<ChosenFields> chosen_;
  int index_;
  Slice slice_;
  bool ended_ = false;
};

class IpcFileReader final : public FileReader {
 public:
  explicit IpcFileReader(std::shared_ptr<arrow::io::RandomAccessFile> file)
      : file_(std::move(file)),
        whole_(checked(arrow::ipc::RecordBatchFileReader::Open(file_, read_options()))) {}

  OwnedSchema schema() const override { return export_fields(*whole_->schema()); }
  int groups() const override { return whole_->num_record_batches(); }
  std::optional<int64_t> rows_in(int /*group*/) const override { return std::nullopt; }

  std::unique_ptr<Group> open(int group, std::span<const int> fields) override {
    if (!chosen_ || !std::ranges::equal(chosen_->fields, fields)) {
      arrow::ipc::IpcReadOptions options = read_options();
      options.included_fields.assign(fields.begin(), fields.end());
      // To Arrow, none means all.
      if (fields.empty() && whole_->schema()->num_fields() > 0) options.included_fields = {0};
      auto reader = checked(arrow::ipc::RecordBatchFileReader::Open(file_, options));
      chosen_ = std::make_shared<ChosenFields>();
      chosen_->fields.assign(fields.begin(), fields.end());
      chosen_->reader = std::move(reader);
    }
    return std::make_unique<IpcGroup>(chosen_, group);
  }

 private:
  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  std::shared_ptr<arrow::ipc::RecordBatchFileReader> whole_;
  std::shared_ptr<ChosenFields> chosen_;
};

class IpcStreamReader final : public StreamReader {
 public:
  int64_t wanted() const override { return decoder_.next_required_size(); }
  bool may_end() const override { return may_end_; }
  OwnedSchema schema() const override { return export_fields(*heard_->schema); }

  Event consume(std::string bytes) override {
    const int64_t messages = decoder_.stats().num_messages;
    check(decoder_.Consume(arrow::Buffer::FromString(std::move(bytes))));
    const bool has_ended = std::exchange(heard_->has_ended, false);
    may_end_ = has_ended || decoder_.stats().num_messages > messages;
    if (has_ended) check(decoder_.Reset());
    return std::exchange(heard_->event, Event::None);
  }

  Slice take(std::span<const int> fields) override {
    const auto batch = std::exchange(heard_->batch, nullptr);
    return slice_of(*checked(batch->SelectColumns({fields.begin(), fields.end()})), fields.size());
  }

 private:
  struct Heard final : arrow::ipc::Listener {
    using Listener::OnSchemaDecoded;
    arrow::Status OnSchemaDecoded(std::shared_ptr<arrow::Schema> decoded) override {
      schema = std::move(decoded);
      event = Event::Schema;
      return {};
    }
    arrow::Status OnRecordBatchDecoded(std::shared_ptr<arrow::RecordBatch> decoded) override {
      batch = std::move(decoded);
      event = Event::Batch;
      return {};
    }
    arrow::Status OnEOS() override {
      has_ended = true;
      return {};
    }

    std::shared_ptr<arrow::Schema> schema;
    std::shared_ptr<arrow::RecordBatch> batch;
    Event event = Event::None;
    bool has_ended = false;
  };

  std::shared_ptr<Heard> heard_ = std::make_shared<Heard>();
  arrow::ipc::StreamDecoder decoder_{heard_, read_options()};
  bool may_end_ = false;
};

}  // namespace

std::unique_ptr<FileReader> read_ipc_file(std::shared_ptr<arrow::io::RandomAccessFile> file) {
  return std::make_unique<IpcFileReader>(std::move(file));
}

std::unique_ptr<StreamReader> read_ipc_stream() { return std::make_unique<IpcStreamReader>(); }

}  // namespace flowjit::io::columnar
