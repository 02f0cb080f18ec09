#include "io/columnar/whole_sink.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include <numeric>
#include "io/columnar/cells.h"
#include "io/columnar/encoder.h"
#include "io/columnar/table_file.h"
#include "io/files/output_file.h"
#include "io/files/whole_file.h"

namespace flowjit::io::columnar {
namespace {

// A helper encodes one group while the next gathers.
class WholeSink final : public Sink {
 public:
  WholeSink(const SinkSpec& spec, Format format, const ArrowSchema& schema)
      : address_(spec.address),
        format_(format),
        workers_(spec.workers),
        shape_(schema, spec.zone),
        encoder_(format, shape_, name()),
        file_(std::in_place, address_, spec.checkpointed, spec.resume) {
    if (file_->is_terminal()) {
      throw UsageError(fmt::format("{} is not text for a terminal; name a file with --output",
                                   entry_of(format).name));
    }
  }

  ~WholeSink() override {
    if (job_) workers_->cancel(*job_);
  }

  void write(ArrowArray* moved) override {
    const OwnedArray rows(moved);
    add(shape_.views_of(rows.get()), rows.get().length);
  }

  std::string why_fixed(const ArrowSchema& schema) const override {
    if (shape_.is_of(schema) || !has_rows_ || can_be_rewritten()) return "";
    return fmt::format("{} already has rows of the earlier type", name());
  }

  void retype(const ArrowSchema& schema, const Zone& zone) override {
    Shape wider(schema, zone);
    if (wider.text() == shape_.text()) return;
    if (has_rows_ && !can_be_rewritten()) {
      throw Error(fmt::format(
          "{} already has times in microseconds; declare `precision ns` and run again", name()));
    }
    if (has_rows_) finish();
    shape_ = std::move(wider);
    encoder_ = Encoder(format_, shape_, name());
    if (has_rows_) rewrite();
  }

  void flush() override {
    if (format_ != Format::ArrowStream) return;
    drain();
    file_->flush();
  }

  std::string sync() override {
    drain();
    return file_->sync();
  }

  void finish() override {
    if (std::exchange(is_finished_, true)) return;
    drain();
    file_->write(encoder_.finish());
    file_->finish();
  }

 private:
  std::string name() const { return address_ == "-" ? "stdout" : address_; }

  bool can_be_rewritten() const {
    std::error_code absent;
    return address_ != "-" && !address_.starts_with("/dev/") &&
           std::filesystem::is_regular_file(address_, absent);
  }

  void add(std::span<const ColumnView> columns, size_t rows) {
    constexpr size_t kStep = PendingRows::kStepRows;
    for (size_t begin = 0; begin < rows;) {
      const size_t end = std::min(rows, begin + kStep - pending_.rows() % kStep);
      pending_.append(shape_.types, columns, std::exchange(begin, end), end);
      has_rows_ = true;
      if (pending_.rows() % kStep == 0 && pending_.fill_a_group()) start_group();
    }
  }

  void start_group() {
    end_group();
    group_ = pending_.take();
    const auto encode = [this] { encoded_ = encoder_.write(std::move(group_)); };
    if (workers_ != nullptr && workers_->threads() > 1) {
      job_ = workers_->submit(encode);
    } else {
      encode();
    }
  }

  void end_group() {
    if (job_) workers_->wait(*std::exchange(job_, nullptr));
    file_->write(std::exchange(encoded_, {}));
  }

  void drain() {
    if (pending_.rows() > 0) start_group();
    end_group();
  }

  // A file has one type for each column, so its rows are written again with the wider ones.
  void rewrite() {
    TableFile earlier(std::make_shared<InputFile>(address_), {});
    earlier.open();
    std::filesystem::remove(std::filesystem::canonical(address_));
    file_.emplace(address_);
    is_finished_ = false;
    const std::vector<FileColumn>& found = earlier.columns();
    std::vector<int> fields(found.size());
    std::iota(fields.begin(), fields.end(), 0);
    earlier.select(fields);
    Slice slice;
    for (int64_t begin = 0; earlier.next(slice, begin) == TableFile::Supply::Rows;) {
      std::vector<ColumnBuffer> columns;
      std::vector<ColumnView> views;
      for (size_t at = 0; at < shape_.types.size(); ++at) {
        const size_t from =
            std::ranges::find(found, shape_.names[at], &FileColumn::name) - found.begin();
        const Slice::Column* values = from < found.size() ? &slice.columns[from] : nullptr;
        columns.push_back(converted(values, slice.rows, shape_.types[at], shape_.zone));
        views.push_back(columns.back().view());
      }
      add(views, slice.rows);
    }
  }

  std::string address_;
  Format format_;
  Workers* workers_;
  Shape shape_;
  Encoder encoder_;
  std::optional<OutputFile> file_;
  PendingRows pending_;
  OwnedArray group_;
  std::string encoded_;
  std::shared_ptr<Workers::Job> job_;
  bool has_rows_ = false;
  bool is_finished_ = false;
};

}  // namespace

std::unique_ptr<Sink> open_whole_sink(const SinkSpec& spec, Format format,
                                      const ArrowSchema& schema) {
  return std::make_unique<WholeSink>(spec, format, schema);
}

}  // namespace flowjit::io::columnar
