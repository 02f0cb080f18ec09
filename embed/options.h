#pragma once

#include <array>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "compiler/check/query.h"
#include "embed/failure.h"
#include "embed/tools.h"
#include "runtime/engine.h"

struct flowjit_options {
  struct NamedSchema {
    std::string input;
    flowjit::Schema schema;
  };

  struct Categories {
    size_t input;
    std::string column;
    std::vector<flowjit::Value> values;
  };

  flowjit_options() { settings[FLOWJIT_OPTIMIZE] = settings[FLOWJIT_THREADS] = 1; }

  flowjit::QueryText query{.file_name = "<query>"};  // But for its text.
  std::vector<std::shared_ptr<const flowjit::HostFunction>> functions;
  std::vector<NamedSchema> schemas;
  std::vector<std::string> outputs;
  std::optional<std::string> default_zone;
  std::vector<Categories> categories;
  std::array<int64_t, FLOWJIT_EXPECTED_ROWS + 1> settings{};
  std::set<flowjit::StageId> discard;
  flowjit::Workers* lent_workers = nullptr;
  size_t forced_morsel_rows = 0;
  flowjit::embed::ResultShapes result_shapes;
  std::optional<flowjit::embed::Failure> failure;  // Of the first setter that failed.

  bool is_on(flowjit_setting setting) const { return settings.at(setting) != 0; }
};

namespace flowjit::embed {

// The defaults for null. Throws what a setter could not report.
const flowjit_options& read_options(const flowjit_options* options);

}  // namespace flowjit::embed
