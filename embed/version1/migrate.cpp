// What surrounds the engine.

#include "embed/version1/migrate.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "embed/snapshot.h"
#include "embed/version1/builder.h"

namespace flowjit::embed::version1 {
namespace {

using snapshot::Texts;

Texts read_texts(ByteReader& in) {
  Texts texts;
  for (size_t left = in.count(); left > 0; --left) texts.emplace_back(in.text());
  return texts;
}

plan::Plan check_again(const Query& query, std::vector<flowjit_options::NamedSchema> schemas,
                       const Texts& outputs, const HostFunctions& functions) {
  CheckOptions options{.main_output = false, .functions = functions};
  for (auto& [name, schema] : schemas) options.schemas.emplace_back(std::move(schema));
  for (const std::string& output : outputs) {
    options.main_output |= !output.starts_with("into ");
    if (output.starts_with("into ")) options.outputs.push_back(output.substr(output.find(' ') + 1));
  }
  CheckedQuery checked;
  if (options.schemas.size() == query.inputs.size()) checked = check_query(query, options);
  if (checked.plan) return std::move(*checked.plan);
  const auto error = std::ranges::find(checked.diagnostics, Severity::Error, &Diagnostic::severity);
  throw SnapshotError(
      fmt::format("the snapshot is of format version 1, and its query no longer checks{}",
                  error == checked.diagnostics.end() ? "" : ": " + error->message));
}

// It had a flag that is set unless the value is null, and a bool took one byte.
void copy_row(ByteReader& in, std::span<const plan::Column> columns, ByteWriter& out) {
  for (const auto& [name, type] : columns) {
    if (type == Type()) continue;
    const bool is_null = !in.flag();
    out.flag(is_null);
    if (is_null) continue;
    if (type == kBool) {
      out.number(in.flag());
    } else if (type == kString) {
      out.text(in.text());
    } else {
      const size_t size = size_of(state::storage_of(type));
      out.raw(in.take(size).data(), size);
    }
  }
}

void migrate_feed(ByteReader& in, const plan::Plan& plan, const plan::Input& input, int64_t rows,
                  Builder& builder) {
  snapshot::Part& part = builder.begin_part({"feed", input.name});
  part.numbers = {{"rows", {rows}},
                  {"reach", {in.number()}},
                  {"promise", {in.number(), in.flag()}},
                  {"latest held", {kBeforeAll}}};
  std::vector<plan::Column> columns;
  for (const plan::InputColumn& column : input.columns) {
    columns.push_back({column.name, in.flag() ? plan.columns[column.column].type : Type()});
  }
  builder.begin_section("rows", snapshot::shape_of(RowRecords(columns, /*of_input=*/true).layout));
  const auto write = [&](int64_t ordinal) {
    builder.out.number(ordinal).number(in.number());
    const int64_t time = in.number();
    int64_t& latest = part.numbers["latest held"][0];
    latest = std::max(latest, time);
    copy_row(in, columns, builder.out.number(time));
  };
  for (size_t partition = 0, count = in.count(); partition < count; ++partition) {
    const bool is_finished = in.flag();
    part.numbers["finished"].push_back(int64_t{is_finished} + int64_t{in.flag()});
    part.numbers["greatest"].push_back(in.number());
    builder.add_table(in.count(), write, static_cast<int64_t>(partition));
  }
}

}  // namespace

Query query_of(const Texts& items) {
  return parse_query({"<snapshot>", fmt::to_string(fmt::join(items, ";\n"))});
}

snapshot::Contents migrate_run(std::string_view body, const Query* likely_query,
                               const HostFunctions& functions) {
  ByteReader in = snapshot::reader_of(body);
  std::vector<flowjit_options::NamedSchema> schemas = read_schemas(in);
  Builder builder;
  snapshot::Part& run = builder.begin_part({"run"});
  run.lists["schemas"] = {std::string(body.substr(0, body.size() - in.rest().size()))};
  for (const char* list : {"query", "columns", "outputs"}) run.lists[list] = read_texts(in);
  const bool is_same = likely_query != nullptr && query_items(*likely_query) == run.list("query");
  const plan::Plan plan = check_again(is_same ? *likely_query : query_of(run.list("query")),
                                      std::move(schemas), run.list("outputs"), functions);

  std::vector<int64_t> rows(plan.inputs.size());
  for (int64_t& count : rows) count = in.number();
  for (const char* name : {"rejected", "dropped", "diverted", "lag needed"})
    run.numbers[name] = {in.number()};
  builder.begin_section("rejects", snapshot::shape_of(reject_layout()));
  builder.add_table(in.count(), [&](int64_t ordinal) {
    builder.out.number(ordinal).number(in.number());
    builder.out.text(in.text());
  });
  for (const plan::Output& output : plan.outputs) {
    builder.begin_part({"output", output.name}).numbers["taken"] = {in.number()};
    builder.begin_section(
        "rows", snapshot::shape_of(RowRecords(output.columns, /*of_input=*/false).layout));
    builder.add_table(in.count(), [&](int64_t ordinal) {
      in.flag();
      copy_row(in, output.columns, builder.out.number(ordinal));
    });
  }
  migrate_engine(in.text(), plan, builder);

  builder.contents.parts[0].numbers.insert(
      {{"sorts", {in.flag()}}, {"host watermark", {in.flag()}}, {"clock", {in.number()}}});
  for (size_t input = 0; input < rows.size(); ++input)
    migrate_feed(in, plan, plan.inputs[input], rows[input], builder);
  in.expect(in.at_end());
  return std::move(builder).finish();
}

snapshot::Contents migrate_flink_group(
    std::string_view body, const std::function<const plan::Plan&(const Texts&)>& plan_of) {
  ByteReader in = snapshot::reader_of(body);
  Builder builder;
  snapshot::Part& task = builder.begin_part({"task", "", {{"identity", read_texts(in)}}});
  const plan::Plan& plan = plan_of(task.list("identity"));
  task.numbers = {{"clock", {in.number()}}, {"ended", {in.flag()}}};
  for (size_t input = 0; input < plan.inputs.size(); ++input)
    task.numbers["labels"].push_back(in.number());
  migrate_engine(in.text(), plan, builder);
  in.expect(in.at_end());
  return std::move(builder).finish();
}

}  // namespace flowjit::embed::version1
