#include "io/columnar/table_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>

#include "io/checksum.h"
#include "io/columnar/plugin.h"
#include "io/formats/escape.h"

namespace flowjit::io::columnar {
namespace {

constexpr size_t kSignatureBytes = 8;

std::string temporary_folder() {
  const char* named = std::getenv("TMPDIR");
  return named != nullptr && *named != 0 ? named : "/tmp";
}

[[noreturn]] void fail_to_copy(const std::string& name) {
  throw Error(fmt::format(
      "cannot copy {} to {}, to read its footer first: {}; set TMPDIR to another folder, or name "
      "a plain file",
      name, temporary_folder(), error_text(errno)));
}

// The libraries' messages may end in a full stop, or go on with a trace.
std::string first_clause(std::string_view message) {
  message = message.substr(0, message.find('\n'));
  while (message.ends_with('.') || message.ends_with(' ')) message.remove_suffix(1);
  return printable(message.substr(0, 300));
}

}  // namespace

// A large file is sampled, so that unused columns need not be read. Its footer tells most changes.
std::optional<ContentMark> mark_of(int descriptor, int64_t size) {
  constexpr int64_t kPages = 4096;
  constexpr int64_t kPage = 4096;
  constexpr int64_t kEnd = 1 << 20;
  const PageReader read = pages_of(descriptor);
  const std::optional<uint32_t> spread = sampled_checksum(read, size, kPages, kPage);
  std::string end(std::min(size, kEnd), '\0');
  if (!spread || !read(size - std::ssize(end), end)) return std::nullopt;
  return ContentMark{size, extend_checksum(*spread, end)};
}

void refuse_other_file(const std::string& path) {
  throw Error(fmt::format(
      "{} is not the input that the checkpoint was taken with: it has been replaced, edited or "
      "shortened; give the same bytes from their start, or remove the checkpoint to start afresh",
      input_name(path)));
}

TableFile::TableFile(std::shared_ptr<InputFile> file, const Setup& setup)
    : file_(std::move(file)),
      bytes_(text_of(file_, file_->path(), file_->path(), {})),
      setup_(setup),
      stamp_(file_->stamp()),
      is_verified_(setup.from.mark.size == 0) {
  if (!file_->regular()) return;
  const ContentMark& saved = setup.from.mark;
  if (!is_verified_ && mark_of(file_->descriptor(), saved.size) != saved) {
    refuse_other_file(file_->path());
  }
  is_verified_ = true;
  if (saved.size == stamp_.size) {
    mark_ = saved;
  } else if (setup.keeps_mark) {
    mark_ = mark_of(file_->descriptor(), stamp_.size).value_or(ContentMark{});
  }
}

template <typename Call>
auto TableFile::guarded(Call call) {
  try {
    return call();
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    expect_same_file();
    throw Damaged(fmt::format(
        "{} is damaged or cut short{}: {}; get a whole copy, or write it again", name(),
        is_open_ ? fmt::format(" after row {}", rows_) : "", first_clause(error.what())));
  }
}

void TableFile::expect_same_file() const {
  if (!has_footer() || !file_->regular() || bytes_ != file_) return;
  const FileStamp now = stamp_of(footed_.get()).value_or(stamp_);
  if (now.size == stamp_.size && now.modified == stamp_.modified) return;
  throw Damaged(fmt::format(
      "{} was written to during the run, so the results are incomplete; run again when nothing "
      "else changes it",
      name()));
}

bool TableFile::find_format() {
  while (head_.size() < kSignatureBytes) {
    std::array<char, 64> room{};
    const std::optional<size_t> size = bytes_->read(room);
    if (size == 0) return false;
    if (!size) break;
    head_.append(room.data(), *size);
  }
  format_ = head_.starts_with("PAR1") ? Format::Parquet : format_of_bytes(head_);
  if (format_ && entry_of(*format_).is_columnar) return true;
  format_.reset();
  const char* fault =
      head_.empty()               ? "is empty; get a whole copy, or write it again"
      : head_.starts_with("PARE") ? "is encrypted Parquet; write it again without encryption"
      : head_.starts_with("FEA1")
          ? "is of Feather's version 1; write it again as version 2"
          : "does not start as Parquet or Arrow does; if it is text, read it as an input of its "
            "own, with its --input-format";
  throw Damaged(fmt::format("{} {}", name(), fault));
}

bool TableFile::copy_to_temporary() {
  constexpr size_t kCopyBytes = 1 << 20;
  if (!footed_) {
    std::string path = temporary_folder() + "/flowjit-XXXXXX";
    footed_ = Descriptor(mkostemp(path.data(), O_CLOEXEC));
    if (!footed_) fail_to_copy(name());
    unlink(path.c_str());
  }
  const auto append = [&](std::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t size = write(footed_.get(), bytes.data(), bytes.size());
      if (size < 0 && errno != EINTR) fail_to_copy(name());
      bytes.remove_prefix(std::max<ssize_t>(size, 0));
    }
  };
  append(std::exchange(head_, {}));
  Buffer<char> buffer;
  const std::span room(buffer.reserve(kCopyBytes), kCopyBytes);
  while (const std::optional<size_t> size = bytes_->read(room)) {
    if (size == 0) return false;
    append({room.data(), *size});
  }
  return true;
}

void TableFile::open_footer(int64_t size) {
  if (!file_->regular() && setup_.keeps_mark) {
    mark_ = mark_of(footed_.get(), size).value_or(ContentMark{});
  }
  if (setup_.from.mark.size != 0 && mark_ != setup_.from.mark) refuse_other_file(file_->path());
  is_verified_ = true;
  slices_ = group_slices(library().read_file(*format_, footed_.get(), size), setup_.workers);
}

bool TableFile::open() {
  return is_open_ || guarded([&] {
           // A short file is closed as soon as it has been read.
           Descriptor own(!format_ && file_->regular() && bytes_ == file_ && file_->offset() == 0
                              ? fcntl(file_->descriptor(), F_DUPFD_CLOEXEC, 0)
                              : -1);
           if (!format_ && !find_format()) return false;
           if (format_ != Format::ArrowStream) file_->unfollow();
           if (!slices_ && format_ == Format::ArrowStream) {
             slices_ = stream_slices(std::move(head_), bytes_, setup_.keeps_mark);
           } else if (!slices_) {
             if (own) {
               footed_ = std::move(own);
             } else if (!copy_to_temporary()) {
               return false;
             }
             open_footer(stamp_of(footed_.get()).value_or(stamp_).size);
           }
           Slice none;
           const Supply supply = slices_->next(none);
           if (supply == Supply::Paused) return false;
           if (supply != Supply::Schema) throw std::runtime_error("it has no schema");
           columns_ = columns_of(slices_->schema().get());
           return is_open_ = true;
         });
}

void TableFile::select(std::span<const int> fields) {
  guarded(
      [&] { rows_ += slices_->select(fields, std::max<int64_t>(setup_.from.rows - rows_, 0)); });
}

TableFile::Supply TableFile::next(Slice& slice, int64_t& begin) {
  return guarded([&] {
    for (;;) {
      const Supply supply = slices_->next(slice);
      if (supply == Supply::Schema) columns_ = columns_of(slices_->schema().get());
      if (supply == Supply::Ended && rows_ < setup_.from.rows) refuse_other_file(file_->path());
      if (supply != Supply::Rows) return supply;
      expect_same_file();
      begin = std::max<int64_t>(setup_.from.rows - rows_, 0);
      rows_ += slice.rows;
      is_verified_ |= slices_->mark() == setup_.from.mark;
      if (begin >= slice.rows) continue;
      if (!is_verified_) refuse_other_file(file_->path());
      return supply;
    }
  });
}

int64_t TableFile::bytes_read() const {
  if (!has_footer() || !slices_) return file_->offset();
  return static_cast<int64_t>(slices_->share() * static_cast<double>(stamp_.size));
}

ContentMark TableFile::mark() const {
  if (!is_verified_) return setup_.from.mark;
  return file_->regular() || has_footer() || !slices_ ? mark_ : slices_->mark();
}

}  // namespace flowjit::io::columnar
