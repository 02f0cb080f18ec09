#pragma once

namespace flowjit::lsp {

// Speaks the Language Server Protocol on stdin and stdout. Gives whether the editor asked it to
// shut down before the end.
bool serve();

}  // namespace flowjit::lsp
