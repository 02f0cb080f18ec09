#include "hosts/flink/native/job_plan.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "compiler/optimize/optimize.h"
#include "embed/convert.h"
#include "embed/failure.h"
#include "hosts/flink/native/fields.h"
#include "hosts/flink/native/source_query.h"

namespace flowjit::flink {
namespace {

constexpr size_t kTitleBytes = 60;

bool declares(const QueryInput& input, const std::string& name) {
  return std::ranges::any_of(input.columns, [&](const DeclaredColumn& column) {
    return fold_case(column.name) == fold_case(name);
  });
}

// Flink's type for a BigDecimal has no scale, so only a declaration can give it one.
SchemaColumn read_column(FieldReader& in, const QueryInput& input, Type& sent) {
  SchemaColumn column{in.text(), in.type(), in.text()};
  sent = in.type();
  if (column.type.kind == TypeKind::Decimal && sent == kString && !declares(input, column.name)) {
    column.unsupported =
        fmt::format("a BigDecimal needs its scale declared, as in `input {}({}: decimal(2))`",
                    input.name.empty() ? "rows" : input.name, column.name);
  }
  return column;
}

void check_conversions(const JobPlan& job) {
  for (size_t input = 0; input < job.whole.inputs.size(); ++input) {
    const std::vector<plan::InputColumn>& columns = job.whole.inputs[input].columns;
    for (size_t field = 0; field < columns.size(); ++field) {
      const Type had = job.options.schemas[input]->columns.at(field).type;
      const Type type = job.whole.columns[columns[field].column].type;
      if (!columns[field].used || embed::can_convert(had, type)) continue;
      refuse(job.query, job.query.inputs[input].span,
             fmt::format("column {} is declared as {}, but the stream has {}", columns[field].name,
                         type_name(type), type_name(had)),
             type == kTime ? "declare it as that, and use from_epoch" : "");
    }
  }
}

// Flink's rows have no field for such values, but inside an operator they need none.
void refuse_nested_between(const std::vector<Part>& parts, const Query& query) {
  const auto check = [&](const plan::Column& column, const Part& part) {
    if (column.type.kind < TypeKind::Bytes) return;
    refuse(query, part.title,
           fmt::format(
               "inside Flink, a row cannot take `{}` from one operator to the next, since it is {}",
               column.name, a_type(column.type)),
           "pass it as text, with `string(x)` and `parse_json(x)`, or run the query with `flowjit "
           "run`");
  };
  for (const Part& part : parts) {
    for (const plan::Input& input : part.plan.inputs) {
      for (const plan::InputColumn& column : input.columns) {
        if (column.used) check(part.plan.columns[column.column], part);
      }
    }
    for (const plan::Output& output : part.plan.outputs) {
      for (const plan::Column& column : output.columns) check(column, part);
    }
  }
}

std::string title_of(const Part& part, const Query& query) {
  if (part.title.end == 0) return part.time ? "time" : "rows";
  return shortened_to_a_line(query.sources->text(part.title), kTitleBytes);
}

std::string role_of(const Part& part) {
  if (!part.inputs[0].part) return "input";
  if (part.placement == partition::Placement::Local) return part.time ? "time" : "rows";
  std::vector<std::string> keys;
  keys.reserve(part.keys.size());
  for (const plan::ColumnId key : part.keys) keys.push_back(part.plan.columns[key].name);
  return keys.empty() ? "all" : fmt::format("by {}", fmt::join(keys, ", "));
}

void write_indexes(const std::vector<size_t>& indexes, FieldWriter& out) {
  out.count(indexes.size());
  for (const size_t index : indexes) out.count(index);
}

void describe_part(const Part& part, const Query& query, FieldWriter& out) {
  out.text(title_of(part, query));
  out.number(static_cast<int64_t>(part.placement));
  out.flag(part.time.has_value());
  if (part.time) {
    out.number(part.time->lag);
    out.number(part.time->idle.value_or(-1));
  }
  out.count(part.inputs.size());
  for (const PartInput& input : part.inputs) {
    out.number(input.part ? static_cast<int64_t>(*input.part) : -1);
    out.count(input.index);
    write_indexes(input.keys, out);
    write_indexes(input.fields, out);
  }
  out.count(part.outputs.size());
  for (size_t index = 0; index < part.outputs.size(); ++index) {
    const plan::Output& output = part.plan.outputs[index];
    out.flag(part.outputs[index].result.has_value());
    out.text(output.name);
    out.flag(part.outputs[index].timed);
    out.count(output.columns.size());
    for (const plan::Column& column : output.columns) {
      out.text(column.name);
      out.type(column.type);
    }
  }
}

}  // namespace

JobPlan::JobPlan(std::string_view request) {
  FieldReader in(request);
  query = read_query(in.text()).query;
  keyed_inputs = in.flag();
  keeps_rejects = in.flag();
  upgrades = in.flag();
  for (size_t left = in.count(); left > 0; --left) discard.insert(static_cast<StageId>(in.count()));
  query.wording.upgrade = in.text();
  query.wording.discard = in.text();
  std::vector<std::string> outputs(in.count());
  for (std::string& output : outputs) output = in.text();
  for (const QueryInput& input : query.inputs) {
    Schema& schema = options.schemas.emplace_back().emplace();
    for (Type& type : sent.emplace_back(in.count())) {
      schema.columns.push_back(read_column(in, input, type));
    }
  }
  check_and_cut(std::move(outputs));
}

JobPlan::JobPlan(const JobPlan& now, Query earlier, std::vector<std::string> outputs)
    : query(std::move(earlier)), keyed_inputs(now.keyed_inputs) {
  for (const QueryInput& input : query.inputs) {
    const auto same = std::ranges::find(now.query.inputs, input.name, &QueryInput::name);
    options.schemas.push_back(
        now.options.schemas[same == now.query.inputs.end() ? 0 : same - now.query.inputs.begin()]);
  }
  check_and_cut(std::move(outputs));
}

void JobPlan::check_and_cut(std::vector<std::string> outputs) {
  options.main_output = std::erase(outputs, "") != 0;
  options.outputs = std::move(outputs);
  CheckedQuery checked = check_query(query, options);
  if (!checked.plan) throw embed::query_failure(std::move(checked.diagnostics), query.sources);
  warnings = embed::query_failure(std::move(checked.diagnostics), query.sources).detail;
  whole = std::move(*checked.plan);
  // Cuts must not move from release to release, so the other passes wait until they are made.
  optimize::prune_columns(whole);
  check_conversions(*this);
  parts = cut(query, whole, keyed_inputs);
  refuse_nested_between(parts, query);
  std::map<std::string, int> counts;
  for (const Part& part : parts) {
    const std::string role = role_of(part);
    operators.push_back(fmt::format("{} {}", role, ++counts[role]));
  }
}

std::vector<Type> JobPlan::sent_types(const Part& part, size_t input) const {
  const PartInput& link = part.inputs[input];
  std::vector<Type> types;
  types.reserve(link.fields.size());
  for (const size_t field : link.fields) {
    types.push_back(link.part ? parts[*link.part].plan.outputs[link.index].columns[field].type
                              : sent[link.index][field]);
  }
  return types;
}

std::string JobPlan::describe() const {
  FieldWriter out;
  out.text(warnings);
  out.count(parts.size());
  for (size_t index = 0; index < parts.size(); ++index) {
    out.text(operators[index]);
    describe_part(parts[index], query, out);
  }
  return out.bytes();
}

std::string describe_query(std::string_view packed) {
  const ReadQuery read = read_query(packed);
  FieldWriter out;
  out.text(read.packed);
  out.count(read.query.inputs.size());
  for (const QueryInput& input : read.query.inputs) {
    if (input.is_table) {
      refuse(read.query, input.span,
             "a table cannot be used inside Flink, which does not read one input whole before the "
             "others",
             "declare it with `input`, and join it as a stream");
    }
    out.text(input.name);
  }
  out.count(read.query.streams.size() + (read.query.has_main_output ? 1 : 0));
  if (read.query.has_main_output) out.text("");
  for (const std::string& stream : read.query.streams) out.text(stream);
  return out.bytes();
}

}  // namespace flowjit::flink
