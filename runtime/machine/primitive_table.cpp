#include <type_traits>

#include "base/downcast.h"
#include "runtime/machine/primitives.h"
#include "runtime/operators/aligned_windows.h"
#include "runtime/operators/asof_join.h"
#include "runtime/operators/forward_join.h"
#include "runtime/operators/frame_rows.h"
#include "runtime/operators/join_rows.h"
#include "runtime/operators/keyed_entries.h"
#include "runtime/operators/lane_frame.h"
#include "runtime/operators/look_ahead.h"
#include "runtime/operators/operator.h"
#include "runtime/operators/ranking.h"
#include "runtime/operators/reorder.h"
#include "runtime/operators/session_windows.h"
#include "runtime/operators/sliced_windows.h"
#include "runtime/operators/time_source.h"

namespace flowjit::primitives {
namespace {

template <typename T>
constexpr Abi abi_of() {
  if constexpr (std::is_void_v<T>) {
    return Abi::Void;
  } else if constexpr (std::is_same_v<T, bool>) {
    return Abi::Bool;
  } else if constexpr (std::is_same_v<T, int64_t>) {
    return Abi::Int;
  } else if constexpr (std::is_same_v<T, double>) {
    return Abi::Float;
  } else {
    static_assert(std::is_pointer_v<T>);
    return Abi::Pointer;
  }
}

template <auto kFunction>
struct Guarded;

template <typename Result, typename Kind, typename... Arguments,
          Result (*kFunction)(Kind&, Arguments...)>
struct Guarded<kFunction> {
  static Result call(Operator& stage, Arguments... arguments) noexcept {
    try {
      return kFunction(downcast<Kind>(stage), arguments...);
    } catch (...) {
      stage.environment().failure = std::current_exception();
      stage.environment().context->failed = 1;
      return Result();
    }
  }

  static Primitive describe(std::string_view name, bool is_timed) {
    return {name,
            reinterpret_cast<const void*>(kFunction),
            reinterpret_cast<const void*>(&call),
            abi_of<Result>(),
            {Abi::Pointer, abi_of<Arguments>()...},
            is_timed};
  }
};

}  // namespace

std::span<const Primitive> table() {
#define FLOWJIT_PLAIN(name) Guarded<&(name)>::describe("flowjit." #name, false)
#define FLOWJIT_TIMED(name) Guarded<&(name)>::describe("flowjit." #name, true)
  static const std::vector<Primitive> kTable{
      FLOWJIT_PLAIN(evaluate),         FLOWJIT_PLAIN(try_evaluate),
      FLOWJIT_PLAIN(reject),           FLOWJIT_PLAIN(reject_time),
      FLOWJIT_PLAIN(epoch_time),       FLOWJIT_PLAIN(exact_mean),
      FLOWJIT_PLAIN(keep_text),        FLOWJIT_PLAIN(text_word),
      FLOWJIT_PLAIN(evaluate_lanes),   FLOWJIT_PLAIN(release_scratch),
      FLOWJIT_PLAIN(assign_text),      FLOWJIT_PLAIN(release_record),
      FLOWJIT_PLAIN(grow_ring),        FLOWJIT_PLAIN(collect),
      FLOWJIT_PLAIN(uncollect),        FLOWJIT_PLAIN(absorb),
      FLOWJIT_PLAIN(summarize),        FLOWJIT_PLAIN(collect_row),
      FLOWJIT_PLAIN(collected_row),    FLOWJIT_PLAIN(own_text),
      FLOWJIT_PLAIN(windows_to_prime), FLOWJIT_PLAIN(make_frame_room),
      FLOWJIT_PLAIN(fit_stacks),       FLOWJIT_PLAIN(grow_lanes),
      FLOWJIT_PLAIN(hash_text),        FLOWJIT_PLAIN(insert_key),
      FLOWJIT_PLAIN(forget_entry),     FLOWJIT_PLAIN(create_ranked),
      FLOWJIT_PLAIN(make_room),        FLOWJIT_PLAIN(append_text),
      FLOWJIT_PLAIN(find_window),      FLOWJIT_TIMED(late_row),
      FLOWJIT_TIMED(insert_entry),     FLOWJIT_TIMED(advance),
      FLOWJIT_TIMED(locate_windows),   FLOWJIT_TIMED(carry_fill),
      FLOWJIT_TIMED(place_session),    FLOWJIT_TIMED(set_timer),
      FLOWJIT_TIMED(cancel_timer),     FLOWJIT_TIMED(cancel_timers),
      FLOWJIT_TIMED(hold_reordered),   FLOWJIT_TIMED(hold_joined),
      FLOWJIT_TIMED(hold_asof),        FLOWJIT_TIMED(add_ranked),
      FLOWJIT_PLAIN(grow_outbox),      FLOWJIT_PLAIN(keep_for_record),
      FLOWJIT_PLAIN(catch_up),         FLOWJIT_PLAIN(settle_signals),
      FLOWJIT_PLAIN(pass_on),          FLOWJIT_PLAIN(time_leapt),
      FLOWJIT_PLAIN(add_to_history),   FLOWJIT_TIMED(answer_early),
      FLOWJIT_TIMED(prepare_answer),   FLOWJIT_TIMED(note_admission),
      FLOWJIT_PLAIN(collect_at),       FLOWJIT_PLAIN(erase_item),
      FLOWJIT_PLAIN(sort_last_item),   FLOWJIT_PLAIN(pack),
      FLOWJIT_PLAIN(unpack),           FLOWJIT_PLAIN(create_map),
      FLOWJIT_PLAIN(erase_key),        FLOWJIT_PLAIN(stop_for_key),
      FLOWJIT_TIMED(hold_for_process), FLOWJIT_TIMED(keep_entry),
      FLOWJIT_TIMED(schedule_entry),   FLOWJIT_PLAIN(keep_blank),
      FLOWJIT_PLAIN(free_entry),       FLOWJIT_TIMED(catch_up_key),
      FLOWJIT_PLAIN(trim_history),     FLOWJIT_TIMED(give_ready),
      FLOWJIT_TIMED(revive_entry),     FLOWJIT_PLAIN(release_entry),
  };
#undef FLOWJIT_PLAIN
#undef FLOWJIT_TIMED
  return kTable;
}

}  // namespace flowjit::primitives
