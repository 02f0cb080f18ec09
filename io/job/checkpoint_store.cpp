#include "io/job/checkpoint_store.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <filesystem>
#include <random>

namespace flowjit::job {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kPrefix = "checkpoint-";
constexpr const char* kJobFile = "job";

io::File open_folder(const std::string& folder) {
  std::error_code error;
  const bool is_new = fs::create_directories(folder, error);
  if (error) throw std::system_error(error, "cannot make the checkpoint folder " + folder);
  if (is_new) io::File(folder + "/..", O_RDONLY | O_DIRECTORY).sync();
  return {folder, O_RDONLY | O_DIRECTORY};
}

std::optional<uint64_t> number_in(std::string_view name) {
  if (!name.starts_with(kPrefix)) return std::nullopt;
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(name.begin() + kPrefix.size(), name.end(), number);
  return error == std::errc() && end == name.end() ? std::optional(number) : std::nullopt;
}

}  // namespace

CheckpointStore::CheckpointStore(const std::string& folder)
    : folder_(folder), directory_(open_folder(folder)) {}

CheckpointStore::Latest CheckpointStore::peek(const std::string& folder) {
  if (!fs::is_directory(folder)) {
    throw std::runtime_error(
        fmt::format("there is no folder {}; name the one that was given to --checkpoint", folder));
  }
  const CheckpointStore store(folder);
  for (;;) {
    const std::vector<uint64_t> numbers = store.numbers();
    if (numbers.empty()) throw std::runtime_error(folder + " holds no checkpoint");
    try {
      for (const uint64_t number : numbers) {
        std::optional<Records> records = store.read(number);
        if (!records) continue;
        return {number, std::move(*records), number == numbers[0] ? "" : store.path(numbers[0])};
      }
    } catch (const std::system_error&) {
      // A running job may have replaced it.
      if (store.numbers() != numbers) continue;
      throw;
    }
    throw std::runtime_error(store.path(numbers[0]) +
                             " is damaged, and there is no sound one before it");
  }
}

bool CheckpointStore::try_to_lock() {
  if (::flock(directory_.fd(), LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) io::throw_errno("lock", folder_);
  return false;
}

std::string CheckpointStore::path(uint64_t number) const {
  return fs::path(folder_) / fmt::format("{}{:010}", kPrefix, number);
}

std::vector<uint64_t> CheckpointStore::numbers() const {
  std::vector<uint64_t> numbers;
  for (const auto& entry : fs::directory_iterator(folder_)) {
    if (const auto number = number_in(entry.path().filename().native())) numbers.push_back(*number);
  }
  std::ranges::sort(numbers, std::greater());
  return numbers;
}

std::optional<Records> CheckpointStore::read(uint64_t number) const {
  return decode_records(io::read_file(path(number)));
}

std::optional<Records> CheckpointStore::read_pending(uint64_t number) const {
  if (!fs::exists(pending_path(number))) return std::nullopt;
  return decode_records(io::read_file(pending_path(number)));
}

void CheckpointStore::write_durably(const std::string& path,
                                    const std::function<void(io::File&)>& write) {
  try {
    io::File file(path, O_WRONLY | O_CREAT | O_TRUNC);
    write(file);
    file.sync();
    directory_.sync();
  } catch (...) {
    ::unlink(path.c_str());
    throw;
  }
}

void CheckpointStore::write_pending(uint64_t number, const Records& records,
                                    const Streamer& snapshot) {
  write_durably(pending_path(number),
                [&](io::File& file) { write_records(file, records, kSnapshotRecord, snapshot); });
}

void CheckpointStore::promote(uint64_t number) {
  fs::rename(pending_path(number), path(number));
  directory_.sync();
  for (const uint64_t other : numbers()) {
    if (other + 1 < number) fs::remove(path(other));
  }
}

const std::string& CheckpointStore::job_id() {
  if (!job_id_.empty()) return job_id_;
  const std::string path = fs::path(folder_) / kJobFile;
  if (fs::exists(path)) return job_id_ = io::read_file(path);
  std::random_device random;
  return job_id_ = fmt::format("{:08x}{:08x}{:08x}", random(), random(), random());
}

void CheckpointStore::keep_job_id() {
  const std::string path = fs::path(folder_) / kJobFile;
  if (fs::exists(path)) return;
  write_durably(path + ".pending", [&](io::File& file) { file.write(job_id()); });
  fs::rename(path + ".pending", path);
  directory_.sync();
}

}  // namespace flowjit::job
