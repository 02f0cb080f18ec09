#include "io/job/records.h"

#include <fmt/core.h>
#include <zlib.h>

#include <stdexcept>

#include "base/bytes.h"

namespace flowjit::job {
namespace {

constexpr std::string_view kMagic = "flowckpt";
constexpr size_t kFrameBytes = kMagic.size() + 2 * sizeof(uint32_t);  // With version and checksum.

struct Damaged : std::exception {};

uint32_t checksum(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

Records read_records(std::string_view bytes) {
  ByteReader file(bytes, [] { throw Damaged(); });
  file.expect(bytes.size() >= kFrameBytes && file.take(kMagic.size()) == kMagic);
  uint32_t version = 0;
  file.raw(&version, sizeof version);
  ByteReader body(file.take(bytes.size() - kFrameBytes), [] { throw Damaged(); });
  uint32_t sum = 0;
  file.raw(&sum, sizeof sum);
  file.expect(sum == checksum(bytes.substr(0, bytes.size() - sizeof sum)));
  if (version > kRecordsVersion) {
    throw std::runtime_error(fmt::format(
        "the checkpoint has format {}, and this release reads up to {}: upgrade flowjit", version,
        kRecordsVersion));
  }
  Records records;
  while (!body.at_end()) {
    const std::string_view name = body.text();
    records.emplace(name, body.text());
  }
  return records;
}

}  // namespace

std::string encode_records(const Records& records) {
  size_t size = kFrameBytes;
  for (const auto& [name, value] : records)
    size += 2 * sizeof(int64_t) + name.size() + value.size();
  ByteWriter out;
  out.bytes().reserve(size);
  out.raw(kMagic.data(), kMagic.size()).raw(&kRecordsVersion, sizeof kRecordsVersion);
  for (const auto& [name, value] : records) out.text(name).text(value);
  const uint32_t sum = checksum(out.bytes());
  return std::move(out.raw(&sum, sizeof sum).bytes());
}

std::optional<Records> decode_records(std::string_view bytes) {
  try {
    return read_records(bytes);
  } catch (const Damaged&) {
    return std::nullopt;
  }
}

}  // namespace flowjit::job
