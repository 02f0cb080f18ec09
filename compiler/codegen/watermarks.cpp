#include <algorithm>

#include "compiler/codegen/flow.h"

namespace flowjit::codegen {
namespace {

using operators::Cursor;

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

// How far the stage's rows may lie behind its watermark. Nothing if there is no bound.
std::optional<int64_t> holdback(const Site& site) {
  if (const auto* window = site.as<plan::Window>()) return window->lateness;
  if (const auto* top = site.as<plan::Top>(); top != nullptr && !top->window) return {};
  if (site.as<plan::Sort>() != nullptr) return {};
  if (const auto* join = site.as<plan::Join>(); join != nullptr && join->keep_unmatched) {
    if (join->kind == plan::JoinKind::Unbounded) return {};
    if (join->kind == plan::JoinKind::Within) return std::max<int64_t>(join->high, 0);
  }
  return 0;
}

void set_watermark(const Site& site, Watermark watermark) {
  site.cursor(offsetof(Cursor, watermark)).store(watermark.time);
}

void advance(const Site& site, Watermark watermark) {
  if (operators::holds_records(site.unit().plan.machine.stages[site.index()])) {
    site.code().when(
        watermark.time >= site.cursor(offsetof(Cursor, deadline)).load(),
        [&] { site.call(primitives::advance, watermark.time); }, ir::Odds::Rare);
  }
  set_watermark(site, watermark);
  if (const std::optional<int64_t> behind = holdback(site)) {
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

void take_from_side(const Site& site, size_t side, Watermark watermark) {
  const auto of_side = [&](size_t which) {
    return site.cursor(offsetof(Cursor, sides) + which * sizeof(int64_t));
  };
  of_side(side).store(watermark.time);
  const ir::Value lesser = min(watermark.time, of_side(1 - side).load());
  site.code().when(lesser > site.watermark(), [&] {
    // Written in place, each stage with two inputs would double the code of all that follows.
    site.call_outlined("advance", {lesser},
                       [](const Site& inside) { advance(inside, {inside.code().parameter(1)}); });
  });
  if (const auto* asof = site.spec<operators::AsofSpec>(); asof != nullptr && asof->answers_early) {
    site.code().when(watermark.time >= site.cursor(offsetof(Cursor, early_deadline)).load(),
                     [&] { site.call(primitives::answer_early); });
  }
}

void take_watermark(const Site& site, size_t side, Watermark watermark) {
  const auto* join = site.as<plan::Join>();
  if (site.as<plan::Filter>() != nullptr || site.as<plan::Compute>() != nullptr) {
    pass_watermark(site, watermark);
  } else if (site.as<plan::Time>() != nullptr) {
    site.code().when(is_final(watermark), [&] { advance_if_ahead(site, watermark); });
  } else if (site.as<plan::Limit>() != nullptr) {
    advance_if_ahead(site, watermark);
  } else if (join != nullptr && join->kind == plan::JoinKind::Table) {
    if (side == 0) advance(site, watermark);
  } else if (join != nullptr || site.as<plan::Union>() != nullptr) {
    take_from_side(site, side, watermark);
  } else {
    advance(site, watermark);
  }
}

}  // namespace

void pass_watermark(const Site& site, Watermark watermark) {
  pass_to(site, plan::Port::Main, watermark);
}

}  // namespace flowjit::codegen
