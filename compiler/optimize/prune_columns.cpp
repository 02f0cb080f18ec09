#include <algorithm>

#include "compiler/optimize/optimize.h"
#include "compiler/optimize/passes.h"
#include "compiler/optimize/rewrite.h"
#include "compiler/plan/traverse.h"

// Goes from the last stage to the first, so it has met all of a column's readers when it comes to
// its definition. What can fail stays, read or not.
namespace flowjit::optimize {
namespace {

using namespace plan;

bool must_stay(const Aggregate& aggregate) { return can_fail(aggregate); }
// One that looks ahead decides how long rows wait.
bool must_stay(const Previous& previous) {
  return previous.kind != Previous::Kind::Back || can_fail(*previous.value);
}

class Pruner {
 public:
  explicit Pruner(Plan& plan) : plan_(plan), is_read_(plan.columns.size()) {}

  bool run() {
    for (size_t position = plan_.stages.size(); position-- > 0;) {
      Operation& operation = plan_.stages[position].operation;
      std::visit([&](auto& each) { this->prune(each); }, operation);
      note_read(columns_read(operation));
      const auto* compute = std::get_if<Compute>(&operation);
      if (compute && compute->definitions.empty()) changed_ |= remove_stage(plan_, position);
    }
    return changed_;
  }

  bool is_read(ColumnId column) const { return is_read_[column]; }

 private:
  void prune(Compute& compute) { prune_definitions(compute.definitions, {}); }

  void prune(Window& window) {
    prune_definitions(window.results, window.aggregates);
    prune_items(window.aggregates, ExprKind::Aggregate, window.results);
  }

  void prune(Rolling& rolling) {
    prune_definitions(rolling.results, rolling.aggregates);
    prune_items(rolling.aggregates, ExprKind::Aggregate, rolling.results);
    prune_items(rolling.previous, ExprKind::Previous, rolling.results);
  }

  void prune(Process& process) {
    for (std::vector<Definition>& emit : process.emits) {
      for (const auto& [column, value] : emit)
        is_read_[column] = is_read_[column] || can_fail(*value);
    }
    for (std::vector<Definition>& emit : process.emits) {
      std::erase_if(emit, [&](const Definition& each) { return !is_read_[each.column]; });
    }
    changed_ |=
        std::erase_if(process.columns, [&](ColumnId column) { return !is_read_[column]; }) > 0;
  }

  void prune(Join& join) {
    prune_definitions(join.results, join.aggregates);
    prune_items(join.aggregates, ExprKind::Aggregate, join.results);
    for_each_expr(join, [&](const ExprPtr& expr) { note_read(columns_read(*expr)); });
    prune_renamings(join.right_columns);
  }

  void prune(Union& both) {
    prune_renamings(both.left);
    prune_renamings(both.right);
  }

  template <typename Other>
  void prune(const Other& /*defines_nothing_optional*/) {}

  void prune_definitions(std::vector<Definition>& definitions,
                         std::span<const Aggregate> aggregates) {
    const auto reads_failing_aggregate = [&](const Expr& node) {
      return node.kind == ExprKind::Aggregate && can_fail(aggregates[node.index]);
    };
    for (size_t i = definitions.size(); i-- > 0;) {
      const Expr& value = *definitions[i].value;
      if (is_read_[definitions[i].column] || can_fail(value) ||
          any_node(value, reads_failing_aggregate)) {
        note_read(columns_read(value));
      } else {
        definitions.erase(definitions.begin() + static_cast<ptrdiff_t>(i));
        changed_ = true;
      }
    }
  }

  // Drops the items that no node of `kind` in `results` refers to.
  template <typename Item>
  void prune_items(std::vector<Item>& items, ExprKind kind, std::vector<Definition>& results) {
    std::vector<bool> is_used(items.size());
    for (const Definition& result : results) {
      for_each_node(*result.value, [&](const Expr& node) {
        if (node.kind == kind) is_used[node.index] = true;
      });
    }
    std::vector<Item> kept;
    std::vector<uint32_t> new_index(items.size());
    for (size_t i = 0; i < items.size(); ++i) {
      new_index[i] = kept.size();
      if (is_used[i] || must_stay(items[i])) kept.push_back(items[i]);
    }
    if (kept.size() == items.size()) return;
    changed_ = true;
    items = std::move(kept);
    for (Definition& result : results) {
      result.value = renumbered(result.value, kind, [&](uint32_t old) { return new_index[old]; });
    }
  }

  void prune_renamings(std::vector<Renaming>& renamings) {
    changed_ |= std::erase_if(renamings, [&](Renaming each) { return !is_read_[each.to]; }) > 0;
  }

  void note_read(const std::vector<ColumnId>& columns) {
    for (const ColumnId column : columns) is_read_[column] = true;
  }

  Plan& plan_;
  std::vector<bool> is_read_;
  bool changed_ = false;
};

}  // namespace

bool prune_columns(Plan& plan) {
  Pruner pruner(plan);
  bool changed = pruner.run();
  for (Input& input : plan.inputs) {
    for (InputColumn& column : input.columns) {
      changed = changed || (column.used && !pruner.is_read(column.column));
      column.used = pruner.is_read(column.column);
    }
  }
  return changed;
}

bool prune_leftovers(Plan& plan) { return Pruner(plan).run(); }

}  // namespace flowjit::optimize
