#include "io/files/output_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "io/checksum.h"
#include "io/error.h"
#include "io/files/compression.h"
#include "io/position.h"
#include "io/posix.h"

namespace flowjit::io {
namespace {

constexpr std::string_view kOutputPosition = "an output file";
constexpr size_t kPlainBlock = size_t{64} << 10;
// Compressed frames end at multiples of this, never at a checkpoint, which instead saves the bytes
// that are pending. So the file does not depend on when checkpoints were taken.
constexpr size_t kFrame = size_t{1} << 20;

void sync_folder_of(const std::string& path) {
  const size_t slash = path.rfind('/');
  const std::string folder = slash == std::string::npos ? "." : path.substr(0, slash + 1);
  const int descriptor = open(folder.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

std::optional<uint32_t> checksum_of_start(int descriptor, int64_t size) {
  constexpr auto kPage = static_cast<int64_t>(kPlainBlock);
  return sampled_checksum(pages_of(descriptor), size, size / kPage + 1, kPage);
}

}  // namespace

OutputFile::OutputFile(const std::string& path, bool checkpointed, std::string_view resume)
    : name_(path), compression_(compression_of_path(path)), checkpointed_(checkpointed) {
  // Opening these by name would empty the file that they are redirected to.
  if (path == "-" || path == "/dev/stdout") {
    name_ = "stdout";
    descriptor_ = STDOUT_FILENO;
  } else if (path == "/dev/stderr") {
    descriptor_ = STDERR_FILENO;
  } else {
    open_path(!resume.empty());
  }
  try {
    if (!resume.empty()) restore(resume);
  } catch (...) {
    if (owned_) close(descriptor_);
    throw;
  }
}

OutputFile::~OutputFile() {
  if (owned_) close(descriptor_);
}

void OutputFile::open_path(bool keep) {
  struct stat status{};
  rewindable_ = checkpointed_ && (stat(name_.c_str(), &status) != 0 || S_ISREG(status.st_mode));
  const int flags = (rewindable_ ? O_RDWR : O_WRONLY) | O_CLOEXEC | (keep ? 0 : O_CREAT | O_TRUNC);
  descriptor_ = open(name_.c_str(), flags, 0666);
  if (descriptor_ < 0 && keep && errno == ENOENT) {
    throw Error(
        fmt::format("{} has been removed since the checkpoint was taken; put it back, or remove "
                    "the checkpoint to start afresh",
                    name_));
  }
  if (descriptor_ < 0) fail(errno);
  owned_ = true;
}

void OutputFile::restore(std::string_view position) {
  PositionReader saved(position, kOutputPosition);
  written_ = saved.number(INT64_MAX);
  const int64_t sum = saved.number();
  pending_ = saved.text();
  if (!rewindable_) return;
  const std::optional<uint32_t> whole = checksum_of_start(descriptor_, written_);
  if (!whole ||
      (saved.version() == 1 ? fingerprint(pages_of(descriptor_), written_) : whole) != sum) {
    throw Error(fmt::format(
        "{} is not the output that the checkpoint was taken with: it has been replaced or "
        "shortened; put it back, or remove the checkpoint to start afresh",
        name_));
  }
  sum_ = *whole;
  if (ftruncate(descriptor_, written_) != 0 || lseek(descriptor_, 0, SEEK_END) < 0) fail(errno);
}

bool OutputFile::is_terminal() const { return isatty(descriptor_) != 0; }

void OutputFile::fail(int error) const {
  throw Error(fmt::format("cannot write {}: {}", name_, error_text(error)),
              error == EPIPE ? Error::Kind::ClosedPipe : Error::Kind::Failure);
}

void OutputFile::write_block(std::string_view bytes) {
  std::string frame;
  if (compression_ != Compression::None) bytes = frame = compress(compression_, bytes);
  if (text_ != nullptr) {
    text_->append(bytes);
    written_ += static_cast<int64_t>(bytes.size());
    return;
  }
  if (rewindable_) sum_ = extend_checksum(sum_, bytes);
  while (!bytes.empty()) {
    const ssize_t size = ::write(descriptor_, bytes.data(), bytes.size());
    if (size >= 0) {
      written_ += size;
      bytes.remove_prefix(size);
    } else if (errno == EAGAIN) {
      pollfd room{descriptor_, POLLOUT, 0};
      poll(&room, 1, -1);
    } else if (errno != EINTR) {
      fail(errno);
    }
  }
}

void OutputFile::write(std::string_view bytes) {
  if (compression_ != Compression::None) {
    pending_ += bytes;
    for (; pending_.size() >= kFrame; pending_.erase(0, kFrame)) {
      write_block(std::string_view(pending_).substr(0, kFrame));
    }
  } else if (pending_.size() + bytes.size() < kPlainBlock) {
    pending_ += bytes;
  } else {
    flush();
    write_block(bytes);
  }
}

void OutputFile::flush() {
  if (pending_.empty() || (rewindable_ && compression_ != Compression::None)) return;
  write_block(std::exchange(pending_, {}));
}

std::string OutputFile::sync() {
  flush();
  int64_t sum = -1;
  if (rewindable_) {
    if (fdatasync(descriptor_) != 0) fail(errno);
    if (!std::exchange(entry_synced_, true)) sync_folder_of(name_);
    if (stamp_of(descriptor_).value_or(FileStamp{}).size < written_) {
      throw Error(fmt::format("{} was shortened while it was being written", name_));
    }
    sum = sum_;
  }
  return PositionWriter(kOutputPosition).number(written_).number(sum).text(pending_).bytes();
}

void OutputFile::finish() {
  // Even an empty compressed file has a frame.
  if (!pending_.empty() || written_ == 0) write_block(std::exchange(pending_, {}));
}

}  // namespace flowjit::io
