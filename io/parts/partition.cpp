#include "io/parts/partition.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include "io/files/compression.h"
#include "io/files/whole_file.h"
#include "io/parts/part_files.h"

namespace flowjit::io {

FileKind::FileKind(Format its_format, columnar::Shape its_shape, const SinkSpec& spec,
                   std::string its_extension)
    : format(its_format),
      shape(std::move(its_shape)),
      extension(std::move(its_extension)),
      is_draft(spec.checkpointed) {
  if (entry_of(format).is_columnar) {
    const columnar::Encoder fails_now_if_ever(format, shape, spec.address);
    return;
  }
  text.emplace(shape.schema().get(), format, spec);
  text->retype(shape.schema().get(), shape.zone);
}

std::string Partition::path(const FileKind& kind, int file) const {
  return file == 0 ? stem_ + kind.extension : fmt::format("{}~{}{}", stem_, file, kind.extension);
}

// They would be read together with this run's.
void Partition::remove_earlier_files(const FileKind& kind) const {
  for (int file = 1; unlink(path(kind, file).c_str()) == 0; ++file) {
  }
}

std::string Partition::encode(const FileKind& kind, bool is_new) {
  if (pending.rows() == 0) return {};
  OwnedArray rows = pending.take();
  if (!kind.text) {
    if (is_new) {
      encoder_ =
          std::make_unique<columnar::Encoder>(kind.format, kind.shape, path(kind, files_ - 1));
    }
    return encoder_->write(std::move(rows));
  }
  TextBuffer text;
  kind.text->write(rows.get(), 0, rows.get().length, text);
  return (is_new ? kind.text->header() : "").append(text.view());
}

void Partition::write(const FileKind& kind, bool finishes) {
  const bool must_sync = finishes && kind.is_draft && (kind.text ? files_ > 0 : is_unfinished());
  if (pending.rows() == 0 && !must_sync && !(finishes && is_unfinished())) return;
  const bool is_new = kind.text ? files_ == 0 : !is_unfinished();
  if (is_new && files_++ == 0) {
    const auto folder = std::filesystem::path(stem_).parent_path();
    std::error_code error;
    if (!folder.empty()) std::filesystem::create_directories(folder, error);
    if (error) throw std::system_error(error, "cannot make the folder " + folder.string());
    if (!kind.is_draft && !kind.text) remove_earlier_files(kind);
  }
  std::string bytes = encode(kind, is_new);
  if (finishes && encoder_) bytes += std::exchange(encoder_, nullptr)->finish();
  const Compression compression = compression_of_path(kind.extension);
  if (compression != Compression::None && !bytes.empty()) bytes = compress(compression, bytes);

  const std::string name = path(kind, files_ - 1);
  File file(kind.is_draft ? draft_of(name) : name,
            O_WRONLY | (is_new ? O_CREAT | O_TRUNC : O_APPEND));
  file.write(bytes);
  if (finishes && kind.is_draft) file.sync();
}

}  // namespace flowjit::io
