#include <stdexcept>

#include "io/checksum.h"
#include "io/columnar/plugin.h"
#include "io/columnar/slices.h"

namespace flowjit::io::columnar {
namespace {

constexpr int64_t kMostMessageBytes = int64_t{2} << 30;
constexpr size_t kStreamReadBytes = 256 << 10;

class StreamSlices final : public Slices {
 public:
  StreamSlices(std::string head, std::shared_ptr<ByteStream> bytes, bool keeps_mark)
      : reader_(library().read_stream()),
        bytes_(std::move(bytes)),
        buffer_(std::move(head)),
        unread_(buffer_),
        keeps_mark_(keeps_mark) {}

  OwnedSchema schema() const override { return reader_->schema(); }
  ContentMark mark() const override { return given_; }

  int64_t select(std::span<const int> fields, int64_t /*unwanted*/) override {
    fields_.assign(fields.begin(), fields.end());
    return 0;
  }

  Supply next(Slice& slice) override {
    for (;;) {
      if (const std::optional<Supply> lack = gather()) return *lack;
      consumed_.size += std::ssize(part_);
      if (keeps_mark_) consumed_.sum = extend_checksum(consumed_.sum, part_);
      const StreamReader::Event event = reader_->consume(std::exchange(part_, {}));
      if (event == StreamReader::Event::Schema) return Supply::Schema;
      if (event == StreamReader::Event::None) continue;
      slice = reader_->take(fields_);
      given_ = consumed_;
      return Supply::Rows;
    }
  }

 private:
  // Nothing once `part_` is all that the reader wants.
  std::optional<Supply> gather() {
    const int64_t wanted = reader_->wanted();
    if (wanted <= 0 || wanted > kMostMessageBytes) {
      throw std::runtime_error("a message is not within the limit of 2 GiB");
    }
    while (std::ssize(part_) < wanted) {
      if (unread_.empty()) {
        buffer_.resize(kStreamReadBytes);
        const std::optional<size_t> size = bytes_->read(buffer_);
        if (size == 0) return Supply::Paused;
        if (!size && part_.empty() && reader_->may_end()) return Supply::Ended;
        if (!size) throw std::runtime_error("it ends within a message");
        unread_ = {buffer_.data(), *size};
      }
      const std::string_view taken = unread_.substr(0, wanted - part_.size());
      part_ += taken;
      unread_.remove_prefix(taken.size());
    }
    return std::nullopt;
  }

  std::unique_ptr<StreamReader> reader_;
  std::shared_ptr<ByteStream> bytes_;
  std::string buffer_;
  std::string_view unread_;
  std::string part_;
  std::vector<int> fields_;
  bool keeps_mark_;
  ContentMark consumed_;
  ContentMark given_;
};

}  // namespace

std::unique_ptr<Slices> stream_slices(std::string head, std::shared_ptr<ByteStream> bytes,
                                      bool keeps_mark) {
  return std::make_unique<StreamSlices>(std::move(head), std::move(bytes), keeps_mark);
}

}  // namespace flowjit::io::columnar
