#pragma once

#include <memory>
#include <span>
#include <string>

#include "io/job/inputs.h"
#include "io/job/outputs.h"

namespace flowjit::job {

// Moves a running job to the wider types that a source offers, if all its parts can follow.
class Widener {
 public:
  // `options` are those that the running program was compiled with.
  Widener(const Query& query, Options& options, Instance& instance, Inputs& inputs,
          Outputs& outputs, Host& host)
      : query_(query),
        options_(options),
        instance_(instance),
        inputs_(inputs),
        outputs_(outputs),
        host_(host) {}

  void answer(size_t input, const io::Piece& offer);
  // An Instance describes its results by the program that it began with.
  Rows with_current_types(Rows rows) const;

 private:
  // Gives why not, or nothing.
  std::string try_to_widen(size_t input, std::span<const io::WiderColumn> offer);
  void find_roles();

  const Query& query_;
  Options& options_;
  Instance& instance_;
  Inputs& inputs_;
  Outputs& outputs_;
  Host& host_;
  std::shared_ptr<const Program> program_;  // Once it has widened.
};

}  // namespace flowjit::job
