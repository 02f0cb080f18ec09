#include "io/job/saved_positions.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "io/columnar/table_source.h"
#include "io/files/folder_sequence.h"
#include "io/files/saved_place.h"
#include "io/inference/column_watch.h"
#include "io/inference/widening.h"

namespace flowjit::job {

using io::kind_of_position;

SavedInput::SavedInput(std::string_view position)
    : is_topic(kind_of_position(position).ends_with("topic")) {
  io::PositionReader in(position, kind_of_position(position));
  const std::string topic = is_topic ? in.text() : "";
  fields = io::load_fields(in);
  if (kind_of_position(position) == io::columnar::kTablePosition) {
    has_header = !fields.empty();
    place = in.text();
    return;
  }
  io::ColumnWatch().load(in);
  io::Widening().load(in);
  if (kind_of_position(position) == io::FolderPlace::kKind) {
    const io::FolderPlace saved = io::FolderPlace::load(in);
    has_header = saved.has_header;
    place = saved.words;
    return;
  }
  if (!is_topic) {
    const io::SavedPlace saved = io::SavedPlace::load(in);
    has_header = saved.layout && !saved.layout->is_keyed();
    place = saved.started ? fmt::format("line {}", io::TextPlace::unpack(saved.line).line)
                          : "the start";
    if (!saved.ended.empty()) place += fmt::format(" of file {}", saved.ended.size() + 1);
    return;
  }
  std::vector<int64_t> offsets(in.count());
  for (int64_t& offset : offsets) {
    offset = std::max<int64_t>(in.number(), 0);
    in.number();  // Rows of that message.
    in.number();  // The partition's end.
  }
  place = fmt::format("topic {} at offset{} {}", topic, offsets.size() > 1 ? "s" : "",
                      fmt::join(offsets, ", "));
}

SavedOutput::SavedOutput(std::string_view position) {
  if (position.empty()) return;
  is_topic = kind_of_position(position).ends_with("topic");
  if (is_topic) return;
  if (kind_of_position(position) == io::PartsPosition::kKind) {
    parts = io::PartsPosition::load(position);
    is_file = true;
    return;
  }
  io::PositionReader in(position, kind_of_position(position));
  bytes = in.number(INT64_MAX);
  is_file = in.number() >= 0;  // Only those have a checksum.
}

}  // namespace flowjit::job
