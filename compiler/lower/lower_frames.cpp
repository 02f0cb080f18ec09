// Frames that keep only their rows' operands. The form does not depend on the optimizer, and
// sharing rows does not change the order of additions, so floats are the same under every setting.

#include <algorithm>

#include "compiler/lower/stage_lowering.h"
#include "compiler/plan/traverse.h"

namespace flowjit::lower {
namespace {

using operators::SavedAs;
using operators::SavedFrame;
using operators::Stacks;
using state::Field;
using state::Layout;

constexpr int64_t kFewRows = 64;

// Whether it is a float that is never null, and takes no branch and no kernel.
bool is_plain_float(const plan::ExprPtr& expr) {
  using enum plan::ExprKind;
  using enum Function;
  if (expr->type != kFloat) return false;
  if (expr->kind != Call) {
    return expr->kind == Literal ? !expr->literal.is_null()
                                 : expr->kind == Argument || expr->kind == Local ||
                                       expr->kind == State || expr->kind == OtherState;
  }
  return std::ranges::count(std::array{Add, Subtract, Multiply, Negate, Abs, Min, Max},
                            expr->call->function) != 0 &&
         std::ranges::all_of(expr->arguments, is_plain_float);
}

// Other handlers may fail or be costly, so they must see each row once.
bool is_plain_arithmetic(const plan::UserAggregate& user) {
  const auto assigns = [](const plan::Statement& statement) {
    return (statement.kind == plan::StatementKind::SetLocal ||
            statement.kind == plan::StatementKind::SetState) &&
           is_plain_float(statement.value);
  };
  const auto is_float = [](const plan::StateVariable& variable) {
    return variable.type == kFloat && !variable.initial.is_null();
  };
  return user.can_merge && !plan::can_fail(*user.result) && !user.result->type.is_blob() &&
         std::ranges::all_of(user.state, is_float) &&
         std::ranges::all_of(user.on_element.body, assigns) &&
         std::ranges::all_of(user.on_merge.body, assigns);
}

bool can_refold(const plan::Aggregate& aggregate) {
  return (!aggregate.user || is_plain_arithmetic(*aggregate.user)) &&
         std::ranges::none_of(aggregate.arguments,
                              [](const auto& each) { return each->type.is_blob(); });
}

bool has_saved_rows(const snapshot::Part* saved) {
  return saved != nullptr && saved->has_records();
}

// Earlier releases saved totals in their place, and an upgrade may need new ones.
bool lacks_operands(const Lowering& at, const plan::Rolling& rolling) {
  if (at.saved == nullptr) return false;
  const Aggregation restored = try_aggregating(
      at, rolling.aggregates, {.slides = true, .read_often = true, .min_rows = rolling.min_rows});
  return at.saved->number("has gaps") != 0 || restored.has(Accumulator::Restored::Partial) ||
         std::ranges::any_of(restored.operands, &Operands::is_fresh);
}

bool fits_in_lanes(const RollingStage& op) {
  const plan::Rolling& rolling = *op.logical;
  const auto is_hard = [](const Accumulator& each) {
    return each.group != Group::Mergeable || !each.can_take_zero ||
           std::ranges::any_of(each.aggregate->arguments, [](const auto& argument) {
             return argument->type.kind == TypeKind::Decimal;
           });
  };
  return rolling.keys.empty() && rolling.frame == plan::Frame::Rows && !rolling.closed_left &&
         rolling.closed_right && !rolling.expire && rolling.previous.empty() &&
         !op.aggregation.any(is_hard);
}

bool needs_time(const RollingStage& op) {
  return op.logical->frame == plan::Frame::Span || op.aggregation.any(&Accumulator::needs_time);
}

std::vector<Field*> fields_of(Operands& operands) {
  std::vector<Field*> fields;
  for (auto* list : {&operands.values, &operands.errors}) {
    for (Field& field : *list) fields.push_back(&field);
  }
  fields.push_back(&operands.taken);
  return fields;
}

// Its operands are left with the fields that they have there. Gives that of the time, if any.
Field lay_out_saved(const Lowering& at, RollingStage& op, SavedFrame& saved) {
  Layout item;
  const Field time = needs_time(op) ? item.add(word_field("time", kTime)) : Field();
  add_operands(op.aggregation, item);
  add_keys(saved.entry, at.logical(), op.logical->keys);
  saved.ring = saved.entry.add(ring_field("rows", std::move(item)));
  saved.split = saved.entry.add(word_field("split"));
  saved.is_stacked = saved.entry.add(byte_field("stacked"));
  if (!op.logical->closed_right) saved.admitted = saved.entry.add(word_field("admitted"));
  return time;
}

// Moves a saved field to its place in a row.
void place(Field& field, uint32_t offset, SavedFrame& saved) {
  SavedAs both{field, field};
  field.offset = both.own.offset = offset;
  saved.row_fields.push_back(std::move(both));
}

uint32_t extend(size_t& row_size, const Field& field) {
  return std::exchange(row_size, row_size + size_of(field.storage));
}

Lanes in_lanes(const Lowering& at, RollingStage stage) {
  Lanes op;
  static_cast<RollingStage&>(op) = std::move(stage);
  op.size = op.logical->size;
  op.totals = op.aggregation.layout();
  lay_out_saved(at, op, op.saved);
  for (Operands& operands : op.aggregation.operands) {
    for (Field* field : fields_of(operands)) place(*field, extend(op.row_size, *field), op.saved);
  }
  return op;
}

bool may_fail(const plan::Operation& operation) {
  bool fails = false;
  plan::for_each_expr(operation,
                      [&](const plan::ExprPtr& expr) { fails |= plan::can_fail(*expr); });
  return fails;
}

// Whether the saved stages had the same rows. If not, the plan has to be steered.
bool were_shared(Lowering& at, const PhysicalStage& earlier) {
  if (at.options.resumed == nullptr) return true;
  const auto found = at.options.resumed->parts.find(earlier.logical->id);
  const snapshot::Part* const theirs =
      found != at.options.resumed->parts.end() ? found->second : nullptr;
  const auto owner = [](const snapshot::Part* part) {
    return has_saved_rows(part) ? part->number("rows shared with", -1) : -2;
  };
  const bool agree = owner(theirs) == owner(at.saved) && owner(theirs) != -1;
  at.plan.is_steered |= !agree;
  return agree;
}

// The frames before the stage in hand, if it takes just the rows that they do, by the same key.
std::vector<size_t> frames_to_join(Lowering& at, const plan::Rolling& rolling) {
  const auto is_private = [&](size_t index) {
    return at.plan.stages[index].port().readers.size() == 1 &&
           !may_fail(at.plan.stages[index].logical->operation);
  };
  size_t index = at.stage->properties.upstream[0];
  while (at.plan.stages[index].as<Compute>() != nullptr && is_private(index)) {
    index = at.plan.stages[index].properties.upstream[0];
  }
  const PhysicalStage& earlier = at.plan.stages[index];
  const auto* const frame = earlier.as<Framing>();
  const auto total_fails = [](const plan::Aggregate& each) { return plan::can_fail(each); };
  if (!at.options.optimize || frame == nullptr || !is_private(index) ||
      may_fail(at.stage->logical->operation) ||
      std::ranges::any_of(frame->logical->aggregates, total_fails) ||
      frame->logical->keys != rolling.keys || frame->logical->expire != rolling.expire ||
      !were_shared(at, earlier)) {
    return {};
  }
  std::vector<size_t> frames;
  const size_t owner = earlier.get<operators::SharedFrame>().owner;
  for (size_t each = owner; each <= index; ++each) {
    const auto* const other = at.plan.stages[each].as<operators::SharedFrame>();
    if (other != nullptr && other->owner == owner) frames.push_back(each);
  }
  return frames;
}

const Operands* find_stored(const Lowering& at, std::span<const size_t> frames,
                            const Operands& wanted) {
  const auto same = [](const plan::ExprPtr& a, const plan::ExprPtr& b) {
    return plan::equal(a, b) && (!a || !plan::calls_host(*a));
  };
  for (const size_t frame : frames) {
    for (const Operands& each : at.plan.stages[frame].get<Framing>().aggregation.operands) {
      if (same(each.filter, wanted.filter) &&
          std::ranges::equal(each.arguments, wanted.arguments, same) &&
          each.errors.size() == wanted.errors.size()) {
        return &each;
      }
    }
  }
  return nullptr;
}

// Gives the frame its fields in the owner's rows and entries.
void add_frame(const Lowering& at, std::span<const size_t> earlier, operators::FrameRowsSpec& owner,
               Framing& op, operators::SharedFrame& frame) {
  const plan::Rolling& rolling = *op.logical;
  if (Field time = lay_out_saved(at, op, frame.saved); time.exists()) {
    place(time, owner.time.exists() ? owner.time.offset : extend(owner.row_size, time),
          frame.saved);
    owner.time = time;
  }
  for (Operands& operands : op.aggregation.operands) {
    const Operands* const stored = find_stored(at, earlier, operands);
    op.stores.push_back(stored == nullptr);
    Operands theirs = stored != nullptr ? *stored : operands;
    const std::vector<Field*> places = fields_of(theirs);
    auto next = places.begin();
    for (Field* field : fields_of(operands)) {
      place(*field, stored != nullptr ? (*next++)->offset : extend(owner.row_size, *field),
            frame.saved);
    }
  }
  owner.has_spans |= rolling.frame == plan::Frame::Span;
  frame.totals_size = op.aggregation.layout().size();
  // Fewer suffixes save memory, and cost a few additions for each row.
  frame.rows_per_suffix =
      rolling.keys.empty() || (rolling.frame == plan::Frame::Rows && rolling.size <= kFewRows) ? 1
                                                                                               : 4;
  const bool is_short = rolling.frame == plan::Frame::Rows && rolling.size < Stacks::kShortRows;
  frame.short_rows =
      owner.entry.add(frame.totals_size != 0 ? byte_field("short rows") : word_field("rows"));
  if (frame.totals_size != 0 && !is_short) {
    frame.stacks =
        owner.entry.add({.name = "stacks", .storage = state::Storage::Block, .saved = false});
  }
  if (!rolling.closed_right) frame.admitted = owner.entry.add(word_field("admitted"));
  op.undoable = owner.entry.embed(op.aggregation.layout(Group::Undoable));
  op.previous = add_previous(op.logical->previous, owner.entry);
  for (const PreviousValues& previous : op.previous) {
    frame.saved.entry_fields.push_back({previous.ring, frame.saved.entry.add(previous.ring)});
  }
}

void save_latest(const Field& latest, SavedFrame& saved) {
  if (latest.exists()) saved.entry_fields.push_back({latest, saved.entry.add(latest)});
}

Operator among_rows(Lowering& at, RollingStage stage) {
  const plan::Rolling& rolling = *stage.logical;
  const std::vector<size_t> earlier = frames_to_join(at, rolling);
  if (earlier.empty()) {
    FrameRows op;
    static_cast<RollingStage&>(op) = std::move(stage);
    op.owner = at.stage - at.plan.stages.data();
    add_keys(op.entry, at.logical(), rolling.keys);
    op.block = op.entry.add({.name = "rows", .storage = state::Storage::Block, .saved = false});
    op.origin = op.entry.add(word_field("origin"));
    op.tail = op.entry.add(word_field("tail"));
    op.limit = op.entry.add(word_field("limit"));
    add_lifetime(op, lifetime_of(rolling), !rolling.expire);
    add_key_marks(at, op);
    add_frame(at, earlier, op, op, op);
    save_latest(op.latest, op.saved);
    return op;
  }
  auto& owner = std::get<FrameRows>(at.plan.stages[earlier[0]].physical);
  LaterFrame op;
  static_cast<RollingStage&>(op) = std::move(stage);
  op.owner = earlier[0];
  add_frame(at, earlier, owner, op, op);
  const std::optional<int64_t> lifetime = lifetime_of(rolling);
  owner.lifetime = owner.lifetime && lifetime ? std::max(owner.lifetime, lifetime) : std::nullopt;
  save_latest(owner.latest, op.saved);
  return op;
}

}  // namespace

std::optional<Operator> refolded_frame(Lowering& at, const plan::Rolling& rolling) {
  if (!std::ranges::all_of(rolling.aggregates, can_refold)) return {};
  if (lacks_operands(at, rolling)) {
    at.plan.is_steered = true;
    return {};
  }
  RollingStage op;
  op.logical = &rolling;
  op.aggregation = aggregate(
      at, rolling.aggregates,
      {.slides = true, .read_often = true, .is_refolded = true, .min_rows = rolling.min_rows});
  if (fits_in_lanes(op)) return in_lanes(at, std::move(op));
  return among_rows(at, std::move(op));
}

void link_frames(PhysicalPlan& plan) {
  for (const PhysicalStage& stage : plan.stages) {
    const auto* const frame = stage.as<LaterFrame>();
    if (frame == nullptr) continue;
    std::get<FrameRows>(plan.stages[frame->owner].physical).later_frames.push_back(frame);
  }
}

}  // namespace flowjit::lower
