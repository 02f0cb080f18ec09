#include "compiler/codegen/state/frame_view.h"
#include <bit>

namespace flowjit::codegen {

using lower::Group;
using operators::Stacks;

constexpr int64_t kMostFetchedBytes = 4 * ir::kCacheLine;

FrameView::FrameView(const Site& site, ir::Value entry)
    : site_(site),
      code_(site.code()),
      op_(site.get<lower::Framing>()),
      rolling_(*op_.logical),
      frame_(site.get<operators::SharedFrame>()),
      owner_(site.at_stage(frame_.owner)),
      rows_(owner_.get<operators::FrameRowsSpec>()),
      entry_(entry) {}

ir::Value FrameView::row_at(ir::Value number) const {
  return address_of(entry_, rows_.origin).load(ir::Kind::Pointer).at(number * rows_.row_size);
}

ir::Value FrameView::time_at(ir::Value number) const {
  return address_of(row_at(number), rows_.time).load_unaligned(ir::Kind::Word);
}

Contribution FrameView::stored_row(ir::Value number) const {
  const ir::Value stored = row_at(number);
  Contribution row{.arrival = number};
  if (rows_.time.exists()) row.time = time_at(number);
  for (const lower::Operands& fields : op_.aggregation.operands) {
    row.operands.push_back(load_operands(fields, [&](const state::Field& field) {
      return address_of(stored, field).load_unaligned(stored_kind(field));
    }));
  }
  return row;
}

ir::Value FrameView::end() const {
  return load_raw(entry_, frame_.admitted.exists() ? frame_.admitted : rows_.tail);
}

ir::Value FrameView::stacks() const { return load_raw(entry_, frame_.stacks); }

ir::Value FrameView::has_stacks() const {
  return frame_.stacks.exists() ? !stacks().is_zero() : code_.bit(false);
}

ir::Value FrameView::back() const { return stacks().at(sizeof(Stacks)); }

// Of so many times `rows_per_suffix` rows before the split.
ir::Value FrameView::suffix(ir::Value index) const {
  return back().at((index + 1) * frame_.totals_size);
}

void FrameView::append_row(ir::Value time) const {
  const ir::Value number = load_raw(entry_, rows_.tail);
  site_.rarely(equal(number, load_raw(entry_, rows_.limit)),
               [&] { site_.call(primitives::make_frame_room, entry_); });
  store_raw(entry_, rows_.tail, number + 1);
  if (rows_.time.exists()) address_of(row_at(number), rows_.time).store_unaligned(time);
}

void FrameView::add_rows(Group group, ir::Value totals, ir::Value begin, ir::Value end) const {
  if (op_.aggregation.layout(group).size() == 0) return;
  code_.count(begin, end,
              [&](ir::Value number) { accumulate(site_, group, totals, stored_row(number)); });
}

// Gives the new head. The row at `end`, or else the last, never leaves.
ir::Value FrameView::evict(ir::Value head, ir::Value end, ir::Value last, ir::Value time) const {
  const int64_t reach = rolling_.size - (rolling_.closed_left ? 0 : 1);
  if (rolling_.frame == plan::Frame::Rows) return max(head, last - reach);
  // How many leave is hard to foresee, so a few are tried at once.
  constexpr int64_t kTried = 3;
  const ir::Value stays = min(end, last);
  const ir::Variable next = code_.variable(head);
  code_.repeat([&](ir::Label done) {
    ir::Value leaving = code_.word(0);
    for (int64_t ahead = 0; ahead < kTried; ++ahead) {
      const ir::Value number = next.get() + ahead;
      leaving = leaving +
                (time_at((number < stays).pick(number, stays)) < time - reach).to(ir::Kind::Word);
    }
    next.set(next.get() + leaving);
    code_.jump_if(leaving < kTried, done, ir::Odds::Usual);
  });
  return next.get();
}

// With a split of -1, the frame becomes short.
void FrameView::restack(ir::Value head, ir::Value split) const {
  const ir::Value suffixes =
      (split < 0).select(code_.word(0), (split - head) / frame_.rows_per_suffix + 1);
  owner_.call(primitives::fit_stacks, address_of(entry_, frame_.stacks),
              code_.word(static_cast<int64_t>(frame_.totals_size)), suffixes);
  code_.jump_if(split < 0, code_.exit());
  stacks().at(offsetof(Stacks, head)).store(head);
  stacks().at(offsetof(Stacks, split)).store(split);
  blank_totals(site_, back());
  blank_totals(site_, suffix(code_.word(0)));
  const Place later = new_totals(site_);
  code_.count(code_.word(1), suffixes, [&](ir::Value index) {
    const Place total = new_totals(site_);
    for (int64_t row = 0; row < frame_.rows_per_suffix; ++row) {
      accumulate(site_, Group::Mergeable, total,
                 stored_row(split - index * frame_.rows_per_suffix + row));
    }
    merge_totals(site_, total, later);
    copy_totals(site_, later, total);
    copy_totals(site_, suffix(index), total);
  });
}

void FrameView::call_restack(ir::Value head, ir::Value split) const {
  site_.call_timeless("restack", {entry_, head, split}, [](const Site& site) {
    FrameView(site, site.code().parameter(1))
        .restack(site.code().parameter(2), site.code().parameter(3));
  });
}

void FrameView::total_stacks(Place total, ir::Value head) const {
  const ir::Value front = stacks().at(offsetof(Stacks, split)).load() - head;
  const ir::Value loose = front & (frame_.rows_per_suffix - 1);
  // A row that has a suffix is read all the same, and not taken.
  for (int64_t index = 0; index + 1 < frame_.rows_per_suffix; ++index) {
    const ir::Value is_loose = loose > index;
    Contribution row = stored_row(is_loose.pick(head + index, head));
    for (Operands& operands : row.operands) {
      operands.taken = operands.taken & is_loose;
      operands.passes = operands.passes & is_loose;
    }
    accumulate(site_, Group::Mergeable, total, row);
  }
  const ir::Value whole =
      suffix(front >> std::countr_zero(static_cast<uint64_t>(frame_.rows_per_suffix)));
  if (frame_.rows_per_suffix == 1) {
    copy_totals(site_, total, whole);
  } else {
    merge_totals(site_, total, whole);
  }
  merge_totals(site_, total, back());
}

std::vector<Scalar> FrameView::take(Contribution row) const {
  const ir::Value last = row.arrival = load_raw(entry_, rows_.tail) - 1;
  const ir::Value stored = row_at(last);
  for (size_t index = 0; index < row.operands.size(); ++index) {
    if (!op_.stores[index]) continue;
    store_operands(op_.aggregation.operands[index], row.operands[index],
                   [&](const state::Field& field, ir::Value value) {
                     address_of(stored, field).store_unaligned(value);
                   });
  }
  const ir::Value old_end = rolling_.closed_right ? last : end();
  ir::Value new_end = last + 1;
  if (!rolling_.closed_right) {
    new_end = rolling_.frame == plan::Frame::Rows
                  ? last
                  : (time_at(old_end) < row.time).select(last, old_end);
    store_raw(entry_, frame_.admitted, new_end);
  }
  const auto add_new_rows = [&](Group group, ir::Value totals) {
    if (!rolling_.closed_right) return add_rows(group, totals, old_end, new_end);
    accumulate(site_, group, totals, row);
  };

  const ir::Variable old_head =
      code_.variable(old_end - load_raw(entry_, frame_.short_rows).to(ir::Kind::Word));
  code_.when(has_stacks(), [&] { old_head.set(stacks().at(offsetof(Stacks, head)).load()); });
  const ir::Value head = evict(old_head.get(), new_end, last, row.time);
  const ir::Value rows = new_end - head;
  store_raw(entry_, frame_.short_rows, rows);

  const ir::Value undoable = entry_.at(op_.undoable);
  if (op_.aggregation.layout(Group::Undoable).size() != 0) {
    const auto let_go = [&] {
      code_.count(old_head.get(), head,
                  [&](ir::Value number) { undo(site_, undoable, stored_row(number)); });
    };
    // If the frame is open on the right, a row may leave as it comes.
    if (rolling_.closed_right) let_go();
    add_new_rows(Group::Undoable, undoable);
    if (!rolling_.closed_right) let_go();
  }

  if (frame_.stacks.exists()) {
    const ir::Label turns = code_.label("rare");
    const ir::Label settled = code_.label();
    code_.when(
        has_stacks(),
        [&] {
          code_.jump_if(head > stacks().at(offsetof(Stacks, split)).load(), turns, ir::Odds::Rare);
          stacks().at(offsetof(Stacks, head)).store(head);
          add_new_rows(Group::Mergeable, back());
        },
        [&] { code_.jump_if(rows > Stacks::kShortRows, turns, ir::Odds::Rare); });
    code_.jump(settled);
    code_.place(turns);
    call_restack(head, (rows > Stacks::kShortRows / 2).select(new_end, code_.word(-1)));
    code_.place(settled);
  }
  const Place total = new_totals(site_);
  code_.when(
      has_stacks(), [&] { total_stacks(total, head); },
      [&] { add_rows(Group::Mergeable, total.totals, head, new_end); });
  return read_aggregates(site_, {total, undoable}, rows);
}

void FrameView::fetch_next_row() const {
  row_at(load_raw(entry_, rows_.tail) + 1).at(-1).prefetch();
}

void FrameView::fetch_short_rows() const {
  const auto as_word = [](ir::Value address) { return address.bits_as(ir::Kind::Word); };
  const ir::Value end = as_word(row_at(load_raw(entry_, rows_.tail) + 1)) - 1;
  const ir::Value start = as_word(load_raw(entry_, rows_.block));
  const auto bytes = static_cast<int64_t>(Stacks::kShortRows * rows_.row_size);
  for (int64_t back = ir::kCacheLine; back <= std::min(bytes, kMostFetchedBytes);
       back += ir::kCacheLine)
    max(end - back, start).bits_as(ir::Kind::Pointer).prefetch();
}

void FrameView::fetch_stacks() const {
  code_.when(has_stacks(), [&] {
    stacks().prefetch();
    back().at(static_cast<int64_t>(frame_.totals_size) - 1).prefetch();
  });
}

void FrameView::fetch_oldest_rows() const {
  code_.when(has_stacks(), [&] {
    const ir::Value head = stacks().at(offsetof(Stacks, head)).load();
    const ir::Value front = stacks().at(offsetof(Stacks, split)).load() - head;
    suffix((front - 1) >> std::countr_zero(static_cast<uint64_t>(frame_.rows_per_suffix)))
        .prefetch();
    if (rolling_.frame == plan::Frame::Rows && frame_.rows_per_suffix == 1) return;
    row_at(head).prefetch();
    row_at(head).at(ir::kCacheLine).prefetch();
  });
}

void FrameView::rebuild(ir::Value head, ir::Value split) const {
  store_raw(entry_, frame_.short_rows, end() - head);
  add_rows(Group::Undoable, entry_.at(op_.undoable), head, end());
  if (!frame_.stacks.exists()) return;
  code_.jump_if(split < 0, code_.exit());
  call_restack(head, split);
  add_rows(Group::Mergeable, back(), split, end());
}

}  // namespace flowjit::codegen
