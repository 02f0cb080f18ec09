#pragma once

#include <cstddef>
#include <functional>

namespace flowjit {

// Threads that a host lends to an engine.
struct Threads {
  using Task = std::function<void(size_t index)>;

  size_t count = 1;
  // Runs a task for each index below `tasks`, and returns when all are done.
  std::function<void(size_t tasks, const Task&)> run;
};

}  // namespace flowjit
