#include "tests/bench/jobs.h"

#include <fstream>
#include <iterator>

namespace bench {
namespace {

constexpr int64_t kHour = 3600 * kSecond;

std::string keyed(const std::string& stage) { return "time ts\nkey by key\n" + stage; }

std::string with_own_trigger(const std::string& size, const std::string& count) {
  return R"(
    trigger count_with_timeout(max: int) {
      state seen: int = 0 merge sum
      on element {
        seen += 1
        if seen >= max { seen = 0; fire_and_purge }
      }
      on event_time { seen = 0; fire_and_purge }
    }
  )" + keyed("window tumble " + size + " trigger count_with_timeout(" + count +
             ") total = sum(value)");
}

constexpr const char* kYahoo = R"(
  table ads(ad_id: int, campaign_id: int)
  from ad_events
  time ts
  where event_type == "view"
  join ads on ad_id == ads.ad_id
  key by key = campaign_id
  window tumble 10s n = count()
)";

constexpr const char* kAsof = R"(
  from quotes | time ts | into prices
  from events
  time ts
  left join prices on key == prices.key asof
  select key, total = prices.value
)";

// Nexmark's q8 on the one stream that Flink is given, where an auction's name is -1.
constexpr const char* kNewSellers = R"(
  time ts
  key by key = id
  window tumble 10s name = max(name), n = count(where name < 0)
  where name >= 0 and n > 0
)";

Job small_then_large(const std::string& name, Dataset dataset) {
  return {.name = name,
          .dataset = dataset,
          .query = keyed(R"(
            process {
              state small: time
              state forget: timer
              on element {
                if value > 90 and small is not null { emit total = value, after = small }
                if value < 10 { small = now; forget = now + 1m } else { clear }
              }
              on forget { clear }
            })"),
          .by_hand = [](const Tables& in, auto& out) {
            by_hand::small_then_large(in[0], 10, 90, 60 * kSecond, out);
          }};
}

Job failures(const std::string& name, Dataset dataset) {
  return {.name = name,
          .dataset = dataset,
          .query = keyed("match failed(value < 30){3} then passed(value >= 30) within 5m "
                         "with since = min(failed.ts), total = passed.value")};
}

Job nexmark(const std::string& name, Dataset dataset, const std::string& key_and_n) {
  std::ifstream file(FLOWJIT_SOURCE_DIR "/examples/nexmark/" + name.substr(0, name.find('_')) +
                     ".flow");
  const std::string query(std::istreambuf_iterator<char>(file), {});
  return {.name = name, .dataset = dataset, .query = query + "let " + key_and_n};
}

}  // namespace

Tables make_dataset(Dataset dataset, size_t rows, const std::string& folder) {
  if (dataset == Dataset::Bids) return {load(folder, "bids", {"ts", "auction", "bidder", "price"})};
  if (dataset == Dataset::Sellers) return {load(folder, "sellers", {"ts", "id", "name"})};
  if (dataset == Dataset::AuctionsAndPeople) {
    return {load(folder, "auctions", {"ts", "seller"}),
            load(folder, "people", {"ts", "id", "name"})};
  }
  Tables tables;
  if (dataset == Dataset::Ads) {
    tables.push_back(make_ads());
    tables.push_back(make_ad_events(rows));
    return tables;
  }
  if (dataset == Dataset::Quotes) {
    tables.push_back(make_events("quotes", rows / 5, 1000, 5 * kRowSpacing));
  }
  tables.push_back(dataset == Dataset::ManyKeys ? make_events("many_keys", rows, rows / 10)
                                                : make_events("events", rows, 1000));
  return tables;
}

void add_flaw(Tables& tables, Flaw flaw) {
  for (Table& table : tables) {
    for (Column& column : table.columns) {
      if (flaw == Flaw::Disorder && column.name == "ts") disorder(column);
      if (flaw == Flaw::Nulls && column.name == "value") add_nulls(column);
    }
  }
}

const std::vector<Job>& jobs() {
  static const std::vector<Job> all{
      {.name = "count_timeout",
       .query = keyed("window count 1000 timeout 1d fire_and_purge total = sum(value)"),
       .longer_query = keyed("window count 100000 timeout 100d fire_and_purge total = sum(value)"),
       .by_hand = [](const Tables& in,
                     auto& out) { by_hand::count_or_timeout(in[0], 1000, 24 * kHour, out); }},
      {.name = "own_trigger",
       .query = with_own_trigger("1d", "1000"),
       .longer_query = with_own_trigger("100d", "100000")},
      {.name = "tumble",
       .query = keyed("window tumble 10s total = sum(value), n = count()"),
       .longer_query = keyed("window tumble 1000s total = sum(value), n = count()"),
       .by_hand = [](const Tables& in, auto& out) { by_hand::tumble(in[0], 10 * kSecond, out); }},
      {.name = "many_keys",
       .dataset = Dataset::ManyKeys,
       .query = keyed("window tumble 1h total = sum(value), n = count()"),
       .longer_query = keyed("window tumble 100h total = sum(value), n = count()"),
       .by_hand = [](const Tables& in, auto& out) { by_hand::tumble(in[0], kHour, out); }},
      {.name = "hop",
       .query = keyed("window hop 1m slide 1s total = sum(value)"),
       .longer_query = keyed("window hop 100m slide 1s total = sum(value)")},
      {.name = "session",
       .query = keyed("window session 400ms total = sum(value)"),
       .longer_query = keyed("window session 40s total = sum(value)")},
      {.name = "rolling_sum",
       .query = "rolling 10 total = sum(value) | select total",
       .longer_query = "rolling 1000 total = sum(value) | select total"},
      {.name = "rolling_max",
       .query = "rolling 1000 total = max(value) | select total",
       .longer_query = "rolling 100000 total = max(value) | select total"},
      {.name = "rolling_avg",
       .query = keyed("rolling 1m total = avg(value) | select key, total"),
       .longer_query = keyed("rolling 100m total = avg(value) | select key, total")},
      {.name = "yahoo",
       .dataset = Dataset::Ads,
       .query = kYahoo,
       .by_hand = [](const Tables& in,
                     auto& out) { by_hand::views_by_campaign(in[1], in[0], 10 * kSecond, out); }},
      {.name = "asof", .dataset = Dataset::Quotes, .query = kAsof},
      nexmark("q5", Dataset::Bids, "key = auction, n = bid_count"),
      nexmark("q7", Dataset::Bids, "key = auction, n = price"),
      {.name = "q8", .dataset = Dataset::Sellers, .query = kNewSellers},
      nexmark("q8_two_inputs", Dataset::AuctionsAndPeople, "key = id, n = opened"),
      nexmark("q11", Dataset::Bids, "key = bidder, n = bid_count"),
      small_then_large("small_large", Dataset::Events),
      small_then_large("small_large_many", Dataset::ManyKeys),
      failures("failures", Dataset::Events),
      failures("failures_many", Dataset::ManyKeys),
      nexmark("cep0", Dataset::Bids, "key = auction, n = falls"),
      nexmark("cep1", Dataset::Bids, "key = auction, total = mean"),
      nexmark("cep2", Dataset::Bids, "key = auction, total = mean"),
      nexmark("cep3", Dataset::Bids, "key = auction, n = fall"),
  };
  return all;
}

}  // namespace bench
