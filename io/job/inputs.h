#pragma once

#include <memory>
#include <string>
#include <vector>

#include "io/columnar/format_probe.h"
#include "io/formats/row_texts.h"
#include "io/job/host.h"
#include "io/job/library.h"
#include "io/job/records.h"
#include "io/job/settings.h"
#include "io/source.h"
#include "runtime/columns/arrow_export.h"

namespace flowjit::job {

struct Input {
  std::string name;                    // Empty if the query does not name it.
  std::vector<std::string> addresses;  // Empty if it has no data, as `check` and `explain` allow.
  std::unique_ptr<io::columnar::FormatProbe> probe;
  std::unique_ptr<io::Source> source;
  std::vector<io::Column> columns;
  OwnedSchema batch_schema;  // Once started.
  io::RowTexts row_texts;    // For --rejects.

  std::string label() const { return name.empty() ? "input" : name; }
  std::string record() const { return "input " + name; }
  std::string rows_record() const { return "held rows " + name; }
  std::string spool_record() const { return "spool " + name; }
};

// A query's inputs, from their settings to started sources. The calls are in the order of use.
class Inputs {
 public:
  // Finds each input's addresses. If `needs_data`, the one that has none reads stdin.
  Inputs(const flowjit_query* query, const QuerySettings& settings, bool needs_data, Host& host);

  std::vector<std::string> addresses() const;
  // Whether rows that were read can be read again.
  bool can_rewind() const;

  // Paths that the job writes, so that no folder or glob takes them in.
  void leave_out(std::vector<std::string> outputs) { outputs_ = std::move(outputs); }
  void suit(io::OutputForms forms) { forms_ = forms; }
  // Those that are not open yet. `folder` is that of the checkpoints, if any are taken.
  void open(Workers* workers, const Records& checkpoint = {}, const std::string& folder = {});
  bool any_live() const;
  // Whether one is a followed file, or a topic without an end.
  bool are_endless() const;
  // Waits for the rows that tell the columns' types, or for a stop signal.
  void infer();
  void start(const Program& program);
  // Goes on with the types of another program of the query.
  void retype(const Program& program);

  void show_notes();
  void warn_of_guessed_times();

  auto begin() { return list_.begin(); }
  auto end() { return list_.end(); }
  size_t size() const { return list_.size(); }
  Input& operator[](size_t index) { return list_[index]; }

 private:
  void bind_named(const std::string& option, std::vector<std::string>& unnamed);
  void bind_rest(const std::vector<std::string>& files);
  std::vector<io::ColumnUse> take_types(size_t index, const Program& program);
  std::vector<io::Source*> uninferred();
  void wait_for(std::span<io::Source* const> quiet) const;
  bool can_start_without(std::span<io::Source* const> quiet) const;

  Host& host_;
  const flowjit_query* query_;
  const flowjit_query_info& info_;
  io::ReadOptions reading_;
  Zone zone_;
  bool needs_data_;
  std::vector<Input> list_;
  std::vector<std::string> outputs_;
  io::OutputForms forms_;
};

}  // namespace flowjit::job
