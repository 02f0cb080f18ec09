#include "runtime/exchange/sharded_machine.h"

#include <algorithm>

#include "runtime/operators/join_rows.h"

namespace flowjit::exchange {
namespace {

using operators::Machine;

// A round's records should stay in the threads' caches, and a thread that is held up should leave
// the others something to take over.
constexpr size_t kMorselsForAThread = 4;
constexpr size_t kPieceRecords = 2048;
constexpr size_t kShardBytes = size_t{4} << 20;

// The head cannot stall, so its lookups must not make too many records of a morsel.
size_t morsel_rows(const Machine& home, const Threading& threading) {
  constexpr size_t kFewMatches = 4;
  size_t rows = threading.forced_morsel_rows != 0
                    ? std::min(threading.forced_morsel_rows, Morsels::kMostRows)
                    : Morsels::kMostRows;
  for (const operators::OperatorSpec* stage : home.spec().stages) {
    if (!stage->is_lookup) continue;
    rows /= (home.stage<operators::JoinRows>(stage->index).most_right_rows_of_a_key() +
             kFewMatches - 1) /
            kFewMatches;
  }
  return std::max<size_t>(rows, 1);
}

}  // namespace

ShardedMachine::ShardedMachine(Machine& home, const Code& code, const Threading& threading,
                               Effects& effects)
    : home_(home),
      machine_spec_(code.spec),
      spec_(code.spec.exchange.value()),
      workers_(*threading.workers),
      effects_(effects),
      piece_records_(threading.forced_morsel_rows != 0 ? threading.forced_morsel_rows
                                                       : kPieceRecords),
      round_(code.spec, home, morsel_rows(home, threading),
             kMorselsForAThread * workers_.threads()),
      fragments_(spec_.fragments.size()),
      workspaces_(workers_.threads()),
      delivery_(code.spec, round_, workers_, effects) {
  const size_t threads = workers_.start();
  const Shard::Settings settings{
      workers_,
      threading.forced_morsel_rows != 0 ? 256 * threading.forced_morsel_rows : kShardBytes,
      effects.check_growth(0, 0) != SIZE_MAX};
  for (size_t thread = 0; thread < threads; ++thread) heads_.emplace_back(code, round_, thread);
  for (size_t index = 1; index < fragments_.size(); ++index) {
    auto& [shards, routing, parcels, parcel_count, last_ordinal] = fragments_[index];
    while (shards.size() < (spec_.fragments[index].is_single ? 1 : threads))
      shards.emplace_back(code, round_, index, settings);
    for (size_t group = 0; group < Record::kKeyGroups; ++group)
      routing.owners[group] = group % shards.size();
    for (size_t channel = 0; channel < spec_.channels.size(); ++channel) {
      routing.is_keyed[channel] =
          spec_.fragments[index].is_keyed && spec_.channels[channel].to == index;
    }
  }
  for_each_machine([&](Machine& machine) {
    machine.context().clock = home.context().clock;
    machine.borrow_tables(home);
    for (const operators::OperatorSpec* stage : code.spec.stages) {
      if (dynamic_cast<const operators::TimeSpec*>(stage) != nullptr)
        machine.stage(stage->index).skip_from(home.stage_with(stage->id), 0);
    }
  });
}

void ShardedMachine::for_each_machine(const std::function<void(Machine&)>& change) {
  for (Head& head : heads_) change(head.machine());
  for (Fragment& fragment : fragments_) {
    for (Shard& shard : fragment.shards) change(shard.machine());
  }
}

std::chrono::nanoseconds ShardedMachine::run_round(Workers::Waking waking) {
  waking_ = waking;
  round_.begin();
  if (round_.source() != nullptr) round_.source()->expect_threads(heads_.size());
  if (!has_state_) scatter_state();
  for (Head& head : heads_) head.begin_round();
  for (Fragment& fragment : fragments_) std::ranges::for_each(fragment.shards, &Shard::begin_round);

  scatter_morsels(round_.morsels().size());
  round_.join_morsels();
  run_fragment(1, std::nullopt);
  round_.end();

  for_each_machine([&](Machine& machine) {
    home_.environment().scratch.guessed.take_from(machine.environment().scratch.guessed);
  });
  std::chrono::nanoseconds work{};
  for (const Fragment& fragment : fragments_) {
    for (const Shard& shard : fragment.shards) work += shard.work();
  }
  return work;
}

// For so many morsels or pieces.
std::span<Parcel> ShardedMachine::open_parcels(size_t index, size_t groups) {
  Fragment& fragment = fragments_[index];
  fragment.parcel_count = groups * fragment.shards.size();
  if (fragment.parcels.size() < fragment.parcel_count)
    fragment.parcels.resize(fragment.parcel_count);
  return std::span(fragment.parcels).first(fragment.parcel_count);
}

void ShardedMachine::scatter_morsels(size_t count) {
  Fragment& first = fragments_[1];
  const size_t shards = first.shards.size();
  const std::span<Parcel> parcels = open_parcels(1, count);
  std::vector<int64_t> records(count);
  workers_.run(
      count,
      [&](size_t morsel, size_t thread) {
        records[morsel] =
            heads_[thread].take(morsel, first.routing, parcels.subspan(morsel * shards, shards));
      },
      waking_);
  for (size_t morsel = 0; morsel < count; ++morsel) {
    for (Parcel& parcel : parcels.subspan(morsel * shards, shards))
      parcel.first_ordinal = first.last_ordinal;
    first.last_ordinal += records[morsel];
  }
}

// While more records may come, it can go only as far as the position of the last.
void ShardedMachine::run_fragment(size_t index, std::optional<int64_t> pause) {
  const int64_t position = pause.value_or(round_.last_position());
  Fragment& fragment = fragments_[index];
  const size_t shards = fragment.shards.size();
  const std::span<const Parcel> parcels = std::span(fragment.parcels).first(fragment.parcel_count);
  workers_.run(
      shards,
      [&](size_t shard, size_t thread) {
        fragment.shards[shard].take(parcels.subspan(std::min(shard, parcels.size())), shards,
                                    position, thread);
      },
      waking_,
      [&] {
        for (Shard& shard : fragment.shards) shard.grant_memory(effects_, shards);
        drain(index, /*is_last=*/false);
      });
  drain(index, /*is_last=*/!pause);
}

// Takes the records that no shard can still give one before, through all later fragments.
void ShardedMachine::drain(size_t index, bool is_last) {
  std::deque<Shard>& shards = fragments_[index].shards;
  std::vector<ShardOutput> outputs;
  std::optional<Stamp> limit;
  int64_t marks = 0;
  for (const Shard& shard : shards) {
    outputs.push_back(shard.output());
    marks |= shard.marks();
    if (const std::optional<Stamp> stamp = shard.stalled_at(); stamp && (!limit || *stamp < *limit))
      limit = stamp;
  }
  const OrderedMerge merge(index, std::move(outputs), limit, piece_records_);
  if (merge.pieces() > 1) waking_ = Workers::Waking::AtOnce;
  if (index + 1 == fragments_.size()) {
    delivery_.deliver(merge, workspaces_, marks, waking_);
  } else {
    const int64_t position = scatter_pieces(merge, marks, index + 1);
    if (is_last || merge.pieces() != 0)
      run_fragment(index + 1, is_last ? std::nullopt : std::optional(position));
  }
  for (size_t shard = 0; shard < shards.size(); ++shard)
    shards[shard].drop_front(merge.taken_from(shard));
}

// Gives the position of the last record.
int64_t ShardedMachine::scatter_pieces(const OrderedMerge& merge, int64_t marks, size_t index) {
  Fragment& fragment = fragments_[index];
  const size_t shards = fragment.shards.size();
  const std::span<Parcel> all = open_parcels(index, merge.pieces());
  std::vector<int64_t> last_positions(merge.pieces());
  workers_.run(
      merge.pieces(),
      [&](size_t piece, size_t thread) {
        const std::span<Parcel> parcels = all.subspan(piece * shards, shards);
        for (Parcel& parcel : parcels) {
          parcel.open(spec_.fragments[index - 1].stride);
          parcel.first_ordinal =
              fragment.last_ordinal + static_cast<int64_t>(merge.records_before(piece));
          parcel.marks = marks;
        }
        std::vector<const Record*>& ordered = workspaces_[thread].ordered;
        merge.order(piece, workspaces_[thread], ordered);
        int64_t ordinal = 0;
        for (const Record* record : ordered)
          parcels[fragment.routing.shard_for(*record, piece % shards)].add(*record).ordinal =
              ++ordinal;
        if (!ordered.empty()) last_positions[piece] = position_of(ordered.back()->tick, index);
      },
      waking_);
  fragment.last_ordinal += static_cast<int64_t>(merge.records_before(merge.pieces()));
  return merge.pieces() != 0 ? std::ranges::max(last_positions) : 0;
}

int64_t ShardedMachine::least(int64_t (Engine::*figure)() const) const {
  int64_t found = std::invoke(figure, home_);
  for (Fragment& fragment : fragments_) {
    for (Shard& shard : fragment.shards)
      found = std::min(found, std::invoke(figure, shard.machine()));
  }
  return found;
}

}  // namespace flowjit::exchange
