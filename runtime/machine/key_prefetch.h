#pragma once

#include "runtime/columns/batch.h"
#include "runtime/operators/spec.h"
#include "runtime/state/key_table.h"

namespace flowjit::operators {

inline constexpr size_t kPrefetchedRows = 256;

// Whether the table has outgrown a core's own cache.
bool is_worth_prefetching(const state::KeyTable& table);

// Fetches what rows [begin, end) will touch: their slots, then their records, and then what those
// own. The loads of one step do not wait for each other, as those of one row must.
void prefetch_keys(const state::KeyTable& table, std::span<const InputSpec::Column> keys,
                   const Batch& batch, size_t begin, size_t end);

}  // namespace flowjit::operators
