#include "io/files/listing.h"

#include <dirent.h>
#include <fmt/format.h>
#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <memory>

#include "io/error.h"
#include "io/text.h"

namespace flowjit::io {
namespace {

constexpr std::string_view kWildcards = "*?[";
constexpr std::string_view kAnyFolders = "**";

bool has_wildcard(std::string_view text) { return text.find_first_of(kWildcards) != text.npos; }

// As writers name what is no data, or not yet.
bool is_hidden_or_temporary(std::string_view name) {
  static constexpr std::string_view kEndings[] = {
      "~",         ".tmp",        ".temp",      ".part",       ".partial",
      ".filepart", ".inprogress", "._copying_", ".crdownload", ".crc"};
  if (name.starts_with('.') || name.starts_with("~$")) return true;
  if (name.find('=') != name.npos && name.find('.') == name.npos) return false;
  const std::string lower = fold_case(name);
  return name.starts_with('_') ||
         std::ranges::any_of(kEndings, [&](auto ending) { return lower.ends_with(ending); });
}

bool is_about_the_data(std::string_view name) {
  const std::string lower = fold_case(name);
  const std::string stem = lower.substr(0, lower.find('.'));
  return stem == "readme" || lower == "license" || lower == "thumbs.db" || lower == "desktop.ini" ||
         lower.ends_with(".md") || lower.ends_with(".flow");
}

std::string real_path(const std::string& path) {
  std::error_code error;
  const auto real = std::filesystem::weakly_canonical(
      std::filesystem::absolute(path.empty() ? "." : path, error), error);
  std::string text = error ? path : real.string();
  if (text.ends_with('/')) text.pop_back();
  return text;
}

// For fnmatch.
std::string output_pattern(const std::string& output) {
  std::string pattern;
  const std::string path = real_path(output);
  for (size_t at = 0; at < path.size(); ++at) {
    if (const size_t end = path[at] == '{' ? path.find('}', at) : path.npos; end != path.npos) {
      pattern += '*';
      at = end;
      continue;
    }
    if (path[at] == '\\' || kWildcards.find(path[at]) != path.npos) pattern += '\\';
    pattern += path[at];
  }
  return pattern;
}

class FolderWalk {
 public:
  FolderWalk(const std::string& address, std::span<const std::string> outputs) : address_(address) {
    for (const std::string& output : outputs) output_patterns_.push_back(output_pattern(output));
    for (const int descriptor : {STDOUT_FILENO, STDERR_FILENO}) {
      if (const auto stamp = stamp_of(descriptor)) redirected_.push_back(*stamp);
    }
    // A folder's own name may have a bracket in it.
    std::string_view rest = address;
    while (!rest.empty()) {
      const std::string part(rest.substr(0, rest.find('/')));
      if (has_wildcard(part) && !stamp_of(root_ + part)) break;
      root_ += part + '/';
      take_until(rest, '/');
    }
    while (!rest.empty()) {
      const std::string_view part = take_until(rest, '/');
      const bool repeats = part == kAnyFolders && !parts_.empty() && parts_.back() == part;
      if (!part.empty() && !repeats) parts_.emplace_back(part);
    }
    if (!parts_.empty() && parts_.back() == kAnyFolders) parts_.pop_back();
  }

  std::vector<ListedFile> run() {
    walk({root_, real_path(root_) + '/'}, 0);
    std::ranges::sort(files_, is_naturally_before, &ListedFile::path);
    const auto repeated = std::ranges::unique(files_, {}, &ListedFile::path);
    files_.erase(repeated.begin(), repeated.end());
    return std::move(files_);
  }

 private:
  // Both end in a slash, unless the first is empty.
  struct Folder {
    std::string path;
    std::string real;
  };

  std::vector<std::string> names_in(const std::string& folder) const {
    std::vector<std::string> names;
    const std::unique_ptr<DIR, int (*)(DIR*)> open(opendir(folder.empty() ? "." : folder.c_str()),
                                                   closedir);
    if (!open && errno == ENOENT && folder != root_) return names;
    if (open) errno = 0;
    while (const dirent* entry = open ? readdir(open.get()) : nullptr) {
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") names.emplace_back(name);
      errno = 0;
    }
    if (errno != 0) throw Error(fmt::format("cannot read {}: {}", folder, error_text(errno)));
    return names;
  }

  bool is_output(const std::string& real) const {
    return std::ranges::any_of(output_patterns_, [&](const std::string& pattern) {
      return fnmatch(pattern.c_str(), real.c_str(), FNM_PATHNAME) == 0;
    });
  }

  // Past the last of the pattern's parts, all that a folder holds is taken.
  void walk(const Folder& folder, size_t part) {
    const bool takes_all = part == parts_.size();
    const bool is_deep = takes_all || parts_[part] == kAnyFolders;
    if (is_deep && !takes_all) walk(folder, part + 1);
    if (!is_deep && !has_wildcard(parts_[part])) return visit(folder, parts_[part], part + 1);
    const bool wants_hidden = !is_deep && is_hidden_or_temporary(parts_[part]);
    for (const std::string& name : names_in(folder.path)) {
      if (!wants_hidden && is_hidden_or_temporary(name)) continue;
      if (is_deep) {
        if (!is_about_the_data(name)) visit(folder, name, part);
      } else if (fnmatch(parts_[part].c_str(), name.c_str(), FNM_PERIOD) == 0) {
        visit(folder, name, part + 1);
      }
    }
  }

  void visit(const Folder& folder, const std::string& name, size_t next_part) {
    std::string path = folder.path + name;
    const std::optional<FileStamp> stamp = stamp_of(path);
    if (!stamp && errno != ENOENT && errno != ELOOP) {
      throw Error(fmt::format("cannot read {}: {}", path, error_text(errno)));
    }
    if (!stamp || is_output(folder.real + name)) return;
    if (S_ISDIR(stamp->type)) {
      const Folder inner{path + '/', real_path(path) + '/'};
      // A link to a folder that it lies in would have no end.
      const bool loops = std::ranges::any_of(
          above_, [&](const std::string& real) { return real.starts_with(inner.real); });
      if (loops || folder.real.starts_with(inner.real)) return;
      above_.push_back(folder.real);
      walk(inner, next_part);
      above_.pop_back();
    } else if (stamp->regular() && next_part == parts_.size() &&
               std::ranges::none_of(redirected_, [&](auto& to) { return to.same_file(*stamp); })) {
      if (files_.size() == kMaxListedFiles) {
        throw Error(fmt::format("{} has more than the limit of {} files; name a part of them",
                                address_, kMaxListedFiles));
      }
      files_.push_back({std::move(path), root_.size(), *stamp});
    }
  }

  const std::string& address_;
  std::string root_;
  std::vector<std::string> parts_;  // Of the pattern, below the root.
  std::vector<std::string> output_patterns_;
  std::vector<FileStamp> redirected_;
  std::vector<std::string> above_;
  std::vector<ListedFile> files_;
};

}  // namespace

bool is_listing(const std::string& address) {
  if (address == "-" || address.find("://") != address.npos) return false;
  const std::optional<FileStamp> stamp = stamp_of(address);
  return stamp ? S_ISDIR(stamp->type) : has_wildcard(address);
}

std::vector<ListedFile> list_files(const std::string& address,
                                   std::span<const std::string> outputs) {
  if (is_listing(address)) return FolderWalk(address, outputs).run();
  const std::optional<FileStamp> stamp =
      address == "-" ? FileStamp{.type = S_IFIFO} : stamp_of(address);
  if (!stamp) throw Error(fmt::format("cannot read {}: {}", address, error_text(errno)));
  if (!stamp->regular()) {
    throw UsageError(
        "a pipe cannot be read in turn with a folder or a glob; name each with --input, and use "
        "`union`");
  }
  return {{address, address.rfind('/') + 1, *stamp}};
}

std::vector<PathValue> path_values(std::string_view path) {
  std::vector<PathValue> values;
  for (path = path.substr(0, path.rfind('/') + 1); !path.empty();) {
    const std::string_view folder = take_until(path, '/');
    const size_t sign = folder.find('=');
    if (sign == 0 || sign == folder.npos) continue;
    PathValue found{percent_decoded(folder.substr(0, sign))};
    const std::string_view value = folder.substr(sign + 1);
    if (value != "__HIVE_DEFAULT_PARTITION__") found.value = percent_decoded(value);
    std::erase_if(values, [&](const PathValue& outer) { return outer.name == found.name; });
    values.push_back(std::move(found));
  }
  return values;
}

bool is_naturally_before(std::string_view a, std::string_view b) {
  const auto take_number = [](std::string_view& text) {
    std::string_view digits = take_digits(text);
    while (digits.starts_with('0')) digits.remove_prefix(1);
    return std::pair(digits.size(), digits);
  };
  // So that a.csv comes before a-2.csv.
  const auto rank = [](char c) { return c == '/' ? -2 : c == '.' ? -1 : static_cast<uint8_t>(c); };
  std::string_view left = a;
  std::string_view right = b;
  while (!left.empty() && !right.empty()) {
    if (is_digit(left[0]) && is_digit(right[0])) {
      const auto order = take_number(left) <=> take_number(right);
      if (std::is_neq(order)) return std::is_lt(order);
      continue;
    }
    if (left[0] != right[0]) return rank(left[0]) < rank(right[0]);
    left.remove_prefix(1);
    right.remove_prefix(1);
  }
  return left.size() != right.size() ? left.empty() : a < b;
}

}  // namespace flowjit::io
