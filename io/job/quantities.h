#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

// Amounts as people read and write them.
namespace flowjit::job {

std::string count_text(uint64_t count);                         // "1,234"
std::string count_text(uint64_t count, std::string_view noun);  // "1 row", "1,234 rows"
std::string bytes_text(uint64_t bytes);                         // "1.5 MB"
std::string rate_text(double per_second);                       // "2.1M"
std::string seconds_text(double seconds);                       // "12 ms", "1.25 s", "3m 05s"

// A number and one of us, ms, s, m, h, d, in microseconds.
std::optional<int64_t> parse_duration(std::string_view text);
// A number of bytes, or of kB, MB, GB or TB, or of KiB and so on, in any letter case. K, M, G
// and T alone are KiB and so on.
std::optional<int64_t> parse_size(std::string_view text);

}  // namespace flowjit::job
