#include "io/files/input_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>

#include "io/checksum.h"
#include "io/files/compression.h"

namespace flowjit::io {
namespace {

constexpr int64_t kTail = 256;
constexpr int64_t kSampledPlaces = 2;

[[noreturn]] void fail(const std::string& path, int error) {
  throw Error(fmt::format("cannot read {}: {}", input_name(path), error_text(error)));
}

// Without O_NONBLOCK, opening a named pipe waits for a writer.
Descriptor open_input(const std::string& path, int opened = -1) {
  if (path == "-") opened = STDIN_FILENO;
  Descriptor file(opened >= 0 ? fcntl(opened, F_DUPFD_CLOEXEC, 0)
                              : open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file) fail(path, errno);
  return file;
}

std::optional<uint32_t> sample_of(int descriptor, int64_t size) {
  return sampled_checksum(pages_of(descriptor), size, kSampledPlaces, kTail);
}

FileFacts facts_of(int descriptor, const std::string& path) {
  const std::optional<FileStamp> stamp = stamp_of(descriptor);
  if (!stamp) fail(path, errno);
  return {*stamp, stamp->regular() ? sample_of(descriptor, stamp->size) : std::nullopt};
}

}  // namespace

std::string input_name(const std::string& path) { return path == "-" ? "stdin" : path; }

FileFacts inspect_input(const std::string& path) {
  const std::optional<FileStamp> stamp = path == "-" ? stamp_of(STDIN_FILENO) : stamp_of(path);
  if (!stamp || (path != "-" && access(path.c_str(), R_OK) != 0)) fail(path, errno);
  if (S_ISDIR(stamp->type)) fail(path, EISDIR);
  // Opening a named pipe and closing it again would break its writer.
  return stamp->regular() ? facts_of(open_input(path).get(), path) : FileFacts{*stamp};
}

InputFile::InputFile(std::string path, bool follow, int opened)
    : path_(std::move(path)),
      descriptor_(open_input(path_, opened)),
      opened_(facts_of(descriptor(), path_)),
      stamp_(opened_.stamp),
      follow_(follow && regular()) {
  if (regular()) seek(lseek(descriptor(), 0, SEEK_CUR));
  // A roomier pipe lets the writer work on while a chunk is being parsed.
  if (S_ISFIFO(stamp_.type)) fcntl(descriptor(), F_SETPIPE_SZ, 1 << 20);
}

void InputFile::overwritten(std::string_view how) const {
  throw Overwritten(
      fmt::format("{} was {} during the run, so the results are incomplete; run again when "
                  "nothing else changes it, or give --follow for a log that is rotated",
                  input_name(path_), how));
}

void InputFile::expect(const FileFacts& inspected) const {
  const FileStamp& before = inspected.stamp;
  if (!before.regular() || stamp_ == before) return;
  if (stamp_.inode != before.inode) overwritten("replaced");
  if (stamp_.size < before.size) overwritten("truncated");
  if (sample_of(descriptor(), before.size) != inspected.sample) overwritten("rewritten");
}

void InputFile::seek(int64_t offset) {
  offset_ = offset;
  tail_ = bytes_before(offset);
}

// A regular file's own offset stays, so that stdin can be opened more than once.
size_t InputFile::read_now(std::span<char> room) {
  for (;;) {
    const ssize_t size = regular() ? pread(descriptor(), room.data(), room.size(), offset_)
                                   : ::read(descriptor(), room.data(), room.size());
    if (size >= 0) return size;
    if (errno != EINTR) fail(path_, errno);
  }
}

std::optional<size_t> InputFile::read(std::span<char> room) {
  if (!descriptor_) return std::nullopt;
  pollfd ready{descriptor(), POLLIN, 0};
  if (!regular() && poll(&ready, 1, 0) <= 0) return 0;
  const size_t size = read_now(room);
  if (regular()) {
    check_sound(size == 0);
    const size_t kept = std::min<size_t>(size, kTail);
    tail_.append(room.data() + size - kept, kept);
    if (tail_.size() > kTail) tail_.erase(0, tail_.size() - kTail);
  }
  offset_ += static_cast<int64_t>(size);
  if (size > 0 || follow_) return size;
  // Rows of thousands of small files may be waiting at once.
  descriptor_ = Descriptor();
  return std::nullopt;
}

void InputFile::check_sound(bool at_end) {
  const std::optional<FileStamp> now = stamp_of(descriptor());
  if (!now) fail(path_, errno);
  if (now->size < stamp_.size) overwritten("truncated");
  if (wary_ && *now != stamp_) overwritten("written to");
  // The size would not show a file that was emptied and has already grown past this point. Nor
  // need the time, which moves in steps of milliseconds.
  if ((*now != stamp_ || follow_) && bytes_before(offset_) != tail_) overwritten("rewritten");
  if (*now != stamp_ && sample_of(descriptor(), opened_.stamp.size) != opened_.sample) {
    overwritten("rewritten");
  }
  const bool written_in_place =
      now->size == opened_.stamp.size && now->modified != opened_.stamp.modified;
  if (at_end && written_in_place && !is_log_) overwritten("written to");
  stamp_ = *now;
  seen_at_ = named_at_;
}

std::string InputFile::bytes_before(int64_t offset) const {
  const int64_t size = std::min(offset, kTail);
  std::string bytes(size, '\0');
  bytes.resize(std::max<ssize_t>(pread(descriptor(), bytes.data(), size, offset - size), 0));
  return bytes;
}

std::shared_ptr<ByteStream> text_of(std::shared_ptr<ByteStream> bytes, const std::string& path,
                                    const std::string& address, const ReadOptions& options) {
  const auto add = [&](std::unique_ptr<Converter> converter) {
    bytes = std::make_shared<ConvertedStream>(bytes, std::move(converter), input_name(path));
  };
  Compression compression = compression_of_path(path);
  if (compression == Compression::None) compression = compression_of_path(address);
  if (compression != Compression::None) add(make_decompressor(compression));
  if (!options.encoding.empty()) add(make_text_decoder(options.encoding));
  return bytes;
}

}  // namespace flowjit::io
