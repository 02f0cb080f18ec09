#include "io/job/checkpoint_store.h"

#include <fcntl.h>
#include <fmt/core.h>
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

void CheckpointStore::write_durably(const std::string& path, std::string_view bytes) {
  try {
    io::File file(path, O_WRONLY | O_CREAT | O_TRUNC);
    file.write(bytes);
    file.sync();
    directory_.sync();
  } catch (const std::system_error&) {
    ::unlink(path.c_str());
    throw;
  }
}

void CheckpointStore::write_pending(uint64_t number, const Records& records) {
  write_durably(pending_path(number), encode_records(records));
}

void CheckpointStore::promote(uint64_t number) {
  fs::rename(pending_path(number), path(number));
  directory_.sync();
  for (const uint64_t other : numbers()) {
    if (other + 1 < number) fs::remove(path(other));
  }
}

std::string CheckpointStore::job_id() {
  const std::string path = fs::path(folder_) / "job";
  if (!fs::exists(path)) {
    std::random_device random;
    write_durably(path + ".pending",
                  fmt::format("{:08x}{:08x}{:08x}", random(), random(), random()));
    fs::rename(path + ".pending", path);
    directory_.sync();
  }
  return io::read_file(path);
}

}  // namespace flowjit::job
