#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "io/formats/format.h"

namespace flowjit::io {

// Buffered bytes to a path or "-", compressed as the extension says. `checkpointed` and `resume`
// are as in SinkSpec. Only a regular file named by its path is cut back on resuming.
class OutputFile {
 public:
  explicit OutputFile(const std::string& path, bool checkpointed = false,
                      std::string_view resume = {});
  // Appends to `text` instead.
  explicit OutputFile(std::string* text) : text_(text) {}
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  // Whether nothing has been written, so that a header is due.
  bool empty() const { return written_ == 0 && pending_.empty(); }
  bool is_terminal() const;

  void write(std::string_view bytes);
  void flush();
  std::string sync();
  void finish();

 private:
  void open_path(bool keep);
  void restore(std::string_view position);
  void write_block(std::string_view bytes);
  [[noreturn]] void fail(int error) const;

  std::string name_;
  Compression compression_ = Compression::None;
  bool checkpointed_ = false;
  std::string* text_ = nullptr;
  int descriptor_ = -1;
  bool owned_ = false;
  bool rewindable_ = false;
  bool entry_synced_ = false;
  int64_t written_ = 0;
  uint32_t sum_ = 0;  // Of those bytes, if it is rewindable.
  std::string pending_;
};

}  // namespace flowjit::io
