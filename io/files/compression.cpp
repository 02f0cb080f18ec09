#include "io/files/compression.h"

#define ZLIB_CONST
#include <fmt/format.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>

#include "io/error.h"

namespace flowjit::io {
namespace {

constexpr int kGzipWindow = 16 + MAX_WBITS;

void aim(z_stream& stream, std::string_view in, std::span<char> out) {
  stream.next_in = reinterpret_cast<const Bytef*>(in.data());
  stream.avail_in = static_cast<uInt>(in.size());
  stream.next_out = reinterpret_cast<Bytef*>(out.data());
  stream.avail_out = static_cast<uInt>(out.size());
}

class GzipReader final : public Converter {
 public:
  GzipReader() {
    if (inflateInit2(&stream_, kGzipWindow) != Z_OK) throw std::bad_alloc();
  }
  ~GzipReader() override { inflateEnd(&stream_); }

  void convert(std::string_view& in, std::span<char>& out) override {
    // Tapes and block devices pad a file with zeros.
    if (complete()) in.remove_prefix(std::min(in.find_first_not_of('\0'), in.size()));
    aim(stream_, in, out);
    const int status = inflate(&stream_, Z_NO_FLUSH);
    in.remove_prefix(in.size() - stream_.avail_in);
    out = out.last(stream_.avail_out);
    if (status == Z_STREAM_END) {
      inflateReset(&stream_);
      has_member_ = true;
    } else if (status != Z_OK && status != Z_BUF_ERROR) {
      throw Error(fmt::format("it is damaged, or not gzip ({})",
                              stream_.msg != nullptr ? stream_.msg : zError(status)));
    }
  }
  bool complete() const override { return has_member_ && stream_.total_in == 0; }

 private:
  z_stream stream_{};
  bool has_member_ = false;
};

class ZstdReader final : public Converter {
 public:
  ZstdReader() : stream_(ZSTD_createDStream()) {
    if (stream_ == nullptr) throw std::bad_alloc();
    // As `zstd --long=31` needs. Only the part of a window that is used takes memory.
    ZSTD_DCtx_setParameter(stream_, ZSTD_d_windowLogMax,
                           ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
  }
  ~ZstdReader() override { ZSTD_freeDStream(stream_); }

  void convert(std::string_view& in, std::span<char>& out) override {
    if (in.empty() && complete_) return;
    ZSTD_inBuffer from{in.data(), in.size(), 0};
    ZSTD_outBuffer to{out.data(), out.size(), 0};
    const size_t status = ZSTD_decompressStream(stream_, &to, &from);
    if (ZSTD_getErrorCode(status) == ZSTD_error_memory_allocation) throw std::bad_alloc();
    if (ZSTD_isError(status) != 0) {
      throw Error(fmt::format("it is damaged, or not zstd ({})", ZSTD_getErrorName(status)));
    }
    in.remove_prefix(from.pos);
    out = out.subspan(to.pos);
    complete_ = status == 0;
  }
  bool complete() const override { return complete_; }

 private:
  ZSTD_DStream* stream_;
  bool complete_ = false;
};

std::string gzip_member(std::string_view bytes) {
  constexpr int kLevel = 3;
  constexpr int kMemoryLevel = 8;
  constexpr size_t kWrapper = 32;
  std::string out(compressBound(bytes.size()) + kWrapper, '\0');
  z_stream stream{};
  if (deflateInit2(&stream, kLevel, Z_DEFLATED, kGzipWindow, kMemoryLevel, Z_DEFAULT_STRATEGY) !=
      Z_OK) {
    throw std::bad_alloc();
  }
  aim(stream, bytes, out);
  const int status = deflate(&stream, Z_FINISH);
  deflateEnd(&stream);
  if (status != Z_STREAM_END) throw Error(fmt::format("cannot compress: {}", zError(status)));
  out.resize(out.size() - stream.avail_out);
  return out;
}

std::string zstd_frame(std::string_view bytes) {
  std::string out(ZSTD_compressBound(bytes.size()), '\0');
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(),
                                                                     ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  const size_t size =
      ZSTD_compress2(context.get(), out.data(), out.size(), bytes.data(), bytes.size());
  if (ZSTD_isError(size) != 0) {
    throw Error(fmt::format("cannot compress: {}", ZSTD_getErrorName(size)));
  }
  out.resize(size);
  return out;
}

}  // namespace

std::string compress(Compression compression, std::string_view bytes) {
  return compression == Compression::Gzip ? gzip_member(bytes) : zstd_frame(bytes);
}

std::unique_ptr<Converter> make_decompressor(Compression compression) {
  if (compression == Compression::Gzip) return std::make_unique<GzipReader>();
  return std::make_unique<ZstdReader>();
}

}  // namespace flowjit::io
