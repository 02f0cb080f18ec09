#include "hosts/cli/failure.h"

#include <new>

#include "hosts/cli/console.h"
#include "io/error.h"
#include "io/job/library.h"

namespace flowjit::cli {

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
    if (io::is_closed_pipe(error)) return kDone;
    show_error(error.what());
    const auto* ours = dynamic_cast<const io::Error*>(&error);
    return ours != nullptr && ours->kind() == io::Error::Kind::Usage ? kWrongUse : kFailed;
  }
}

}  // namespace flowjit::cli
