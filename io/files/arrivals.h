#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "io/files/listing.h"
#include "io/position.h"
#include "io/source.h"

namespace flowjit::io {

// How far a file has been read. Only `reach` has a meaning here; the rest is its reader's.
struct Bookmark {
  // Saved as these numbers.
  enum class Reach {
    Nothing = 0,
    Midway = 1,   // A resumed job starts with it, and its reader checks that it is the same.
    Waiting = 2,  // It ends too soon, so it is given again when it grows or is finished.
    End = 3,      // It is given again if it grows.
  };

  Reach reach = Reach::Nothing;
  int64_t offset = 0;
  int64_t line = 0;
  uint32_t sum = 0;
  std::shared_ptr<const std::string> head;  // Equal ones are saved once.
};

// A file to read, from its bookmark on.
struct Visit {
  enum class Writer {
    Active,    // One has it open, or may have.
    Paused,    // None has, but it was written a moment ago.
    Finished,  // As all are without --follow.
  };

  ListedFile file;
  size_t number = 0;  // The same for all visits to one file.
  Bookmark from;
  Writer writer = Writer::Finished;
  uint32_t fingerprint = 0;
};

// Gives the files of an input's folders and globs, each once, and with --follow as they come or
// grow. A file is known by its inode, or else by its name and content, and is forgotten once it has
// been read and is gone. So what is saved goes by the files that are there.
//
// A reader calls next(), reads ahead, and calls leave(). As it hands out the rows, it calls
// record().
class Arrivals {
 public:
  // Numbers are used again after this many files, so that a row's label can hold one.
  static constexpr size_t kNumbers = size_t{1} << 24;

  // With `saved`, it goes on from what save() wrote. Throws if there is no file, and none can come.
  explicit Arrivals(const SourceSpec& spec, PositionReader* saved = nullptr);

  // Nothing if there is no file for now, or if ended().
  std::optional<Visit> next();
  bool ended() const { return !spec_.options.follow && due_.empty(); }
  void leave(const Visit& visit, Bookmark reached);
  void record(const Visit& visit, Bookmark reached);
  void save(PositionWriter& out) const;

  // The files that next() is about to give.
  std::vector<ListedFile> due() const;
  const std::deque<size_t>& due_numbers() const { return due_; }
  // Whether the first of them was left midway.
  bool is_midway() const;
  // All that are there.
  std::vector<ListedFile> files() const;
  // Once the file is forgotten, its folder.
  std::string path_of(size_t number) const;
  // Of the files that have been read to their ends, and of all.
  Progress progress() const;
  std::vector<std::string> take_notes() { return std::exchange(notes_, {}); }

 private:
  using Clock = std::chrono::steady_clock;

  // A bookmark, and the file as it was then.
  struct Reading {
    Bookmark mark;
    FileStamp stamp;
    uint32_t fingerprint = 0;
  };

  struct Known {
    ListedFile file;  // As last listed.
    Reading ahead;
    Reading recorded;
    int unrecorded_visits = 0;
    int misses = 0;  // Listings in a row that lacked it.
    Clock::time_point same_since = Clock::now();
  };

  void load(PositionReader& in);
  void look();
  std::vector<Known*> match(const std::vector<ListedFile>& files, std::vector<size_t>& numbers);
  void forget_missing();
  bool is_held_up();
  std::optional<Visit> visit(size_t number, Known& known);
  Visit::Writer writer_of(const Known& known, int descriptor) const;

  const SourceSpec& spec_;
  std::map<size_t, Known> known_;  // By number.
  size_t next_number_ = 0;
  std::deque<size_t> due_;
  Clock::time_point next_look_;
  std::optional<size_t> awaited_;  // Later files wait for its end, for a while.
  Clock::time_point awaited_since_ = Clock::now();
  std::vector<std::string> notes_;
};

}  // namespace flowjit::io
