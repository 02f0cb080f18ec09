#include "io/module.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <filesystem>

#include "io/error.h"

namespace flowjit::io {

void* load_module(std::string_view name, const char* entry, std::string_view what) {
  const std::string file = fmt::format("libflowjit_{}.so", name);
  std::error_code error;
  const auto folder = std::filesystem::read_symlink("/proc/self/exe", error).parent_path();
  if (error) throw Error(fmt::format("cannot find {}, as /proc is not mounted", file));
  // The wheel has all in one folder.
  auto path = folder / file;
  if (!std::filesystem::exists(path, error)) path = folder.parent_path() / "lib/flowjit" / file;
  void* handle = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  if (void* found = handle != nullptr ? dlsym(handle, entry) : nullptr) return found;
  throw Error(
      fmt::format("{} needs a plugin that does not load: {}; install flowjit again, with its "
                  "folder lib/flowjit",
                  what, dlerror()));
}

}  // namespace flowjit::io
