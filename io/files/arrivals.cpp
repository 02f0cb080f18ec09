#include "io/files/arrivals.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <unordered_map>

#include "io/checksum.h"
#include "io/text.h"

namespace flowjit::io {
namespace {

using Reach = Bookmark::Reach;

// A file that has not changed for so long, and that no writer has open, is finished.
constexpr std::chrono::seconds kSettling{5};
constexpr std::chrono::milliseconds kBetweenLooks{50};
// Listing a large folder takes at most one part in this many of the time.
constexpr int kLookShare = 20;

bool is_unchanged(const FileStamp& now, const FileStamp& before) {
  return now.same_file(before) && now.size == before.size && now.modified == before.modified;
}

// The kernel grants a lease only on a file without writers. It tells nothing of another user's
// file.
std::optional<bool> is_open_for_writing(int descriptor) {
  // Should a writer come just now, this signal is ignored where SIGIO would be fatal.
  if (fcntl(descriptor, F_SETSIG, SIGURG) != 0) return std::nullopt;
  if (fcntl(descriptor, F_SETLEASE, F_RDLCK) != 0) {
    return errno == EAGAIN ? std::optional(true) : std::nullopt;
  }
  fcntl(descriptor, F_SETLEASE, F_UNLCK);
  return false;
}

Descriptor open_listed(const std::string& path) {
  return Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

}  // namespace

Arrivals::Arrivals(const SourceSpec& spec, PositionReader* saved) : spec_(spec) {
  if (saved != nullptr) {
    load(*saved);
    look();  // Twice, so that even a short run forgets what is gone.
    due_.clear();
  }
  look();
  if (saved == nullptr && ended()) {
    throw Error(fmt::format(
        "{} has no files to read, apart from hidden ones, temporary ones and outputs; check the "
        "name, or give --follow to wait for some",
        joined(spec.addresses)));
  }
  for (const auto& [number, known] : known_) {
    if (known.ahead.mark.reach == Reach::Waiting) awaited_ = number;
    if (known.ahead.mark.reach != Reach::Midway) continue;
    if (known.misses > 0) {
      throw Error(fmt::format(
          "{} is gone, but the checkpoint was taken before its end; put it back, or put an empty "
          "file in its place to go on without its other rows",
          known.file.path));
    }
    std::erase(due_, number);
    due_.push_front(number);
    awaited_.reset();
    break;
  }
}

// For each file, the one that it was before, if any: the same inode under the same name, or else
// under another, or else whatever had its name.
std::vector<Arrivals::Known*> Arrivals::match(const std::vector<ListedFile>& files,
                                              std::vector<size_t>& numbers) {
  std::unordered_multimap<int64_t, size_t> by_inode;
  for (auto& [number, known] : known_) {
    ++known.misses;
    by_inode.emplace(known.file.stamp.inode, number);
  }
  std::vector<Known*> found(files.size());
  const auto pair_up = [&](const auto& index, auto key_of, auto is_same) {
    for (size_t i = 0; i < files.size(); ++i) {
      if (found[i] != nullptr) continue;
      for (auto [each, end] = index.equal_range(key_of(files[i])); each != end; ++each) {
        Known& known = known_.at(each->second);
        if (known.misses == 0 || !is_same(known.file, files[i])) continue;
        known.misses = 0;
        found[i] = &known;
        numbers[i] = each->second;
        break;
      }
    }
  };
  const auto inode = [](const ListedFile& file) { return file.stamp.inode; };
  pair_up(by_inode, inode,
          [](auto& a, auto& b) { return a.stamp.same_file(b.stamp) && a.path == b.path; });
  // Without a time of birth, an inode may be a deleted file's.
  pair_up(by_inode, inode, [](auto& a, auto& b) {
    return a.stamp.born != 0 ? a.stamp.same_file(b.stamp) : is_unchanged(a.stamp, b.stamp);
  });
  std::unordered_multimap<std::string_view, size_t> by_name;
  for (const auto& [number, known] : known_) {
    if (known.misses > 0) by_name.emplace(known.file.below_root(), number);
  }
  const auto name = [](const ListedFile& file) { return file.below_root(); };
  pair_up(by_name, name, [](auto& a, auto& b) { return a.path == b.path; });
  pair_up(by_name, name, [](auto& a, auto& /*b*/) {
    return !stamp_of(a.path.substr(0, a.root_size) + '.');  // The whole folder has moved.
  });
  return found;
}

void Arrivals::look() {
  const Clock::time_point began = Clock::now();
  std::vector<ListedFile> files;
  for (const std::string& address : spec_.addresses) {
    if (next_look_ != Clock::time_point() && !is_listing(address) && !stamp_of(address)) continue;
    std::ranges::move(list_files(address, spec_.outputs), std::back_inserter(files));
  }
  std::vector<size_t> numbers(files.size());
  const std::vector<Known*> found = match(files, numbers);
  for (size_t i = 0; i < files.size(); ++i) {
    if (found[i] == nullptr) {
      while (known_.contains(next_number_)) next_number_ = (next_number_ + 1) % kNumbers;
      numbers[i] = std::exchange(next_number_, (next_number_ + 1) % kNumbers);
    }
    Known& known = known_[numbers[i]];
    if (!is_unchanged(files[i].stamp, known.file.stamp)) known.same_since = began;
    known.file = std::move(files[i]);
    if (known.ahead.mark.reach != Reach::End ||
        !is_unchanged(known.file.stamp, known.ahead.stamp)) {
      due_.push_back(numbers[i]);
    }
  }
  forget_missing();
  const Clock::time_point now = Clock::now();
  next_look_ = now + std::max<Clock::duration>(kBetweenLooks, kLookShare * (now - began));
}

// One listing may miss a file that is being renamed.
void Arrivals::forget_missing() {
  std::erase_if(known_, [&](const auto& entry) {
    const Known& known = entry.second;
    const int allowed = known.ahead.mark.reach == Reach::Midway ? 2 : 1;
    if (known.misses <= allowed || known.unrecorded_visits > 0) return false;
    if (known.ahead.mark.reach != Reach::End) {
      notes_.push_back(
          fmt::format("{} was removed before it had been read to its end", known.file.path));
    }
    return true;
  });
}

Visit::Writer Arrivals::writer_of(const Known& known, int descriptor) const {
  if (!spec_.options.follow) return Visit::Writer::Finished;
  const std::optional<bool> is_open = is_open_for_writing(descriptor);
  if (is_open == true) return Visit::Writer::Active;
  const FileStamp& stamp = known.file.stamp;
  const bool was_moved_here = stamp.changed > stamp.modified;
  if (was_moved_here || std::chrono::nanoseconds(file_clock() - stamp.changed) >= kSettling ||
      Clock::now() - known.same_since >= kSettling) {
    return Visit::Writer::Finished;
  }
  return is_open ? Visit::Writer::Paused : Visit::Writer::Active;
}

std::optional<Visit> Arrivals::visit(size_t number, Known& known) {
  const std::string& path = known.file.path;
  const Descriptor file = open_listed(path);
  if (!file && errno == ENOENT && spec_.options.follow) return std::nullopt;
  const std::optional<FileStamp> stamp = file ? stamp_of(file.get()) : std::nullopt;
  if (!stamp) throw Error(fmt::format("cannot read {}: {}", path, error_text(errno)));
  // The next listing tells where the other one has gone.
  if (spec_.options.follow && !stamp->same_file(known.file.stamp)) return std::nullopt;
  if (!is_unchanged(*stamp, known.file.stamp)) known.same_since = Clock::now();
  known.file.stamp = *stamp;

  Visit visit{known.file, number, known.ahead.mark, writer_of(known, file.get())};
  const bool is_finished = visit.writer == Visit::Writer::Finished;
  const Reach reach = visit.from.reach;
  const auto fingerprint_to = [&](int64_t size) { return fingerprint(pages_of(file.get()), size); };
  if (reach == Reach::Midway && stamp->size == 0) {
    notes_.push_back(fmt::format("{} is empty now, so its other rows are left out", path));
    visit.from = {};
  } else if (reach >= Reach::Waiting && is_unchanged(*stamp, known.ahead.stamp)) {
    if (reach == Reach::End || !is_finished) return std::nullopt;
  } else if (reach >= Reach::Waiting &&
             fingerprint_to(known.ahead.stamp.size) != known.ahead.fingerprint) {
    // It may yet turn out to be the same, copied again.
    const bool may_be_the_same = stamp->size < known.ahead.stamp.size;
    if (may_be_the_same && !is_finished) return std::nullopt;
    notes_.push_back(fmt::format("{} has been replaced, so it is read as a new file", path));
    visit.from = {};
  }
  if (spec_.resumable || spec_.options.follow) {
    visit.fingerprint = fingerprint_to(stamp->size).value_or(0);
  }
  ++known.unrecorded_visits;
  return visit;
}

// A last row without a line break must not come after the rows of later files.
bool Arrivals::is_held_up() {
  const auto entry = awaited_ ? known_.find(*awaited_) : known_.end();
  if (entry == known_.end() || Clock::now() - awaited_since_ > kSettling + kSettling / 5)
    return false;
  const Descriptor file = open_listed(entry->second.file.path);
  return file && is_open_for_writing(file.get()) != true;
}

std::optional<Visit> Arrivals::next() {
  if (due_.empty() && spec_.options.follow && Clock::now() >= next_look_) look();
  if (!due_.empty() && is_held_up()) return visit(*awaited_, known_.at(*awaited_));
  while (!due_.empty()) {
    const size_t number = due_.front();
    due_.pop_front();
    if (std::optional<Visit> found = visit(number, known_.at(number))) return found;
  }
  return std::nullopt;
}

void Arrivals::leave(const Visit& visit, Bookmark reached) {
  const bool waits = reached.reach == Reach::Waiting;
  if (waits && visit.from.reach != Reach::Waiting) {
    awaited_ = visit.number;
    awaited_since_ = Clock::now();
  } else if (!waits && awaited_ == visit.number) {
    awaited_.reset();
  }
  known_.at(visit.number).ahead = {std::move(reached), visit.file.stamp, visit.fingerprint};
}

void Arrivals::record(const Visit& visit, Bookmark reached) {
  Known& known = known_.at(visit.number);
  known.recorded = {std::move(reached), visit.file.stamp, visit.fingerprint};
  if (known.recorded.mark.reach != Reach::Midway && --known.unrecorded_visits == 0) {
    known.ahead = known.recorded;
  }
}

std::vector<ListedFile> Arrivals::due() const {
  std::vector<ListedFile> files;
  for (const size_t number : due_) files.push_back(known_.at(number).file);
  return files;
}

bool Arrivals::is_midway() const {
  return !due_.empty() && known_.at(due_.front()).ahead.mark.reach == Reach::Midway;
}

std::vector<ListedFile> Arrivals::files() const {
  std::vector<ListedFile> files;
  for (const auto& [number, known] : known_) files.push_back(known.file);
  return files;
}

std::string Arrivals::path_of(size_t number) const {
  const auto entry = known_.find(number);
  return entry != known_.end() ? entry->second.file.path : spec_.addresses.back();
}

Progress Arrivals::progress() const {
  Progress progress{.total_bytes = 0};
  for (const auto& [number, known] : known_) {
    const int64_t size = known.file.stamp.size;
    if (known.recorded.mark.reach >= Reach::Waiting)
      progress.bytes += std::min(size, known.recorded.stamp.size);
    *progress.total_bytes += size;
  }
  if (spec_.options.follow) progress.total_bytes.reset();
  return progress;
}

void Arrivals::save(PositionWriter& out) const {
  const auto is_begun = [](auto& entry) { return entry.second.recorded.mark.reach != Reach{}; };
  out.count(next_number_).number(std::ranges::count_if(known_, is_begun));
  std::unordered_map<std::string_view, size_t> heads;
  for (const auto& entry : known_) {
    if (!is_begun(entry)) continue;
    const ListedFile& file = entry.second.file;
    const auto& [mark, stamp, sum] = entry.second.recorded;
    out.count(entry.first).text(file.path).count(file.root_size);
    out.number(stamp.inode).number(stamp.born).number(stamp.size).number(stamp.modified);
    out.number(sum).number(static_cast<int64_t>(mark.reach));
    out.number(mark.offset).number(mark.line).number(mark.sum);
    const auto [head, is_new] =
        heads.try_emplace(mark.head ? *mark.head : std::string_view(), heads.size());
    out.count(head->second);
    if (is_new) out.text(head->first);
  }
}

void Arrivals::load(PositionReader& in) {
  next_number_ = in.number(kNumbers - 1);
  std::vector<std::shared_ptr<const std::string>> heads;
  for (size_t left = in.count(); left > 0; --left) {
    Known& known = known_[in.number(kNumbers - 1)];
    known.file.path = in.text();
    known.file.root_size = in.number(std::ssize(known.file.path));
    auto& [mark, stamp, sum] = known.recorded;
    stamp =
        known.file.stamp = {S_IFREG, in.number(), in.number(), in.number(INT64_MAX), in.number()};
    sum = in.number(UINT32_MAX);
    mark = {static_cast<Reach>(in.number(static_cast<int64_t>(Reach::End))), in.number(INT64_MAX),
            in.number(INT64_MAX), static_cast<uint32_t>(in.number(UINT32_MAX))};
    const size_t head = in.number(std::ssize(heads));
    if (head == heads.size()) heads.push_back(std::make_shared<const std::string>(in.text()));
    if (!heads[head]->empty()) mark.head = heads[head];
    known.ahead = known.recorded;
  }
}

}  // namespace flowjit::io
