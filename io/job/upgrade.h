#pragma once

#include <exception>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "io/job/inputs.h"
#include "io/job/output_changes.h"

namespace flowjit::job {

// Fits a checkpoint to the run that resumes it, whose query and options may have changed. Nothing
// on disk changes before close_files(). A refusal is a usage error. The calls are in the order of
// use.
class Upgrade {
 public:
  // Renames and removes records of the `checkpoint`, which must outlive it. `options` are those of
  // this run.
  Upgrade(Records& checkpoint, Records options, const Settings& settings, const Query& query,
          Inputs& inputs, Host& host);

  // Whether the query or the reading of its inputs has changed, or state is to be discarded.
  bool is_edit() const { return is_edit_; }

  void open_inputs(Workers* workers);
  // After an edit, the inputs that have been inferred may need more columns or other types.
  void revise_columns(Options& options);
  // Gives a line for each thing that is kept, added or dropped, and none if nothing has changed.
  std::string restore(const Program& program, Instance& instance);
  // The tables that the restored instance wants from their start, and that are open elsewhere.
  std::vector<Input*> tables_to_rewind(Instance& instance) const;
  void rewind(Input& table);
  // Lets go of the snapshot.
  void accept();
  void close_files() const;

 private:
  void compare_options();
  void match_inputs();
  void choose_discards();
  bool is_table(const Input& input) const;
  std::string restore_state(Instance& instance) const;
  [[noreturn]] void refuse(std::string_view why) const;

  Records& checkpoint_;
  Records options_;
  const Settings& settings_;
  const Query& query_;
  Inputs& inputs_;
  Host& host_;
  snapshot::Contents saved_;
  bool is_edit_ = false;
  std::string option_difference_;  // The first.
  std::string option_report_;
  std::vector<uint32_t> discards_;
  std::vector<uint32_t> spent_discards_;                 // The checkpoint was taken with these too.
  std::map<size_t, std::exception_ptr> changed_tables_;  // Why each cannot go on where it was.
  std::optional<OutputChanges> outputs_;
};

// The records by which the next run knows this one's --discard and the files of its pipes.
Records upgrade_records(const Settings& settings, Inputs& inputs, const Records& resumed);

}  // namespace flowjit::job
