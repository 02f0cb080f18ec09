#pragma once

#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "io/formats/json_scanner.h"
#include "io/formats/layout.h"
#include "io/inference/evidence.h"
#include "io/inference/json_outline.h"

namespace flowjit::io {

// Infers an input's columns from its first rows.
class Sampler {
 public:
  explicit Sampler(const SourceSpec& spec);

  // The input has the columns of all its files.
  void add_layout(const Layout& layout);
  // A row's label is `first_label` plus its line in the chunk.
  void add(Chunk& chunk, const Layout& layout, int64_t first_label);

  // The start of a later file, of which only the new columns are sampled.
  void add_ahead(Chunk& chunk, const Layout& layout, int64_t first_label);
  bool full() const;
  bool has_rows() const { return good_rows_ > 0; }
  // Throws if nothing but unreadable JSON was seen, and nothing is declared.
  std::vector<Field> conclude(const std::function<std::string(int64_t)>& describe) const;

 private:
  struct Candidate {
    std::string name;
    Evidence evidence;
    bool awaited = false;   // The query names it and needs its type.
    size_t last_row = 0;    // That is sampled for it.
    bool last = false;      // In some file's header.
    bool optional = false;  // It is a column only if it has values.
    bool was_object = false;
    bool has_children = false;
    bool was_container = false;          // An object or an array.
    std::optional<JsonOutline> outline;  // Of those, if their type matters.
  };

  int candidate(const std::string& name);
  std::optional<size_t> find_candidate(const std::string& name) const;
  int json_cell(const std::string& path, JsonScanner::Want want);
  bool is_named(const std::string& name) const;
  void forget_new_fields();
  bool is_cut_short() const;
  void observe(const Chunk& chunk, int64_t first_label);
  bool is_column(const Candidate& candidate) const;
  Column nested_column(const Candidate& candidate) const;
  std::vector<Field> fields() const;

  const SourceSpec& spec_;
  std::vector<Candidate> candidates_;
  size_t sound_candidates_ = 0;  // As of the last good row.
  std::unordered_map<std::string, int> by_name_;
  std::optional<char> delimiter_;
  std::vector<std::string> header_;  // The latest.
  std::vector<Column> fixed_;        // The first candidates, if the format sets their types.
  size_t last_row_ = 0;              // That is sampled for any column.
  size_t last_new_field_;            // The last row in which JSON may bring one.
  size_t rows_ = 0;
  size_t good_rows_ = 0;
  size_t bytes_ = 0;
  std::optional<std::pair<int64_t, std::string>> first_fault_;

  // The row being scanned, and for each of its cells the candidate, or -1.
  Buffer<Cell> cells_;
  std::vector<int> owners_;
  std::optional<size_t> last_cell_;  // That a row may leave off.
};

}  // namespace flowjit::io
