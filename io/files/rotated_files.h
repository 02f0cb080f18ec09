#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/files/mark.h"

// Finds where rotation has put the earlier content of an input's last file: beside it, under names
// such as log.csv.1, log.csv.2.gz, log.csv-20240304 and log-2024-03-04.csv.
namespace flowjit::io {

// Whether `path` has such a name, with a number in it, for the file `live`.
bool is_rotated_name(const std::string& path, const std::string& live);

// The rotated file that holds `mark`, and those after it, oldest first. None if the last address
// itself holds it, and nothing if no file does. Throws if one between is missing or in doubt.
std::optional<std::vector<std::string>> find_trail(const Mark& mark, const SourceSpec& spec);

// Runs `step`, which finds and opens rotated files, and again if a rotation was under way
// meanwhile.
void between_rotations(const SourceSpec& spec, const std::function<void()>& step);

// The uncompressed files that have had the name `live` since `known` had it, oldest first.
// `numbered` leaves out those whose names have no number.
std::vector<std::string> rotated_since(const InputFile& known, const std::string& live,
                                       bool numbered);

}  // namespace flowjit::io
