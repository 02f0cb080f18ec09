#include "io/parts/part_files.h"

#include <fmt/format.h>
#include <glob.h>
#include <unistd.h>

#include <cstdio>
#include <random>

#include "base/value_text.h"
#include "io/error.h"
#include "io/files/whole_file.h"
#include "io/formats/escape.h"
#include "io/position.h"

namespace flowjit::io {
namespace {

constexpr std::string_view kDraftEnd = ".tmp";
constexpr size_t kTagDigits = 8;

std::vector<std::string> paths_like(const std::string& pattern) {
  glob_t found{};
  // A folder that cannot be listed may hold drafts.
  const auto is_fatal = [](const char* /*folder*/, int error) {
    return error != ENOENT && error != ENOTDIR ? 1 : 0;
  };
  const int status = glob(pattern.c_str(), 0, is_fatal, &found);
  std::vector<std::string> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  if (status != 0 && status != GLOB_NOMATCH) throw_errno("list", pattern);
  return paths;
}

std::string path_of_draft(std::string draft) {
  draft.erase(draft.rfind('/') + 1, 1);
  return draft.substr(0, draft.size() - kDraftEnd.size());
}

}  // namespace

PartsPosition PartsPosition::fresh() { return {fmt::format("{:08x}", std::random_device()())}; }

PartsPosition PartsPosition::load(std::string_view bytes) {
  PositionReader in(bytes, kKind);
  return {in.text(), in.number(INT64_MAX), in.text()};
}

std::string PartsPosition::save() const {
  return PositionWriter(kKind).text(tag).number(series).text(columns).bytes();
}

std::string next_series(const PartsPosition& position) {
  return fmt::format("-{:08}-{}", position.series + 1, position.tag);
}

std::string draft_of(const std::string& path) {
  return std::string(path).insert(path.rfind('/') + 1, ".").append(kDraftEnd);
}

void publish(const std::string& path) {
  if (std::rename(draft_of(path).c_str(), path.c_str()) != 0) throw_errno("write", path);
}

void settle_parts(const PathTemplate& paths, const PartsPosition& position) {
  const std::string mark = "-" + position.tag;
  const auto is_covered = [&](std::string_view path) {
    path = path.substr(0, path.rfind(mark));
    return parse_int(path.substr(path.rfind('-') + 1)).value_or(0) <= position.series;
  };
  const auto remove = [](const std::string& path) {
    if (unlink(path.c_str()) != 0) throw_errno("remove", path);
  };
  const std::string pattern =
      paths.pattern() + "-[0-9]*" + glob_literal(mark) + "*" + glob_literal(paths.extension());
  for (const std::string& draft : paths_like(draft_of(pattern))) {
    is_covered(draft) ? publish(path_of_draft(draft)) : remove(draft);
  }
  // There are such if the job has gone back to an earlier checkpoint.
  for (const std::string& path : paths_like(pattern)) {
    if (!is_covered(path)) remove(path);
  }
}

void expect_no_parts(const PathTemplate& paths) {
  const std::string stems = paths.pattern();
  const std::string extension = glob_literal(paths.extension());
  std::string series = "-[0-9]*-";
  for (size_t digit = 0; digit < kTagDigits; ++digit) series += "[0-9a-f]";
  std::vector<std::string> found = paths_like(stems + series + "*" + extension);
  // A name that is only a value would match any file.
  if (found.empty() && !stems.ends_with('*')) found = paths_like(stems + extension);
  if (found.empty()) return;
  throw UsageError(fmt::format(
      "{} is from another run, and a new job's part files would stand beside it; remove the "
      "earlier results, or give --output another path",
      printable(found[0])));
}

}  // namespace flowjit::io
