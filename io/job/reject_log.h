#pragma once

#include <stdexcept>
#include <string>

#include "io/files/output_file.h"
#include "io/source.h"

namespace flowjit::job {

// The file of --rejects: CSV, or TSV or JSON lines if its extension says so.
class RejectLog {
 public:
  RejectLog(const std::string& path, bool escape_formulas, bool checkpointed,
            std::string_view resume);

  void add(const io::BadRow& row);
  io::OutputFile& file() { return file_; }

 private:
  io::OutputFile file_;
  io::Format format_;
  bool escape_formulas_;
};

// For a bad row that stops the run.
struct BadRowError : std::runtime_error {
  using runtime_error::runtime_error;
};
std::string bad_row_message(const io::BadRow& row);

}  // namespace flowjit::job
