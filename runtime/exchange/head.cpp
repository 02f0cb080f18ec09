#include "runtime/exchange/head.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>

namespace flowjit::exchange {
namespace {

int64_t tick_after_watermark(size_t step) {
  return static_cast<int64_t>(step) << Record::kStepShift | Record::kAllCrossed;
}

}  // namespace

Head::Head(const Code& code, const Round& round, size_t thread)
    : spec_(code.spec.exchange.value()),
      round_(round),
      thread_(thread),
      machine_(code.spec, code.loops, *this, this),
      context_(machine_.context().replica),
      series_(spec_.signals.size()) {
  context_.routes = routes_.data();
  context_.series = series_.data();
}

void Head::begin_round() {
  texts_.release(0);
  effects_.clear();
}

BatchBuilder& Head::output(size_t /*index*/) {
  throw std::logic_error("a sharded plan's results are records");
}

void Head::make_room(operators::Outbox& outbox) {
  static_cast<Parcel&>(outbox).records.make_room(outbox);
}

void Head::record(Effect effect) {
  operators::Outbox& outbox = *routes_.back();
  if (outbox.next == outbox.end) make_room(outbox);
  new (outbox.next)
      EffectRecord{{++context_.ordinal, static_cast<uint32_t>(context_.tick), Record::kEffect},
                   &effects_.emplace_back(std::move(effect))};
  outbox.next += spec_.fragments[0].stride;
}

int64_t Head::take(size_t index, const Routing& routing, std::span<Parcel> parcels) {
  const Round::Morsel& morsel = round_.morsels()[index];
  const size_t spare = index % parcels.size();
  for (Parcel& parcel : parcels) parcel.open(spec_.fragments[0].stride);
  context_.ordinal = context_.marks = 0;
  if (morsel.items.size() == 1 && std::holds_alternative<Round::Rows>(morsel.items[0])) {
    for (size_t group = 0; group < Record::kKeyGroups; ++group)
      routes_[group] = &parcels[routing.owners[group]];
    routes_.back() = &parcels[spare];
    take_one_lane(morsel);
  } else {
    routes_.fill(&unordered_);
    take_lanes(morsel, routing, spare, parcels);
  }
  for (Parcel& parcel : parcels) parcel.marks = context_.marks;
  return context_.ordinal;
}

// Both arrays are by step.
void Head::take_rows(const Round::Rows& rows, size_t first_step, int64_t* series,
                     int64_t* origins) {
  const size_t count = rows.end - rows.begin;
  const std::optional<size_t> signal = spec_.input_signals[rows.input];
  int64_t unread = 0;
  int64_t& greatest =
      signal ? machine_.stage<operators::TimeSource>(spec_.signals[*signal].stage).own().greatest
             : unread;
  if (signal) {
    greatest = round_.greatest()[*signal][0];
    series_[*signal] = series;
  }
  const auto skip_step = [&] {
    if (signal) series[context_.tick >> Record::kStepShift] = greatest;
    context_.tick += 1 << Record::kStepShift;
  };
  context_.tick = tick_after_watermark(first_step);
  try {
    const Morsels::Morsel morsel = rows.batch != nullptr
                                       ? Morsels::Morsel{*rows.batch, rows.begin, rows.end}
                                       : round_.source()->import(thread_, rows.begin, count);
    const int64_t input_bits = Origin::of(rows.input, 0).bits;
    if (morsel.batch.labels != nullptr) {
      std::transform(morsel.batch.labels + morsel.begin, morsel.batch.labels + morsel.end,
                     origins + first_step, [=](int64_t label) { return label | input_bits; });
    } else {
      std::iota(origins + first_step, origins + first_step + count,
                label_of(morsel.batch, morsel.begin) | input_bits);
    }
    push_around_faults(
        morsel, rows.input,
        [&](size_t begin, size_t end) {
          machine_.feeder(rows.input).push(morsel.batch, begin, end);
        },
        [&](Origin origin, const std::string& cause) {
          bad_row(origin, {}, cause);
          skip_step();
        });
  } catch (...) {
    record(std::current_exception());
    // Its next morsel may be an earlier one.
    machine_.context().failed = 0;
    while (context_.tick < tick_after_watermark(first_step + count)) skip_step();
  }
}

void Head::take_one_lane(const Round::Morsel& morsel) {
  const auto& rows = std::get<Round::Rows>(morsel.items[0]);
  const std::optional<size_t> signal = spec_.input_signals[rows.input];
  int64_t* const own = signal ? round_.greatest()[*signal] : nullptr;
  for (const auto& kind : {round_.greatest(), round_.moves()}) {
    for (int64_t* const series : kind) {
      if (series != nullptr && series != own)
        std::fill_n(series + morsel.first_step, morsel.steps, series[0]);
    }
  }
  take_rows(rows, morsel.first_step, own, round_.origins());
}

Head::Lane& Head::lane_of(const Round::Rows& rows) {
  const auto found =
      std::ranges::find(lanes_, rows.batch, [](const Lane& lane) { return lane.rows.batch; });
  return found != lanes_.end() ? *found : lanes_.emplace_back(Lane{rows});
}

// A batch's rows come in order, with none left out.
void Head::find_lanes(const Round::Morsel& morsel) {
  lanes_.clear();
  for (const Round::Item& item : morsel.items) {
    if (const auto* rows = std::get_if<Round::Rows>(&item)) lane_of(*rows).rows.end = rows->end;
    if (const auto* turns = std::get_if<Round::Turns>(&item)) {
      for (const Round::Rows& side : turns->sides) lane_of(side).rows.end = side.end;
    }
  }
  size_t places = 1;
  for (Lane& lane : lanes_)
    lane.first = std::exchange(places, places + lane.rows.end - lane.rows.begin);
  times_.resize(places);
  origins_.resize(places);
}

void Head::take_turns(const Round::Turns& turns, size_t step, uint32_t* places) {
  const auto& [first, second] = turns.sides;
  const size_t count = first.end - first.begin + second.end - second.begin;
  const size_t first_shift = lane_of(first).first - lane_of(first).rows.begin;
  const size_t second_shift = lane_of(second).first - lane_of(second).rows.begin;
  const auto told = [&](size_t side) {
    return turns.told.at(side) ? round_.moves()[*turns.told.at(side)] + step : nullptr;
  };
  int64_t* const of_first = told(0);
  int64_t* const of_second = told(1);
  size_t a = first.begin;
  size_t b = second.begin;
  // No branch could foresee whose turn it is.
  for (size_t index = 0; index < count; ++index) {
    const int64_t time_a = turns.times[0][a];
    const int64_t time_b = turns.times[1][b];
    const int64_t if_first = -int64_t{time_a <= time_b};
    const auto pick = [if_first](auto yes, auto no) { return no ^ ((yes ^ no) & if_first); };
    places[index] = pick(a + first_shift, b + second_shift);
    if (of_first != nullptr) of_first[index] = pick(kBeforeAll, time_a);
    if (of_second != nullptr) of_second[index] = pick(time_b, kBeforeAll);
    a -= if_first;
    b += 1 + if_first;
  }
}

void Head::order_steps(const Round::Morsel& morsel) {
  places_.assign(morsel.steps, 0);
  for (int64_t* const series : round_.moves()) {
    if (series != nullptr) std::fill_n(series + morsel.first_step, morsel.steps, kBeforeAll);
  }
  size_t done = 0;
  for (const Round::Item& item : morsel.items) {
    if (const auto* rows = std::get_if<Round::Rows>(&item)) {
      const Lane& lane = lane_of(*rows);
      for (size_t row = rows->begin; row < rows->end; ++row)
        places_[done++] = lane.first + row - lane.rows.begin;
    } else if (const auto* turns = std::get_if<Round::Turns>(&item)) {
      take_turns(*turns, morsel.first_step + done, &places_[done]);
      for (const Round::Rows& side : turns->sides) done += side.end - side.begin;
    } else {
      const auto [signal, value] = std::get<Round::Move>(item);
      round_.moves()[signal][morsel.first_step + done++] = value;
    }
  }
}

void Head::fill_series(const Round::Morsel& morsel) const {
  for (size_t index = 0; index < morsel.steps; ++index)
    round_.origins()[morsel.first_step + index] = origins_[places_[index]];
  std::vector<int64_t> own(times_.size());
  for (size_t signal = 0; signal < spec_.signals.size(); ++signal) {
    const auto accumulate = [&](int64_t* series, auto value_at) {
      int64_t greatest = series[0];
      for (size_t index = 0; index < morsel.steps; ++index) {
        series[morsel.first_step + index] = greatest = std::max(greatest, value_at(index));
      }
    };
    if (int64_t* const series = round_.moves()[signal]) {
      accumulate(series, [&](size_t index) { return series[morsel.first_step + index]; });
    }
    if (round_.greatest()[signal] == nullptr) continue;
    std::ranges::fill(own, kBeforeAll);
    for (const auto& [rows, first] : lanes_) {
      if (spec_.input_signals[rows.input] == signal)
        std::copy_n(times_.data() + first, rows.end - rows.begin, own.data() + first);
    }
    accumulate(round_.greatest()[signal], [&](size_t index) { return own[places_[index]]; });
  }
}

void Head::take_lanes(const Round::Morsel& morsel, const Routing& routing, size_t spare,
                      std::span<Parcel> parcels) {
  find_lanes(morsel);
  order_steps(morsel);
  unordered_.open(spec_.fragments[0].stride);
  for (const auto& [rows, first] : lanes_) take_rows(rows, first, times_.data(), origins_.data());
  fill_series(morsel);

  first_records_.assign(times_.size() + 1, 0);
  for (size_t index = 0, size = unordered_.size(); index < size; ++index)
    ++first_records_[step_of(unordered_.records[index]) + 1];
  std::partial_sum(first_records_.begin(), first_records_.end(), first_records_.begin());
  int64_t ordinal = 0;
  for (size_t index = 0; index < morsel.steps; ++index) {
    for (size_t at = first_records_[places_[index]]; at < first_records_[places_[index] + 1];
         ++at) {
      const Record& record = unordered_.records[at];
      Record& copy = parcels[routing.shard_for(record, spare)].add(record);
      copy.ordinal = ++ordinal;
      copy.tick = tick_after_watermark(morsel.first_step + index);
    }
  }
}

}  // namespace flowjit::exchange
