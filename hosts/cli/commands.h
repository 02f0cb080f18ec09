#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/source.h"

// The subcommands and their arguments. Each returns its exit status, or throws.
namespace flowjit::cli {

// A query, and where its rows come from.
struct QueryArguments {
  std::string path;                 // Of the query, unless there is `text`.
  std::optional<std::string> text;  // -e
  std::vector<std::string> params;  // NAME=VALUE
  std::vector<std::string> files;   // For the input that `inputs` leaves out.
  std::vector<std::string> inputs;  // NAME=SOURCE
  io::ReadOptions reading;
};

struct RunArguments {
  QueryArguments query;
  std::vector<std::string> outputs;  // [NAME=]SINK
  std::optional<io::Format> format;
  bool escape_formulas = false;
  std::string rejects;
  std::string plot;
  std::optional<uint64_t> most_rows;  // Of the main output; the rest are only counted.

  bool batch = false;
  int threads = 0;  // 0: one for each core.
  bool interpret = false;
  uint64_t memory_limit = 0;
  std::string checkpoint;
  int64_t checkpoint_every = 5'000'000;
  bool standby = false;
  bool trust_checkpoint = false;

  bool stats = false;
  bool trace = false;
  std::optional<std::string> trace_key;
  std::string metrics;
};

struct ExplainArguments {
  QueryArguments query;
  bool llvm = false;
  bool assembly = false;
};

struct CheckArguments {
  QueryArguments query;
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

int run_command(const RunArguments& arguments);
int explain_command(const ExplainArguments& arguments);
int check_command(const CheckArguments& arguments);
int test_command(const TestArguments& arguments);
int format_command(const FormatArguments& arguments);
int repl_command(const QueryArguments& arguments);

}  // namespace flowjit::cli
