#include "io/job/records.h"

#include <fmt/core.h>
#include <zlib.h>

#include <stdexcept>

namespace flowjit::job {
namespace {

constexpr std::string_view kMagic = "flowckpt";
constexpr size_t kVersionBytes = 4;
constexpr size_t kLengthBytes = 8;
constexpr size_t kChecksumBytes = 4;

void put_number(std::string& out, uint64_t number, size_t width) {
  for (size_t byte = 0; byte < width; ++byte) out += static_cast<char>(number >> (8 * byte));
}

uint64_t take_number(std::string_view& in, size_t width) {
  uint64_t number = 0;
  for (size_t byte = 0; byte < width; ++byte) {
    number |= uint64_t{static_cast<unsigned char>(in[byte])} << (8 * byte);
  }
  in.remove_prefix(width);
  return number;
}

void put_text(std::string& out, std::string_view text) {
  put_number(out, text.size(), kLengthBytes);
  out += text;
}

std::optional<std::string_view> take_text(std::string_view& in) {
  if (in.size() < kLengthBytes) return std::nullopt;
  const uint64_t size = take_number(in, kLengthBytes);
  if (size > in.size()) return std::nullopt;
  const std::string_view text = in.substr(0, size);
  in.remove_prefix(size);
  return text;
}

uint64_t checksum(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

}  // namespace

std::string encode_records(const Records& records) {
  size_t size = kMagic.size() + kVersionBytes + kChecksumBytes;
  for (const auto& [name, value] : records) size += 2 * kLengthBytes + name.size() + value.size();
  std::string bytes(kMagic);
  bytes.reserve(size);
  put_number(bytes, kRecordsVersion, kVersionBytes);
  for (const auto& [name, value] : records) {
    put_text(bytes, name);
    put_text(bytes, value);
  }
  put_number(bytes, checksum(bytes), kChecksumBytes);
  return bytes;
}

std::optional<Records> decode_records(std::string_view bytes) {
  if (!bytes.starts_with(kMagic)) return std::nullopt;
  if (bytes.size() < kMagic.size() + kVersionBytes + kChecksumBytes) return std::nullopt;
  std::string_view trailer = bytes.substr(bytes.size() - kChecksumBytes);
  bytes.remove_suffix(kChecksumBytes);
  if (take_number(trailer, kChecksumBytes) != checksum(bytes)) return std::nullopt;

  bytes.remove_prefix(kMagic.size());
  if (const uint64_t version = take_number(bytes, kVersionBytes); version > kRecordsVersion) {
    throw std::runtime_error(fmt::format(
        "the checkpoint has format {}, and this release reads up to {}: upgrade flowjit", version,
        kRecordsVersion));
  }
  Records records;
  while (!bytes.empty()) {
    const auto name = take_text(bytes);
    const auto value = name ? take_text(bytes) : std::nullopt;
    if (!value) return std::nullopt;
    records.emplace(*name, *value);
  }
  return records;
}

}  // namespace flowjit::job
