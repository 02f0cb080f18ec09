#include "io/job/typing.h"

#include <algorithm>

#include "embed/tools.h"
#include "io/job/values.h"

namespace flowjit::job {
namespace {

// Arrow's metadata: the number of pairs, then each key and value after its length.
std::string open_metadata() {
  std::string bytes;
  const auto put = [&](int32_t size) { bytes.append(reinterpret_cast<char*>(&size), sizeof size); };
  put(1);
  put(sizeof FLOWJIT_OPEN - 1);
  bytes += FLOWJIT_OPEN;
  put(0);
  return bytes;
}

}  // namespace

Error check_query(const flowjit_query* query, const Options& options) {
  flowjit_error* report = nullptr;
  flowjit_check(query, options.handle(), &report);
  return Error(report);
}

void describe_columns(Options& options, const std::string& input,
                      std::span<const io::Column> columns, bool open) {
  const OwnedSchema exported = io::schema_of(columns, Zone());
  ArrowSchema view = exported.get();
  const std::string metadata = open_metadata();
  if (open || columns.empty()) view.metadata = metadata.data();
  options.schema(view, input);
}

void fit_columns(const flowjit_query* query, std::span<const io::TypedInput> inputs,
                 Options& options, bool open) {
  const auto describe = [&] {
    for (const io::TypedInput& input : inputs) {
      if (input.columns != nullptr) describe_columns(options, input.name, *input.columns, open);
    }
  };
  const flowjit_query_info& info = *flowjit_query_describe(query);
  io::fit_types(inputs, {.mentioned = {info.mentions, info.mentions + info.mention_count},
                         .count_errors =
                             [&] {
                               describe();
                               return count_errors(check_query(query, options));
                             },
                         .roles =
                             [&] {
                               describe();
                               return embed::input_roles(query, options.handle());
                             }});
  describe();
}

Error check_with_inputs(const flowjit_query* query, Inputs& inputs, Options& options) {
  std::vector<io::TypedInput> typed;
  for (Input& input : inputs) {
    typed.push_back({input.name,
                     declared_columns(*flowjit_query_describe(query)->inputs[typed.size()]),
                     input.source ? &input.columns : nullptr});
  }
  fit_columns(query, typed, options);
  return check_query(query, options);
}

size_t count_errors(const Error& report) {
  return std::ranges::count(report.diagnostics(), false, &flowjit_diagnostic::is_warning);
}

}  // namespace flowjit::job
