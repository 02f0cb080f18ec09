#pragma once

#include <arrow/io/interfaces.h>
#include <arrow/result.h>

#include <stdexcept>

#include "io/arrow/library.h"

namespace flowjit::io::columnar {

inline void check(const arrow::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

template <typename T>
T checked(arrow::Result<T> result) {
  check(result.status());
  return std::move(result).ValueUnsafe();
}

std::unique_ptr<FileReader> read_parquet(std::shared_ptr<arrow::io::RandomAccessFile> file);
std::unique_ptr<FileReader> read_ipc_file(std::shared_ptr<arrow::io::RandomAccessFile> file);
std::unique_ptr<StreamReader> read_ipc_stream();
std::unique_ptr<FileWriter> make_writer(Format format, ArrowSchema* schema);

}  // namespace flowjit::io::columnar
