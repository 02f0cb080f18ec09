#include "io/files/spool.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "base/value_text.h"
#include "io/error.h"
#include "io/text.h"

namespace flowjit::io {
namespace {

constexpr int64_t kPartBytes = int64_t{4} << 20;
constexpr size_t kMostMoved = size_t{1} << 20;

}  // namespace

Spool::Spool(std::string prefix) : prefix_(std::move(prefix)) {
  const std::filesystem::path start = prefix_ + '-';
  for (const auto& entry : std::filesystem::directory_iterator(start.parent_path())) {
    const std::string name = entry.path().filename();
    std::string_view rest = name;
    if (!take(rest, start.filename().native())) continue;
    const std::optional<int64_t> stream = parse_int(take_until(rest, '-'));
    const std::optional<int64_t> offset = parse_int(rest);
    if (!stream || !offset) continue;
    parts_.push_back({{*stream, *offset}, static_cast<int64_t>(entry.file_size())});
  }
  std::ranges::sort(parts_, {}, &Part::start);
}

std::string Spool::path_of(const Part& part) const {
  return fmt::format("{}-{}-{}", prefix_, part.start.stream, part.start.offset);
}

void Spool::fail(const char* action, const Part& part) const {
  throw Error(fmt::format("cannot {} {}: {}", action, path_of(part), error_text(errno)));
}

// Only the part being read and the last one stay open.
int Spool::descriptor_of(Part& part) {
  if (part.file) return part.file.get();
  for (Part& other : parts_) {
    if (&other != &parts_.back()) other.file = Descriptor();
  }
  part.file = Descriptor(open(path_of(part).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
  if (!part.file) fail("open", part);
  return part.file.get();
}

std::optional<StreamPlace> Spool::end() const {
  return parts_.empty() ? std::nullopt : std::optional(parts_.back().end());
}

size_t Spool::read(StreamPlace from, std::span<char> room) {
  const auto part = std::ranges::upper_bound(parts_, from, {}, &Part::end);
  if (part == parts_.end() || from < part->start) return 0;
  const ssize_t size =
      pread(descriptor_of(*part), room.data(), room.size(), from.offset - part->start.offset);
  if (size < 0) fail("read", *part);
  return size;
}

std::string Spool::text(StreamPlace from, size_t most) {
  std::string text(most, '\0');
  size_t size = 0;
  while (const size_t more = read(from, std::span(text).subspan(size))) {
    size += more;
    from.offset += static_cast<int64_t>(more);
  }
  text.resize(size);
  return text;
}

std::string Spool::text_before(StreamPlace end, int64_t most) {
  StreamPlace from = end;
  for (auto part = parts_.rbegin(); part != parts_.rend(); ++part) {
    if (part->start < from && from <= part->end()) from = part->start;
  }
  from.offset = std::max(from.offset, end.offset - most);
  return text(from, end.offset - from.offset);
}

Spool::Part& Spool::part_to_extend(StreamPlace at) {
  if (end() != at || parts_.back().size >= kPartBytes) parts_.push_back({at});
  return parts_.back();
}

void Spool::append(StreamPlace at, std::string_view bytes) {
  if (bytes.empty()) return;
  for (Part& part = part_to_extend(at); !bytes.empty();) {
    const ssize_t size = pwrite(descriptor_of(part), bytes.data(), bytes.size(), part.size);
    if (size < 0) fail("write", part);
    part.size += size;
    bytes.remove_prefix(size);
  }
}

size_t Spool::take_from(int pipe, StreamPlace at) {
  Part& part = part_to_extend(at);
  off64_t end = part.size;
  const ssize_t size =
      splice(pipe, nullptr, descriptor_of(part), &end, kMostMoved, SPLICE_F_NONBLOCK);
  if (size < 0 && errno != EAGAIN && errno != EINVAL && errno != EINTR) fail("write", part);
  part.size = end;
  return std::max<ssize_t>(size, 0);
}

void Spool::drop_from(StreamPlace place) {
  for (; !parts_.empty() && parts_.back().start >= place; parts_.pop_back()) {
    if (unlink(path_of(parts_.back()).c_str()) != 0) fail("remove", parts_.back());
  }
  if (end() <= place) return;
  Part& part = parts_.back();
  part.size = place.offset - part.start.offset;
  if (ftruncate(descriptor_of(part), part.size) != 0) fail("write", part);
}

void Spool::drop_before(StreamPlace place) {
  for (; !parts_.empty() && parts_.front().end() < place; parts_.pop_front()) {
    unlink(path_of(parts_.front()).c_str());
  }
}

}  // namespace flowjit::io
