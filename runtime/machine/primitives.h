#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "runtime/scalars/scalar.h"
#include "runtime/source_span.h"
#include "runtime/state/collection.h"
#include "runtime/state/record_pool.h"
#include "runtime/state/ring.h"
#include "runtime/state/stored_text.h"

namespace flowjit::operators {
class Stage;
}

// All that generated code can call. Each takes the calling stage first. If one throws, generated
// code finds Context::failed set.
namespace flowjit::primitives {

using operators::Stage;

// An origin is Origin::bits. A row without one cannot be rejected, so it stops the run.
// False if the call failed and the row was rejected.
bool evaluate(Stage&, const Call*, const Span*, const Datum* arguments, Datum* result,
              int64_t origin);
// The same, but a failure is not reported.
bool try_evaluate(Stage&, const Call*, const Datum* arguments, Datum* result);
void reject(Stage&, const Span*, const char* cause, int64_t origin);
void reject_time(Stage&, const Span*, const Type*, const Datum*, bool is_ahead, int64_t origin);
void late_row(Stage&, int64_t origin, int64_t time, int64_t watermark);
void time_leapt(Stage&, int64_t origin, int64_t from, int64_t to);
// A number as a time, in the unit that the first one settles; out of range if it does not fit.
int64_t epoch_time(Stage&, const Span*, const Type*, const Datum*, int64_t origin, bool is_peeking);
double exact_mean(Stage&, const int64_t* sum_in_three_words, int64_t count, int64_t scale);

const char* keep_text(Stage&, const char* data, int64_t size);
void release_scratch(Stage&);
void assign_text(Stage&, state::StoredText*, const char* data, int64_t size);
void release_record(Stage&, const state::Layout*, std::byte* record);
void grow_ring(Stage&, const state::Layout* item, state::Ring*);

void collect(Stage&, const state::CollectionSpec*, state::Collection**, const Datum*,
             int64_t arrival);
void uncollect(Stage&, state::Collection*, const Datum*);
void absorb(Stage&, state::Collection** target, state::Collection** source);
void summarize(Stage&, const Span*, state::Collection*, double fraction, Datum* result);
std::byte* collect_row(Stage&, const state::CollectionSpec*, state::Collection**, int64_t arrival);
// Null past the last one.
std::byte* collected_row(Stage&, state::Collection*, int64_t index);

// Null if the key is absent.
std::byte* find_key(Stage&, state::TableView*, const std::byte* key);
std::byte* insert_key(Stage&, state::TableView*, const std::byte* key);
std::byte* insert_entry(Stage&, const std::byte* key, int64_t time);
void forget_entry(Stage&, std::byte* entry, int64_t time);
// Whether the key is this thread's: see KeyShare.
bool take_turn(Stage&, const state::Layout*, const std::byte* key);

void advance(Stage&, int64_t watermark);
// The first only finds a window or slice that is already open.
bool find_window(Stage&, int64_t time);
bool locate_windows(Stage&, int64_t time);
void carry_fill(Stage&, const std::byte* entry);
std::byte* place_session(Stage&, const std::byte* key, int64_t start, int64_t end);
void set_timer(Stage&, bool is_event, std::byte* entry, int64_t start, int64_t end, int64_t time,
               int64_t part, const Span*);
void cancel_timer(Stage&, bool is_event, std::byte* entry, int64_t start, int64_t end, int64_t time,
                  int64_t part);
void cancel_timers(Stage&, std::byte* entry, int64_t start, int64_t end);

std::byte* hold_reordered(Stage&, int64_t time);
std::byte* hold_joined(Stage&, int64_t side, const std::byte* key, int64_t time);
std::byte* hold_asof(Stage&, int64_t side, int64_t time);
std::byte* add_to_history(Stage&, std::byte* entry, int64_t time);
bool prepare_answer(Stage&, int64_t time);
void answer_early(Stage&);
std::byte* create_ranked(Stage&);
void add_ranked(Stage&, std::byte* row);

void make_room(Stage&, int64_t output);
void append_text(Stage&, int64_t output, int64_t column, const char* data, int64_t size);

enum class Abi : uint8_t { Void, Bool, Int, Float, Pointer };

struct Primitive {
  std::string_view name;
  const void* function;  // As declared above.
  const void* address;   // Of its twin, which lets no exception out.
  Abi result;
  std::vector<Abi> parameters;
  bool is_timed;  // It may read a watermark or set a deadline.
};

std::span<const Primitive> table();

}  // namespace flowjit::primitives
