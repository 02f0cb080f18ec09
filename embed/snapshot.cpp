#include "embed/snapshot.h"

#include <fmt/format.h>

#include <algorithm>

#include "embed/version1/migrate.h"

namespace flowjit::embed {
namespace {

using snapshot::Texts;

constexpr std::string_view kInNanos = "precision ns";

std::string list_difference(const Texts& saved, const Texts& ours) {
  auto [was, is] = std::ranges::mismatch(saved, ours);
  const auto quoted = [](const std::string& item) { return "`" + item + "`"; };
  if (was == saved.end() || (is != ours.end() && std::find(is, ours.end(), *was) != ours.end() &&
                             saved.size() < ours.size())) {
    return "it did not have " + quoted(*is);
  }
  if (is == ours.end() ||
      (std::find(was, saved.end(), *is) != saved.end() && saved.size() > ours.size())) {
    return "it also had " + quoted(*was);
  }
  return fmt::format("it had {} where there is now {}", quoted(*was), quoted(*is));
}

std::string schemas_of(const Program& program) {
  ByteWriter out;
  out.count(program.inputs().size());
  for (const InputLayout& input : program.inputs()) {
    out.text(input.name).flag(input.given.open).count(input.given.columns.size());
    for (const SchemaColumn& column : input.given.columns) {
      write_type(out.text(column.name), column.type);
      out.text(column.unsupported);
    }
  }
  return out.bytes();
}

}  // namespace

snapshot::Contents open_snapshot(std::string_view bytes, const Query* likely_query,
                                 const HostFunctions& functions) {
  const auto [version, body] = snapshot::open_envelope(bytes);
  return version == 1 ? version1::migrate_run(body, likely_query, functions)
                      : snapshot::read_contents(bytes);
}

const snapshot::Part& run_part(const snapshot::Contents& saved) {
  const snapshot::Part* const run = saved.find("run");
  snapshot::expect(run != nullptr && run->list("schemas").size() == 1);
  return *run;
}

// Whether it was declared or inferred, the precision is that of every time in the snapshot.
Texts query_items(const Query& query) {
  Texts items = canonical_form(query);
  if (query.zone.precision().is_nanos()) items.emplace(items.begin(), kInNanos);
  return items;
}

snapshot::Heading run_heading(const Program& program) {
  snapshot::Heading heading{
      "run", "", {{"query", query_items(program.query())}, {"schemas", {schemas_of(program)}}}};
  for (const InputLayout& input : program.inputs()) {
    for (const InputLayout::Column& column : input.columns) {
      heading.lists["columns"].push_back(fmt::format("{}{}{}: {}", input.name,
                                                     input.name.empty() ? "" : ".", column.name,
                                                     type_name(column.type)));
    }
  }
  for (const plan::Output& output : program.plan().outputs) {
    heading.lists["outputs"].push_back(output.name.empty() ? "the main output"
                                                           : "into " + output.name);
  }
  return heading;
}

std::string difference(const snapshot::Heading& saved, const snapshot::Heading& ours) {
  for (const auto& [list, what] : {std::pair("query", "a different query"),
                                   {"columns", "different input columns"},
                                   {"outputs", "different outputs"}}) {
    if (saved.list(list) == ours.list(list)) continue;
    return fmt::format("the snapshot was taken with {}: {}", what,
                       list_difference(saved.list(list), ours.list(list)));
  }
  return "";
}

std::vector<flowjit_options::NamedSchema> read_schemas(ByteReader& in) {
  std::vector<flowjit_options::NamedSchema> schemas;
  for (size_t inputs = in.count(); inputs > 0; --inputs) {
    auto& [name, schema] = schemas.emplace_back();
    name = in.text();
    schema.open = in.flag();
    for (size_t columns = in.count(); columns > 0; --columns) {
      schema.columns.push_back({std::string(in.text()), read_type(in), std::string(in.text())});
    }
  }
  return schemas;
}

std::vector<flowjit_options::NamedSchema> schemas_in_snapshot(std::string_view bytes) {
  // They come first in version 1, which so need not be migrated.
  const auto [version, body] = snapshot::open_envelope(bytes);
  ByteReader in = snapshot::reader_of(body);
  if (version == 1) return read_schemas(in);
  const snapshot::Contents saved = snapshot::read_contents(bytes);
  const snapshot::Part& run = run_part(saved);
  std::vector<flowjit_options::NamedSchema> schemas =
      read_schemas(in = snapshot::reader_of(run.list("schemas")[0]));
  const bool in_nanos = std::ranges::count(run.list("query"), kInNanos) != 0;
  for (auto& [input, schema] : schemas) {
    for (SchemaColumn& column : schema.columns) column.finer_than_micros = in_nanos;
  }
  return schemas;
}

RowRecords::RowRecords(std::span<const plan::Column> columns, bool of_input) {
  label = layout.add({.name = "label", .saved = of_input});
  time = layout.add({.name = "time", .type = kTime, .saved = of_input});
  for (const auto& [name, type] : columns) {
    fields_.push_back(type == Type() ? state::Field()
                                     : layout.add(state::Field::of("column " + name, type)));
  }
  record_.resize(layout.size());
}

std::byte* RowRecords::record_of(const ColumnView* views, size_t row) {
  for (size_t index = 0; index < fields_.size(); ++index) {
    const state::Field& field = fields_[index];
    if (field.exists()) field.lend(record_.data(), views[index].at(field.type, row));
  }
  return record_.data();
}

void RowRecords::read(const snapshot::Reader& reader,
                      const std::function<void(const snapshot::Table&, const std::byte*,
                                               std::span<const Datum>)>& take) const {
  state::Meter meter;
  state::RecordPool loaded(layout, meter);
  std::vector<Datum> values(fields_.size());
  reader.read("rows", layout, meter, [&](const snapshot::Reader::Record& saved) {
    std::byte* const record = loaded.at(loaded.create());
    saved.load(record);
    for (size_t index = 0; index < values.size(); ++index) {
      if (fields_[index].exists()) values[index] = fields_[index].read(record);
    }
    take(saved.table, record, values);
    loaded.clear();
  });
}

Texts RowRecords::lacking(const snapshot::Part& part) const {
  Texts names;
  const snapshot::Section* const rows = part.section("rows");
  for (const state::Field& field : fields_) {
    if (rows == nullptr || rows->tables.empty() || !field.exists() ||
        snapshot::find(rows->shape, field.name))
      continue;
    names.push_back(field.name.substr(field.name.find(' ') + 1));
  }
  return names;
}

state::Layout reject_layout() {
  state::Layout layout;
  layout.add({.name = "origin", .meaning = state::Field::Meaning::Origin});
  layout.add({"reason", state::Storage::Text, kString});
  return layout;
}

}  // namespace flowjit::embed
