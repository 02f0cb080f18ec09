#include "io/kafka/library.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include "io/error.h"

namespace flowjit::io {
namespace {

void* require(void* found) {
  if (found != nullptr) return found;
  throw Error(fmt::format(
      "Kafka needs librdkafka 1.6 or later (on Debian, the package librdkafka1): {}", dlerror()));
}

KafkaLibrary load() {
  void* handle = require(dlopen("librdkafka.so.1", RTLD_NOW | RTLD_LOCAL));
  KafkaLibrary library{};
#define FLOWJIT_FIND(name)                                                       \
  library.rd_kafka_##name = reinterpret_cast<decltype(library.rd_kafka_##name)>( \
      require(dlsym(handle, "rd_kafka_" #name)));
  FLOWJIT_KAFKA_FUNCTIONS(FLOWJIT_FIND)
#undef FLOWJIT_FIND
  return library;
}

}  // namespace

const KafkaLibrary& kafka() {
  static const KafkaLibrary library = load();
  return library;
}

}  // namespace flowjit::io
