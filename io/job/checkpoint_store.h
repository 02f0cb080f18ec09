#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/files/whole_file.h"
#include "io/job/records.h"

namespace flowjit::job {

inline constexpr const char* kSnapshotRecord = "snapshot";
inline constexpr const char* kFinishedRecord = "finished";

// A folder of numbered checkpoints. Each is first written as pending, and counts once it is
// promoted.
class CheckpointStore {
 public:
  struct Latest {
    uint64_t number = 0;
    Records records;
    std::string damaged;  // The path of a later one that was passed over.
  };

  // Makes the folder if need be.
  explicit CheckpointStore(const std::string& folder);
  // Needs no lock, and changes nothing. Throws if there is no sound checkpoint.
  static Latest peek(const std::string& folder);

  // False if another process has the lock. It is held for as long as this object lives.
  bool try_to_lock();
  const std::string& folder() const { return folder_; }
  // A random name for the job. A new one lasts only if it is then kept.
  const std::string& job_id();
  void keep_job_id();
  std::string path(uint64_t number) const;
  // The promoted ones, newest first.
  std::vector<uint64_t> numbers() const;
  // Nothing if it is damaged.
  std::optional<Records> read(uint64_t number) const;
  // Nothing if it is absent or torn.
  std::optional<Records> read_pending(uint64_t number) const;

  // It is on disk when this returns. If this throws, the folder is as it was.
  void write_pending(uint64_t number, const Records& records, const Streamer& snapshot);
  // Also removes all others but the one before.
  void promote(uint64_t number);

 private:
  std::string pending_path(uint64_t number) const { return path(number) + ".pending"; }
  void write_durably(const std::string& path, const std::function<void(io::File&)>& write);

  std::string folder_;
  io::File directory_;
  std::string job_id_;
};

}  // namespace flowjit::job
