#include "runtime/machine/key_prefetch.h"

#include <array>
#include <numeric>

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
  // A record is taken for the row's if their keys end in the same word. The others try the next
  // slot.
  constexpr size_t kLine = 64;
  constexpr size_t kMostSlots = 4;
  const size_t size = std::min(table.layout().size(), 4 * kLine);
  const size_t stride = size_of(state::storage_of(keys.back().type)) / sizeof(uint64_t);
  const auto* const last_words =
      static_cast<const uint64_t*>(batch.columns[keys.back().index].values) + (begin + 1) * stride -
      1;
  std::array<uint16_t, kPrefetchedRows> open;
  std::iota(open.begin(), open.end(), 0);
  std::array<state::Ref, kPrefetchedRows + 1> refs;
  size_t found = 0;
  for (size_t left = rows, tried = 0; left != 0 && tried < kMostSlots; ++tried) {
    const auto ref_of = [&](size_t row) { return table.slots[(hashes[row] + tried) & table.mask]; };
    size_t kept = 0;
    for (const uint16_t row : std::span(open).first(left)) {
      open[kept] = row;
      kept += ref_of(row) != 0 ? 1 : 0;
    }
    for (const uint16_t row : std::span(open).first(kept)) {
      for (size_t at = 0; at < size; at += kLine) __builtin_prefetch(table.at(ref_of(row)) + at);
      __builtin_prefetch(table.at(ref_of(row)) + size - 1);
    }
    left = 0;
    for (const uint16_t row : std::span(open).first(kept)) {
      const auto* const words =
          reinterpret_cast<const uint64_t*>(table.at(refs[found] = ref_of(row)));
      const size_t is_its =
          words[table.layout().key_words() - 1] == last_words[row * stride] ? 1 : 0;
      found += is_its;
      open[left] = row;
      left += 1 - is_its;
    }
  }
  if (!table.layout().owns_memory()) return;
  for (const state::Ref ref : std::span(refs).first(found))
    table.layout().prefetch_owned(table.at(ref));
}

}  // namespace flowjit::operators
