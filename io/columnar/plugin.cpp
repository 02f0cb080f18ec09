#include "io/columnar/plugin.h"

#include <dlfcn.h>
#include <fmt/core.h>

#include <filesystem>

#include "io/error.h"

namespace flowjit::io::columnar {
namespace {

const Library* load() {
  constexpr const char* kName = "libflowjit_arrow.so";
  std::error_code error;
  const auto folder = std::filesystem::read_symlink("/proc/self/exe", error).parent_path();
  if (error) throw Error(fmt::format("cannot find {}, as /proc is not mounted", kName));
  // The wheel has all in one folder.
  auto path = folder / kName;
  if (!std::filesystem::exists(path, error)) path = folder.parent_path() / "lib/flowjit" / kName;
  void* handle = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  void* entry = handle != nullptr ? dlsym(handle, "flowjit_arrow_library") : nullptr;
  if (entry == nullptr) {
    throw Error(fmt::format(
        "Parquet and Arrow need a plugin that does not load: {}; install flowjit again, with its "
        "folder lib/flowjit",
        dlerror()));
  }
  return reinterpret_cast<decltype(&flowjit_arrow_library)>(entry)();
}

}  // namespace

const Library& library() {
  static const Library* const loaded = load();
  return *loaded;
}

}  // namespace flowjit::io::columnar
