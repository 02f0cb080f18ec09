#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "io/job/host.h"
#include "io/job/library.h"
#include "io/job/plot/plot.h"
#include "io/job/records.h"
#include "io/job/reject_log.h"
#include "io/job/settings.h"
#include "io/sink.h"
#include "io/source.h"

namespace flowjit::job {

// All that a run writes: its sinks, rejects and plot.
class Outputs {
 public:
  Outputs(const Query& query, const Settings& settings, Host& host);

  // By the program's outputs. The main one, if there is one, is first.
  const std::vector<Binding>& bindings() const { return bindings_; }
  // Those of the rejects and the plot too.
  io::OutputForms forms() const;
  // Asks for these outputs, in the shapes that their sinks take.
  void describe(Options& options) const;
  std::vector<std::string> addresses() const;
  // Those, and the like of the numbered files that may be written beside them.
  std::vector<std::string> paths() const;
  // Throws if an output is one of these, or is named twice. So does writing a partition that is.
  void keep_apart_from(std::vector<std::string> read_paths);

  struct Setup {
    std::string title;
    Workers* workers = nullptr;
    std::shared_ptr<io::Transactions> transactions;
  };
  void open(const Program& program, const Setup& setup, const Records& checkpoint);

  // Why they could not go on with the results of this program of the same query; else empty.
  std::string why_fixed(const Program& wider) const;
  void retype(const Program& wider);

  void write(Rows rows);
  // Throws unless there is a file for it.
  void reject(const io::BadRow& row);
  uint64_t rejected_rows() const { return rejected_rows_; }
  uint64_t rows_not_shown() const { return rows_not_shown_; }

  void flush();
  // Flushes if a terminal has yet to show some rows.
  void flush_terminal();
  // Throws if the only output is a pipe whose reader has gone, which on a quiet stream no write
  // would show.
  void check_for_reader() const;
  // Makes all durable, and adds the positions.
  void sync(Records& checkpoint);
  // A checkpoint now holds those.
  void commit();
  // For a job that has finished, and may have been killed before it could commit.
  void settle_parts(const Records& checkpoint) const;
  // Finishes each one even if another fails, and then throws.
  void finish();

 private:
  std::optional<io::Format> given_format(const std::string& address) const;
  io::OutputForms form_of(const std::string& address) const;
  void bind(const Query& query, const std::string& option);
  void claim(const std::string& path);
  void write_plot();

  const Settings& settings_;
  Host& host_;
  std::vector<Binding> bindings_;
  std::vector<std::string> read_paths_;
  std::set<std::string> claimed_;
  std::vector<std::unique_ptr<io::Sink>> sinks_;
  std::optional<RejectLog> rejects_;
  std::optional<Plot> plot_;
  uint64_t rejected_rows_ = 0;
  uint64_t rows_shown_ = 0;
  uint64_t rows_not_shown_ = 0;
  bool stdout_is_terminal_;
  bool terminal_is_behind_ = false;
};

}  // namespace flowjit::job
