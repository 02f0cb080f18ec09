#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "compiler/check/relation.h"
#include "compiler/plan/properties.h"

namespace flowjit::check {

inline constexpr int64_t kMaxRollingRows = 10'000'000;

// An input's columns, as far as they are known.
struct InputColumns {
  std::vector<SchemaColumn> columns;
  std::vector<syntax::Name>
      declared_names;      // By column, as the query spells it, if it is declared.
  bool open = false;       // It may have others.
  bool discovers = false;  // It has whichever others the query reads:
  std::vector<std::string> discovered;
};

// One pass over the pipelines. Its plan means something only if it meets nothing unknown.
class Planner {
 public:
  Planner(Context& context, std::vector<InputColumns>& inputs)
      : context(context), inputs_(inputs) {}

  // In planner.cpp.
  plan::Plan run(const CheckOptions& options);

  // The stage reads `relation`, which then stands for what it gives.
  void add_stage(Relation& relation, Span span, plan::Operation operation,
                 std::optional<plan::Edge> right = std::nullopt);
  Field new_field(std::string name, const Typed& value);
  // A new column with this value.
  Field define(std::string name, const Typed& value, std::vector<plan::Definition>& definitions);
  // The column that has this value: itself if it is one, or else a new one.
  Field as_column(std::string name, const Typed& value, std::vector<plan::Definition>& definitions);
  void compute(Relation& relation, Span span, std::vector<plan::Definition> definitions);
  Relation stream(const syntax::Name& name);
  void name_stream(const std::string& name, Relation relation);
  // Of the stage that gives these rows.
  plan::StageProperties properties(const Relation& relation);

  plan::LatePolicy late_policy(const syntax::Stage& stage, const Relation& input) const;
  // Names the rows of `input` that are late for the stage that was just added. Without a port there
  // are none.
  void name_late_rows(const syntax::Stage& stage, Relation input, std::optional<plan::Port> port,
                      std::string_view suffix = "");
  void warn_of_arrival_time(const syntax::Stage& stage, const Relation& input);
  void warn_of_growth(const syntax::Stage& stage, const Relation& input, std::string message,
                      std::string hint);

  Context& context;
  plan::Plan plan;

 private:
  void add_input(size_t index, bool spreads_structs);
  bool is_ready(const Pipeline& pipeline) const;
  void add_pipeline(const Pipeline& pipeline);
  void apply(const syntax::Stage& stage, Relation& relation);
  void add_output(const std::string& name, Relation relation, Span span, bool nests);

  std::vector<InputColumns>& inputs_;
  std::vector<Relation> sources_;
  std::map<std::string, Relation> streams_;
  std::optional<Relation> main_;
  std::vector<plan::StageProperties> properties_;
};

// In stages.cpp.
void plan_time(Planner& planner, const syntax::Stage& stage, Relation& relation);
void plan_where(Planner& planner, const syntax::Stage& stage, Relation& relation);
void plan_let(Planner& planner, const syntax::Stage& stage, Relation& relation);
void plan_select(Planner& planner, const syntax::Stage& stage, Relation& relation);
void plan_drop(Planner& planner, const syntax::Stage& stage, Relation& relation);
void plan_unnest(Planner& planner, const syntax::Stage& stage, Relation& relation);
void plan_key(Planner& planner, const syntax::Stage& stage, Relation& relation);
void plan_sort(Planner& planner, const syntax::Stage& stage, Relation& relation);
void plan_distinct(Planner& planner, const syntax::Stage& stage, Relation& relation);
void plan_top(Planner& planner, const syntax::Stage& stage, Relation& relation);
void plan_limit(Planner& planner, const syntax::Stage& stage, Relation& relation);
// Each in the file of its name.
void plan_window(Planner& planner, const syntax::Stage& stage, Relation& relation);
void plan_rolling(Planner& planner, const syntax::Stage& stage, Relation& relation);
void plan_process(Planner& planner, const syntax::Stage& stage, Relation& relation);
void plan_match(Planner& planner, const syntax::Stage& stage, Relation& relation);
// In joins.cpp and unions.cpp.
void plan_join(Planner& planner, const syntax::Stage& stage, Relation& relation);
void plan_union(Planner& planner, const syntax::Stage& stage, Relation& relation);

// In results.cpp: what those stages share.
std::string result_name(Context& context, const syntax::Expr& item);
// The value of a call of `previous`, `next` or `interpolate`, whose argument is in the scope
// `rows`.
Typed add_previous(const syntax::Expr& call, Scope& rows, std::vector<plan::Previous>& previous);
plan::KeyedLogic keyed_logic(const Planner& planner, const syntax::Stage& stage,
                             const Relation& input);
// Adds a process or a match, once `relation` has the columns that it gives.
void add_keyed_logic(Planner& planner, const syntax::Stage& stage, const Relation& input,
                     Relation& relation, plan::Operation operation);
// Sets the two as the stage's `closed` says, if it has one.
void read_closed(const syntax::Stage& stage, bool& left, bool& right);
// Whether the aggregates need more memory with each row.
bool keeps_rows(std::span<const plan::Aggregate> aggregates);
void warn_of_repeats(Context& context, const Relation& input,
                     std::span<const plan::Aggregate> aggregates);

// Of a `key by` that forgets a key before the `span` that the stage waits or looks back has passed.
void warn_of_short_expiry(Context& context, const syntax::Stage& stage, const Relation& input,
                          int64_t span);

// In prune.cpp. Drops what reaches no output, and sets `used` and `time_stage`.
void prune(plan::Plan& plan);

}  // namespace flowjit::check
