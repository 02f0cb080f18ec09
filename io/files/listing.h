#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/posix.h"

// The files that a folder or a glob stands for. `Arrivals` tells which of them are yet to be read.
namespace flowjit::io {

inline constexpr size_t kMaxListedFiles = 1'000'000;

// From a folder `name=value`.
struct PathValue {
  std::string name;
  std::optional<std::string> value;

  bool operator==(const PathValue&) const = default;
};

struct ListedFile {
  std::string path;
  size_t root_size = 0;  // Of the folders that the address spells out, which may be moved.
  FileStamp stamp;

  std::string_view below_root() const { return std::string_view(path).substr(root_size); }
};

// Whether it is a folder, or has wildcards and is not a file's own name.
bool is_listing(const std::string& address);

// In natural order, without hidden and temporary files. A file's name gives that file. `outputs`
// are left out: files, folders, or paths with `{column}` in them. Throws if a folder cannot be
// read.
std::vector<ListedFile> list_files(const std::string& address,
                                   std::span<const std::string> outputs = {});

// Outermost first. Of two with one name, the inner one counts.
std::vector<PathValue> path_values(std::string_view path);

// Folder by folder, with runs of digits as numbers: part-2 comes before part-10.
bool is_naturally_before(std::string_view a, std::string_view b);

}  // namespace flowjit::io
