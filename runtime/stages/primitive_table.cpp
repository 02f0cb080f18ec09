#include <type_traits>

#include "runtime/stages/primitives.h"
#include "runtime/stages/stage.h"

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

template <typename Result, typename... Arguments, Result (*kFunction)(Stage&, Arguments...)>
struct Guarded<kFunction> {
  static Result call(Stage& stage, Arguments... arguments) noexcept {
    try {
      return kFunction(stage, arguments...);
    } catch (...) {
      stage.environment().failure = std::current_exception();
      stage.environment().context->failed = 1;
      return Result();
    }
  }

  static Primitive describe(std::string_view name) {
    return {name,
            reinterpret_cast<const void*>(kFunction),
            reinterpret_cast<const void*>(&call),
            abi_of<Result>(),
            {Abi::Pointer, abi_of<Arguments>()...}};
  }
};

}  // namespace

std::span<const Primitive> table() {
#define FLOWJIT_PRIMITIVE(name) Guarded<&(name)>::describe("flowjit." #name)
  static const std::vector<Primitive> kTable{
      FLOWJIT_PRIMITIVE(evaluate),        FLOWJIT_PRIMITIVE(try_evaluate),
      FLOWJIT_PRIMITIVE(reject),          FLOWJIT_PRIMITIVE(reject_time),
      FLOWJIT_PRIMITIVE(late_row),        FLOWJIT_PRIMITIVE(epoch_time),
      FLOWJIT_PRIMITIVE(wide_to_float),   FLOWJIT_PRIMITIVE(keep_text),
      FLOWJIT_PRIMITIVE(release_scratch), FLOWJIT_PRIMITIVE(assign_text),
      FLOWJIT_PRIMITIVE(release_record),  FLOWJIT_PRIMITIVE(grow_ring),
      FLOWJIT_PRIMITIVE(collect),         FLOWJIT_PRIMITIVE(uncollect),
      FLOWJIT_PRIMITIVE(absorb),          FLOWJIT_PRIMITIVE(summarize),
      FLOWJIT_PRIMITIVE(collect_row),     FLOWJIT_PRIMITIVE(collected_row),
      FLOWJIT_PRIMITIVE(find_key),        FLOWJIT_PRIMITIVE(insert_key),
      FLOWJIT_PRIMITIVE(insert_entry),    FLOWJIT_PRIMITIVE(forget_entry),
      FLOWJIT_PRIMITIVE(advance),         FLOWJIT_PRIMITIVE(locate_windows),
      FLOWJIT_PRIMITIVE(carry_fill),      FLOWJIT_PRIMITIVE(place_session),
      FLOWJIT_PRIMITIVE(set_timer),       FLOWJIT_PRIMITIVE(cancel_timer),
      FLOWJIT_PRIMITIVE(cancel_timers),   FLOWJIT_PRIMITIVE(hold_reordered),
      FLOWJIT_PRIMITIVE(hold_joined),     FLOWJIT_PRIMITIVE(hold_asof),
      FLOWJIT_PRIMITIVE(create_ranked),   FLOWJIT_PRIMITIVE(add_ranked),
      FLOWJIT_PRIMITIVE(make_room),       FLOWJIT_PRIMITIVE(append_text),
  };
#undef FLOWJIT_PRIMITIVE
  return kTable;
}

}  // namespace flowjit::primitives
