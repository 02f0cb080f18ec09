// How state gets to a ShardedMachine's shards and back: as a snapshot, whose ordinals keep the
// order among keys. So what it saves is what one thread would, and opens on any number of threads.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "runtime/columns/packed_text.h"
#include "runtime/exchange/sharded_machine.h"
#include "runtime/state/key_table.h"

namespace flowjit::exchange {
namespace {

using operators::Machine;
using operators::OperatorSpec;

// As generated code works it out for a row.
uint8_t key_group(std::span<const state::Field> keys, std::span<const size_t> positions,
                  const std::byte* record) {
  uint64_t hash = 0;
  const auto add = [&](uint64_t word) {
    hash = state::KeyTable::mix(hash, word, Record::kGroupMultiplier);
  };
  for (const size_t position : positions) {
    const state::Field& field = keys[position];
    const Datum value = field.read(record);
    if (field.type.is_blob()) {
      const PackedText text = value.null ? PackedText() : PackedText::borrow(value.text.view());
      add(text.is_long() ? 0 : std::bit_cast<uint64_t>(text.data));
      add(text.hashed_tail());
    } else if (field.type == kFloat && !value.null) {
      add(std::bit_cast<uint64_t>(std::isnan(value.real) ? std::numeric_limits<double>::quiet_NaN()
                                                         : value.real + 0.0));
    } else {
      add(value.null ? 0 : value.integer);
      if (field.type.kind == TypeKind::Decimal)
        add(value.null ? 0 : static_cast<uint64_t>(value.decimal >> 64));
    }
  }
  return hash >> Record::kGroupShift;
}

// From a snapshot of the same query.
void restore(Machine& machine, const snapshot::Contents& contents) {
  snapshot::Resumption from{
      &contents, {machine.spec().zone, 1, std::vector<int64_t>(machine.spec().inputs.size())}};
  std::iota(from.conversion.inputs.begin(), from.conversion.inputs.end(), 0);
  for (const snapshot::Part& part : contents.parts) {
    if (!part.all("stage").empty()) from.parts[part.number("stage")] = &part;
  }
  machine.restore(from);
}

void keep_group(snapshot::Part& part, std::optional<size_t> number) {
  for (snapshot::Section& section : part.sections) {
    for (snapshot::Table& table : section.tables) {
      std::erase_if(table.groups,
                    [&](const snapshot::Group& group) { return group.number != number; });
    }
    std::erase_if(section.tables,
                  [](const snapshot::Table& table) { return table.groups.empty(); });
  }
}

}  // namespace

size_t ShardedMachine::fragment_of(StageId stage) const {
  return spec_.stages[heads_[0].machine().stage_with(stage).spec().index].fragment;
}

const Machine& ShardedMachine::holder_of(StageId stage) const {
  const size_t fragment = fragment_of(stage);
  return fragment == 0 || !has_state_ ? home_ : fragments_[fragment].shards[0].machine();
}

const Machine& ShardedMachine::holder_of_output(size_t output) const {
  const size_t fragment = spec_.stages[machine_spec_.sinks[output]].fragment;
  return fragment == 0 || !has_state_ ? home_ : fragments_[fragment].shards[0].machine();
}

// By the first rows. The busiest groups are given out first, each to the shard that has least.
void ShardedMachine::balance_groups() {
  constexpr size_t kSampledMorsels = 4;
  constexpr size_t kManyKeys = 3000;
  Fragment& first = fragments_[1];
  scatter_morsels(std::min(round_.morsels().size(), kSampledMorsels));
  std::array<size_t, Record::kKeyGroups> rows{};
  for (const Parcel& parcel : std::span(first.parcels).first(first.parcel_count)) {
    for (size_t index = 0; index < parcel.size(); ++index) {
      if (first.routing.is_keyed[parcel.records[index].channel])
        ++rows[parcel.records[index].group];
    }
  }
  // Among many keys a row mostly waits for memory, but that of a busy key does not.
  size_t keys = 0;
  for (const StageUsage& stage : home_.usage())
    keys += fragment_of(stage.stage) == 1 ? stage.keys : 0;
  const size_t usual = 2 * std::reduce(rows.begin(), rows.end()) / rows.size();
  for (size_t& count : rows)
    count = keys >= kManyKeys && count > usual ? usual + (count - usual) / 3 : count;

  std::array<uint8_t, Record::kKeyGroups> groups{};
  std::iota(groups.begin(), groups.end(), 0);
  std::ranges::stable_sort(groups, std::greater(), [&](uint8_t group) { return rows[group]; });
  std::vector<size_t> loads(first.shards.size());
  for (const uint8_t group : groups) {
    const auto least = std::ranges::min_element(loads);
    first.routing.owners[group] = least - loads.begin();
    *least += rows[group] + 1;
  }
}

// Each record's group is the shard that is to have it.
std::string ShardedMachine::save_by_shard() const {
  return snapshot::in_memory([&](snapshot::Writer& writer) {
    home_.save_clock(writer);
    for (const OperatorSpec* stage : machine_spec_.stages) {
      if (!stage->heading) continue;
      const operators::ExchangeSpec::Stage& place = spec_.stages[stage->index];
      writer.group_of = [&](std::span<const state::Field> keys, const std::byte* record) {
        return fragments_[place.fragment]
            .routing.owners[key_group(keys, place.key_positions, record)];
      };
      stage->is_lookup ? home_.stage_with(stage->id).save_cursor(writer)
                       : home_.stage_with(stage->id).save(writer);
    }
    writer.group_of = nullptr;
  });
}

void ShardedMachine::scatter_state() {
  balance_groups();
  const std::string bytes = save_by_shard();
  const snapshot::Contents whole = snapshot::read_contents(bytes);
  home_.drop_records();
  has_state_ = true;

  // No record's ordinal is more than its stage's arrivals, or than the count of all records.
  int64_t arrivals = 0;
  for (const snapshot::Part& part : whole.parts)
    arrivals = std::max(arrivals, part.number("arrivals"));
  for (Fragment& fragment : fragments_) fragment.last_ordinal = arrivals + std::ssize(bytes);
  workers_.run(heads_.size(), [&](size_t shard, size_t /*thread*/) {
    for (size_t index = 1; index < fragments_.size(); ++index) {
      if (shard >= fragments_[index].shards.size()) continue;
      snapshot::Contents own = whole;
      for (snapshot::Part& part : own.parts) {
        if (!part.has_records()) continue;
        keep_group(
            part, fragment_of(part.number("stage")) == index ? std::optional(shard) : std::nullopt);
      }
      restore(fragments_[index].shards[shard].machine(), own);
    }
  });
}

void ShardedMachine::save(snapshot::Writer& writer, bool with_tables) const {
  home_.save_clock(writer);
  for (const OperatorSpec* stage : home_.spec().stages) {
    if (!stage->heading) continue;
    std::deque<Shard>& shards = fragments_[has_state_ ? fragment_of(stage->id) : 0].shards;
    writer.write_as_one_part(shards.size() + 1, [&](size_t index) {
      const operators::Operator& own =
          (index == 0 ? home_ : shards[index - 1].machine()).stage_with(stage->id);
      stage->is_lookup && !with_tables ? own.save_cursor(writer) : own.save(writer);
    });
  }
}

void ShardedMachine::gather_state() {
  if (!has_state_) return;
  const std::string bytes =
      snapshot::in_memory([&](snapshot::Writer& writer) { save(writer, /*with_tables=*/false); });
  fragments_.clear();
  home_.drop_records();
  restore(home_, snapshot::read_contents(bytes));
}

std::vector<StageUsage> ShardedMachine::usage() const {
  std::vector<StageUsage> totals = home_.usage();
  for (StageUsage& total : totals) {
    if (fragments_.empty()) break;
    for (Shard& shard : fragments_[fragment_of(total.stage)].shards) {
      const StageUsage own = shard.machine().stage_with(total.stage).usage();
      total = {total.stage, total.keys + own.keys, total.timers + own.timers,
               total.bytes + own.bytes};
    }
  }
  return totals;
}

}  // namespace flowjit::exchange
