#include <algorithm>

#include "compiler/codegen/flow.h"
#include "compiler/codegen/state/records.h"

namespace flowjit::codegen {
namespace {

void take_watermark(const Site& site, size_t side, Watermark watermark);

ir::Value is_final(Watermark watermark) {
  if (!watermark.may_be_final) return watermark.time.function().bit(false);
  return equal(watermark.time, kAfterAll);
}

void pass_to(const Site& site, plan::Port port, Watermark watermark) {
  for (const lower::Reader& reader : site.stage().port(port).readers) {
    take_watermark(site.at_stage(reader.stage), reader.side, watermark);
  }
}

void pass_if_final(const Site& site, plan::Port port, Watermark watermark) {
  site.code().when(is_final(watermark), [&] { pass_to(site, port, watermark); });
}

// After an upgrade, the stages before one may be further back than it has been.
void raise(ir::Value address, Watermark watermark) {
  address.store(max(address.load(), watermark.time));
}

void count_pass(const Site& site) {
  if (site.stage().get().is_stamped) increment(site.replica(&ReplicaContext::passes));
}

void note_crossing(const Site& site, const lower::Exchange& op) {
  const size_t target = site.exchange()->channels[op.channel].to;
  const ir::Value tick = site.replica(&ReplicaContext::tick);
  tick.store(tick.load() |
             (site.replica(&ReplicaContext::open_crossings).load() & (1 << (target - 1))));
}

void advance(const Site& site, Watermark watermark) {
  count_pass(site);
  if (site.stage().get().holds_records()) {
    site.code().when(
        watermark.time >= site.cursor(&Cursor::deadline).load(),
        [&] { site.call(primitives::advance, watermark.time); }, ir::Odds::Rare);
  }
  raise(site.cursor(&Cursor::watermark), watermark);
  if (site.stage().properties.waits_for_rows) {
    pass_held_watermark(site);
  } else if (const std::optional<int64_t> behind = site.stage().properties.holdback) {
    Watermark outgoing = watermark;
    if (*behind != 0)
      outgoing.time = is_final(watermark).select(watermark.time, watermark.time - *behind);
    pass_to(site, plan::Port::Main, outgoing);
  } else {
    pass_if_final(site, plan::Port::Main, watermark);
  }
  pass_if_final(site, plan::Port::Late, watermark);
  pass_if_final(site, plan::Port::LateRight, watermark);
}

void advance_if_ahead(const Site& site, Watermark watermark) {
  site.code().when(watermark.time > site.watermark(), [&] { advance(site, watermark); });
}

// A join that looks forward gives what it can before it passes the watermark on.
void advance_forward_join(const Site& site, Watermark watermark, ir::Value lesser) {
  ir::Function& code = site.code();
  const ir::Value has_moved = lesser > site.watermark();
  raise(site.cursor(&Cursor::watermark), {lesser});
  code.when(watermark.time >= site.cursor(&AsofCursor::early_deadline).load(),
            [&] { site.call(primitives::answer_early); });
  pass_held_watermark(site);
  code.when(has_moved & is_final({lesser, watermark.may_be_final}), [&] {
    site.call_outlined(
        "end", {}, [](const Site& inside) { advance(inside, {inside.code().word(kAfterAll)}); });
  });
}

void take_from_side(const Site& site, size_t side, Watermark watermark) {
  const auto of_side = [&](size_t which) {
    return site.cursor(&TwoSidedCursor::sides).at(static_cast<int64_t>(which * sizeof(int64_t)));
  };
  raise(of_side(side), watermark);
  const ir::Value lesser = min(watermark.time, of_side(1 - side).load());
  if (site.stage().properties.waits_for_rows) return advance_forward_join(site, watermark, lesser);
  site.code().when(lesser > site.watermark(), [&] {
    // Written in place, each stage with two inputs would double the code of all that follows.
    site.call_outlined("advance", {lesser},
                       [](const Site& inside) { advance(inside, {inside.code().parameter(1)}); });
  });
  if (const auto* asof = site.as<operators::AsofSpec>(); asof != nullptr && asof->answers_early) {
    count_pass(site);
    site.code().when(watermark.time >= site.cursor(&AsofCursor::early_deadline).load(),
                     [&] { site.call(primitives::answer_early); });
  }
}

void take_watermark(const Site& site, size_t side, Watermark watermark) {
  using enum lower::Traits::Watermarks;
  switch (site.stage().traits().watermarks) {
    case Passed:
      if (const auto* exchange = site.as<lower::Exchange>()) note_crossing(site, *exchange);
      return pass_watermark(site, watermark);
    case Made:
      return site.code().when(is_final(watermark), [&] { advance_if_ahead(site, watermark); });
    case Followed:
      // A limit ends its own watermark early.
      return site.as<lower::Limit>() != nullptr ? advance_if_ahead(site, watermark)
                                                : advance(site, watermark);
    case FollowedLeft:
      if (side == 0) advance(site, watermark);
      return;
    case LesserSide:
      return take_from_side(site, side, watermark);
  }
}

}  // namespace

void pass_watermark(const Site& site, Watermark watermark) {
  pass_to(site, plan::Port::Main, watermark);
}

void pass_held_watermark(const Site& site) {
  const ir::Value first = site.cursor(&Cursor::first_held).load();
  const ir::Value outgoing =
      min(site.watermark(), first - differ(first, kAfterAll).to(ir::Kind::Word));
  site.code().when(outgoing > site.cursor(&Cursor::passed).load(), [&] {
    site.cursor(&Cursor::passed).store(outgoing);
    site.call_outlined("pass", {outgoing}, [](const Site& inside) {
      pass_watermark(inside, {inside.code().parameter(1)});
    });
  });
}

}  // namespace flowjit::codegen
