#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "runtime/operators/operator.h"
#include "runtime/state/key_table.h"
#include "runtime/state/ring.h"

namespace flowjit::operators {

// The horizons of the keys that a stage has freed, so that it can still tell which of their rows
// are late. While all rows come in order nobody asks, so the last ones are only logged. From the
// first row that is behind the watermark they go in a table.
//
// Memory stays flat, as the oldest are dropped once there are many and they lie further back than
// any row has. Then the floor rises to them: a row behind it is late whatever its key, since that
// may be one of them.
class ForgottenKeys {
 public:
  static constexpr size_t kRemembered = 65'536;

  ForgottenKeys(const KeyMarks& spec, state::Meter& meter)
      : spec_(spec), meter_(meter), table_(spec.mark, meter) {}
  ForgottenKeys(const ForgottenKeys&) = delete;
  ForgottenKeys& operator=(const ForgottenKeys&) = delete;
  ~ForgottenKeys() { shrink(); }

  void note(const std::byte* key, int64_t horizon);
  // Null unless all that `note` would do is to raise the floor to the oldest mark, and replace it.
  state::Ring* full_log();
  int64_t& floor() { return floor_; }
  // Of a row whose key has no entry.
  bool is_late(const std::byte* key, int64_t time, int64_t watermark);
  // How far behind the watermark rows can be expected.
  int64_t margin() const { return saturated(Int128{disorder_} * 4); }
  void shrink();

  // With the keys of `idle` entries, which are not saved themselves.
  void save(snapshot::Writer& writer,
            std::span<const std::pair<const std::byte*, int64_t>> idle = {}) const;
  void restore(const snapshot::Reader& reader, int64_t watermark);

 private:
  void remember(const std::byte* key, int64_t horizon);
  void empty_log();
  void drop_oldest();

  const KeyMarks& spec_;
  state::Meter& meter_;
  state::Ring log_{};
  state::KeyTable table_;
  size_t table_limit_ = 2 * kRemembered;
  int64_t floor_ = kBeforeAll;
  int64_t disorder_ = 0;  // The furthest that a row has been behind.
};

}  // namespace flowjit::operators
