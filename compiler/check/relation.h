#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "compiler/check/expressions.h"

namespace flowjit::check {

// A column under the name that it has at one point of a pipeline.
struct Field {
  std::string name;
  std::vector<std::string> aliases;  // "side.column", or a nested key's whole path.
  plan::ColumnId id = 0;
  Typed value;  // What reading it gives.
  std::string unsupported;
  // For a name that came from the data: how the query spells it, once it has.
  std::shared_ptr<std::string> spelling;
  // As in objects.h: the input's object that it lies in or is, and whether it holds other fields.
  std::string object;
  bool is_whole = false;
  Span origin;  // As in Symbol.

  const std::string& shown() const { return spelling && !spelling->empty() ? *spelling : name; }
};

// Fields in order, with an index, since a `let` or a `select` may look up thousands of names.
class FieldList {
 public:
  auto begin() { return fields_.begin(); }
  auto end() { return fields_.end(); }
  auto begin() const { return fields_.begin(); }
  auto end() const { return fields_.end(); }
  size_t size() const { return fields_.size(); }
  const Field& operator[](size_t position) const { return fields_[position]; }

  void push_back(Field field);
  // Replaces the field of its name in place, or else comes last.
  void put(Field field);
  void erase(const Field& field);
  void erase_if(const std::function<bool(const Field&)>& test);

  // In order, those with this name or alias in any letter case. One may have lost the alias since.
  std::vector<const Field*> similar(const std::string& name) const;
  const Field* named(const std::string& name) const;
  // The field of this name, in the query's letter case or the data's.
  const Field* same_name(const std::string& name) const;
  // Under each of their names, which follow `prefix`.
  void list(std::vector<Symbol>& symbols, const std::string& prefix = "") const;

 private:
  std::vector<Field> fields_;
  std::unordered_multimap<std::string, size_t> positions_;  // By folded name and alias.
};

// An input whose columns are not all known.
struct Opening {
  std::string side;  // Its name, if it was joined.
  // If set, the names that are read from it are collected here.
  std::vector<std::string>* discovered = nullptr;
};

struct Firings {
  plan::RankedWindow window;
  size_t stage = 0;
  bool many_rows = false;
};

// What is known about the rows that leave a stage.
struct Relation {
  plan::Edge edge;
  FieldList fields;
  std::vector<Opening> openings;

  FieldList keys;
  std::optional<int64_t> expire;
  std::vector<plan::ColumnId> last_keys;  // They outlast the window that ends `keys`.

  bool is_table = false;  // Made from tables alone.
  bool event_time = false;
  bool lag_written = false;
  std::set<plan::ColumnId> time_columns;  // Those that hold each row's time.
  std::optional<Firings> firings;         // If the rows are those of a time window.
  bool repeats = false;                   // A row may count again what an earlier one did.

  std::vector<plan::ColumnId> key_ids() const;
  // A missing name goes to the first opening or to the last of its side, so only those are kept.
  // Otherwise each union of a stream with itself would double them.
  void add_opening(Opening opening);
  // For rows that come of both this and another.
  void merge_timing(const Relation& other);
};

// Nothing if no field has this name. It reports a name that several have.
const Field* find_field(Context& context, const FieldList& fields, const syntax::Expr& path);
Typed read_field(Context& context, const Field& field, Span span);

// The scope of an expression about one row.
class RowScope : public Scope {
 public:
  RowScope(Context& context, const Relation& relation) : Scope(context), relation(relation) {}

  std::optional<Typed> find(const syntax::Expr& path) override;
  std::optional<Typed> find_whole(const syntax::Expr& path) override;
  bool may_find_tick() const override;
  Typed missing(const syntax::Expr& path) override;
  Typed positional(const syntax::Expr& call) override;
  void list(std::vector<Symbol>& symbols) const override;

  const Relation& relation;
  const FieldList* fallback = nullptr;  // Read only if the row has no such column.
};

}  // namespace flowjit::check
