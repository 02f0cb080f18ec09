#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "embed/options.h"
#include "embed/program.h"
#include "runtime/snapshot/reader.h"
#include "runtime/snapshot/writer.h"

// The parts of a snapshot that are not the engine's.
namespace flowjit::embed {

// Of any version. The query of version 1 is checked again, which may need the host's functions.
snapshot::Contents open_snapshot(std::string_view bytes, const Query* likely_query = nullptr,
                                 const HostFunctions& functions = {});
// The part "run", which an instance's snapshot has.
const snapshot::Part& run_part(const snapshot::Contents& saved);

// What a snapshot is of: the query, its inputs' columns and its outputs.
snapshot::Heading run_heading(const Program& program);
// How two of those differ, as a sentence. Empty if they do not.
std::string difference(const snapshot::Heading& saved, const snapshot::Heading& ours);
snapshot::Texts query_items(const Query& query);

std::vector<flowjit_options::NamedSchema> read_schemas(ByteReader& in);
std::vector<flowjit_options::NamedSchema> schemas_in_snapshot(std::string_view bytes);

// Rows that wait outside the engine, as records.
class RowRecords {
 public:
  // Columns of the null type are left out. Input rows have a label and a time too.
  RowRecords(std::span<const plan::Column> columns, bool of_input);

  // The record lasts until the next call.
  std::byte* record_of(const ColumnView* views, size_t row);
  // Calls `take(saved, record, values)` for each of the part's rows.
  void read(const snapshot::Reader& reader,
            const std::function<void(const snapshot::Table&, const std::byte*,
                                     std::span<const Datum>)>& take) const;
  // The columns that the part's rows lack, if it has any rows.
  snapshot::Texts lacking(const snapshot::Part& part) const;

  state::Layout layout;
  state::Field label;
  state::Field time;

 private:
  std::vector<state::Field> fields_;
  std::vector<std::byte> record_;
};

state::Layout reject_layout();

}  // namespace flowjit::embed
