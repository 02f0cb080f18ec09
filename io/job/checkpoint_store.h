#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/files/whole_file.h"
#include "io/job/records.h"

namespace flowjit::job {

// A folder of numbered checkpoints. Each is first written as pending, and counts once it is
// promoted.
class CheckpointStore {
 public:
  explicit CheckpointStore(const std::string& folder);

  // False if another process has the lock. It is held for as long as this object lives.
  bool try_to_lock();
  const std::string& folder() const { return folder_; }
  // A random name for the job, made at the first call and kept in the folder.
  std::string job_id();
  std::string path(uint64_t number) const;
  // The promoted ones, newest first.
  std::vector<uint64_t> numbers() const;
  // Nothing if it is damaged.
  std::optional<Records> read(uint64_t number) const;
  // Nothing if it is absent or torn.
  std::optional<Records> read_pending(uint64_t number) const;

  // It is on disk when this returns. If this throws, the folder is as it was.
  void write_pending(uint64_t number, const Records& records);
  // Also removes all others but the one before.
  void promote(uint64_t number);

 private:
  std::string pending_path(uint64_t number) const { return path(number) + ".pending"; }
  void write_durably(const std::string& path, std::string_view bytes);

  std::string folder_;
  io::File directory_;
};

}  // namespace flowjit::job
