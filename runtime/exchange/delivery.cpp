#include "runtime/exchange/delivery.h"

#include <algorithm>
#include <bit>

#include "runtime/columns/packed_text.h"

namespace flowjit::exchange {
namespace {

using Records = std::span<const Record* const>;

template <typename Stored, typename Given = Stored>
void gather(Records records, size_t offset, void* column, size_t first_row) {
  auto* target = static_cast<std::byte*>(column) + first_row * sizeof(Given);
  for (const Record* record : records) {
    const auto value = static_cast<Given>(field_of<Stored>(*record, offset));
    std::memcpy(std::exchange(target, target + sizeof value), &value, sizeof value);
  }
}

// `ends` starts with that of the first record's text. Bytes from `last` on are another thread's.
void gather_texts(Records records, size_t offset, int64_t* ends, char* bytes, size_t next,
                  size_t last) {
  for (const Record* record : records) {
    const auto& packed = field_of<PackedText>(*record, offset);
    const std::string_view text = packed.view();
    if (!packed.is_long() && next + sizeof packed <= last) {
      std::memcpy(bytes + next, &packed, sizeof packed);
    } else {
      text.copy(bytes + next, text.size());
    }
    *ends++ = static_cast<int64_t>(next += text.size());
  }
}

}  // namespace

Delivery::Delivery(const operators::MachineSpec& spec, const Round& round, Workers& workers,
                   Effects& effects)
    : spec_(spec),
      round_(round),
      workers_(workers),
      effects_(effects),
      sinks_(spec.sinks.size()),
      rooms_(spec.sinks.size()) {
  for (const operators::Channel& channel : spec.exchange.value().channels) {
    if (channel.to == spec.exchange.value().fragments.size()) sinks_[channel.output] = &channel;
  }
}

void Delivery::sort_out(Piece& piece) const {
  const std::vector<operators::Channel>& channels = spec_.exchange.value().channels;
  piece.outputs.resize(sinks_.size());
  piece.effects.clear();
  for (Rows& rows : piece.outputs) rows.records.clear();
  // Records mostly come in long runs for one output.
  for (auto run = piece.ordered.begin(); run != piece.ordered.end();) {
    const uint8_t channel = (*run)->channel;
    const auto end = std::find_if(run, piece.ordered.end(),
                                  [=](const Record* record) { return record->channel != channel; });
    auto& records = channel == Record::kEffect ? piece.effects
                                               : piece.outputs[channels[channel].output].records;
    records.insert(records.end(), std::exchange(run, end), end);
  }
  for (size_t output = 0; output < sinks_.size(); ++output) {
    Rows& rows = piece.outputs[output];
    rows.text_bytes.clear();
    for (const operators::Channel::Column& column : sinks_[output]->columns) {
      size_t bytes = 0;
      for (size_t row = 0; column.type.is_blob() && row < rows.records.size(); ++row) {
        bytes += field_of<PackedText>(*rows.records[row], column.offset).view().size();
      }
      rows.text_bytes.push_back(bytes);
    }
  }
}

// If one throws, `pieces` and the last of them are cut short there.
std::exception_ptr Delivery::replay_effects(size_t& pieces) {
  for (size_t index = 0; index < pieces; ++index) {
    Piece& piece = pieces_[index];
    for (const Record* record : piece.effects) {
      const Effect& effect = *reinterpret_cast<const EffectRecord*>(record)->effect;
      try {
        if (const auto* leap = std::get_if<Leap>(&effect)) {
          replay_leap(*leap, round_.greatest_before(leap->stage, step_of(*record)),
                      spec_.zone.precision(), effects_);
        } else {
          replay(effect, effects_);
        }
      } catch (...) {
        pieces = index + 1;
        piece.ordered.erase(std::ranges::find(piece.ordered, record), piece.ordered.end());
        sort_out(piece);
        return std::current_exception();
      }
    }
  }
  return nullptr;
}

// Gives how many rows the output's batch will have, or 0 if it gets none.
size_t Delivery::reserve(size_t output, std::span<Piece> pieces) {
  const std::vector<operators::Channel::Column>& columns = sinks_[output]->columns;
  size_t rows = 0;
  std::vector<size_t> bytes(columns.size());
  for (const Piece& piece : pieces) {
    rows += piece.outputs[output].records.size();
    std::ranges::transform(bytes, piece.outputs[output].text_bytes, bytes.begin(), std::plus());
  }
  if (rows == 0) return 0;
  BatchBuilder& builder = effects_.output(output);
  rooms_[output] = builder.reserve(rows, bytes);
  rows = builder.pending_rows();
  for (size_t column = 0; column < columns.size(); ++column) {
    bytes[column] = columns[column].type.is_blob()
                        ? static_cast<const int64_t*>(rooms_[output][column].values)[rows]
                        : 0;
  }
  for (Piece& piece : pieces) {
    Rows& own = piece.outputs[output];
    own.first_row = std::exchange(rows, rows + own.records.size());
    own.first_bytes = bytes;
    std::ranges::transform(bytes, own.text_bytes, bytes.begin(), std::plus());
  }
  return rows;
}

void Delivery::write(size_t output, const Rows& rows, bool has_nulls) const {
  if (rows.records.empty()) return;
  for (size_t index = 0; index < sinks_[output]->columns.size(); ++index) {
    const auto [type, offset, null_bit] = sinks_[output]->columns[index];
    const auto [values, valid] = rooms_[output][index];
    if (type.is_blob()) {
      gather_texts(rows.records, offset, static_cast<int64_t*>(values) + rows.first_row + 1,
                   effects_.output(output).text(index), rows.first_bytes[index],
                   rows.first_bytes[index] + rows.text_bytes[index]);
    } else if (type == kBool) {
      gather<int64_t, uint8_t>(rows.records, offset, values, rows.first_row);
    } else if (type.kind == TypeKind::Decimal) {
      gather<std::array<int64_t, 2>>(rows.records, offset, values, rows.first_row);
    } else {
      gather<int64_t>(rows.records, offset, values, rows.first_row);
    }
    if (!has_nulls) continue;
    auto* marks = std::bit_cast<uint8_t*>(valid + rows.first_row);
    for (const Record* record : rows.records)
      *marks++ = ~field_of<uint8_t>(*record, null_bit / 8) >> null_bit % 8 & 1;
  }
}

void Delivery::deliver(const OrderedMerge& merge, std::span<OrderedMerge::Workspace> workspaces,
                       int64_t marks, Workers::Waking waking) {
  size_t count = merge.pieces();
  if (count == 0) return;
  pieces_.resize(std::max(pieces_.size(), count));
  workers_.run(
      count,
      [&](size_t index, size_t thread) {
        merge.order(index, workspaces[thread], pieces_[index].ordered);
        sort_out(pieces_[index]);
      },
      waking);
  const std::exception_ptr failure = replay_effects(count);
  std::vector<size_t> rows(sinks_.size());
  for (size_t output = 0; output < sinks_.size(); ++output)
    rows[output] = reserve(output, std::span(pieces_).first(count));
  workers_.run(
      count,
      [&](size_t index, size_t /*thread*/) {
        for (size_t output = 0; output < sinks_.size(); ++output)
          write(output, pieces_[index].outputs[output], (marks & Record::HasNulls) != 0);
      },
      waking);
  for (size_t output = 0; output < sinks_.size(); ++output) {
    if (rows[output] != 0) effects_.output(output).commit(rows[output]);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace flowjit::exchange
