#include "io/job/widener.h"

#include <fmt/format.h>

#include "embed/tools.h"
#include "io/formats/escape.h"
#include "io/inference/field.h"
#include "io/job/typing.h"
#include "io/job/values.h"

namespace flowjit::job {
namespace {

std::string first_line(std::string_view text) {
  return std::string(text.substr(0, text.find('\n')));
}

std::string change_text(const io::WiderColumn& wider) {
  if (!wider.new_name.empty()) return "is added";
  return "widens to " + (wider.needs_nanos ? "nanoseconds" : type_name(wider.type));
}

}  // namespace

void Widener::answer(size_t input, const io::Piece& offer) {
  io::Source& source = *inputs_[input].source;
  std::vector<io::Column>& columns = inputs_[input].columns;
  const std::vector<io::Column> before = columns;
  for (const io::WiderColumn& wider : offer.offer) {
    if (!wider.new_name.empty()) columns.push_back({wider.new_name});
    columns[wider.index].type = wider.type;
    columns[wider.index].finer_than_micros |= wider.needs_nanos;
  }
  if (std::string why = try_to_widen(input, offer.offer); !why.empty()) {
    columns = before;
    return source.refuse_offer(std::move(why));
  }
  inputs_.show_notes();
  for (const io::WiderColumn& wider : offer.offer) {
    host_.show_note(fmt::format("{}: column {} {}", source.describe(offer.first_label),
                                io::in_quotes(columns[wider.index].name), change_text(wider)));
  }
  source.accept_offer();
  find_roles();
  inputs_.retype(*program_);
  outputs_.retype(*program_);
}

std::string Widener::try_to_widen(size_t input, std::span<const io::WiderColumn> offer) {
  for (const Input& each : inputs_) describe_columns(options_, each.name, each.columns);
  const Error report = check_query(query_.handle(), options_);
  for (const flowjit_diagnostic* diagnostic : report.diagnostics()) {
    if (!diagnostic->is_warning)
      return fmt::format("the query would have to change too: {}", diagnostic->message);
  }
  auto wider = std::make_shared<const Program>(query_, options_);
  for (const io::WiderColumn& column : offer) {
    const flowjit_column& compiled = *wider->inputs()[input]->columns[column.index];
    const Type type = base_type(compiled.type);
    if (!compiled.is_used) return "the query has no use for it";
    if (type != column.type) return "the query needs " + a_type(type);
    if (column.needs_nanos && !wider->info().counts_nanoseconds)
      return "the query counts in microseconds";
  }
  if (std::string why = outputs_.why_fixed(*wider); !why.empty()) return why;
  flowjit_error* failure = nullptr;
  if (flowjit_widen(instance_.handle(), wider->handle(), &failure) != FLOWJIT_OK) {
    const Error error(failure);
    if (error.status() != FLOWJIT_BAD_SNAPSHOT) throw Error(error);
    return "the run's state cannot follow: " + first_line(error.what());
  }
  program_ = std::move(wider);
  return {};
}

// They depend on the types, and a resumed run would find them anew.
void Widener::find_roles() {
  const auto roles = embed::input_roles(query_.handle(), options_.handle());
  for (size_t input = 0; input < roles.size(); ++input) {
    std::vector<io::Column>& columns = inputs_[input].columns;
    for (size_t index = 0; index < columns.size(); ++index)
      columns[index].roles = roles[input][index].roles;
  }
}

Rows Widener::with_current_types(Rows rows) const {
  if (!program_) return rows;
  return {{program_, program_->handle()}, rows.output(), rows.arrow()};
}

}  // namespace flowjit::job
