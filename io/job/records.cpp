#include "io/job/records.h"
#include "io/checksum.h"

#include <fmt/format.h>
#include <zlib.h>

#include <cassert>
#include <stdexcept>

namespace flowjit::job {
namespace {

constexpr std::string_view kMagic = "flowckpt";
constexpr size_t kFrameBytes = kMagic.size() + 2 * sizeof(uint32_t);  // With version and checksum.

struct Damaged : std::exception {};

ByteWriter without_checksum(const Records& records) {
  ByteWriter out;
  out.raw(kMagic.data(), kMagic.size()).raw(&kRecordsVersion, sizeof kRecordsVersion);
  for (const auto& [name, value] : records) out.text(name).text(value);
  return out;
}

Records read_records(std::string bytes) {
  ByteReader file(bytes, [] { throw Damaged(); });
  file.expect(bytes.size() >= kFrameBytes && file.take(kMagic.size()) == kMagic);
  uint32_t version = 0;
  file.raw(&version, sizeof version);
  ByteReader body(file.take(bytes.size() - kFrameBytes), [] { throw Damaged(); });
  uint32_t sum = 0;
  file.raw(&sum, sizeof sum);
  file.expect(sum == io::extend_checksum(0, {bytes.data(), bytes.size() - sizeof sum}));
  if (version > kRecordsVersion) {
    throw std::runtime_error(fmt::format(
        "the checkpoint has format {}, and this release reads up to {}: upgrade flowjit", version,
        kRecordsVersion));
  }
  Records records;
  std::optional<std::pair<std::string, std::string_view>> bulk;
  while (!body.at_end()) {
    const std::string_view name = body.text();
    const std::string_view value = body.text();
    if (value.size() > bytes.size() / 2) {
      bulk.emplace(name, value);
    } else {
      records.emplace(name, value);
    }
  }
  // A record that is most of the bytes takes over their memory.
  if (bulk) {
    bytes.erase(0, bulk->second.data() - bytes.data()).resize(bulk->second.size());
    records.emplace(bulk->first, std::move(bytes));
  }
  return records;
}

}  // namespace

std::string encode_records(const Records& records) {
  ByteWriter out = without_checksum(records);
  const uint32_t sum = io::extend_checksum(0, out.bytes());
  return std::move(out.raw(&sum, sizeof sum).bytes());
}

void write_records(io::File& file, const Records& records, std::string_view last_name,
                   const Streamer& last) {
  ByteWriter front = without_checksum(records);
  file.write(front.text(last_name).bytes());
  file.write(ByteWriter().count(0).bytes());
  size_t blank = 0;
  size_t rest = 0;
  uint32_t rest_sum = 0;
  const std::string start = last([&](std::string_view piece) {
    file.write(piece);
    if (blank == 0) {
      blank = piece.size();
    } else {
      rest_sum = io::extend_checksum(rest_sum, piece);
      rest += piece.size();
    }
  });
  assert(start.size() == blank);
  ByteWriter patch;
  patch.count(blank + rest).raw(start.data(), start.size());
  const uint32_t sum =
      crc32_combine(io::extend_checksum(io::extend_checksum(0, front.bytes()), patch.bytes()),
                    rest_sum, static_cast<z_off_t>(rest));
  file.write(ByteWriter().raw(&sum, sizeof sum).bytes());
  file.seek(front.size());
  file.write(patch.bytes());
}

std::optional<Records> decode_records(std::string bytes) {
  try {
    return read_records(std::move(bytes));
  } catch (const Damaged&) {
    return std::nullopt;
  }
}

}  // namespace flowjit::job
