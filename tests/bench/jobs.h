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

enum class Dataset : uint8_t { Events, ManyKeys, Ads, Quotes, Bids, Sellers, AuctionsAndPeople };
enum class Flaw : uint8_t { None, Disorder, Nulls };

// Nexmark's are read from `folder`.
Tables make_dataset(Dataset dataset, size_t rows, const std::string& folder);
void add_flaw(Tables& tables, Flaw flaw);

// Its results have a `total`, an `n` or both, and a `key` if it is keyed.
struct Job {
  std::string name;
  Dataset dataset = Dataset::Events;
  std::string query;
  std::string longer_query;  // The same with a window 100 times as long, if that makes sense.
  std::function<void(const Tables&, const by_hand::Receiver&)> by_hand;
};

const std::vector<Job>& jobs();

}  // namespace bench
