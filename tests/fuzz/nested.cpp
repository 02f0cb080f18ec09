#include <cstdlib>
#include <string>

#include "io/formats/chunk.h"
#include "io/formats/plain_json.h"
#include "io/inference/json_outline.h"
#include "runtime/nested/json_text.h"

// Both readers agree on JSON of the type that it shows, and it is written back as valid JSON.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace flowjit;
  const std::string padded =
      std::string(data, data + size) + std::string(io::Chunk::kPadding, '\n');
  const std::string_view text(padded.data(), size);
  const Zone zone = Zone().with(Precision::DropsDigits);
  io::JsonOutline outline;
  if (!io::is_json_container(text) || !outline.add(text, zone)) return 0;
  JsonReader reader(zone, JsonReader::Fit::Exact);
  const std::optional<Datum> value = reader.read(text, outline.type());
  if (!value) return 0;
  const std::string general(value->text.view());
  if (JsonCursor(json_text(outline.type(), *value, zone)).value().empty()) std::abort();
  io::PlainJson plain(outline.type(), reader);
  if (plain.read(text).value_or(general) != general) std::abort();
  return 0;
}
