#include "io/job/sampling.h"

#include "embed/options.h"
#include "io/job/typing.h"

namespace flowjit::job {
namespace {

class SilentHost : public Host {
 public:
  void show_note(std::string_view) override {}
  void show_warning(std::string_view) override {}
  void show_error(std::string_view) override {}
  void clear_status() override {}
  bool is_asked_to_stop() const override { return false; }
};

}  // namespace

CheckOptions options_from_sample(const flowjit_query* query, const QuerySettings& settings) {
  SilentHost host;
  Inputs inputs(query, settings, /*needs_data=*/false, host);
  inputs.open(nullptr);
  inputs.infer();
  Options options;
  check_with_inputs(query, inputs, options);
  return query->parsed->check_options(embed::read_options(options.handle()));
}

}  // namespace flowjit::job
