#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "tests/bench/by_hand.h"
#include "tests/bench/data.h"

namespace bench {

// The inputs of a query, in its order.
using Tables = std::vector<Table>;

enum class Dataset : uint8_t { Events, ManyKeys, Disordered, Nullable, Ads, Quotes, Bids, Sellers };

// Nexmark's are read from `folder`.
Tables make_dataset(Dataset dataset, size_t rows, const std::string& folder);

// Its results have a `total`, an `n` or both, and a `key` if it is keyed.
struct Job {
  std::string name;
  Dataset dataset = Dataset::Events;
  std::string query;
  // The same with a window 100 times as long. Jobs that have one are run in every variation.
  std::string longer_query;
  std::function<void(const Tables&, const by_hand::Receiver&)> by_hand;
};

const std::vector<Job>& jobs();

}  // namespace bench
