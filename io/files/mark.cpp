#include "io/files/mark.h"

#include "io/checksum.h"
#include "io/formats/record_ends.h"

namespace flowjit::io {
namespace {

constexpr size_t kComparedBlock = size_t{128} << 10;

Likeness compare_sampled(const Mark& mark, const InputFile& file) {
  if (file.stamp().size < mark.size) return Likeness::Shorter;
  if (fingerprint(pages_of(file.descriptor()), mark.size) != mark.sum) return Likeness::Other;
  return file.stamp().size == mark.size ? Likeness::Same : Likeness::Longer;
}

// For a file that has been compressed since.
Likeness compare_sampled(const Mark& mark, ByteStream& bytes) {
  std::string block(kComparedBlock, '\0');
  std::string_view unread;
  int64_t offset = 0;
  const auto read = [&](int64_t start, std::span<char> page) {
    while (!page.empty()) {
      if (unread.empty()) unread = {block.data(), bytes.read(block).value_or(0)};
      if (unread.empty()) return false;
      const size_t size = offset < start ? std::min<size_t>(unread.size(), start - offset)
                                         : unread.copy(page.data(), page.size());
      if (offset >= start) page = page.subspan(size);
      unread.remove_prefix(size);
      offset += static_cast<int64_t>(size);
    }
    return true;
  };
  return fingerprint(read, mark.size) == mark.sum ? Likeness::Longer : Likeness::Other;
}

Likeness compare_text(const Mark& mark, ByteStream& text, int64_t offset) {
  std::string block(kComparedBlock, '\0');
  std::string_view opening = mark.opening;
  uint32_t sum = 0;
  char last = '\n';
  std::string_view beyond;
  while (beyond.empty()) {
    const std::string_view bytes(block.data(), text.read(block).value_or(0));
    if (bytes.empty()) break;
    const std::string_view marked = bytes.substr(0, std::max<int64_t>(mark.size - offset, 0));
    // Saves reading all of each file that might be the one.
    if (!opening.starts_with(marked.substr(0, opening.size()))) return Likeness::Other;
    opening.remove_prefix(std::min(opening.size(), marked.size()));
    sum = extend_checksum(sum, marked);
    offset += std::ssize(marked);
    if (!marked.empty()) last = marked.back();
    beyond = bytes.substr(marked.size());
  }
  if (offset < mark.size) return Likeness::Shorter;
  if (sum != mark.sum) return Likeness::Other;
  if (beyond.empty()) return Likeness::Same;
  const bool in_a_row =
      mark.has_rows && !mark.is_in_array && !is_break(last) && !is_break(beyond.front());
  return in_a_row ? Likeness::LastRowLonger : Likeness::Longer;
}

}  // namespace

void Mark::save(PositionWriter& out) const {
  out.number(static_cast<int64_t>(kind)).number(size).number(sum).number(has_rows).text(opening);
  out.number(stamp.inode).number(stamp.born).number(stamp.size);
  out.number(stamp.modified).number(stamp.changed).number(seen_at);
}

Mark Mark::load(PositionReader& in) {
  if (in.version() == 1) {
    const int64_t size = in.number(INT64_MAX);
    const int64_t sum = in.number();
    return {sum < 0 ? Kind::None : Kind::Sampled, size, static_cast<uint32_t>(sum), true};
  }
  return {.kind = static_cast<Kind>(in.number(static_cast<int64_t>(Kind::Sampled))),
          .size = in.number(INT64_MAX),
          .sum = static_cast<uint32_t>(in.number(UINT32_MAX)),
          .has_rows = in.flag(),
          .opening = in.text(),
          .stamp = {S_IFREG, in.number(), in.number(), in.number(), in.number(), in.number()},
          .seen_at = in.number()};
}

std::string opening_of(const std::string& path, const std::string& address,
                       const ReadOptions& options) {
  std::string opening(kOpeningBytes, '\0');
  try {
    const auto text = text_of(std::make_shared<InputFile>(path), path, address, options);
    opening.resize(text->read(opening).value_or(0));
  } catch (const Error&) {
    opening.clear();
  }
  return opening;
}

Likeness compare_with(const Mark& mark, const std::string& path, const std::string& address,
                      const ReadOptions& options) {
  if (mark.kind == Mark::Kind::None) return Likeness::Same;
  if (!inspect_input(path).stamp.regular()) return Likeness::Other;
  const auto file = std::make_shared<InputFile>(path);
  if (mark.kind == Mark::Kind::Sampled) {
    const bool compressed_since = compression_of_path(path) != Compression::None &&
                                  compression_of_path(address) == Compression::None;
    return compressed_since ? compare_sampled(mark, *text_of(file, path, address, {}))
                            : compare_sampled(mark, *file);
  }
  const std::shared_ptr<ByteStream> text = text_of(file, path, address, options);
  const bool plain = text == file;
  // Nothing has touched it, so it need not be read again.
  if (mark.kind == Mark::Kind::File && file->stamp() == mark.stamp && mark.size > 0) {
    return plain && mark.size < mark.stamp.size ? Likeness::Longer : Likeness::Same;
  }
  return compare_text(mark, *text, plain ? file->offset() : 0);
}

std::string_view telling_lines(std::string_view opening) {
  constexpr size_t kTelling = 20;
  const size_t least = first_line_size(opening) + kTelling;
  if (const size_t lines = whole_lines(opening); lines > 0) opening = opening.substr(0, lines);
  if (opening.size() <= least) return opening;
  return opening.substr(0, least - 1 + first_line_size(opening.substr(least - 1)));
}

}  // namespace flowjit::io
