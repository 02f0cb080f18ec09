#include "io/files/byte_stream.h"

#include <fmt/format.h>
#include <iconv.h>

#include <cerrno>
#include <cstring>

#include "io/error.h"
#include "io/formats/escape.h"

namespace flowjit::io {
namespace {

constexpr size_t kStreamBlock = size_t{64} << 10;

class TextDecoder final : public Converter {
 public:
  explicit TextDecoder(const std::string& encoding)
      : encoding_(encoding), state_(iconv_open("UTF-8", encoding.c_str())) {
    if (reinterpret_cast<intptr_t>(state_) == -1) {
      throw Error(fmt::format("--encoding: {} is unknown; `iconv -l` lists the encodings",
                              in_quotes(encoding)),
                  Error::Kind::Usage);
    }
  }
  ~TextDecoder() override { iconv_close(state_); }

  void convert(std::string_view& in, std::span<char>& out) override {
    if (in.empty()) return;
    char* from = const_cast<char*>(in.data());
    char* to = out.data();
    size_t unread = in.size();
    size_t room = out.size();
    const bool invalid = iconv(state_, &from, &unread, &to, &room) == SIZE_MAX && errno == EILSEQ;
    offset_ += in.size() - unread;
    in = {from, unread};
    out = {to, room};
    if (invalid) {
      throw Error(
          fmt::format("byte {} is not {}; give the file's own --encoding", offset_ + 1, encoding_));
    }
  }

 private:
  std::string encoding_;
  iconv_t state_;
  size_t offset_ = 0;
};

}  // namespace

std::unique_ptr<Converter> make_text_decoder(const std::string& encoding) {
  return std::make_unique<TextDecoder>(encoding);
}

ConvertedStream::ConvertedStream(std::shared_ptr<ByteStream> inner,
                                 std::unique_ptr<Converter> converter, std::string name)
    : inner_(std::move(inner)), converter_(std::move(converter)), name_(std::move(name)) {}

std::optional<size_t> ConvertedStream::read(std::span<char> room) {
  while (failure_.empty()) {
    std::span<char> rest = room;
    const size_t waited = waiting_.size();
    try {
      converter_->convert(waiting_, rest);
    } catch (const Error& error) {
      failure_ = error.what();
    }
    if (rest.size() < room.size()) return room.size() - rest.size();
    if (waiting_.size() < waited || !failure_.empty()) continue;

    const size_t kept = waiting_.size();
    if (kept > 0) std::memmove(buffer_.data(), waiting_.data(), kept);
    char* buffer = buffer_.reserve(kept + kStreamBlock);
    const std::optional<size_t> size = inner_->read({buffer + kept, kStreamBlock});
    waiting_ = {buffer, kept + size.value_or(0)};
    if (size == 0) return 0;
    if (size) continue;
    if (kept == 0 && converter_->complete()) return std::nullopt;
    failure_ = "it is cut off before its end";
  }
  throw Error(fmt::format("cannot read {}: {}", name_, failure_));
}

}  // namespace flowjit::io
