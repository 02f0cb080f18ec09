#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace flowjit::io {

// An output's path, in which `{column}` and `{column:%Y}` stand for values of the row. Other braces
// are themselves, and in a path that has fields `{{` is one.
class PathTemplate {
 public:
  struct Field {
    std::string column;
    std::string time_format;
    bool is_hive = false;         // Its folder is `column={column}`.
    bool follows_equals = false;  // So its name is not empty even if it is.
    size_t room = 0;              // In bytes, so that its name is not too long for a file system.
  };

  struct Path {
    std::string stem;
    bool is_cut = false;  // It does not have all of some value.
  };

  explicit PathTemplate(std::string_view text);

  const std::vector<Field>& fields() const { return fields_; }
  // The folder that all its paths are in, with its slash, or "./".
  std::string root() const;
  // ".csv.gz". A path is its stem and this.
  const std::string& extension() const { return extension_; }
  // One for each field.
  Path fill(std::span<const std::optional<std::string>> values) const;
  // For glob(), all its stems.
  std::string pattern() const;

 private:
  void judge_fields();

  std::vector<std::string> literals_;  // Around the fields.
  std::vector<Field> fields_;
  std::string extension_;
};

// Escapes what glob() would take for a wildcard.
std::string glob_literal(std::string_view text);

}  // namespace flowjit::io
