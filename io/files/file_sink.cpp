#include <deque>

#include "base/workers.h"
#include "io/files/output_file.h"
#include "io/formats/row_writer.h"
#include "io/formats/table.h"
#include "io/kafka/kafka.h"
#include "io/sink.h"
#include "runtime/columns/arrow_export.h"

namespace flowjit::io {
namespace {

constexpr int64_t kSliceRows = 4096;
constexpr int64_t kRowsWorthAThread = 256;
constexpr size_t kPageRows = 1000;

// Slices of batches are formatted on any thread, and written in order on the caller's.
class TextSink final : public Sink {
 public:
  TextSink(std::unique_ptr<OutputFile> file, const ArrowSchema& schema, Format format,
           const SinkSpec& spec)
      : file_(std::move(file)), writer_(schema, format, spec), workers_(spec.workers) {
    if (file_->empty()) file_->write(writer_.header());
  }

  ~TextSink() override {
    for (const Slice& slice : slices_) {
      if (slice.job) workers_->cancel(*slice.job);
    }
  }

  void write(ArrowArray* moved) override {
    const auto rows = std::make_shared<const OwnedArray>(moved);
    const size_t threads = workers_ != nullptr ? workers_->threads() : 1;
    for (int64_t begin = 0; begin < rows->get().length; begin += kSliceRows) {
      const int64_t end = std::min(begin + kSliceRows, rows->get().length);
      Slice& slice = slices_.emplace_back(Slice{rows, std::move(spare_)});
      spare_ = {};
      const auto format = [this, &slice, begin, end] {
        writer_.write(slice.rows->get(), begin, end, slice.text);
      };
      if (threads > 1 && end - begin >= kRowsWorthAThread) {
        slice.job = workers_->submit(format);
      } else {
        format();
      }
      drain(threads == 1 ? 0 : 2 * threads);
    }
  }

  std::string why_fixed(const ArrowSchema& schema) const override {
    return writer_.why_fixed(schema);
  }

  void retype(const ArrowSchema& schema, const Zone& zone) override {
    drain(0);
    writer_.retype(schema, zone);
  }

  void flush() override {
    drain(0);
    file_->flush();
  }

  std::string sync() override {
    drain(0);
    return file_->sync();
  }

  void finish() override {
    drain(0);
    file_->finish();
  }

 private:
  struct Slice {
    std::shared_ptr<const OwnedArray> rows;
    TextBuffer text;
    std::shared_ptr<Workers::Job> job;
  };

  void drain(size_t kept) {
    while (slices_.size() > kept) {
      if (slices_.front().job) workers_->wait(*slices_.front().job);
      Slice slice = std::move(slices_.front());
      slices_.pop_front();
      file_->write(slice.text.view());
      spare_ = std::move(slice.text);
      spare_.clear();
    }
  }

  std::unique_ptr<OutputFile> file_;
  RowWriter writer_;
  Workers* workers_;
  std::deque<Slice> slices_;
  TextBuffer spare_;
};

class TableSink final : public Sink {
 public:
  TableSink(std::unique_ptr<OutputFile> file, const ArrowSchema& schema, const SinkSpec& spec)
      : file_(std::move(file)), writer_(schema, Format::Table, spec), table_(writer_) {}

  void write(ArrowArray* moved) override {
    const OwnedArray rows(moved);
    for (int64_t row = 0; row < rows.get().length; ++row) {
      table_.add(rows.get(), row);
      if (table_.waiting_rows() == kPageRows) flush();
    }
  }

  std::string why_fixed(const ArrowSchema& schema) const override {
    return writer_.why_fixed(schema);
  }

  void retype(const ArrowSchema& schema, const Zone& zone) override {
    writer_.retype(schema, zone);
  }

  void flush() override {
    file_->write(table_.take_page(false));
    file_->flush();
  }

  std::string sync() override {
    flush();
    return file_->sync();
  }

  void finish() override {
    file_->write(table_.take_page(file_->empty()));
    file_->finish();
  }

 private:
  std::unique_ptr<OutputFile> file_;
  RowWriter writer_;
  Table table_;
};

std::unique_ptr<Sink> sink_into(std::unique_ptr<OutputFile> file, const SinkSpec& spec,
                                const ArrowSchema& schema) {
  const Format usual = file->is_terminal() ? Format::Table : Format::Csv;
  const Format format = spec.format.value_or(format_of_path(spec.address).value_or(usual));
  if (format == Format::Table) return std::make_unique<TableSink>(std::move(file), schema, spec);
  return std::make_unique<TextSink>(std::move(file), schema, format, spec);
}

}  // namespace

std::unique_ptr<Sink> open_sink(const SinkSpec& spec, const ArrowSchema& schema) {
  if (is_kafka(spec.address)) return open_topic_sink(spec, schema);
  return sink_into(std::make_unique<OutputFile>(spec.address, spec.checkpointed, spec.resume), spec,
                   schema);
}

std::unique_ptr<Sink> open_text_sink(const SinkSpec& spec, const ArrowSchema& schema,
                                     std::string* text) {
  return sink_into(std::make_unique<OutputFile>(text), spec, schema);
}

}  // namespace flowjit::io
