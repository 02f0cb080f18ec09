#pragma once

#include <string>
#include <vector>

namespace flowjit::cli {

// If stdin, stdout or stderr is closed, keeps a file that is opened later from taking its place.
void reserve_standard_descriptors();

bool is_folder(const std::string& path);
// The files given, and the .flow files anywhere under the folders given, in order of name.
std::vector<std::string> flow_files(const std::vector<std::string>& paths);

}  // namespace flowjit::cli
