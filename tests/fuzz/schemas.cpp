#include "io/schemas/avro_reader.h"
#include "io/schemas/evolution.h"
#include "io/schemas/json_schema.h"
#include "io/schemas/json_writer.h"

// An Avro or JSON schema, a zero byte, and a message.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace flowjit::io::schemas;
  const std::string_view all(reinterpret_cast<const char*>(data), size);
  const size_t end = std::min(all.find('\0'), size);
  for (const auto parse : {parse_avro, parse_json_schema}) {
    try {
      const std::unique_ptr<Schema> schema = parse({.text = std::string(all.substr(0, end))});
      const MessageType& type = schema->named("");
      const Naming naming = naming_of(type.outline(), type.outline());
      JsonWriter out;
      out.start(&naming);
      type.read(all.substr(std::min(end + 1, size)), out);
    } catch (const BadSchema&) {
      continue;
    } catch (const BadMessage&) {
      continue;
    }
  }
  return 0;
}
