#include <algorithm>

#include "compiler/optimize/passes.h"
#include "compiler/optimize/rewrite.h"
#include "compiler/plan/traverse.h"

namespace flowjit::optimize {
namespace {

using namespace plan;

bool asks_host(const ExprPtr& expr) { return expr && calls_host(*expr); }

bool is_same(const Aggregate& a, const Aggregate& b) {
  bool is_pure = !asks_host(a.filter) && std::ranges::none_of(a.arguments, asks_host);
  if (a.user) {
    const auto note = [&](const ExprPtr& expr) { is_pure = is_pure && !asks_host(expr); };
    for_each_expr(a.user->on_element.body, note);
    for_each_expr(a.user->on_merge.body, note);
    note(a.user->result);
  }
  return is_pure && equal(a, b);
}

bool is_same(const Previous& a, const Previous& b) {
  return a.kind == b.kind && a.rows_back == b.rows_back && equal(a.value, b.value) &&
         !asks_host(a.value);
}

// Keeps the first of each kind of item, and points the nodes of `kind` in `results` at those.
template <typename Item>
bool merge(std::vector<Item>& items, ExprKind kind, std::vector<Definition>& results) {
  std::vector<Item> kept;
  std::vector<uint32_t> new_index;
  for (const Item& item : items) {
    const auto same =
        std::ranges::find_if(kept, [&](const Item& each) { return is_same(each, item); });
    new_index.push_back(same - kept.begin());
    if (same == kept.end()) {
      kept.push_back(item);
    } else {
      std::ranges::copy(item.labels, std::back_inserter(same->labels));
    }
  }
  if (kept.size() == items.size()) return false;
  items = std::move(kept);
  for (Definition& result : results) {
    result.value = renumbered(result.value, kind, [&](uint32_t index) { return new_index[index]; });
  }
  return true;
}

}  // namespace

bool merge_aggregates(Plan& plan) {
  bool changed = false;
  for (Stage& stage : plan.stages) {
    with_aggregates(stage, [&](auto& operation) {
      changed |= merge(operation.aggregates, ExprKind::Aggregate, operation.results);
    });
    if (auto* rolling = std::get_if<Rolling>(&stage.operation)) {
      changed |= merge(rolling->previous, ExprKind::Previous, rolling->results);
    }
  }
  return changed;
}

}  // namespace flowjit::optimize
