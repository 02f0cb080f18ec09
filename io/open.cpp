#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/written_time.h"
#include "io/files/byte_stream.h"
#include "io/files/file_source.h"
#include "io/kafka/kafka.h"
#include "io/sink.h"

namespace flowjit::io {
namespace {

class MemoryStream final : public ByteStream {
 public:
  explicit MemoryStream(std::string_view text) : text_(text) {}

  std::optional<size_t> read(std::span<char> room) override {
    if (taken_ == text_.size()) return std::nullopt;
    const size_t size = text_.copy(room.data(), room.size(), taken_);
    taken_ += size;
    return size;
  }

 private:
  std::string text_;
  size_t taken_ = 0;
};

void check_options(const ReadOptions& options) {
  const auto refuse = [](const char* message) { throw Error(message, Error::Kind::Usage); };
  const char delimiter = options.delimiter;
  if (delimiter == '"' || delimiter == '\n' || delimiter == '\r' ||
      static_cast<uint8_t>(delimiter) > 127) {
    refuse("--delimiter must be an ASCII character other than a quote or a line break");
  }
  if (options.decimal_mark != 0 && options.decimal_mark != '.' && options.decimal_mark != ',') {
    refuse("--decimal-mark must be . or ,");
  }
  if (const auto fault = fault_of_time_format(options.time_format)) {
    throw Error("--time-format: " + *fault, Error::Kind::Usage);
  }
  if (options.format == Format::Table) refuse("a table is for people; read csv, tsv or jsonl");
}

// The same for all names of one file. Nothing for a pipe, a device or a topic, which may be shared.
std::optional<std::string> identity(const std::string& address, int standard_descriptor) {
  if (is_kafka(address)) return std::nullopt;
  struct stat status{};
  if ((address == "-" ? fstat(standard_descriptor, &status) : stat(address.c_str(), &status)) ==
      0) {
    if (!S_ISREG(status.st_mode)) return std::nullopt;
    return fmt::format("{}:{}", status.st_dev, status.st_ino);
  }
  std::error_code error;
  const auto path =
      std::filesystem::weakly_canonical(std::filesystem::absolute(address, error), error);
  return error ? address : path.string();
}

}  // namespace

std::unique_ptr<Source> open_source(SourceSpec spec) {
  check_options(spec.options);
  if (spec.addresses.empty()) spec.addresses = {"-"};
  if (std::ranges::none_of(spec.addresses, is_kafka)) return open_files(std::move(spec), nullptr);
  if (spec.addresses.size() > 1) {
    throw Error("a topic must be an input of its own; name each with --input, and use `union`",
                Error::Kind::Usage);
  }
  return open_topic_source(std::move(spec));
}

std::unique_ptr<Source> open_stream(SourceSpec spec, std::shared_ptr<ByteStream> bytes) {
  check_options(spec.options);
  spec.addresses = {spec.addresses.empty() ? "text" : spec.addresses.front()};
  spec.options.follow = false;
  return open_files(std::move(spec), std::move(bytes));
}

std::unique_ptr<Source> open_text(SourceSpec spec, std::string_view text) {
  return open_stream(std::move(spec), std::make_shared<MemoryStream>(text));
}

void check_outputs(std::span<const std::string> inputs, std::span<const std::string> outputs) {
  std::map<std::string, const char*> uses;
  for (const std::string& input : inputs) {
    if (const auto file = identity(input, STDIN_FILENO)) uses.emplace(*file, "also an input");
  }
  for (const std::string& output : outputs) {
    const auto file = output == "/dev/stderr" ? std::nullopt : identity(output, STDOUT_FILENO);
    if (!file) continue;
    const auto [use, added] = uses.emplace(*file, "named twice");
    if (added) continue;
    throw Error(fmt::format("the output {} is {}; write to another file",
                            output == "-" ? "on stdout" : output, use->second),
                Error::Kind::Usage);
  }
}

}  // namespace flowjit::io
