#include "io/columnar/plugin.h"

#include "io/module.h"

namespace flowjit::io::columnar {

const Library& library() {
  static const Library* const loaded = reinterpret_cast<decltype(&flowjit_arrow_library)>(
      load_module("arrow", "flowjit_arrow_library", "Parquet or Arrow"))();
  return *loaded;
}

}  // namespace flowjit::io::columnar
