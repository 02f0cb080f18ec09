#pragma once

#include <string_view>

namespace flowjit::job {

// The program that runs a job. The job itself neither prints nor handles signals.
class Host {
 public:
  virtual ~Host() = default;

  // Any thread may call these.
  virtual void show_note(std::string_view message) = 0;
  virtual void show_warning(std::string_view message) = 0;
  // For a failure that comes after the one that is thrown.
  virtual void show_error(std::string_view message) = 0;
  // Rows are about to be written to the terminal.
  virtual void clear_status() = 0;
  // Whoever makes it true must also call io::wake().
  virtual bool is_asked_to_stop() const = 0;
};

}  // namespace flowjit::job
