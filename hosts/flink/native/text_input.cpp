#include "hosts/flink/native/text_input.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/plan/column_roles.h"
#include "hosts/flink/native/fields.h"
#include "hosts/flink/native/source_query.h"
#include "io/formats/escape.h"
#include "io/inference/typing.h"
#include "io/text.h"

namespace flowjit::flink {
namespace {

io::ReadOptions read_options(FieldReader& in) {
  io::ReadOptions options{.format = io::format_named(in.text()),
                          .delimiter = static_cast<char>(in.number()),
                          .decimal_mark = static_cast<char>(in.number()),
                          .date_order = static_cast<io::DateOrder>(in.number()),
                          .time_format = in.text(),
                          .encoding = in.text(),
                          .no_header = in.flag(),
                          .header_line = in.number(),
                          .trim = in.flag()};
  for (size_t left = in.count(); left > 0; --left) options.nulls.push_back(in.text());
  return options;
}

std::vector<std::string> names_of(std::span<const io::Column> columns) {
  std::vector<std::string> names;
  for (const io::Column& column : columns) names.push_back(column.name);
  return names;
}

// No rows are seen before the job starts, so these are all that a topic has.
std::vector<io::Column> topic_columns(const io::SourceSpec& spec) {
  if (spec.declared.empty()) {
    throw io::Error(fmt::format(
        "inside Flink a topic's columns are not inferred\nhint: declare them, as in `input "
        "{}(ts: time, amount: float)`",
        spec.name));
  }
  std::vector<io::Column> columns = spec.declared;
  for (size_t index = 0; index < io::kMessageColumns.size(); ++index) {
    const std::string name(io::kMessageColumns[index]);
    if (std::ranges::count(spec.mentioned, name) != 0 && !io::find_name(names_of(columns), name)) {
      columns.push_back({name, io::message_column_type(index)});
    }
  }
  if (io::find_name(names_of(columns), io::kHeadersColumn)) {
    throw io::Error("inside Flink a message's headers are not read\nhint: use `flowjit run`");
  }
  return columns;
}

// The other inputs have whichever columns the query reads.
std::vector<io::Column> fitted_columns(const Query& query, size_t input,
                                       std::vector<io::Column> columns,
                                       const io::SourceSpec& spec) {
  for (io::Column& column : columns) {
    if (column.type.has_parts()) column = {column.name, kString};
  }
  const auto check = [&] {
    CheckOptions options{.outputs = query.streams};
    options.schemas.assign(query.inputs.size(), Schema{.open = true});
    Schema& schema = options.schemas[input].emplace();
    for (const io::Column& column : columns) schema.columns.push_back({column.name, column.type});
    return check_query(query, options);
  };
  std::vector<io::TypedInput> inputs(query.inputs.size());
  inputs[input] = {spec.name, spec.declared, &columns};
  io::fit_types(inputs, {.mentioned = query.mentioned_columns,
                         .count_errors = [&]() -> size_t {
                           return std::ranges::count(check().diagnostics, Severity::Error,
                                                     &Diagnostic::severity);
                         },
                         .roles =
                             [&] {
                               const CheckedQuery checked = check();
                               return checked.plan ? plan::input_roles(*checked.plan)
                                                   : std::vector<std::vector<ColumnRole>>();
                             }});
  return columns;
}

ColumnView view_of(const ArrowArray& array, const Columns::Column& column) {
  const size_t skipped = column.type == kBool ? 0 : array.offset * column.width();
  return {static_cast<const int64_t*>(array.buffers[1]) + skipped,
          static_cast<const uint8_t*>(array.buffers[0]),
          column.type == kString ? static_cast<const char*>(array.buffers[2]) : nullptr,
          array.offset};
}

}  // namespace

TextInput::TextInput(std::string_view request, std::shared_ptr<io::ByteStream> file) {
  FieldReader in(request);
  const Query query = read_query(in.text()).query;
  const size_t input_index = in.count();
  const QueryInput& input = query.inputs.at(input_index);
  spec_ = {.addresses = {in.text()},
           .options = read_options(in),
           .zone = query.zone,
           .mentioned = query.mentioned_columns};
  if (!input.name.empty()) spec_.name = input.name;
  for (const DeclaredColumn& column : input.columns) {
    spec_.declared.push_back({column.name, column.type});
  }
  for (size_t left = in.count(); left > 0; --left) value_columns_.push_back(in.text());
  std::vector<Type> types;
  for (size_t left = in.count(); left > 0; --left) {
    types.push_back(wanted_.emplace_back(io::Column{in.text(), in.type()}).type);
    is_used_.push_back(in.flag());
  }
  types.insert(types.end(), {kString, kString});
  rows_ = Columns(types);
  if (!file) {
    if (!wanted_.empty()) start_topic();
    return;
  }
  // Each file has its own sample, which need not show every field that the first one did.
  for (size_t index = 0; index < wanted_.size() && !spec_.options.no_header; ++index) {
    if (is_used_[index] && !io::find_name(names_of(spec_.declared), wanted_[index].name)) {
      spec_.declared.push_back(wanted_[index]);
    }
  }
  source_ = io::open_stream(spec_, std::move(file));
  source_->infer();
  if (!wanted_.empty()) {
    start_file();
  } else {
    inferred_ = fitted_columns(query, input_index, source_->columns(), spec_);
  }
}

std::string TextInput::describe() const {
  const std::vector<io::Column> columns = source_ ? inferred_ : topic_columns(spec_);
  FieldWriter out;
  out.count(columns.size());
  for (const io::Column& column : columns) {
    out.text(column.name);
    out.type(column.type == Type{} || column.type.kind >= TypeKind::Bytes ? kString : column.type);
  }
  return out.bytes();
}

void TextInput::start_file() {
  const std::vector<std::string> names = names_of(source_->columns());
  std::vector<io::ColumnUse> uses(names.size(), {.used = false});
  for (size_t index = 0; index < wanted_.size(); ++index) {
    const io::Column& column = wanted_[index];
    children_.push_back(is_used_[index] ? io::find_name(names, column.name) : std::nullopt);
    if (children_.back()) {
      uses[*children_.back()] = {column.type};
    } else if (is_used_[index] && !names.empty()) {
      throw io::Error(fmt::format("{} has no column {}, which the query reads", spec_.addresses[0],
                                  io::in_quotes(column.name)));
    }
  }
  source_->start(uses);
}

void TextInput::start_topic() {
  const io::ReadOptions& options = spec_.options;
  for (size_t index = 0; index < wanted_.size(); ++index) {
    io::Field& field =
        fields_.emplace_back(io::Field{.column = wanted_[index],
                                       .declared = true,
                                       .date_order = options.date_order,
                                       .use = {wanted_[index].type, is_used_[index]}});
    if (options.decimal_mark != 0) field.numbers = io::NumberStyle::with_mark(options.decimal_mark);
    children_.push_back(is_used_[index] ? std::optional(index) : std::nullopt);
  }
  decoder_.emplace(
      spec_, fields_,
      io::topic_layout(options.format.value_or(io::Format::JsonLines), value_columns_, spec_));
  if (const auto& missing = decoder_->missing(); !missing.empty()) {
    throw io::Error(fmt::format("the topic has no column {}, which the query reads",
                                io::in_quotes(missing[0])));
  }
}

const Columns& TextInput::read_file() {
  rows_.clear();
  while (rows_.rows == 0) {
    const io::Piece piece = source_->read();
    if (piece.kind == io::Piece::Kind::End) break;
    if (piece.kind == io::Piece::Kind::Rows) add_rows(*piece.rows);
    if (piece.kind == io::Piece::Kind::Bad) add_bad_row(*piece.bad);
  }
  return rows_;
}

const Columns& TextInput::read_message(const io::ReceivedMessage& message) {
  rows_.clear();
  chunk_->size = 0;
  chunk_->messages.clear();
  io::add_message(*chunk_, message);
  io::decode_messages(*decoder_, fields_, *chunk_);
  auto fault = chunk_->faults.begin();
  for (size_t row = 0; row < chunk_->rows; ++row) {
    if (fault != chunk_->faults.end() && fault->row == row) {
      const std::string& address = spec_.addresses[0];
      add_bad_row(
          {.file = fmt::format("{}[{}]", address.substr(address.rfind('/') + 1), message.partition),
           .line = message.offset,
           .column = fault->column,
           .reason = fault->reason,
           .text = std::string(chunk_->view(chunk_->spans[row]))});
      ++fault;
      continue;
    }
    add_rows(io::export_rows(chunk_, fields_, row, row + 1).get());
  }
  return rows_;
}

void TextInput::add_rows(const ArrowArray& rows) {
  const size_t first = rows_.rows;
  rows_.add_nulls(rows.length);
  for (size_t index = 0; index < children_.size(); ++index) {
    if (!children_[index]) continue;
    Columns::Column& column = rows_.columns[index];
    rows_.fill(column, first, view_of(*rows.children[*children_[index]], column));
  }
}

void TextInput::add_bad_row(const io::BadRow& bad) {
  const std::string column = bad.column.empty() ? "" : ": column " + io::in_quotes(bad.column);
  const std::string reason = fmt::format("{}:{}{}: {}", bad.file, bad.line, column, bad.reason);
  rows_.add_nulls(1);
  rows_.set(rows_.columns[wanted_.size()], rows_.rows - 1, Datum::of_text(reason));
  rows_.set(rows_.columns.back(), rows_.rows - 1, Datum::of_text(bad.text));
}

}  // namespace flowjit::flink
