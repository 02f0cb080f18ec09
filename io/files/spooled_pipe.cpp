#include "io/files/spooled_pipe.h"

#include <fmt/format.h>

#include <algorithm>

#include "io/checksum.h"

namespace flowjit::io {
namespace {

constexpr int64_t kRecentBytes = int64_t{64} << 10;
constexpr size_t kHeldBlock = size_t{128} << 10;
// Between these the run can notice a signal.
constexpr int kBlocksAtOnce = 64;
// A replay replaces the spool, where a bad row may have been mended. So it is waited for a while.
constexpr std::chrono::seconds kWaitForReplay{1};

}  // namespace

Spool spool_of(const SourceSpec& spec, size_t index) {
  return Spool(fmt::format("{}-{}", spec.spool, index));
}

SpooledPipe::SpooledPipe(const SourceSpec& spec, size_t index, std::shared_ptr<InputFile> file,
                         std::optional<Resume> resume, std::vector<std::string>& notes)
    : spec_(spec),
      file_(std::move(file)),
      text_(text_of(file_, file_->path(), spec.addresses[index], spec.options)),
      name_(input_name(file_->path())),
      spool_(spool_of(spec, index)),
      notes_(notes) {
  if (!resume) {
    spool_.drop_from({});
    return;
  }
  past_ = std::move(*resume);
  at_ = {past_.stream, past_.marks.back().size};
  resumed_offset_ = at_.offset;
  same_pipe_ = past_.marks.back().stamp.same_file(file_->stamp());
  end_ = std::max(at_, spool_.end().value_or(at_));
  if (end_ != StreamPlace{}) phase_ = Phase::Judging;
}

void SpooledPipe::start_next_stream() {
  at_ = {at_.stream + 1, 0};
  resumed_offset_ = given_sum_ = 0;
  past_.marks.emplace_back();
}

std::optional<size_t> SpooledPipe::read(std::span<char> room) {
  if (phase_ != Phase::Passing) settle();
  const bool is_quiet = held_.empty() && Clock::now() - opened_at_ >= kWaitForReplay;
  if (phase_ == Phase::Skipping || (phase_ == Phase::Judging && !is_quiet)) return 0;
  if (phase_ == Phase::Passing && at_ == end_ && !pull(room)) {
    return pipe_ended_ ? std::nullopt : std::optional<size_t>(0);
  }
  const size_t size = spool_.read(at_, room);
  if (size == 0 && has_next_stream()) return std::nullopt;
  if (size == 0 && at_ != end_) {
    throw Error(fmt::format(
        "rows that were taken from {} are missing in the checkpoint's folder; put its files back, "
        "or send the input again from its start",
        name_));
  }
  at_.offset += static_cast<int64_t>(size);
  if (phase_ == Phase::Judging) {
    Mark& mark = past_.marks.back();
    const std::string_view given(room.data(), size);
    if (std::ssize(mark.opening) == mark.size) mark.opening += given.substr(0, kOpeningBytes);
    given_sum_ = extend_checksum(given_sum_, given);
    mark.size = at_.offset;
    mark.sum = extend_checksum(mark.sum, given);
  }
  return size;
}

// Returns whether the spool has grown.
bool SpooledPipe::pull(std::span<char> room) {
  if (pipe_ended_) return false;
  size_t size = text_ == file_ ? spool_.take_from(file_->descriptor(), end_) : 0;
  if (size == 0) {
    const std::optional<size_t> read = text_->read(room);
    pipe_ended_ = !read;
    spool_.append(end_, {room.data(), size = read.value_or(0)});
  }
  end_.offset += static_cast<int64_t>(size);
  return size > 0;
}

void SpooledPipe::drain() {
  if (phase_ == Phase::Judging) settle();
  if (phase_ == Phase::Judging && !held_.empty()) judge(/*complete=*/true);
  std::string room(kHeldBlock, '\0');
  for (int i = 0; phase_ == Phase::Passing && i < kBlocksAtOnce && pull(room); ++i) {
  }
}

void SpooledPipe::release(StreamPlace place) {
  spool_.drop_before({place.stream, place.offset - kRecentBytes});
}

void SpooledPipe::settle() {
  for (int i = 0; phase_ != Phase::Passing && i < kBlocksAtOnce; ++i) {
    if (!hold_more() && !pipe_ended_) return;
    if (phase_ == Phase::Judging) judge(pipe_ended_);
    if (phase_ == Phase::Skipping) skip();
  }
}

bool SpooledPipe::hold_more() {
  const size_t held = held_.size();
  held_.resize(held + kHeldBlock);
  const std::optional<size_t> size = text_->read(std::span(held_).subspan(held));
  pipe_ended_ = !size;
  held_.resize(held + size.value_or(0));
  return held_.size() > held;
}

void SpooledPipe::judge(bool complete) {
  const int64_t first_stream = at_.stream + 1 - std::ssize(past_.marks);
  std::vector<std::string> openings;
  for (const Mark& mark : past_.marks) openings.push_back(mark.opening);
  if (std::ssize(openings.back()) == at_.offset) openings.back() += spool_.text(at_, kOpeningBytes);
  for (int64_t stream = at_.stream + 1; stream <= end_.stream; ++stream) {
    openings.push_back(spool_.text({stream, 0}, kOpeningBytes));
  }
  const std::string recent = spool_.text_before(end_, kRecentBytes);
  // Only from the checkpoint on is it known which line breaks are within quotes.
  const int64_t unread = end_.offset - (has_next_stream() ? 0 : resumed_offset_);
  std::string_view unfinished = recent;
  if (unread <= std::ssize(recent)) unfinished.remove_prefix(recent.size() - unread);
  const bool by_quotes = unread <= std::ssize(recent) && past_.shape;
  unfinished.remove_prefix(by_quotes ? whole_records(unfinished, *past_.shape)
                                     : whole_lines(unfinished));

  const std::string uncounted =
      has_next_stream() ? "" : spool_.text({at_.stream, resumed_offset_}, kOpeningBytes);

  const std::optional<Sequel> sequel = judge_sequel(
      held_, complete,
      {openings, first_stream == 0, recent, unfinished, uncounted, past_.shape, same_pipe_});
  if (!sequel) return;
  if (sequel->kind == Sequel::Kind::Unclear) {
    if (spec_.is_interrupted()) return;
    refuse("starts with the same rows as before");
  }
  if (sequel->kind == Sequel::Kind::Replay) return begin_replay(sequel->index);
  held_.erase(0, sequel->skipped);
  if (sequel->kind == Sequel::Kind::Uncounted) {
    past_.marks = {{.size = at_.offset - resumed_offset_, .sum = given_sum_}};
    return begin_replay(0);
  }
  if (sequel->skipped > 0) {
    notes_.push_back(name_ +
                     " starts with the last rows that it brought before, which are skipped");
  }
  if (at_ != end_ && unread > std::ssize(unfinished)) {
    notes_.push_back(
        name_ +
        " goes on with new rows, after those that the last run left in the checkpoint's folder");
  }
  if (sequel->kind == Sequel::Kind::NewStream) end_ = {end_.stream + 1, 0};
  pass_held();
}

void SpooledPipe::begin_replay(size_t index) {
  if (index >= past_.marks.size()) {
    end_ = {at_.stream + static_cast<int64_t>(index + 1 - past_.marks.size()), 0};
    return pass_held();
  }
  if (has_next_stream()) refuse("starts as it did before, but other rows have come since");
  phase_ = Phase::Skipping;
  skipped_mark_ = index;
}

// A replay goes through each stream from its first to the last, as if they had been one file.
void SpooledPipe::skip() {
  for (; skipped_mark_ < past_.marks.size(); ++skipped_mark_) {
    const Mark& mark = past_.marks[skipped_mark_];
    const size_t size = std::min<size_t>(held_.size(), mark.size - skipped_size_);
    skipped_sum_ = extend_checksum(skipped_sum_, std::string_view(held_).substr(0, size));
    skipped_size_ += static_cast<int64_t>(size);
    held_.erase(0, size);
    if (skipped_size_ < mark.size) {
      if (!pipe_ended_ || spec_.is_interrupted()) return;
      refuse("starts as it did before, but ends before the last row that was counted");
    }
    if (std::exchange(skipped_sum_, 0) != mark.sum) {
      refuse("starts as it did before, but then differs from the rows that were counted");
    }
    skipped_size_ = 0;
  }
  notes_.push_back(name_ + " brings rows again, so those that were counted are skipped");
  end_ = at_;
  pass_held();
}

void SpooledPipe::pass_held() {
  spool_.drop_from(end_);
  spool_.append(end_, held_);
  end_.offset += std::ssize(held_);
  held_ = std::string();
  phase_ = Phase::Passing;
}

void SpooledPipe::refuse(std::string_view finding) const {
  throw Error(fmt::format(
      "{} {}, so it is not clear whether its rows are new; if they are, send an empty line before "
      "them; if not, give the same input as before, as a file, or remove the checkpoint to start "
      "afresh",
      name_, finding));
}

}  // namespace flowjit::io
