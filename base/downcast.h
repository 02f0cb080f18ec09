#pragma once

#include <cassert>

namespace flowjit {

// A static_cast that checked builds verify.
template <typename Derived, typename Base>
Derived& downcast(Base& base) {
  assert(dynamic_cast<Derived*>(&base) != nullptr);
  return static_cast<Derived&>(base);
}

}  // namespace flowjit
