// Rows leave a fragment of a sharded plan as records.

#include <algorithm>

#include "compiler/codegen/flow.h"
#include "compiler/codegen/state/key_probe.h"

namespace flowjit::codegen {
namespace {

using ir::Kind;
using operators::Outbox;
using Header = operators::Record;

// Another core has read these lines since this one last wrote them.
constexpr int64_t kClaimedAhead = 512;

// Its long texts last as long as the round.
bool is_of_an_input(const Site& site, plan::ColumnId id) {
  return site.is_in_head() &&
         std::ranges::any_of(site.plan().inputs, [&](const plan::Input& input) {
           return std::ranges::count(input.columns, id, &plan::InputColumn::column) != 0;
         });
}

ir::Value reserve_record(const Site& site, const operators::Channel& channel, ir::Value group) {
  ir::Value outbox = site.replica(&ReplicaContext::outbox);
  if (channel.from == 0) {
    const bool is_routed = channel.to == 1 && site.exchange()->fragments[1].is_keyed;
    const ir::Value route = is_routed ? group : group.like(Header::kKeyGroups);
    outbox = site.replica(&ReplicaContext::routes)
                 .load(Kind::Pointer)
                 .at(route * sizeof(void*))
                 .load(Kind::Pointer);
  }
  const ir::Value next = outbox.at(offsetof(Outbox, next));
  site.rarely(equal(next.load(), outbox.at(offsetof(Outbox, end)).load()),
              [&] { site.call(primitives::grow_outbox, outbox); });
  return next;
}

void store_text(const Site& site, ir::Value address, const Scalar& text, TextWords words,
                bool lasts) {
  address.store(words.head);
  address.at(offsetof(PackedText, tail)).store(words.tail);
  if (lasts) return;
  site.code().when(words.is_long(), [&] {
    address.store(site.call(primitives::keep_for_record, text.value, text.size));
  });
}

}  // namespace

void send(const Site& site, size_t index, std::span<const plan::ColumnId> columns, const Row& row,
          std::span<const plan::ColumnId> keys) {
  ir::Function& code = site.code();
  const operators::Channel& channel = site.exchange()->channels[index];
  const state::Layout no_table;
  const KeyProbe key(site, no_table, keys, row);
  std::map<plan::ColumnId, TextWords> hashed;
  size_t texts = 0;
  for (const plan::ColumnId id : keys) {
    if (row.columns.at(id).is_text()) hashed[id] = key.text(texts++);
  }
  const ir::Value group = keys.empty()
                              ? code.word(0)
                              : key.hash(code.word(static_cast<int64_t>(Header::kGroupMultiplier)))
                                    .unsigned_shift_right(code.word(Header::kGroupShift));
  const ir::Value next = reserve_record(site, channel, group);
  const ir::Value record = next.load(Kind::Pointer);
  const auto stride = static_cast<int64_t>(site.exchange()->fragments[channel.from].stride);
  for (int64_t line = 0; line < stride; line += ir::kCacheLine)
    record.at(kClaimedAhead + line).claim();

  // The header's words, by their bits.
  std::map<size_t, ir::Value> words{{1, site.replica(&ReplicaContext::tick).load() |
                                            static_cast<int64_t>(index) << 32 | group << 40}};
  const auto set_bit = [&](size_t bit, ir::Value value) {
    ir::Value& word = words.try_emplace(bit / 64, code.word(0)).first->second;
    word = word | value.to(Kind::Word) << bit % 64;
  };
  ir::Value marks = code.word(0);
  for (size_t at = 0; at < columns.size(); ++at) {
    const Scalar& column = row.columns.at(columns[at]);
    const ir::Value address = record.at(static_cast<int64_t>(channel.columns[at].offset));
    set_bit(channel.columns[at].null_bit, column.null);
    marks = marks | column.null.to(Kind::Word) * static_cast<int64_t>(Header::HasNulls);
    if (!column.is_text()) {
      address.store(column.type == kBool ? column.value.to(Kind::Word) : column.value);
      continue;
    }
    const TextWords packed = hashed.contains(columns[at]) ? hashed[columns[at]] : pack_text(column);
    store_text(site, address, column, packed, is_of_an_input(site, columns[at]));
    marks = marks | packed.is_long().to(Kind::Word) * static_cast<int64_t>(Header::HasLongTexts);
  }
  if (channel.flushed_bit) set_bit(*channel.flushed_bit, row.flushed);
  if (channel.time) record.at(static_cast<int64_t>(*channel.time)).store(row.time);
  if (channel.origin) record.at(static_cast<int64_t>(*channel.origin)).store(row.origin());
  for (const auto& [at, word] : words)
    record.at(static_cast<int64_t>(at * sizeof(int64_t))).store(word);

  const ir::Value ordinal = site.replica(&ReplicaContext::ordinal);
  record.store(channel.from == 0 ? increment(ordinal) : ordinal.load());
  const ir::Value all_marks = site.replica(&ReplicaContext::marks);
  if (marks.constant() != 0) all_marks.store(all_marks.load() | marks);
  next.store(record.at(stride));
}

void take(const Site& site, const lower::Exchange& op, Row row, size_t /*side*/) {
  if (row.pass != Pass::Run) return give(site, std::move(row));
  const std::vector<lower::Reader>& readers = site.stage().port().readers;
  const Site reader = site.at_stage(readers[0].stage);
  // A shard can reject a row without a trace only if it has moved no watermark and has one way to
  // go.
  const bool shard_can_check = row.pending.empty() && readers.size() == 1 &&
                               reader.stage().rows(readers[0].side) == lower::Traits::Rows::Taken;
  if (row.is_untouched && site.stage().may_reject[0] && !shard_can_check) {
    Row trial = row;
    trial.pass = Pass::Check;
    const ir::Label passed = trial.dropped = site.code().label();
    give(site, std::move(trial));
    site.code().place(passed);
  }
  commit(site, row);
  if (op.ranks_first) take(reader, reader.get<lower::Ranking>(), row, 0);
  send(site, op.channel, site.stage().port().live, row, op.keys);
}

}  // namespace flowjit::codegen
