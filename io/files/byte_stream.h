#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/buffer.h"

namespace flowjit::io {

class ByteStream {
 public:
  virtual ~ByteStream() = default;
  // Never waits: 0 means that nothing has come yet, and nothing means the end. `room` is at least
  // kLeastRoom bytes.
  virtual std::optional<size_t> read(std::span<char> room) = 0;

  static constexpr size_t kLeastRoom = 16;
};

// Turns one stream of bytes into another.
class Converter {
 public:
  virtual ~Converter() = default;
  // Advances both past what it has used. Throws an Error that says what is wrong with the bytes.
  virtual void convert(std::string_view& in, std::span<char>& out) = 0;
  // Whether the input may end here.
  virtual bool complete() const { return true; }
};

// To UTF-8.
std::unique_ptr<Converter> make_text_decoder(const std::string& encoding);

class ConvertedStream final : public ByteStream {
 public:
  // `name` is for messages.
  ConvertedStream(std::shared_ptr<ByteStream> inner, std::unique_ptr<Converter> converter,
                  std::string name);
  std::optional<size_t> read(std::span<char> room) override;

 private:
  std::shared_ptr<ByteStream> inner_;
  std::unique_ptr<Converter> converter_;
  std::string name_;
  Buffer<char> buffer_;
  std::string_view waiting_;
  std::string failure_;  // Held back until the bytes before it have been read.
};

}  // namespace flowjit::io
