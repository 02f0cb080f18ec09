#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/operators/ordered_join.h"

namespace flowjit::operators {

// `asof forward` and `nearest`. Right rows go to a ring for their key as soon as they are in time
// order. The first left row searches its key's ring, and if that does not settle it, it waits with
// all the others for a row of its key or for the right side to pass its reach.
class ForwardJoin final : public OrderedJoin {
 public:
  ForwardJoin(Environment& environment, const ForwardSpec& spec)
      : OrderedJoin(environment, spec, environment.make_cursor<ForwardCursor>(spec)),
        forward_(spec) {}

  std::byte* hold(size_t side, int64_t time) override;
  void answer_early() override;
  void note_admission(int64_t now) override;

  // Of a ring that is full, it drops the rows that no left row from `now` on can use.
  void trim(std::byte* entry, int64_t now);

 private:
  // All is done by `answer_early`.
  int64_t next_due() const override { return kAfterAll; }
  void run_due(int64_t /*now*/) override {}

  ForwardCursor& search() const { return static_cast<ForwardCursor&>(cursor_); }
  int64_t give_settled_rows();
  int64_t oldest_useful(int64_t now) const;

  const ForwardSpec& forward_;
};

}  // namespace flowjit::operators
