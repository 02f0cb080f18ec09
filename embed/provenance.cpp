#include "embed/provenance.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>

#include "compiler/optimize/rewrite.h"
#include "compiler/plan/traverse.h"
#include "compiler/syntax/diagnostic.h"

namespace flowjit::embed {
namespace {

using namespace plan;

// Each union or join of a stream with itself may double them.
constexpr size_t kMaxRoutes = 4096;

using RouteId = size_t;

struct Route {
  size_t input = 0;
  std::vector<ColumnId> carried;
  bool is_joined = false;
};

// The rows that leave a port.
struct RoutedRows {
  std::vector<RouteId> routes;
  bool are_prompt = false;
  bool are_all = false;  // All the input's rows, in its order.
  bool lag = false;      // The watermark may trail the greatest time.
};

struct CopiedColumn {
  size_t input = 0;
  size_t index = 0;  // Among its columns.
  RouteId route = FLOWJIT_NONE;
};

// A column each of whose values is null, or that of one of these in the row that came by its route.
struct Copy {
  std::vector<CopiedColumn> sources;
  bool is_renamed = false;
};

class ColumnFollower {
 public:
  ColumnFollower(Plan& plan, const std::vector<FollowedInput>& inputs, RowHandling handling)
      : plan_(plan), inputs_(inputs), handling_(handling) {}

  Provenance run() {
    result_.outputs.resize(plan_.outputs.size());
    for (position_ = 0; position_ < plan_.stages.size(); ++position_) {
      Stage& stage = plan_.stages[position_];
      const StageId id = stage.id;
      span_ = stage.span;
      for (size_t side = 0; side < stage.inputs.size(); ++side) {
        const RoutedRows& rows = sides_.at(side) = ports_[key_of(stage.inputs[side])];
        ports_[{id, side == 0 ? Port::Late : Port::LateRight}] = {rows.routes, rows.are_prompt,
                                                                  false, true};
      }
      RoutedRows rows = std::visit([&](auto& each) { return this->follow(each); }, stage.operation);
      if (routes_.size() > kMaxRoutes) {
        throw Diagnostic{DiagnosticKind::Limit, Severity::Error, span_,
                         fmt::format("input rows can take at most {} routes", kMaxRoutes)};
      }
      ports_[{id, Port::Main}] = std::move(rows);
      add_absent_columns();
    }
    return std::move(result_);
  }

 private:
  static std::pair<StageId, Port> key_of(Edge edge) { return {edge.stage, edge.port}; }

  ColumnId add_column(Column column) {
    plan_.columns.push_back(std::move(column));
    return static_cast<ColumnId>(plan_.columns.size() - 1);
  }

  RouteId add_route(size_t input, bool is_joined) {
    Route route{input, {}, is_joined};
    for (const Column& column : inputs_[input].carried) route.carried.push_back(add_column(column));
    routes_.push_back(std::move(route));
    return routes_.size() - 1;
  }

  RoutedRows follow(const Source& source) {
    const RouteId route = add_route(source.input, false);
    std::vector<InputColumn>& columns = plan_.inputs[source.input].columns;
    for (size_t index = 0; index < columns.size(); ++index) {
      copies_[columns[index].column] = {{{source.input, index, route}}};
    }
    for (const ColumnId id : routes_[route].carried)
      columns.push_back({plan_.columns[id].name, id});
    const bool are_prompt = plan_.inputs.size() == 1 && !handling_.sorts;
    return {{route}, are_prompt, are_prompt && !handling_.rejects};
  }

  RoutedRows follow(const Time& time) {
    read(time.value);
    sides_[0].lag = time.lag != 0;
    return sides_[0];
  }

  RoutedRows follow(const Filter& filter) {
    read(filter.condition);
    return some_rows();
  }

  RoutedRows follow(const Compute& compute) {
    define(compute.definitions);
    return sides_[0];
  }

  RoutedRows follow(const Unnest& unnest) {
    read(unnest.list);
    return some_rows();
  }

  RoutedRows follow(const Window& window) {
    read(window.gap);
    for (const Trigger& trigger : window.triggers) {
      for (const ExprPtr& argument : trigger.arguments) read(argument);
    }
    read_aggregates(window);
    return window.each ? held_rows() : RoutedRows();
  }

  RoutedRows follow(const Rolling& rolling) {
    for (const Previous& previous : rolling.previous) read(previous.value);
    read_aggregates(rolling);
    sides_[0].are_prompt &= !rolling.looks_ahead;
    sides_[0].lag |= rolling.looks_ahead;
    return sides_[0];
  }

  RoutedRows follow(const Process& process) {
    read_all(process, process.keys);
    return process.passes_rows ? (sides_[0].lag ? held_rows() : some_rows()) : RoutedRows();
  }

  RoutedRows follow(const Match& match) {
    read_all(match, match.keys);
    return {};
  }

  // Without a lag, a row is either late or the latest.
  RoutedRows follow(const Reorder& reorder) {
    if (sides_[0].lag) return held_rows();
    return reorder.late == LatePolicy::Stop ? sides_[0] : some_rows();
  }

  RoutedRows follow(const Sort& sort) {
    for (const SortKey& key : sort.order) read(key.column);
    return held_rows();
  }

  RoutedRows follow(const Distinct& distinct) {
    read_keys(distinct.keys);
    return some_rows();
  }

  RoutedRows follow(const Top& top) {
    read_keys(top.keys);
    for (const SortKey& key : top.order) read(key.column);
    return held_rows();
  }

  RoutedRows follow(const Limit& /*limit*/) { return some_rows(); }

  RoutedRows follow(Join& join) {
    read_keys(join.left_keys);
    read_keys(join.right_keys);
    RoutedRows rows = held_rows();
    std::map<RouteId, RouteId> renamed;
    for (const auto [from, to] : std::vector(join.right_columns)) {
      if (!copies_.contains(from)) continue;
      Copy& copy = copies_[to] =
          copy_in(join.kind == JoinKind::Window ? RoutedRows() : sides_[1], from);
      for (CopiedColumn& source : copy.sources) {
        if (source.route == FLOWJIT_NONE) continue;
        const auto [entry, is_new] = renamed.try_emplace(source.route);
        if (is_new) {
          rows.routes.push_back(entry->second = add_route(source.input, true));
          carry(source.route, entry->second, join.right_columns);
        }
        source.route = entry->second;
      }
    }
    for_each_expr(plan_.stages[position_].operation, [&](const ExprPtr& expr) { read(expr); });
    return rows;
  }

  RoutedRows follow(Union& both) {
    const std::array renamings{&both.left, &both.right};
    std::map<ColumnId, std::array<std::optional<Copy>, 2>> pairs;
    for (size_t side = 0; side < 2; ++side) {
      for (const auto [from, to] : *renamings.at(side)) {
        auto& pair = pairs[to];
        if (copies_.contains(from)) pair.at(side) = copy_in(sides_.at(side), from);
      }
    }
    // A column that is computed on one side must have the other side's values too.
    for (size_t side = 0; side < 2; ++side) {
      for (const auto [from, to] : *renamings.at(side)) {
        if (!pairs[to].at(1 - side)) read(from);
      }
    }
    std::erase_if(pairs, [](const auto& pair) { return !pair.second[0] || !pair.second[1]; });

    RoutedRows rows{.are_prompt = sides_[0].are_prompt && sides_[1].are_prompt, .lag = true};
    std::array<std::map<RouteId, RouteId>, 2> renamed;
    for (const RouteId left : sides_[0].routes) {
      renamed[0][left] = add_route(routes_[left].input, routes_[left].is_joined);
    }
    std::map<RouteId, RouteId> unshared = renamed[0];
    for (const RouteId right : sides_[1].routes) {
      // Two routes are one if they bring the same columns of the same input.
      const auto shared = std::ranges::find_if(unshared, [&](const auto& left) {
        return routes_[left.first].input == routes_[right].input &&
               routes_[left.first].is_joined == routes_[right].is_joined &&
               std::ranges::all_of(pairs, [&](const auto& pair) {
                 return index_by(*pair.second[0], left.first) == index_by(*pair.second[1], right);
               });
      });
      renamed[1][right] = shared != unshared.end()
                              ? unshared.extract(shared).mapped()
                              : add_route(routes_[right].input, routes_[right].is_joined);
    }
    for (size_t side = 0; side < 2; ++side) {
      for (const auto& [from, to] : renamed.at(side)) {
        carry(from, to, *renamings.at(side));
        if (std::ranges::count(rows.routes, to) == 0) rows.routes.push_back(to);
      }
      for (const auto& [to, pair] : pairs)
        add_sources(copies_[to], *pair.at(side), renamed.at(side));
    }
    for (size_t side = 0; side < 2; ++side) {
      for (const RouteId route : rows.routes) {
        if (std::ranges::none_of(renamed.at(side),
                                 [&](auto& own) { return own.second == route; })) {
          carry_nulls(route, *renamings.at(side), absent_.at(side));
        }
      }
    }
    return rows;
  }

  RoutedRows follow(Sink& sink) {
    const RoutedRows& rows = sides_[0];
    Output& output = plan_.outputs[sink.output];
    Provenance::Output& found = result_.outputs[sink.output];
    const std::vector<ColumnId> ids = std::exchange(sink.columns, {});
    const std::vector<Column> columns = std::exchange(output.columns, {});
    const std::vector<size_t> keys = std::exchange(output.keys, {});
    for (size_t position = 0; position < ids.size(); ++position) {
      found.names.push_back(columns[position].name);
      if (add_passages(ids[position], position, found.passages)) continue;
      if (std::ranges::count(keys, position) != 0) output.keys.push_back(sink.columns.size());
      sink.columns.push_back(ids[position]);
      output.columns.push_back(columns[position]);
    }
    for (const RouteId id : rows.routes) {
      const Route& route = routes_[id];
      const bool only_counts = rows.are_all && is_numbered(route.input);
      const bool carries = !only_counts && !route.carried.empty();
      found.routes.push_back({route.input, carries ? sink.columns.size() : FLOWJIT_NONE,
                              route.is_joined, rows.are_prompt});
      for (size_t at = 0; carries && at < route.carried.size(); ++at) {
        sink.columns.push_back(route.carried[at]);
        output.columns.push_back(plan_.columns[route.carried[at]]);
      }
    }
    return {};
  }

  // Returns whether the column is left out.
  bool add_passages(ColumnId id, size_t position, std::vector<flowjit_passage>& passages) {
    const Copy copy = copies_.contains(id) ? copy_in(sides_[0], id) : Copy();
    const auto host_has = [&](const CopiedColumn& source) {
      return inputs_[source.input].columns.contains(id_of(source));
    };
    const auto is_carried = [&](const CopiedColumn& source) {
      return source.route != FLOWJIT_NONE && !inputs_[source.input].carried.empty();
    };
    if (!std::ranges::all_of(copy.sources, host_has)) {
      read(id);
      return false;
    }
    const bool is_declared = std::ranges::any_of(copy.sources, [&](const CopiedColumn& source) {
      return inputs_[source.input].declared.contains(id_of(source));
    });
    if (is_declared) read(id);
    // A union brings the columns that it reads to one type, which the host may not be able to.
    const auto is_redundant = [&](const CopiedColumn& source) {
      return is_numbered(source.input) &&
             (copy.sources.size() == 1 || !result_.read.contains(id_of(source)));
    };
    const auto is_unusable = [&](const CopiedColumn& source) {
      return !why_unusable(source).empty();
    };
    const bool is_left_out = !copy.sources.empty() && !is_declared &&
                             std::ranges::all_of(copy.sources, is_carried) &&
                             (std::ranges::any_of(copy.sources, is_unusable) ||
                              std::ranges::all_of(copy.sources, is_redundant));
    const std::vector<RouteId>& routes = sides_[0].routes;
    for (const CopiedColumn& source : copy.sources) {
      if (!is_left_out) require_usable(source, span_);
      const auto route =
          static_cast<size_t>(std::ranges::find(routes, source.route) - routes.begin());
      passages.push_back({nullptr, position, is_left_out, copy.is_renamed, source.input,
                          source.index, route < routes.size() ? route : FLOWJIT_NONE});
    }
    return is_left_out;
  }

  RoutedRows some_rows() const {
    return {sides_[0].routes, sides_[0].are_prompt, false, sides_[0].lag};
  }
  RoutedRows held_rows() const { return {sides_[0].routes}; }

  bool is_numbered(size_t input) const {
    const std::vector<Column>& carried = inputs_[input].carried;
    return carried.size() == 1 && carried[0].name == FLOWJIT_ROW_NUMBER;
  }

  ColumnId id_of(const CopiedColumn& source) const {
    return plan_.inputs[source.input].columns[source.index].column;
  }

  // A key outlasts a window, but the route of its rows does not.
  Copy copy_in(const RoutedRows& rows, ColumnId id) const {
    Copy copy = copies_.at(id);
    for (CopiedColumn& source : copy.sources) {
      if (std::ranges::count(rows.routes, source.route) == 0) source.route = FLOWJIT_NONE;
    }
    return copy;
  }

  static std::optional<size_t> index_by(const Copy& copy, RouteId route) {
    const auto found = std::ranges::find(copy.sources, route, &CopiedColumn::route);
    return found != copy.sources.end() ? std::optional(found->index) : std::nullopt;
  }

  static void add_sources(Copy& to, const Copy& from, const std::map<RouteId, RouteId>& renamed) {
    to.is_renamed |= from.is_renamed;
    for (CopiedColumn source : from.sources) {
      if (source.route != FLOWJIT_NONE) source.route = renamed.at(source.route);
      const bool is_known = std::ranges::any_of(to.sources, [&](const CopiedColumn& known) {
        return known.input == source.input && known.index == source.index &&
               known.route == source.route;
      });
      if (!is_known) to.sources.push_back(source);
    }
  }

  void carry(RouteId from, RouteId to, std::vector<Renaming>& renamings) const {
    for (size_t at = 0; at < routes_[to].carried.size(); ++at) {
      renamings.push_back({routes_[from].carried[at], routes_[to].carried[at]});
    }
  }

  void carry_nulls(RouteId to, std::vector<Renaming>& renamings, std::vector<Definition>& nulls) {
    for (const ColumnId id : routes_[to].carried) {
      nulls.push_back({add_column(plan_.columns[id]), literal_expr(Value(plan_.columns[id].type))});
      renamings.push_back({nulls.back().column, id});
    }
  }

  // Before a union, defines the nulls of the routes that only its other side has.
  void add_absent_columns() {
    for (size_t side = 0; side < 2; ++side) {
      if (absent_.at(side).empty()) continue;
      optimize::insert_stage(plan_, position_++, side, Compute{std::exchange(absent_.at(side), {})},
                             span_);
    }
  }

  void define(const std::vector<Definition>& definitions) {
    for (const auto& [column, value] : definitions) {
      if (value->kind == ExprKind::Literal && value->literal.is_null()) {
        copies_[column] = {};
      } else if (value->kind == ExprKind::Column && copies_.contains(value->index)) {
        copies_[column] = {copies_[value->index].sources, true};
      } else {
        read(value);
      }
    }
  }

  template <typename Aggregating>
  void read_aggregates(const Aggregating& stage) {
    read_keys(stage.keys);
    for (const Aggregate& aggregate : stage.aggregates) {
      read(aggregate.filter);
      for (const ExprPtr& argument : aggregate.arguments) read(argument);
    }
    define(stage.results);
  }

  void read_all(const Operation& operation, const std::vector<ColumnId>& keys) {
    read_keys(keys);
    for_each_expr(operation, [&](const ExprPtr& expr) { read(expr); });
  }

  void read_keys(const std::vector<ColumnId>& keys) {
    for (const ColumnId key : keys) read(key);
  }

  void read(const ExprPtr& expr) {
    if (!expr) return;
    for_each_node(*expr, [&](const Expr& node) {
      if (node.kind == ExprKind::Column) read(node.index, node.span);
    });
  }

  void read(ColumnId column, Span span = {}) {
    if (!copies_.contains(column)) return;
    for (const CopiedColumn& source : copies_[column].sources) {
      require_usable(source, span.end != 0 ? span : span_);
      result_.read.insert(id_of(source));
    }
  }

  std::string_view why_unusable(const CopiedColumn& source) const {
    const auto& columns = inputs_[source.input].columns;
    const auto found = columns.find(id_of(source));
    return found != columns.end() ? found->second : std::string_view();
  }

  void require_usable(const CopiedColumn& source, Span span) const {
    if (why_unusable(source).empty()) return;
    throw Diagnostic{DiagnosticKind::UnsupportedColumn, Severity::Error, span,
                     fmt::format("the column `{}` cannot be read: {}",
                                 plan_.columns[id_of(source)].name, why_unusable(source)),
                     "a query can only pass it on with its row"};
  }

  Plan& plan_;
  const std::vector<FollowedInput>& inputs_;
  RowHandling handling_;
  std::vector<Route> routes_;
  std::map<std::pair<StageId, Port>, RoutedRows> ports_;
  std::map<ColumnId, Copy> copies_;
  Provenance result_;

  // Of the stage in hand.
  size_t position_ = 0;
  Span span_;
  std::array<RoutedRows, 2> sides_;
  std::array<std::vector<Definition>, 2> absent_;
};

}  // namespace

Provenance follow_columns(Plan& plan, const std::vector<FollowedInput>& inputs,
                          RowHandling handling) {
  return ColumnFollower(plan, inputs, handling).run();
}

}  // namespace flowjit::embed
