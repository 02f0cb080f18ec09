#pragma once

#include <chrono>
#include <memory>
#include <optional>

#include "io/posix.h"
#include "io/source.h"

namespace flowjit::io::columnar {

// Tells whether an input is Parquet or Arrow, without taking a byte from it. A pipe tells only once
// it has brought some, and a followed folder once it has a file.
class FormatProbe {
 public:
  explicit FormatProbe(SourceSpec spec);

  // Until that is known, the input is taken for text. The probe must outlive the source.
  std::unique_ptr<Source> open() const;
  bool is_settled() const { return is_columnar_.has_value(); }
  // True if it has now turned out to be columnar, so that it must be opened again.
  bool look_again();
  void wait(std::chrono::milliseconds most) const;
  void give_up() { is_columnar_ = is_columnar_.value_or(false); }

 private:
  std::optional<bool> judge();
  std::optional<bool> judge_file(const std::string& path);
  std::optional<bool> judge_pipe(int descriptor) const;

  SourceSpec spec_;
  Descriptor pipe_;
  std::optional<bool> is_columnar_;
};

}  // namespace flowjit::io::columnar
