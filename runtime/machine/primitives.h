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
class AlignedWindows;
class AsofJoin;
class FrameRows;
class GridWindows;
class ForwardJoin;
class JoinRows;
class KeyedEntries;
class LaneFrame;
class LookAhead;
class Operator;
class OrderedJoin;
struct Outbox;
class Process;
class Ranking;
struct Record;
class Reorder;
class SessionWindows;
class SlicedWindows;
struct Stacks;
class TimeSource;
class Triggered;
}  // namespace flowjit::operators

// All that generated code can call. Each takes the calling operator first. If one throws, generated
// code finds Context::failed set.
namespace flowjit::primitives {

using namespace operators;

// An origin is Origin::bits. A row without one cannot be rejected, so it stops the run. So does one
// that has already changed state: its origin is taken from this, to be named all the same.
inline constexpr int64_t kPastRejecting = -2;

// False if the call failed and the row was rejected.
bool evaluate(Operator&, const Call*, const Span*, const Datum* arguments, Datum* result,
              int64_t origin);
// The same, but a failure is not reported.
bool try_evaluate(Operator&, const Call*, const Datum* arguments, Datum* result);
void reject(Operator&, const Span*, const char* cause, int64_t origin);
void reject_time(TimeSource&, const Span*, const Type*, const Datum*, bool is_ahead,
                 int64_t origin);
void late_row(Operator&, int64_t origin, int64_t time, int64_t watermark);
void time_leapt(Operator&, int64_t origin, int64_t from, int64_t to);
// A number as a time, in the unit that the first one settles; out of range if it does not fit.
int64_t epoch_time(TimeSource&, const Span*, const Type*, const Datum*, int64_t origin,
                   bool is_peeking);
double exact_mean(Operator&, const int64_t* sum_in_three_words, int64_t count, int64_t scale);

const char* keep_text(Operator&, const char* data, int64_t size);
void release_scratch(Operator&);
void assign_text(Operator&, state::StoredText*, const char* data, int64_t size);
void own_text(Operator&, state::StoredText*);
// Of one or two floats for each lane. The results replace the first, and it gives a bit for each
// that is null.
int64_t evaluate_lanes(Operator&, const Call* call, double* lanes);
// As `compare` does. Generated code calls it without a stage, as it does memcmp.
int32_t compare_parts(int64_t kind, const TypeShape* shape, const char* a, int64_t a_size,
                      const char* b, int64_t b_size) noexcept;
// A word that texts seldom share, for a set of literals.
int64_t word_of(std::string_view text);
int64_t text_word(Operator&, const char* data, int64_t size);
int64_t hash_text(Operator&, const char* data, int64_t size);
void release_record(Operator&, const state::Layout*, std::byte* record);
void grow_ring(Operator&, const state::Layout* item, state::Ring*);
void erase_item(Operator&, const state::Layout* item, state::Ring*, int64_t number);
void sort_last_item(Operator&, const state::Layout* item, state::Ring*, const state::Field* by);

// As in state/containers.h.
void pack(Operator&, const Span*, const state::Field*, const std::byte* record, Datum* result);
void unpack(Operator&, const state::Field*, std::byte* record, const char* data, int64_t size);
void create_map(Operator&, const state::CollectionSpec*, state::Collection**);

void collect(Operator&, const state::CollectionSpec*, state::Collection**, const Datum*,
             int64_t arrival);
void collect_at(Operator&, const state::CollectionSpec*, state::Collection** slot, const Datum*,
                int64_t arrival, int64_t time);
void uncollect(Operator&, state::Collection*, const Datum*);
void absorb(Operator&, state::Collection** target, state::Collection** source);
void summarize(Operator&, const Span*, state::Collection*, double fraction, Datum* result);
std::byte* collect_row(Operator&, const state::CollectionSpec*, state::Collection**,
                       int64_t arrival);
// Null past the last one.
std::byte* collected_row(Operator&, state::Collection*, int64_t index);

std::byte* insert_key(Operator&, state::TableView*, const std::byte* key);
void erase_key(Operator&, state::TableView*, std::byte* record);
std::byte* insert_entry(KeyedEntries&, const std::byte* key, int64_t time);
void forget_entry(KeyedEntries&, std::byte* entry, int64_t time);
void make_frame_room(FrameRows&, std::byte* entry);
void fit_stacks(FrameRows&, Stacks**, int64_t totals_size, int64_t suffixes);
void grow_lanes(LaneFrame&);
void give_ready(LookAhead&);
void revive_entry(LookAhead&, std::byte* entry);
void release_entry(LookAhead&, std::byte* entry);

void advance(Operator&, int64_t watermark);
// The first only finds a window or slice that is already open.
bool find_window(GridWindows&, int64_t time);
bool locate_windows(GridWindows&, int64_t time);
// The list ends with null.
state::TableView* const* windows_to_prime(SlicedWindows&, const std::byte* slice);
void carry_fill(AlignedWindows&, const std::byte* entry);
std::byte* place_session(SessionWindows&, const std::byte* key, int64_t start, int64_t end);
void set_timer(Triggered&, bool is_event, std::byte* entry, int64_t start, int64_t end,
               int64_t time, int64_t part, const Span*);
void cancel_timer(Triggered&, bool is_event, std::byte* entry, int64_t start, int64_t end,
                  int64_t time, int64_t part);
void cancel_timers(Triggered&, std::byte* entry, int64_t start, int64_t end);

std::byte* hold_for_process(Process&, int64_t time);
void keep_entry(Process&, const std::byte* key, int64_t ordinal);
void keep_blank(Process&, const std::byte* key, int64_t time);
void free_entry(Process&, std::byte* entry);
bool catch_up_key(Process&, const std::byte* key, int64_t time);
void schedule_entry(Process&, std::byte* entry);
void stop_for_key(Process&, const std::byte* key, const char* cause, const Span*, int64_t origin);

std::byte* hold_reordered(Reorder&, int64_t time);
std::byte* hold_joined(JoinRows&, int64_t side, const std::byte* key, int64_t time);
std::byte* hold_asof(OrderedJoin&, int64_t side, int64_t time);
std::byte* add_to_history(AsofJoin&, std::byte* entry, int64_t time);
void note_admission(OrderedJoin&, int64_t now);
bool prepare_answer(AsofJoin&, int64_t time);
void answer_early(OrderedJoin&);
void trim_history(ForwardJoin&, std::byte* entry, int64_t now);
std::byte* create_ranked(Ranking&);
void add_ranked(Ranking&, std::byte* row);

void make_room(Operator&, int64_t output);
void append_text(Operator&, int64_t output, int64_t column, const char* data, int64_t size);

// As in operators::Replica.
void grow_outbox(Operator&, Outbox*);
const char* keep_for_record(Operator&, const char* data, int64_t size);
void catch_up(Operator&, int64_t position);
void settle_signals(Operator&);
void pass_on(Operator&, const Record*);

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
