// flowjit_bench [--rows=N] [--data=FOLDER] [--dump=FOLDER] [--explain=JOB] [Google Benchmark's
// options]
//
// A benchmark is named JOB/PEER or JOB/VARIATION. run.py compares them with the other peers,
// and leaves Nexmark's events in the data folder.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <limits>
#include <map>

#include "tests/bench/driver.h"

namespace bench {
namespace {

size_t row_count = 10'000'000;
std::string data_folder = FLOWJIT_SOURCE_DIR "/build/bench-data";

// Of CPU time.
double seconds_since(std::clock_t start) {
  return static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

// They last until other tables are asked for.
Tables& tables_of(Dataset dataset, Flaw flaw = Flaw::None) {
  static std::pair<Dataset, Flaw> made;
  static Tables tables;
  if (tables.empty() || made != std::pair(dataset, flaw)) {
    tables.clear();
    tables = make_dataset(dataset, row_count, data_folder);
    add_flaw(tables, flaw);
    made = {dataset, flaw};
  }
  return tables;
}

void report(benchmark::State& state, const Digest& digest, size_t rows) {
  state.SetItemsProcessed(state.iterations() * static_cast<int64_t>(rows));
  state.counters["results"] = static_cast<double>(digest.rows);
  if (digest.checksum != 0) state.counters["checksum"] = digest.checksum;
}

void report_state(benchmark::State& state, flowjit::Instance& instance) {
  const flowjit_stats& stats = instance.stats();
  double bytes = 0;
  double keys = 0;
  for (const flowjit_stage_stats* stage : std::span(stats.stages, stats.stage_count)) {
    bytes += static_cast<double>(stage->bytes);
    keys += static_cast<double>(stage->keys);
  }
  state.counters["state_bytes"] = bytes;
  state.counters["state_keys"] = keys;
}

// One way to run a query. Timed runs only count the results; an untimed one reads them all.
class Trial {
 public:
  Trial(std::string query, Dataset dataset, Flaw flaw = Flaw::None)
      : query_(std::move(query)), dataset_(dataset), flaw_(flaw) {}

  void (*feeder)(flowjit::Instance&, const Tables&) = feed;
  int passes = 1;  // Over the rows, each later in time than the one before.
  bool is_compared = false;

  void operator()(benchmark::State& state) {
    Tables& tables = tables_of(dataset_, flaw_);
    const auto start = std::clock();
    const flowjit::Program program = compile(query_, tables);
    state.counters["compile_seconds"] = seconds_since(start);
    warm_up(program, tables);
    for (auto _ : state) run(state, program, tables);
    report(state, digest_, passes * row_count);
  }

 private:
  // The loops for nulls and for large tables are compiled when rows first need them.
  void warm_up(const flowjit::Program& program, const Tables& tables) {
    const bool reads_results = is_compared && digest_.checksum == 0;
    flowjit::Instance instance(program);
    instance.on_result([&](const flowjit::Rows& rows) {
      if (reads_results) weigh(rows, digest_);
    });
    feeder(instance, tables);
    instance.finish();
  }

  void run(benchmark::State& state, const flowjit::Program& program, Tables& tables) {
    const auto span = static_cast<int64_t>(row_count) * kRowSpacing;
    const auto start = std::clock();
    digest_.rows = 0;
    flowjit::Instance instance(program);
    instance.on_result([&](const flowjit::Rows& rows) { digest_.rows += rows.size(); });
    for (int pass = 1; pass <= passes; ++pass) {
      feeder(instance, tables);
      state.PauseTiming();
      if (passes == 1) {
        push_seconds_ = std::min(push_seconds_, seconds_since(start));
        state.counters["push_seconds"] = push_seconds_;
      } else {
        tables[0].shift_times(pass < passes ? span : (1 - passes) * span);
      }
      report_state(state, instance);
      state.ResumeTiming();
    }
    instance.finish();
  }

  std::string query_;
  Dataset dataset_;
  Flaw flaw_;
  Digest digest_;
  double push_seconds_ = std::numeric_limits<double>::infinity();
};

void run_by_hand(benchmark::State& state, const Job& job) {
  const Tables& tables = tables_of(job.dataset);
  Digest digest;
  job.by_hand(tables, [&](std::span<const by_hand::Result> results) {
    for (const auto& each : results)
      digest.weigh(each.key, each.total + static_cast<double>(each.n));
  });
  for (auto _ : state) {
    digest.rows = 0;
    job.by_hand(tables, [&](auto results) { digest.rows += results.size(); });
  }
  report(state, digest, row_count);
}

void run_snapshot(benchmark::State& state, const Job& job, bool restoring) {
  const Tables& tables = tables_of(job.dataset);
  const flowjit::Program program = compile(job.query, tables);
  flowjit::Instance instance(program);
  instance.on_result([](const flowjit::Rows&) {});
  feed(instance, tables);
  std::string snapshot = instance.snapshot();
  for (auto _ : state) {
    if (restoring) {
      flowjit::Instance(program).restore(snapshot);
    } else {
      snapshot = instance.snapshot();
    }
  }
  state.counters["snapshot_bytes"] = static_cast<double>(snapshot.size());
}

void add(const Job& job, const std::string& way, std::function<void(benchmark::State&)> body) {
  const auto guarded = [body = std::move(body)](benchmark::State& state) {
    try {
      body(state);
    } catch (const std::exception& error) {
      state.SkipWithError(error.what());
    }
  };
  benchmark::RegisterBenchmark((job.name + "/" + way).c_str(), guarded)
      ->Unit(benchmark::kMillisecond);
}

void add_variations(const Job& job) {
  std::string lagging = job.query;
  for (size_t at = 0; (at = lagging.find("time ts", at)) != std::string::npos;) {
    lagging.insert(at += std::string_view("time ts").size(), " lag 1s");
  }
  if (lagging != job.query) add(job, "disordered", Trial(lagging, job.dataset, Flaw::Disorder));
  if (job.query.find("value") != std::string::npos) {
    add(job, "nullable", Trial(job.query, job.dataset, Flaw::Nulls));
  }
  if (!job.longer_query.empty()) add(job, "longer_window", Trial(job.longer_query, job.dataset));
  if (job.dataset == Dataset::Events || job.dataset == Dataset::ManyKeys ||
      job.dataset == Dataset::Bids) {
    Trial repeated(job.query, job.dataset);
    repeated.passes = 10;
    add(job, "more_rows", repeated);
  }
}

void add_benchmarks(const Job& job) {
  Trial trial(job.query, job.dataset);
  trial.is_compared = true;
  add(job, "flowjit", trial);
  if (job.by_hand) add(job, "by_hand", [&](auto& state) { run_by_hand(state, job); });
  add_variations(job);
  if (job.name == "count_timeout") {
    trial.feeder = feed_row_by_row;
    add(job, "row_by_row", trial);
  }
  if (job.name == "many_keys") {
    add(job, "save", [&](auto& state) { run_snapshot(state, job, false); });
    add(job, "restore", [&](auto& state) { run_snapshot(state, job, true); });
  }
}

void dump(const std::string& folder) {
  for (const Dataset dataset : {Dataset::ManyKeys, Dataset::Quotes, Dataset::Ads}) {
    for (const Table& table : make_dataset(dataset, row_count, data_folder)) table.dump(folder);
  }
}

void explain(const std::string& name) {
  const auto job = std::ranges::find(jobs(), name, &Job::name);
  if (job == jobs().end()) throw std::invalid_argument("there is no job " + name);
  const flowjit::Program program = compile(job->query, tables_of(job->dataset));
  for (const auto listing : {FLOWJIT_PHYSICAL_PLAN, FLOWJIT_LLVM_IR, FLOWJIT_ASSEMBLY}) {
    std::puts(program.explain(listing).c_str());
  }
}

void run(std::span<char*> arguments) {
  std::map<std::string, std::string> options;
  for (const std::string argument : arguments) {
    const std::string name = argument.substr(0, argument.find('=') + 1);
    if (name != "--rows=" && name != "--data=" && name != "--dump=" && name != "--explain=") {
      throw std::invalid_argument("unknown option " + argument);
    }
    options[name] = argument.substr(name.size());
  }
  if (options.contains("--rows=")) row_count = std::max(std::stoul(options["--rows="]), 100UL);
  if (options.contains("--data=")) data_folder = options["--data="];
  if (options.contains("--dump=")) return dump(options["--dump="]);
  if (options.contains("--explain=")) return explain(options["--explain="]);
  for (const Job& job : jobs()) add_benchmarks(job);
  benchmark::RunSpecifiedBenchmarks();
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  bench::run({argv + 1, argv + argc});
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
