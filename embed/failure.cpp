#include "embed/failure.h"

#include <algorithm>
#include <new>

#include "base/buffer.h"
#include "runtime/engine.h"

namespace flowjit::embed {
namespace {

struct OwnedError : flowjit_error {
  Strings strings;
  InfoList<flowjit_diagnostic> list;
};

constexpr const char* kNoMemory = "out of memory";

// Stands in for an error that there is no memory to make. Nothing writes to it.
flowjit_error no_memory{FLOWJIT_OUT_OF_MEMORY, kNoMemory, kNoMemory, FLOWJIT_NONE};

flowjit_error* make_error(const Failure& failure) {
  auto error = std::make_unique<OwnedError>();
  error->status = failure.status;
  error->detail = error->strings.keep(failure.detail);
  error->text = failure.row.empty() ? error->detail
                                    : error->strings.keep(failure.row + ": " + failure.detail);
  error->input = failure.input;
  error->label = failure.label;
  if (failure.sources) describe(failure.diagnostics, *failure.sources, error->strings, error->list);
  error->diagnostics = error->list.data();
  error->diagnostic_count = error->list.size();
  return error.release();
}

}  // namespace

void misuse(std::string message) { throw Failure{FLOWJIT_MISUSE, std::move(message)}; }

Failure query_failure(std::vector<Diagnostic> diagnostics,
                      std::shared_ptr<const SourceSet> sources) {
  std::string text;
  for (const Diagnostic& diagnostic : diagnostics) text += render(diagnostic, *sources);
  if (text.ends_with('\n')) text.pop_back();
  const flowjit_status status = has_errors(diagnostics) ? FLOWJIT_WRONG_QUERY : FLOWJIT_OK;
  return {status, std::move(text), std::move(diagnostics), std::move(sources)};
}

void describe(std::span<const Diagnostic> diagnostics, const SourceSet& sources, Strings& strings,
              InfoList<flowjit_diagnostic>& list) {
  for (const Diagnostic& diagnostic : diagnostics) {
    const Location location = sources.locate(diagnostic.span);
    list.add({.is_warning = diagnostic.severity == Severity::Warning,
              .message = strings.keep(diagnostic.message),
              .rendered = strings.keep(render(diagnostic, sources)),
              .file = strings.keep(std::string(location.file)),
              .line = location.line,
              .column = location.column,
              .begin = diagnostic.span.begin,
              .end = diagnostic.span.end,
              .kind = strings.keep(std::string(kind_name(diagnostic.kind)))});
  }
}

Failure current_failure() {
  try {
    throw;
  } catch (const Failure& failure) {
    return failure;
  } catch (const SnapshotError& error) {
    return {FLOWJIT_BAD_SNAPSHOT, error.what()};
  } catch (const std::bad_alloc&) {
    return {FLOWJIT_OUT_OF_MEMORY, kNoMemory};
  } catch (const std::exception& error) {
    return {FLOWJIT_INTERNAL, std::string("internal error: ") + error.what()};
  } catch (...) {
    return {FLOWJIT_STOPPED, "a callback threw an exception"};
  }
}

flowjit_status report_current_failure(flowjit_error** error) noexcept {
  try {
    const Failure failure = current_failure();
    if (error != nullptr) *error = make_error(failure);
    return failure.status;
  } catch (...) {
    if (error != nullptr) *error = &no_memory;
    return FLOWJIT_OUT_OF_MEMORY;
  }
}

flowjit_text give_text(std::string_view text) {
  Buffer<char> buffer;
  buffer.reserve(text.size() + 1);
  char* const data = std::move(buffer).release();
  *std::copy(text.begin(), text.end(), data) = '\0';
  return {data, text.size()};
}

}  // namespace flowjit::embed

const char* flowjit_version() { return FLOWJIT_VERSION; }

void flowjit_error_free(flowjit_error* error) {
  if (error != &flowjit::embed::no_memory) delete static_cast<flowjit::embed::OwnedError*>(error);
}

void flowjit_text_free(flowjit_text* text) {
  if (text != nullptr) std::free(const_cast<char*>(std::exchange(*text, {}).data));
}
