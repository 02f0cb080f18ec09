#pragma once

#include <chrono>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "io/files/mark.h"

namespace flowjit::io {

// The files that an input's last address has named, one after the other: its generations.
class FollowedFile {
 public:
  // Starts with the rotated files of `trail`, the first of which holds `mark`. Adds to `notes`.
  FollowedFile(const SourceSpec& spec, std::vector<std::string>& notes,
               const std::vector<std::string>& trail = {}, const Mark& mark = {});

  bool has_file() const { return !generations_.empty(); }
  bool ended() const { return !has_file() && !looks_; }
  // The one to read. Throws if that could not be found.
  const std::shared_ptr<InputFile>& current() const;
  bool current_is_copy() const { return generations_.front().is_copy; }
  // The very start of the first one.
  Mark start() const;

  // Notices rotations, and lets the current file end once it is replaced and has been quiet.
  void look();
  // After the current file has ended.
  void move_on();
  // After it has been overwritten. Returns whether it is now a file that holds `mark`, such as a
  // copy, and not one to read from its top.
  bool recover(const Mark& mark);

  // Whether later generations wait for the current one.
  bool is_behind() const { return generations_.size() > 1; }
  bool holds_deleted_file() const;
  // Stops waiting for quiet, and looking for more.
  void hurry();
  // Whether all has been read that there was at hurry().
  bool has_caught_up() const {
    return !is_behind() && (!has_file() || current()->offset() >= last_size_);
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct Generation {
    std::shared_ptr<InputFile> file;  // Absent for one that could not be found.
    int64_t size = 0;
    Clock::time_point quiet_since = Clock::now();
    bool is_copy = false;
  };

  void add(const std::string& path, bool follow);
  void add(std::shared_ptr<InputFile> file);
  void add_trail(const std::vector<std::string>& trail, const Mark& mark);
  void add_new_generations();
  void count_arrivals();
  void watch_left_file();

  const SourceSpec& spec_;
  const std::string& path_;
  std::vector<std::string>& notes_;
  std::deque<Generation> generations_;
  std::shared_ptr<InputFile> first_;
  std::string first_opening_;
  bool looks_;
  int64_t last_size_ = 0;
  Descriptor folder_watch_;
  int64_t unmet_arrivals_ = 0;  // Files that were given the name, less those that were opened.
  Clock::time_point waits_since_ = Clock::now();
  bool told_of_waiting_ = false;
  Descriptor left_file_;  // The last that ended, and how much of it was read.
  int64_t left_size_ = 0;
};

}  // namespace flowjit::io
