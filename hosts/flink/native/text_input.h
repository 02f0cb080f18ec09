#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "hosts/flink/native/columns.h"
#include "io/files/byte_stream.h"
#include "io/formats/decoder.h"
#include "io/formats/message.h"
#include "io/source.h"

namespace flowjit::flink {

// The job jar's files and topics, read as the command reads them. Flink fetches the bytes.
class TextInput {
 public:
  // `request` is what TextInput.java writes. A topic has no `file`.
  TextInput(std::string_view request, std::shared_ptr<io::ByteStream> file);

  // The columns that it has, for a request that names none.
  std::string describe() const;

  // Rows have the request's columns, and then a reason and a text, which only a bad row has. They
  // last until the next call. A file's end gives none.
  const Columns& read_file();
  const Columns& read_message(const io::ReceivedMessage& message);

 private:
  void start_file();
  void start_topic();
  void add_rows(const ArrowArray& rows);
  void add_bad_row(const io::BadRow& bad);

  io::SourceSpec spec_;
  std::vector<std::string> value_columns_;  // Of a topic's CSV values.
  std::vector<io::Column> inferred_;        // If none are wanted yet.
  std::vector<io::Column> wanted_;
  std::vector<bool> is_used_;
  std::vector<std::optional<size_t>> children_;  // Where each used column is in the arrays read.
  Columns rows_{{}};

  std::unique_ptr<io::Source> source_;
  std::vector<io::Field> fields_;
  std::optional<io::Decoder> decoder_;
  std::shared_ptr<io::Chunk> chunk_ = std::make_shared<io::Chunk>();
};

}  // namespace flowjit::flink
