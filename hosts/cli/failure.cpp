#include "hosts/cli/failure.h"

#include <new>
#include <system_error>

#include "flowjit/flowjit.hpp"
#include "hosts/cli/console.h"
#include "io/error.h"

namespace flowjit::cli {
namespace {

bool is_wrong_use(const std::exception& error) {
  const auto* io_error = dynamic_cast<const io::Error*>(&error);
  return dynamic_cast<const UsageError*>(&error) != nullptr ||
         (io_error != nullptr && io_error->kind() == io::Error::Kind::Usage);
}

}  // namespace

bool is_closed_pipe(const std::exception& error) {
  const auto* io_error = dynamic_cast<const io::Error*>(&error);
  const auto* system_error = dynamic_cast<const std::system_error*>(&error);
  return (io_error != nullptr && io_error->kind() == io::Error::Kind::ClosedPipe) ||
         (system_error != nullptr && system_error->code() == std::errc::broken_pipe);
}

int guarded(const std::function<int()>& command) {
  try {
    return command();
  } catch (const Error& error) {
    const bool is_rendered = error.status() == FLOWJIT_WRONG_QUERY && !error.diagnostics().empty();
    is_rendered ? show_diagnostics(error.what()) : show_error(error.what());
    const bool is_wrong = error.status() == FLOWJIT_WRONG_QUERY || error.status() == FLOWJIT_MISUSE;
    return is_wrong ? kWrongUse : kFailed;
  } catch (const std::bad_alloc&) {
    show_error("out of memory");
    return kFailed;
  } catch (const std::exception& error) {
    // As after `| head`: the reader has all that it wants.
    if (is_closed_pipe(error)) return kDone;
    show_error(error.what());
    return is_wrong_use(error) ? kWrongUse : kFailed;
  }
}

}  // namespace flowjit::cli
