#include "io/columnar/encoder.h"

#include <fmt/format.h>

#include "io/columnar/plugin.h"
#include "io/error.h"
#include "runtime/columns/arrow_nested.h"

namespace flowjit::io::columnar {

template <typename Call>
auto Encoder::attempt(Call call) {
  try {
    return call();
  } catch (const std::runtime_error& error) {
    throw Error(fmt::format("cannot write {}: {}; leave such columns out, or write JSON lines",
                            name_, error.what()));
  }
}

Encoder::Encoder(Format format, const Shape& shape, std::string name)
    : types_(shape.types), name_(std::move(name)) {
  const Library& arrow = library();
  OwnedSchema schema = shape.schema();
  unpack_schema(schema.get(), shape.zone);
  writer_ = attempt([&] { return arrow.write_file(format, &schema.get()); });
}

std::string Encoder::write(OwnedArray rows) {
  unpack_batch(types_, rows.get());
  return attempt([&] { return writer_->write(&rows.get()); });
}

std::string Encoder::finish() {
  return attempt([&] { return writer_->finish(); });
}

}  // namespace flowjit::io::columnar
