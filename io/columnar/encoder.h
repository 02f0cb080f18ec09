#pragma once

#include <memory>
#include <string>

#include "io/arrow/library.h"
#include "io/columnar/pending_rows.h"

namespace flowjit::io::columnar {

// Turns an output's batches into the bytes of one file. `name` is for messages.
class Encoder {
 public:
  // Throws if the format cannot hold such columns.
  Encoder(Format format, const Shape& shape, std::string name);

  std::string write(OwnedArray rows);
  std::string finish();

 private:
  template <typename Call>
  auto attempt(Call call);

  std::vector<Type> types_;
  std::string name_;
  std::unique_ptr<FileWriter> writer_;
};

}  // namespace flowjit::io::columnar
