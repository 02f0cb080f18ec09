#include "io/columnar/format_probe.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "io/columnar/table_source.h"
#include "io/files/listing.h"

namespace flowjit::io::columnar {
namespace {

using Head = std::array<char, 8>;

std::optional<bool> by_format(std::optional<Format> format) {
  return format ? std::optional(entry_of(*format).is_columnar) : std::nullopt;
}

ssize_t peek(int descriptor, Head& head) {
  const ssize_t size = recv(descriptor, head.data(), head.size(), MSG_PEEK | MSG_DONTWAIT);
  std::array<int, 2> ends{};
  if (size >= 0 || errno != ENOTSOCK || pipe2(ends.data(), O_CLOEXEC) != 0) return size;
  const Descriptor copy(ends[0]);
  const Descriptor into(ends[1]);
  const ssize_t copied = tee(descriptor, into.get(), head.size(), SPLICE_F_NONBLOCK);
  return copied > 0 ? read(copy.get(), head.data(), copied) : copied;
}

void expect_one_kind(const std::vector<std::string>& addresses) {
  const auto named = [&](bool is_columnar) {
    return std::ranges::find_if(addresses, [&](const std::string& address) {
      return !is_kafka(address) && by_format(format_of_path(address)) == is_columnar;
    });
  };
  if (named(true) == addresses.end() || named(false) == addresses.end()) return;
  throw UsageError(fmt::format(
      "{} and {} cannot be one input, since only one is text; name each with --input, and use "
      "`union`",
      *named(true), *named(false)));
}

}  // namespace

FormatProbe::FormatProbe(SourceSpec spec) : spec_(std::move(spec)) {
  if (spec_.addresses.empty()) spec_.addresses = {"-"};
  if (!spec_.options.format) expect_one_kind(spec_.addresses);
  is_columnar_ = judge();
}

std::unique_ptr<Source> FormatProbe::open() const {
  return is_columnar_ == true ? open_tables(spec_) : open_source(spec_);
}

bool FormatProbe::look_again() {
  if (is_settled()) return false;
  is_columnar_ = pipe_ ? judge_pipe(pipe_.get()) : judge();
  return is_columnar_ == true;
}

void FormatProbe::wait(std::chrono::milliseconds most) const {
  pollfd ready{pipe_.get(), POLLIN, 0};
  // One that has too few bytes is ready all the time.
  if (poll(&ready, 1, 0) > 0 && !judge_pipe(pipe_.get())) ready.fd = -1;
  poll(&ready, 1, static_cast<int>(most.count()));
}

std::optional<bool> FormatProbe::judge() {
  const std::string& first = spec_.addresses[0];
  if (std::ranges::any_of(spec_.addresses, is_kafka)) return false;
  if (!spec_.resume.empty()) return kind_of_position(spec_.resume) == kTablePosition;
  if (spec_.options.format) return by_format(spec_.options.format);
  if (!is_listing(first)) return judge_file(first);
  for (const ListedFile& file : list_files(first, spec_.outputs)) {
    if (file.stamp.size >= std::ssize(Head())) return judge_file(file.path);
    if (const auto named = by_format(format_of_path(file.path))) return named;
    if (file.stamp.size > 0) return false;
  }
  if (const auto named = by_format(format_of_path(first))) return named;
  if (spec_.addresses.size() > 1) return by_format(format_of_path(spec_.addresses[1])) == true;
  return spec_.options.follow ? std::nullopt : std::optional(false);
}

std::optional<bool> FormatProbe::judge_file(const std::string& path) {
  const std::optional<bool> named = by_format(format_of_path(path));
  const std::optional<FileStamp> stamp = path == "-" ? stamp_of(STDIN_FILENO) : stamp_of(path);
  const bool is_pipe = stamp && (S_ISFIFO(stamp->type) || S_ISSOCK(stamp->type));
  if (named == true || !stamp || !(stamp->regular() || (is_pipe && !named))) return named == true;
  Descriptor file(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                              : ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (!file) return false;
  if (is_pipe) {
    pipe_ = std::move(file);
    spec_.opened_pipe = pipe_.get();
    return judge_pipe(pipe_.get());
  }
  Head head{};
  const ssize_t size = pread(file.get(), head.data(), head.size(), lseek(file.get(), 0, SEEK_CUR));
  return size > 0 && by_format(format_of_bytes({head.data(), static_cast<size_t>(size)})) == true;
}

std::optional<bool> FormatProbe::judge_pipe(int descriptor) const {
  pollfd ready{descriptor, POLLIN, 0};
  if (poll(&ready, 1, 0) <= 0) return std::nullopt;
  Head head{};
  const std::string_view start(head.data(), std::max<ssize_t>(peek(descriptor, head), 0));
  if (const auto known = by_format(format_of_bytes(start))) return known;
  const bool may_become_one = !start.empty() && (ready.revents & POLLHUP) == 0 &&
                              std::ranges::any_of(all_formats(), [&](const FormatEntry& entry) {
                                return entry.is_columnar && entry.signature.starts_with(start);
                              });
  return may_become_one ? std::nullopt : std::optional(false);
}

}  // namespace flowjit::io::columnar
