#pragma once

#include <string>
#include <vector>

#include "io/job/settings.h"
#include "io/job/state_listing.h"

// The subcommands and their arguments. Each returns its exit status, or throws.
namespace flowjit::cli {

struct ExplainArguments {
  job::QuerySettings query;
  bool llvm = false;
  bool assembly = false;
};

struct CheckArguments {
  job::QuerySettings query;
  bool strict = false;
};

struct TestArguments {
  std::vector<std::string> paths;
  std::string filter;
  bool interpret = false;
  bool verbose = false;
};

struct FormatArguments {
  std::vector<std::string> paths;
  bool check = false;
};

int run_command(const job::Settings& arguments);
int explain_command(const ExplainArguments& arguments);
int check_command(const CheckArguments& arguments);
int check_against_command(job::Settings settings);
int state_command(const job::StateRequest& request);
int test_command(const TestArguments& arguments);
int format_command(const FormatArguments& arguments);
int repl_command(const job::QuerySettings& arguments);

}  // namespace flowjit::cli
