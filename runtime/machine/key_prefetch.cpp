#include "runtime/machine/key_prefetch.h"

#include <array>

#include "runtime/columns/packed_text.h"

namespace flowjit::operators {

bool is_worth_prefetching(const state::KeyTable& table) {
  constexpr size_t kCacheBytes = size_t{1} << 20;
  constexpr size_t kOwnedBytes = 32;  // A guess.
  const state::Layout& layout = table.layout();
  return table.size() * (layout.size() + (layout.owns_memory() ? kOwnedBytes : 0)) +
             table.mask * sizeof(state::Ref) >=
         kCacheBytes;
}

void prefetch_keys(const state::KeyTable& table, std::span<const InputSpec::Column> keys,
                   const Batch& batch, size_t begin, size_t end) {
  const size_t rows = end - begin;
  const uint64_t multiplier = table.multiplier;
  // A null or a NaN may hash otherwise, and is then merely not fetched.
  std::array<uint64_t, kPrefetchedRows> hashes{};
  for (const auto [index, type] : keys) {
    const auto* const words = static_cast<const uint64_t*>(batch.columns[index].values);
    if (state::storage_of(type) == state::Storage::Word) {
      for (size_t row = 0; row < rows; ++row) {
        hashes[row] = state::KeyTable::mix(hashes[row], words[begin + row], multiplier);
      }
      continue;
    }
    const uint64_t is_text = type == kString ? 1 : 0;
    for (size_t row = 0; row < rows; ++row) {
      const uint64_t tail = words[2 * (begin + row) + 1];
      const uint64_t head = words[2 * (begin + row)] & ((tail >> 63 & is_text) - 1);
      hashes[row] = state::KeyTable::mix(state::KeyTable::mix(hashes[row], head, multiplier), tail,
                                         multiplier);
    }
  }
  for (uint64_t& hash : std::span(hashes).first(rows)) {
    __builtin_prefetch(table.slots + (hash >>= table.shift));
  }
  std::array<state::Ref, kPrefetchedRows> refs;
  size_t found = 0;
  for (size_t row = 0; row < rows; ++row) {
    refs[found] = table.slots[hashes[row]];
    found += refs[found] != 0 ? 1 : 0;
  }
  constexpr size_t kLine = 64;
  const size_t size = std::min(table.layout().size(), 4 * kLine);
  for (const state::Ref ref : std::span(refs).first(found)) {
    for (size_t at = 0; at < size; at += kLine) __builtin_prefetch(table.at(ref) + at);
    __builtin_prefetch(table.at(ref) + size - 1);
  }
  if (!table.layout().owns_memory()) return;
  for (const state::Ref ref : std::span(refs).first(found))
    table.layout().prefetch_owned(table.at(ref));
}

}  // namespace flowjit::operators
