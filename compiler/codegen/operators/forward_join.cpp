#include <algorithm>

#include "compiler/codegen/operators/pairs.h"
#include "compiler/codegen/state/key_probe.h"
#include "compiler/codegen/state/records.h"

namespace flowjit::codegen {
namespace {

using operators::ForwardCursor;

// Whether the first left row may be waiting for it.
ir::Value add_right_row(const Site& site, const Row& right) {
  const auto& op = site.get<lower::ForwardJoin>();
  const KeyProbe probe(site, op.entry, op.logical->right_keys, right);
  site.code().jump_if(probe.has_null(), right.dropped);
  drop_if_it_can_meet_none(site, right);
  const ir::Value entry = probe.find(site.table(), [&] {
    site.call(primitives::note_admission, first_left_time(site));
    const ir::Value added = site.call(primitives::insert_key, site.table(), probe.spill());
    store_raw(added, op.is_awaited, site.code().bit(true));
    return added;
  });
  const RingView ring(site, entry, op.history);
  site.rarely(ring.is_full(),
              [&] { site.call(primitives::trim_history, entry, first_left_time(site)); });
  const ir::Value item = ring.push();
  ring.prefetch_after(ring.tail());
  store_raw(item, op.history_time, right.time);
  store_row(site, item, op.partner, right);
  store_raw(entry, op.latest, right.time);
  const ir::Value is_awaited = differ(load_raw(entry, op.is_awaited), 0);
  store_raw(entry, op.is_awaited, site.code().bit(false));
  return is_awaited;
}

// One left row's search of its key's right rows. It ends at `settled`, or returns to wait.
class Search {
 public:
  Search(const Site& site, const Row& left)
      : site_(site),
        code_(site.code()),
        op_(site.get<lower::ForwardJoin>()),
        search_(op_.logical->asof),
        left_(left),
        partner_(site, op_.partner),
        is_matched_(code_.variable(code_.bit(false))),
        reach_(code_.variable(op_.tolerance ? left.time + *op_.tolerance : code_.word(kAfterAll))),
        settled_(code_.label()) {}

  void run() const {
    partner_.set(marked_if_flushed(site_, no_partner(site_, left_)));
    const KeyProbe probe(site_, op_.entry, op_.logical->left_keys, left_);
    code_.jump_if(probe.has_null(), settled_);
    if (search_.looks_back) wait_until(shifted(-search_.least_distance));
    const ir::Label unsettled = code_.label();
    const ir::Value entry = probe.find(site_.table(), [&] {
      code_.jump(unsettled);
      return code_.address(nullptr);
    });
    const RingView ring(site_, entry, op_.history);
    search_.looks_back ? look_back(ring)
                       : drop_rows_before(ring, shifted(search_.least_distance_ahead), 0);
    ring.prefetch_after(ring.head() + 3);
    look_forward(ring);
    store_raw(entry, op_.is_awaited, reach_.get() > right_progress(site_));
    code_.place(unsettled);
    wait_until(reach_.get());
    code_.place(settled_);
    site_.cursor(&ForwardCursor::needs).store(code_.word(kBeforeAll));
    if (!op_.logical->keep_unmatched) code_.jump_if(!is_matched_.get(), left_.dropped);
    give(site_, paired(site_, left_, partner_.get()));
  }

 private:
  // The left row's time and so many ticks, short of the two infinities.
  ir::Value shifted(int64_t ticks) const {
    return ticks < 0 ? max(left_.time, code_.word(kBeforeAll + 1 - ticks)) + ticks
                     : min(left_.time, code_.word(kAfterAll - 1 - ticks)) + ticks;
  }

  void wait_until(ir::Value progress) const {
    code_.when(progress > right_progress(site_), [&] {
      site_.cursor(&ForwardCursor::needs).store(progress);
      code_.jump(code_.exit());
    });
  }

  ir::Value time_at(const RingView& ring, ir::Value number) const {
    return load_raw(ring.at(number), op_.history_time);
  }

  // The first row at or after that time. It is mostly near the start, so the strides start short.
  ir::Value first_from(const RingView& ring, ir::Value time) const {
    const ir::Variable first = code_.variable(ring.head());
    const ir::Variable stride = code_.variable(code_.word(1));
    code_.repeat([&](ir::Label done) {
      const ir::Value tried = first.get() + stride.get() - 1;
      code_.jump_if(equal(first.get(), ring.tail()), done);
      const ir::Value is_earlier = (tried < ring.tail()) & (time_at(ring, tried) < time);
      code_.jump_if(equal(stride.get(), 1) & !is_earlier, done);
      first.set(is_earlier.select(tried + 1, first.get()));
      stride.set(is_earlier.select(stride.get() * 2, stride.get() >> 1));
    });
    return first.get();
  }

  // Drops the rows before that time, but for the last `spared` of them. Mostly a few go, and how
  // many cannot be predicted, so those are counted without a branch.
  void drop_rows_before(const RingView& ring, ir::Value time, int64_t spared) const {
    constexpr int64_t kCounted = 4;
    const auto goes = [&](ir::Value number) {
      return (number + spared < ring.tail()) & (time_at(ring, number + spared) < time);
    };
    if (!op_.history.items->owns_memory()) {
      code_.when(!ring.is_empty(), [&] {
        ir::Value head = ring.head();
        for (int64_t each = 0; each < kCounted; ++each)
          head = head + goes(ring.head() + each).to(ir::Kind::Word);
        ring.set_head(head);
      });
    }
    ring.pop_while([&](ir::Value /*item*/) { return goes(ring.head()); });
  }

  void try_row(const RingView& ring, ir::Value number, const ir::Function::Body& if_it_fits) const {
    const Row right = load_row(ring.at(number), op_.partner, left_.time, left_.dropped);
    code_.when(passes_condition(site_, paired(site_, left_, right)), [&] {
      partner_.set(right);
      is_matched_.set(code_.bit(true));
      if_it_fits();
    });
  }

  void look_back(const RingView& ring) const {
    const ir::Value last = shifted(-search_.least_distance);
    const ir::Value oldest = op_.tolerance ? shifted(-*op_.tolerance) : code_.word(kBeforeAll);
    search_.tries_earlier_rows ? drop_rows_before(ring, oldest, 0)
                               : drop_rows_before(ring, last + 1, 1);
    const ir::Label tried = code_.label();
    const auto try_earlier = [&](ir::Value number) {
      const ir::Value time = time_at(ring, number);
      code_.jump_if((time > last) | (time < oldest), tried);
      try_row(ring, number, [&] {
        // A later row must be nearer than this one.
        const auto [mirrored, overflowed] =
            apply_checked(ir::Op::Add, left_.time, left_.time - time - 1);
        reach_.set((overflowed | (left_.time - time < 0)).select(code_.word(kAfterAll), mirrored));
        code_.jump(tried);
      });
    };
    if (search_.tries_earlier_rows) {
      const ir::Value end = first_from(ring, last + 1);
      code_.count(code_.word(0), end - ring.head(),
                  [&](ir::Value back) { try_earlier(end - 1 - back); });
    } else {
      code_.when(!ring.is_empty(), [&] { try_earlier(ring.head()); });
    }
    code_.place(tried);
  }

  void look_forward(const RingView& ring) const {
    const ir::Value tried = site_.cursor(&ForwardCursor::tried);
    ir::Value first =
        search_.looks_back ? first_from(ring, shifted(search_.least_distance_ahead)) : ring.head();
    if (search_.tries_later_rows) first = max(first, tried.load());
    code_.count(first, max(first, ring.tail()), [&](ir::Value number) {
      code_.jump_if(time_at(ring, number) > reach_.get(), settled_);
      try_row(ring, number, [&] { code_.jump(settled_); });
      search_.tries_later_rows ? tried.store(number + 1) : code_.jump(settled_);
    });
  }

  Site site_;
  ir::Function& code_;
  const lower::ForwardJoin& op_;
  const plan::AsofSearch& search_;
  const Row& left_;
  PartnerVariable partner_;
  ir::Variable is_matched_;
  ir::Variable reach_;  // The last time at which a better partner may lie.
  ir::Label settled_;
};

}  // namespace

void take(const Site& site, const lower::ForwardJoin& /*op*/, Row row, size_t side) {
  if (!commit(site, row)) return;
  ir::Function& code = site.code();
  drop_if_late(site, row, side);
  if (side == 0) {
    const ir::Value is_first = row.time < site.cursor(&Cursor::first_held).load();
    hold_in_order(site, row, side);
    code.when(is_first, [&] {
      site.cursor(&ForwardCursor::tried).store(code.word(0));
      site.call(primitives::answer_early);
    });
    return;
  }
  code.when(
      row.time - 1 <= right_progress(site),
      [&] {
        // A join that has just been restored does not know which key it awaits.
        const ir::Value is_unknown =
            equal(site.cursor(&AsofCursor::early_deadline).load(), kBeforeAll);
        code.when(add_right_row(site, row) | is_unknown,
                  [&] { site.call(primitives::answer_early); });
      },
      [&] { hold_in_order(site, row, side); }, ir::Odds::Usual);
}

void define_hooks(Unit& unit, const lower::ForwardJoin& op) {
  define_release(unit, op, op.waiting[0].release, 0,
                 [](const Site& site, const Row& left) { Search(site, left).run(); });
  define_release(unit, op, op.waiting[1].release, 1, add_right_row);
  define_hook(unit, op, op.pass_watermark, "pass_held", pass_held_watermark);
}

}  // namespace flowjit::codegen
