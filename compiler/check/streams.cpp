#include <algorithm>
#include <set>
#include <utility>

#include "compiler/check/outline.h"
#include "compiler/syntax/text.h"

namespace flowjit::check {
namespace {

using syntax::DeclarationKind;
using syntax::Name;
using syntax::Stage;
using syntax::StageKind;

constexpr size_t kMaxStages = 256;

bool is_input(const syntax::Part& part) {
  return part.declaration && (part.declaration->kind == DeclarationKind::Input ||
                              part.declaration->kind == DeclarationKind::Table);
}

class Streams {
 public:
  Streams(Context& context, Query& query, Program& program)
      : context_(context), query_(query), program_(program) {}

  void outline() {
    split_pipelines();
    for (const Pipeline& pipeline : program_.pipelines) name_streams(pipeline);
    for (const syntax::Part* part : program_.parts) {
      if (is_input(*part)) declare_input(*part->declaration);
      if (part->stage && part->stage->reads_stream()) note_read(*part->stage);
    }
    for (Pipeline& pipeline : program_.pipelines) {
      if (pipeline.stages[0]->kind != StageKind::From)
        pipeline.input = only_input(pipeline.stages[0]->span);
    }
    report_misspelt_inputs();
    for (const Pipeline& pipeline : program_.pipelines) note_columns(pipeline);
    query_.mentioned_columns.assign(mentioned_.begin(), mentioned_.end());
  }

 private:
  void split_pipelines() {
    bool open = false;
    size_t count = 0;
    for (const syntax::Part* part : program_.parts) {
      if (!part->stage) {
        open = false;
        continue;
      }
      const Stage& stage = *part->stage;
      if (++count > kMaxStages)
        context_.give_up(stage.span, fmt::format("a query can have at most {} stages", kMaxStages));
      if (!open || stage.kind == StageKind::From) program_.pipelines.emplace_back();
      program_.pipelines.back().stages.push_back(&stage);
      open = stage.kind != StageKind::Into;
    }
  }

  void name_stream(const std::string& name, Span span) {
    if (std::ranges::count(query_.streams, name) == 0) return query_.streams.push_back(name);
    context_.error(Kind::Duplicate, span, fmt::format("there is already a stream `{}`", name),
                   "give this one another name; `union` puts two streams together");
  }

  void name_streams(const Pipeline& pipeline) {
    for (const Stage* stage : pipeline.stages) {
      if (stage->kind == StageKind::Into) name_stream(stage->name.text, stage->name.span);
      if (const syntax::Option* expired = stage->option("expired"))
        name_stream(expired->name.text, expired->name.span);
      const syntax::Option* late = stage->option("late");
      if (late == nullptr) continue;
      name_stream(late->name.text, late->name.span);
      if (stage->kind == StageKind::Join) name_stream(late->name.text + "_right", late->name.span);
    }
    if (pipeline.is_main() && std::exchange(query_.has_main_output, true)) {
      context_.error(
          Kind::Pipeline, pipeline.stages[0]->span, "this starts a second pipeline without `into`",
          pipeline.stages[0]->kind == StageKind::From
              ? "`from` comes first in a pipeline, and all but one pipeline end with `into NAME`"
              : "a declaration ends a pipeline: move it above the stages");
    }
  }

  QueryInput& input(const Name& name) {
    auto found = std::ranges::find(query_.inputs, name.text, &QueryInput::name);
    if (found != query_.inputs.end()) return *found;
    if (query_.inputs.size() >= plan::kMaxInputs) {
      context_.give_up(name.span,
                       fmt::format("a query can have at most {} inputs", plan::kMaxInputs));
    }
    return query_.inputs.emplace_back(QueryInput{.name = name.text, .span = name.span});
  }

  void declare_input(const syntax::Declaration& declaration) {
    const Name& name = declaration.name;
    if (!declared_.insert(name.text).second || std::ranges::count(query_.streams, name.text) > 0) {
      context_.error(Kind::Duplicate, name.span,
                     fmt::format("another input or stream is named `{}`", name.text));
      return;
    }
    QueryInput& declared = input(name);
    declared.is_table = declaration.kind == DeclarationKind::Table;
    declared.span = name.span;
    std::set<std::string> names;
    for (const syntax::Variable& column : declaration.variables) {
      const auto type = context_.resolve(*column.type);
      if (!names.insert(column.name.text).second) {
        context_.error(Kind::Duplicate, column.name.span,
                       fmt::format("`{}` is declared twice", column.name.text));
      } else {
        declared.columns.push_back({column.name.text, type.value_or(Type{}), column.name.span});
      }
    }
  }

  void note_read(const Stage& stage) {
    read_.insert(stage.name.text);
    if (std::ranges::count(query_.streams, stage.name.text) == 0) input(stage.name);
    if (stage.kind == StageKind::From) started_.insert(stage.name.text);
  }

  std::optional<size_t> only_input(Span span) {
    std::vector<size_t> streams;
    for (size_t i = 0; i < query_.inputs.size(); ++i) {
      if (!query_.inputs[i].is_table) streams.push_back(i);
    }
    if (streams.empty()) {
      input({"", span});
      return query_.inputs.size() - 1;
    }
    const std::string& name = query_.inputs[streams[0]].name;
    if (streams.size() == 1 &&
        (name.empty() || declared_.contains(name) || started_.contains(name))) {
      read_.insert(name);
      return streams[0];
    }
    context_.error(Kind::Pipeline, span,
                   "the query has several inputs, so this pipeline must say which it reads",
                   "start it with `from NAME`");
    return std::nullopt;
  }

  // An undeclared name is an input, unless it is so like an unread one that it must be a slip.
  void report_misspelt_inputs() {
    std::vector<std::string> unread;
    for (const std::string& name : declared_) {
      if (!read_.contains(name)) unread.push_back(name);
    }
    for (const QueryInput& each : query_.inputs) {
      const std::string hint =
          declared_.contains(each.name) ? "" : syntax::suggest(each.name, unread);
      if (hint.empty() || each.name.empty()) continue;
      context_.error(Kind::UnknownStream, each.span,
                     fmt::format("there is no input or stream `{}`", each.name), hint);
    }
  }

  void mention(const std::string& name) {
    if (!mentioned_.insert(name).second) return;
    for (const std::string& side : read_) {
      const bool prefixed = name.size() > side.size() + 1 &&
                            (name[side.size()] == '.' || name[side.size()] == '_') &&
                            fold_case(name.substr(0, side.size())) == fold_case(side);
      if (prefixed && name.size() < kLongestPrefixed) mention(name.substr(side.size() + 1));
    }
  }

  void note_columns(const syntax::Expr& expr, const Stage& stage) {
    if (expr.kind == syntax::ExprKind::Path) {
      mention(syntax::dotted(expr.path));
      const auto is_named = [&](const syntax::PatternStep& step) {
        return step.name.text == expr.path[0].text;
      };
      if (expr.path.size() > 1 && std::ranges::any_of(stage.steps, is_named)) {
        mention(syntax::dotted({expr.path.begin() + 1, expr.path.end()}));
      }
    }
    for (const syntax::Expr& argument : expr.arguments) note_columns(argument, stage);
  }

  void note_columns(const syntax::TypeName& type) {
    if (type.name.text == "typeof" && type.parts.size() == 1) mention(type.parts[0].name.text);
    for (const syntax::TypeName& part : type.parts) note_columns(part);
  }

  // Gives whether it has an `emit *`.
  bool note_columns(const std::vector<syntax::Statement>& block, const Stage& stage) {
    bool emits_row = false;
    for (const syntax::Statement& statement : block) {
      if (statement.value) note_columns(*statement.value, stage);
      if (statement.target) note_columns(*statement.target, stage);
      for (const syntax::Expr& item : statement.items) note_columns(item, stage);
      emits_row |= statement.kind == syntax::StatementKind::Emit && !statement.second.text.empty();
      emits_row |= note_columns(statement.then, stage);
      emits_row |= note_columns(statement.otherwise, stage);
    }
    return emits_row;
  }

  // Gives whether the stage keeps the columns that it does not mention.
  bool note_columns(const Stage& stage) {
    if (stage.value) note_columns(*stage.value, stage);
    for (const syntax::Expr& item : stage.items) note_columns(item, stage);
    for (const syntax::Option& option : stage.options) {
      for (const syntax::Expr& value : option.values) note_columns(value, stage);
    }
    for (const syntax::PatternStep& step : stage.steps) note_columns(step.condition, stage);
    for (const syntax::State& state : stage.states) note_columns(state.type);
    bool emits_row = false;
    for (const syntax::Handler& handler : stage.handlers)
      emits_row |= note_columns(handler.body, stage);
    if (stage.kind == StageKind::Process) return emits_row;
    if (stage.kind == StageKind::Window) return stage.option("each") != nullptr;
    return stage.kind != StageKind::Select && stage.kind != StageKind::Match;
  }

  void note_columns(const Pipeline& pipeline) {
    bool wide = true;
    for (const Stage* stage : pipeline.stages) {
      query_.reshapes_objects |= stage->kind == StageKind::Drop ||
                                 (stage->kind == StageKind::Unnest && stage->name.text.empty() &&
                                  stage->value->path.size() > 1);
      wide |= stage->reads_stream();
      query_.passes_columns_through |=
          wide && (stage->option("late") != nullptr || stage->kind == StageKind::Union);
      wide &= note_columns(*stage);
    }
    query_.passes_columns_through |= wide;
  }

  static constexpr size_t kLongestPrefixed = 1000;  // It bounds the recursion.

  Context& context_;
  Query& query_;
  Program& program_;
  std::set<std::string> declared_;
  std::set<std::string> read_;
  std::set<std::string> started_;  // Read by `from`.
  std::set<std::string> mentioned_;
};

}  // namespace

void outline_streams(Context& context, Query& query, Program& program) {
  Streams(context, query, program).outline();
}

}  // namespace flowjit::check
