#include "io/parts/output.h"

#include <fmt/format.h>

#include "io/columnar/whole_sink.h"
#include "io/parts/parts_sink.h"
#include "io/parts/path_template.h"
#include "io/posix.h"

namespace flowjit::io {
namespace {

bool is_file(const std::string& address) {
  if (address == "-" || address == "/dev/stdout" || address == "/dev/stderr") return false;
  const std::optional<FileStamp> stamp = stamp_of(address);
  return !stamp || stamp->regular();
}

}  // namespace

std::unique_ptr<Sink> open_output(SinkSpec spec, const ArrowSchema& schema) {
  if (is_kafka(spec.address)) return open_sink(spec, schema);
  const Format format = spec.format.value_or(format_of_path(spec.address).value_or(Format::Csv));
  const bool is_columnar = entry_of(format).is_columnar;
  const PathTemplate paths(spec.address);
  if (!paths.fields().empty()) {
    if (format == Format::Table || spec.address.ends_with('/')) {
      throw UsageError(fmt::format(
          "{} does not say what its files are; end it with a name such as part.parquet or part.csv",
          spec.address));
    }
    return open_parts_sink(spec, format, schema);
  }
  if (is_columnar && spec.checkpointed && is_file(spec.address)) {
    return open_parts_sink(spec, format, schema);
  }
  spec.address = paths.fill({}).stem + paths.extension();
  if (!is_columnar) return open_sink(spec, schema);
  if (spec.checkpointed && format != Format::ArrowStream) {
    throw UsageError(fmt::format(
        "{} on a pipe can be read only if the run ends well, so it cannot go with --checkpoint; "
        "name a file with --output, or give --format arrows",
        entry_of(format).name));
  }
  return columnar::open_whole_sink(spec, format, schema);
}

}  // namespace flowjit::io
