#include "io/files/followed_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "io/files/rotated_files.h"
#include "io/formats/record_ends.h"

namespace flowjit::io {
namespace {

// Writers reopen a log one by one, so the old file may still grow after the new one has.
constexpr std::chrono::seconds kQuiet{5};
constexpr std::chrono::seconds kLongWait{60};

// Tells how many files have had a name, also while the run was held up and could not look.
Descriptor watch_folder_of(const std::string& path) {
  Descriptor watch(inotify_init1(IN_NONBLOCK | IN_CLOEXEC));
  const std::string folder = std::filesystem::path(path).parent_path() / ".";
  if (watch) inotify_add_watch(watch.get(), folder.c_str(), IN_CREATE | IN_MOVED_TO);
  return watch;
}

FileStamp stamp_now(const InputFile& file) {
  return stamp_of(file.descriptor()).value_or(file.stamp());
}

}  // namespace

FollowedFile::FollowedFile(const SourceSpec& spec, std::vector<std::string>& notes,
                           const std::vector<std::string>& trail, const Mark& mark)
    : spec_(spec),
      path_(spec.addresses.back()),
      notes_(notes),
      looks_(spec.options.follow && path_ != "-") {
  add_trail(trail, mark);
  if (trail.empty() || stamp_of(path_)) add(path_, spec.options.follow);
  first_ = current();
  first_opening_ = opening_of(first_->path(), path_, spec.options);
  if (looks_) folder_watch_ = watch_folder_of(path_);
  if (trail.empty() && mark.size == 0 && !first_opening_.starts_with(mark.opening)) {
    notes_.push_back(fmt::format(
        "{} starts otherwise than at the checkpoint, and no rotated file is beside it; it is read "
        "as it is now",
        input_name(path_)));
  }
}

void FollowedFile::add(const std::string& path, bool follow) {
  const auto file = std::make_shared<InputFile>(path, follow);
  // By the exact clock, so that no copy which is there already passes for a later one.
  file->set_seen_at(
      std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count());
  add(file);
}

void FollowedFile::add(std::shared_ptr<InputFile> file) {
  // A mere header looks the same after rows have come, been copied and been truncated away. So its
  // next change goes through recover(), which looks for a copy.
  if (file && file->followed() && file->path() == path_) {
    std::string opening = opening_of(path_, path_, spec_.options);
    opening.resize(whole_lines(opening));
    file->set_wary(file->stamp().size < static_cast<int64_t>(kOpeningBytes) &&
                   opening.size() == first_line_size(opening));
  }
  if (has_file()) generations_.back().file->set_wary(false);
  const int64_t size = file ? file->stamp().size : 1;
  generations_.push_back({std::move(file), size});
}

void FollowedFile::add_trail(const std::vector<std::string>& trail, const Mark& mark) {
  // Nothing writes to a copy.
  const bool copies =
      mark.stamp.inode != 0 && stamp_of(path_).value_or(FileStamp{}).same_file(mark.stamp);
  for (const std::string& path : trail) {
    const bool may_grow = !copies && compression_of_path(path) == Compression::None;
    add(path, spec_.options.follow && may_grow);
    Generation& added = generations_.back();
    added.is_copy = copies;
    const bool holds_mark = generations_.size() == 1 && mark.seen_at != 0;
    added.file->set_seen_at(holds_mark ? mark.seen_at : added.file->stamp().begun());
    const std::chrono::nanoseconds age(file_clock() - added.file->stamp().changed);
    added.quiet_since -= std::clamp<Clock::duration>(age, {}, kQuiet);
  }
}

const std::shared_ptr<InputFile>& FollowedFile::current() const {
  if (generations_.front().file) return generations_.front().file;
  throw Error(fmt::format(
      "{0} was rotated more than once while the run could not read it, and which file came between "
      "is not clear; to go on, name the rotated files before {0}, oldest first",
      path_));
}

Mark FollowedFile::start() const {
  return {.kind = Mark::Kind::File,
          .opening = first_opening_,
          .stamp = first_->stamp(),
          .seen_at = first_->seen_at()};
}

void FollowedFile::count_arrivals() {
  const std::string name = std::filesystem::path(path_).filename();
  alignas(inotify_event) char events[4096];
  for (ssize_t size = 0; (size = read(folder_watch_.get(), events, sizeof events)) > 0;) {
    for (ssize_t at = 0; at < size;) {
      const auto* event = reinterpret_cast<const inotify_event*>(events + at);
      unmet_arrivals_ += event->len > 0 && name == event->name;
      at += static_cast<ssize_t>(sizeof *event + event->len);
    }
  }
}

void FollowedFile::add_new_generations() {
  const int64_t now = file_clock();
  const std::optional<FileStamp> named = stamp_of(path_);
  InputFile& newest = *generations_.back().file;
  count_arrivals();
  if (!named) return;
  if (named->same_file(stamp_now(newest))) return newest.had_its_name(now);

  // The count is too low where the file system tells of nothing, as one on a network does not.
  const bool counted = unmet_arrivals_ > 0;
  std::vector<std::shared_ptr<InputFile>> files;
  try {
    if (unmet_arrivals_ != 1) {
      for (const std::string& path : rotated_since(newest, path_, /*numbered=*/!counted)) {
        files.push_back(std::make_shared<InputFile>(path, /*follow=*/true));
      }
    }
    files.push_back(std::make_shared<InputFile>(path_, /*follow=*/true));
  } catch (const Error&) {
    if (stamp_of(path_) == named) throw;
  }
  // Rotated yet again meanwhile, so the next look starts over.
  if (!stamp_of(path_).value_or(FileStamp{}).same_file(*named) || files.empty() ||
      !files.back()->stamp().same_file(*named)) {
    return;
  }
  std::erase_if(files, [&](const auto& file) {
    return std::ranges::any_of(generations_, [&](const Generation& held) {
      return held.file->stamp().same_file(file->stamp());
    });
  });
  if (counted && std::ssize(files) != unmet_arrivals_) return add(nullptr);
  unmet_arrivals_ = 0;
  for (const auto& file : files) add(file);
}

void FollowedFile::look() {
  if (!looks_) return;
  if (!has_file()) {
    if (!stamp_of(path_)) return;
    add(path_, /*follow=*/true);
    count_arrivals();
    unmet_arrivals_ = 0;
  }
  if (generations_.back().file) add_new_generations();
  watch_left_file();
  const Clock::time_point now = Clock::now();
  bool replaced = false;  // While the new file is empty, no writer has turned to it.
  for (size_t i = generations_.size(); i-- > 0;) {
    Generation& each = generations_[i];
    const int64_t size = each.file ? stamp_now(*each.file).size : each.size;
    if (std::exchange(each.size, size) != size || !replaced) each.quiet_since = now;
    replaced |= i > 0 && size > 0;
  }
  const Generation& front = generations_.front();
  if (!replaced) {
    waits_since_ = now;
  } else if (now - front.quiet_since >= kQuiet) {
    if (current()->followed())
      left_file_ = Descriptor(fcntl(current()->descriptor(), F_DUPFD_CLOEXEC, 0));
    left_size_ = INT64_MAX;
    current()->unfollow();
  } else if (now - waits_since_ >= kLongWait && !std::exchange(told_of_waiting_, true)) {
    notes_.push_back(fmt::format(
        "{} was rotated, but the old file is still being written, so the new one waits; make its "
        "writer reopen the file",
        path_));
  }
}

void FollowedFile::watch_left_file() {
  if (!left_file_) return;
  const FileStamp stamp = stamp_of(left_file_.get()).value_or(FileStamp{.deleted = true});
  if (stamp.size > left_size_) {
    notes_.push_back(fmt::format(
        "{} was rotated, and the old file has been added to after {} s of quiet; those rows are "
        "not read, so make its writer reopen the file",
        path_, kQuiet.count()));
  }
  if (stamp.size > left_size_ || stamp.deleted) left_file_ = Descriptor();
}

void FollowedFile::move_on() {
  if (left_size_ == INT64_MAX) left_size_ = current()->offset();
  generations_.pop_front();
  waits_since_ = Clock::now();
  told_of_waiting_ = false;
}

bool FollowedFile::recover(const Mark& mark) {
  if (is_behind()) {
    notes_.push_back(fmt::format(
        "{} was rotated, and the old file was then truncated; any rows that were written to it "
        "just before are lost",
        path_));
    generations_.pop_front();
    return false;
  }
  std::optional<std::vector<std::string>> trail;
  between_rotations(spec_, [&] {
    trail = find_trail(mark, spec_);
    generations_.clear();
    if (trail) add_trail(*trail, mark);
    add(path_, /*follow=*/true);
  });
  if (trail && trail->empty() && current()->stamp().size >= mark.stamp.size) return true;
  const std::string name = input_name(path_);
  if (trail && !trail->empty()) {
    notes_.push_back(fmt::format(
        "{} was truncated, so its last rows are read from the copy {}; any that were written "
        "between the copy and the truncation are lost",
        name, trail->front()));
  } else {
    notes_.push_back(fmt::format(
        "{} was truncated, and no copy beside it has all that was read; any rows that were "
        "written just before are lost",
        name));
  }
  return trail.has_value();
}

bool FollowedFile::holds_deleted_file() const {
  return std::ranges::any_of(generations_, [](const Generation& each) {
    return each.file && stamp_now(*each.file).deleted;
  });
}

void FollowedFile::hurry() {
  looks_ = false;
  for (const Generation& each : generations_) {
    if (!each.file) continue;
    last_size_ = stamp_now(*each.file).size;
    if (&each != &generations_.back()) each.file->unfollow();
  }
}

}  // namespace flowjit::io
