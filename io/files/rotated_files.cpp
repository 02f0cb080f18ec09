#include "io/files/rotated_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <filesystem>
#include <set>
#include <thread>
#include <tuple>

#include "base/value_text.h"
#include "io/text.h"

namespace flowjit::io {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kCopyToTruncation = 1'000'000'000;

// What rotation has added to a name.
struct Suffix {
  std::string pattern;  // With # for each number: ".#" for log.csv.1, "-#-#-#.csv".
  std::vector<int64_t> numbers;
  bool appended = true;  // To the whole name, rather than put before its extension.

  bool numbered() const { return !numbers.empty(); }
  // It starts with a year or a time, so that later files have greater numbers.
  bool dated() const { return numbered() && numbers[0] >= 1970; }
  bool is_counter() const { return numbers.size() == 1 && !dated(); }
};

struct Relative {
  std::string path;
  Suffix suffix;
  FileStamp stamp;
  bool compressed = false;
  bool named = false;  // On the command line.

  int64_t begun() const { return stamp.begun(); }
  int64_t created() const { return stamp.born != 0 ? stamp.born : stamp.changed; }
};

std::string plain_name(const std::string& path) {
  const fs::path name = fs::path(path).filename();
  return compression_of_path(path) != Compression::None ? name.stem() : name;
}

std::optional<Suffix> suffix_of(const std::string& path, const std::string& live) {
  const std::string name = plain_name(path);
  const fs::path live_name = plain_name(live);
  std::string_view rest = name;
  Suffix suffix{.appended = take(rest, live_name.native())};
  if (!suffix.appended) {
    const std::string extension = live_name.extension();
    if (!take(rest, live_name.stem().native()) || !rest.ends_with(extension)) return std::nullopt;
    rest.remove_suffix(extension.size());
    if (rest.size() < 2 || !is_digit(rest[1])) return std::nullopt;
  }
  if (!rest.empty() && rest.find_first_of(".-_") != 0) return std::nullopt;
  while (!rest.empty()) {
    const std::string_view digits = take_digits(rest);
    if (!digits.empty()) suffix.numbers.push_back(parse_int(digits).value_or(INT64_MAX));
    suffix.pattern += digits.empty() ? rest.front() : '#';
    if (digits.empty()) rest.remove_prefix(1);
  }
  if (!suffix.appended) suffix.pattern += live_name.extension();
  return suffix;
}

// Editors leave these beside a file whose rows are still in it.
bool is_backup(const std::string& path) {
  return std::ranges::any_of(std::array{"~", ".bak", ".orig", ".swp", ".tmp"},
                             [&](const char* ending) { return path.ends_with(ending); });
}

// In the folders of the last address and of the rotated files that are named before it. The file
// that is `known` counts under any name.
std::vector<Relative> relatives_of(std::span<const std::string> addresses, const FileStamp& known) {
  const std::string& live = addresses.back();
  std::vector<Relative> relatives;
  if (live == "-") return relatives;
  std::set<fs::path> folders{fs::path(live).parent_path()};
  std::set<fs::path> named;
  for (const std::string& address : addresses) {
    if (!is_rotated_name(address, live)) continue;
    folders.insert(fs::path(address).parent_path());
    named.insert(address);
  }
  const FileStamp live_stamp = stamp_of(live).value_or(FileStamp{});
  for (const fs::path& folder : folders) {
    std::error_code error;
    for (fs::directory_iterator entry(folder / ".", error), end; !error && entry != end;
         entry.increment(error)) {
      const std::string path = folder / entry->path().filename();
      const std::optional<Suffix> suffix = suffix_of(path, live);
      if (!suffix && known.inode == 0) continue;
      const std::optional<FileStamp> stamp = stamp_of(path);
      if (!stamp || !stamp->regular() || stamp->same_file(live_stamp) || is_backup(path)) continue;
      if (!suffix && !stamp->same_file(known)) continue;
      relatives.push_back({path, suffix.value_or(Suffix{"?"}), *stamp,
                           compression_of_path(path) != Compression::None, named.contains(path)});
    }
  }
  return relatives;
}

// Dates rise with time. Counters mostly fall, as logrotate renames log.1 to log.2.
void sort_oldest_first(std::vector<Relative>& files, bool rising) {
  std::ranges::sort(files, [&](const Relative& a, const Relative& b) {
    const bool by_name = a.suffix.dated() || a.suffix.is_counter();
    const auto time = [&](const Relative& file) { return by_name ? 0 : file.begun(); };
    if (time(a) != time(b)) return time(a) < time(b);
    if (a.suffix.numbers == b.suffix.numbers) return a.compressed < b.compressed;
    return (a.suffix.numbers < b.suffix.numbers) == rising;
  });
}

class TrailFinder {
 public:
  TrailFinder(const Mark& mark, const SourceSpec& spec)
      : mark_(mark),
        spec_(spec),
        live_(spec.addresses.back()),
        live_is_same_(stamp_of(live_).value_or(FileStamp{}).same_file(mark.stamp)),
        live_holds_(is_in(live_, mark)) {}

  std::optional<std::vector<std::string>> find() {
    std::vector<std::string> trail;
    if (live_holds_ && live_is_same_ && mark_.has_rows) return trail;
    relatives_ = relatives_of(spec_.addresses, mark_.stamp);
    // Of several that hold rows, the newest has the most. Without rows, all since the mark count.
    std::ranges::sort(relatives_, {}, [&](const Relative& file) {
      // One that is being compressed is there twice, and only the plain one is whole.
      return std::tuple(!is_same(file), mark_.has_rows && file.compressed,
                        mark_.has_rows ? ~file.stamp.modified : file.begun(), file.compressed,
                        ~(file.suffix.is_counter() ? file.suffix.numbers[0] : 0));
    });
    const auto first = std::ranges::find_if(relatives_, [&](auto& file) { return is_it(file); });
    if (first == relatives_.end()) return live_holds_ ? std::optional(trail) : std::nullopt;
    trail.push_back(first->path);
    for (const Relative& file : later_than(*first)) {
      if (!awaits_truncation(file)) trail.push_back(file.path);
    }
    for (const Relative& file : relatives_) {
      if (!is_in_doubt(file, *first)) continue;
      if (!file.named) refuse_doubt(file, *first);
      trail.push_back(file.path);
    }
    return trail;
  }

 private:
  bool is_same(const Relative& file) const { return file.stamp.same_file(mark_.stamp); }

  bool is_in(const std::string& path, const Mark& mark) const {
    try {
      return holds(compare_with(mark, path, live_, spec_.options));
    } catch (const Error&) {
      return false;
    }
  }

  // Then the file is a copy of the live one, or its unedited version: both must not be read.
  bool live_starts_like(const Relative& file) const {
    return opening_of(live_).starts_with(telling_lines(opening_of(file.path)));
  }

  // It is a copy of what the live file still holds.
  bool awaits_truncation(const Relative& file) const {
    return live_is_same_ && file.stamp.changed >= file_clock() - kCopyToTruncation &&
           !file.compressed && file.stamp.size > 0 &&
           file.stamp.size <= stamp_of(live_).value_or(FileStamp{}).size &&
           opening_of(live_).starts_with(opening_of(file.path));
  }

  std::string opening_of(const std::string& path) const {
    return io::opening_of(path, live_, spec_.options);
  }

  bool is_it(const Relative& file) const {
    if (is_same(file) && file.suffix.numbered()) return is_in(file.path, mark_);
    if (mark_.has_rows) {
      if (live_holds_) return false;
      if (!is_same(file) && !file.suffix.numbered() && !file.compressed) return false;
    } else if (!is_same(file)) {
      const bool made_since =
          file.created() >= mark_.seen_at && file.stamp.modified >= mark_.stamp.modified;
      if (!made_since || !file.suffix.numbered() || (live_is_same_ && !file.suffix.appended) ||
          !opening_of(file.path).starts_with(mark_.opening.substr(0, kOpeningBytes))) {
        return false;
      }
    }
    return is_in(file.path, mark_) && (file.named || !live_starts_like(file));
  }

  // Of two with the same kind of name. Older files are compressed first, which may renew their
  // times.
  bool is_later(const Relative& file, const Relative& first) const {
    const bool is_higher = file.suffix.numbers > first.suffix.numbers;
    if (first.suffix.dated()) return is_higher;
    const int64_t since = mark_.seen_at != 0 ? mark_.seen_at : first.begun();
    if (is_higher) {
      return file.begun() >= since && file.begun() > first.begun() &&
             (first.compressed || !file.compressed);
    }
    return (first.compressed && !file.compressed && file.stamp.modified >= since) ||
           file.begun() >= since || (file.created() >= since && file.begun() >= first.begun());
  }

  std::vector<Relative> later_than(const Relative& first) const {
    const Suffix& own = first.suffix;
    std::vector<Relative> lower;
    std::vector<Relative> higher;
    for (const Relative& file : relatives_) {
      if (file.suffix.pattern != own.pattern || file.suffix.numbers == own.numbers) continue;
      if (is_later(file, first))
        (file.suffix.numbers < own.numbers ? lower : higher).push_back(file);
    }
    const bool rising = lower.empty();
    if (rising || !own.is_counter()) lower.insert(lower.end(), higher.begin(), higher.end());
    sort_oldest_first(lower, rising);
    // One that is being compressed is there twice.
    const auto twins =
        std::ranges::unique(lower, {}, [](auto& file) { return file.suffix.numbers; });
    lower.erase(twins.begin(), twins.end());
    if (own.is_counter()) refuse_gap(first, lower, rising);
    return lower;
  }

  void refuse_gap(const Relative& first, const std::vector<Relative>& later, bool rising) const {
    int64_t next = first.suffix.numbers[0];
    for (const Relative& file : later) {
      next += rising ? 1 : -1;
      if (file.suffix.numbers[0] == next) continue;
      throw Error(fmt::format(
          "{} was rotated, and the file numbered {} between {} and {} is missing; put it back, or "
          "make an empty one to go on without its rows",
          live_, next, first.path, file.path));
    }
  }

  bool is_in_doubt(const Relative& file, const Relative& first) const {
    return mark_.seen_at != 0 && file.suffix.pattern != first.suffix.pattern &&
           file.suffix.appended && (file.suffix.numbered() || !first.suffix.numbered()) &&
           file.stamp.size > 0 && file.begun() > mark_.seen_at &&
           opening_of(file.path) != opening_of(first.path);
  }

  [[noreturn]] void refuse_doubt(const Relative& file, const Relative& first) const {
    throw Error(
        fmt::format("{0} was rotated to {1}, and {2} may hold the rows that came next; if so, give "
                    "`{1} {2} {0}` as the input, and if not, move it to another folder",
                    live_, first.path, file.path));
  }

  const Mark& mark_;
  const SourceSpec& spec_;
  const std::string& live_;
  bool live_is_same_;
  bool live_holds_;
  std::vector<Relative> relatives_;
};

}  // namespace

bool is_rotated_name(const std::string& path, const std::string& live) {
  return suffix_of(path, live).value_or(Suffix{}).numbered();
}

std::optional<std::vector<std::string>> find_trail(const Mark& mark, const SourceSpec& spec) {
  return TrailFinder(mark, spec).find();
}

void between_rotations(const SourceSpec& spec, const std::function<void()>& step) {
  constexpr int kAttempts = 5;
  constexpr std::chrono::milliseconds kRotationStep{50};
  const auto list = [&] {
    std::set<std::pair<std::string, int64_t>> files;
    for (const Relative& file : relatives_of(spec.addresses, {}))
      files.emplace(file.path, file.stamp.inode);
    return files;
  };
  for (int attempt = 1; attempt < kAttempts; ++attempt) {
    const auto before = list();
    try {
      step();
      if (list() == before) return;
    } catch (const Error&) {
      std::this_thread::sleep_for(kRotationStep);
      if (list() == before) throw;
    }
  }
  step();
}

std::vector<std::string> rotated_since(const InputFile& known, const std::string& live,
                                       bool numbered) {
  std::vector<Relative> files = relatives_of({&live, 1}, known.stamp());
  const int64_t since = std::max(known.named_at(), known.stamp().born);
  std::vector<int64_t> own_numbers{INT64_MAX};
  std::erase_if(files, [&](const Relative& file) {
    const bool is_known = file.stamp.same_file(known.stamp());
    if (is_known) own_numbers = file.suffix.numbers;
    return is_known || file.compressed || file.begun() < since ||
           (numbered && !(file.suffix.numbered() && file.suffix.appended));
  });
  if (files.empty()) return {};
  sort_oldest_first(files, files[0].suffix.dated() || files[0].suffix.numbers > own_numbers);
  std::vector<std::string> paths;
  for (const Relative& file : files) paths.push_back(file.path);
  return paths;
}

}  // namespace flowjit::io
