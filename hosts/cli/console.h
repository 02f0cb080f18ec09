#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "io/job/host.h"

// Everything that goes to stderr. On a terminal it has colour, and one status line that makes way
// for other text. Any thread may call these.
namespace flowjit::cli {

bool is_terminal(int fd);
// 80 if `fd` is not a terminal.
int terminal_width(int fd);

enum class Colour { Red = 31, Green = 32, Yellow = 33, Cyan = 36 };
// `text` unchanged, unless `fd` is a terminal and NO_COLOR is not set.
std::string paint(int fd, Colour colour, std::string_view text);

// False if stderr cannot be written.
bool show_text(std::string_view lines);
// Colours the "error:" and "warning:" of the compiler's messages.
void show_diagnostics(std::string_view rendered);
// From then on errors, warnings and notes start with the time.
void show_times_after(std::chrono::seconds delay);
void show_error(std::string_view message);
void show_warning(std::string_view message);
void show_note(std::string_view message);
// Replaces the status line; an empty one removes it.
void show_status(std::string_view line);

// The console and the stop signals, as a job sees them.
job::Host& console();

}  // namespace flowjit::cli
