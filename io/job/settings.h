#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "io/source.h"

// What a job is asked to do. The command's options have the same names.
namespace flowjit::job {

// NAME=ADDRESS, or an address alone.
struct Binding {
  std::string name;
  std::string address;

  // An `=` after any of `/:.` is part of the address.
  static Binding parse(const std::string& text) {
    const size_t at = text.find_first_of("=/:.");
    if (at == std::string::npos || text[at] != '=') return {"", text};
    return {text.substr(0, at), text.substr(at + 1)};
  }
};

// A query, and where its rows come from.
struct QuerySettings {
  std::string path;                 // Of the query, unless there is `text`.
  std::optional<std::string> text;  // -e
  std::vector<std::string> params;  // NAME=VALUE
  std::vector<std::string> files;   // For the input that `inputs` leaves out.
  std::vector<std::string> inputs;  // NAME=SOURCE
  io::ReadOptions reading;
};

struct Settings {
  QuerySettings query;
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
  bool upgrade = false;
  std::set<uint32_t> discard;  // Stages, by their numbers in the checkpoint.

  bool stats = false;
  bool trace = false;
  std::optional<std::string> trace_key;
  std::string metrics;
};

}  // namespace flowjit::job
