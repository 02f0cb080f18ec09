/* The C interface of flowjit: parse a query, compile it to a program, and run instances of that.
 *
 * - A call that can fail returns a status. If it fails and `error` is not NULL, `*error` is set, to
 *   be freed with flowjit_error_free.
 * - Arguments are borrowed for the length of the call. Handles may be freed in any order.
 * - Queries and programs are immutable, and threads may share them. An instance takes one call at a
 *   time, from any thread.
 * - Structs that the library hands out by pointer may gain members at their end. Enums may gain
 *   values.
 * - Text is UTF-8. Times count microseconds from 1970-01-01 00:00 UTC, whatever the query's
 *   precision; those whose name ends in `_ns` count nanoseconds.
 * - The library reads no clock and does no I/O, but for loading time zones. */
#ifndef FLOWJIT_FLOWJIT_H
#define FLOWJIT_FLOWJIT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "arrow.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* "MAJOR.MINOR.PATCH" */
const char* flowjit_version(void);

#define FLOWJIT_ALL SIZE_MAX  /* Every input, or every partition. */
#define FLOWJIT_NONE SIZE_MAX /* No input. */
#define FLOWJIT_BEFORE_ALL INT64_MIN
#define FLOWJIT_NEVER INT64_MAX

/* ---- Errors ---- */

typedef enum flowjit_status {
  FLOWJIT_OK = 0,
  FLOWJIT_WRONG_QUERY = 1,
  FLOWJIT_MISUSE = 2, /* The call did nothing, and the instance can go on. */
  FLOWJIT_BAD_SNAPSHOT = 3,
  /* After any of these an instance gives its results so far and its stats, and does no more. */
  FLOWJIT_BAD_DATA = 4,
  FLOWJIT_OUT_OF_MEMORY = 5,
  FLOWJIT_STOPPED = 6, /* By a callback. */
  FLOWJIT_INTERNAL = 7,
  FLOWJIT_ROW_REFUSED = 8 /* With FLOWJIT_SURVIVE_BAD_ROWS. The instance can go on. */
} flowjit_status;

typedef struct flowjit_diagnostic {
  bool is_warning;
  const char* message;  /* One line. */
  const char* rendered; /* With the place, the marked source line and the hint; ends in "\n". */
  const char* file;
  uint32_t line; /* From 1, as is the column. */
  uint32_t column;
  uint32_t begin; /* The span, in bytes of the file. */
  uint32_t end;
  const char* kind; /* Such as "unknown-column" or "unbounded-state". */
} flowjit_diagnostic;

typedef struct flowjit_error {
  flowjit_status status;
  const char* text;   /* All that a person should read, with no line break at its end. */
  const char* detail; /* The same, but not naming the row: for hosts that have a better name. */
  size_t input;       /* The row at fault, or FLOWJIT_NONE. */
  int64_t label;
  const flowjit_diagnostic* const* diagnostics;
  size_t diagnostic_count;
} flowjit_error;

void flowjit_error_free(flowjit_error* error);

/* ---- Values ---- */

typedef struct flowjit_text {
  const char* data;
  size_t size;
} flowjit_text;

/* Frees one that a call has given through a pointer. */
void flowjit_text_free(flowjit_text* text);

/* With the Arrow format in which results come, and which is pushed without a copy. */
typedef enum flowjit_kind {
  FLOWJIT_NULL = 0,     /* n */
  FLOWJIT_BOOL = 1,     /* b */
  FLOWJIT_INT = 2,      /* l */
  FLOWJIT_FLOAT = 3,    /* g */
  FLOWJIT_DECIMAL = 4,  /* d:38,SCALE */
  FLOWJIT_STRING = 5,   /* U */
  FLOWJIT_TIME = 6,     /* tsu:ZONE */
  FLOWJIT_DURATION = 7, /* tDu */
  /* The same in nanoseconds. The columns of a program that counts those have these kinds; any
   * program takes values of either. */
  FLOWJIT_TIME_NS = 8,     /* tsn:ZONE */
  FLOWJIT_DURATION_NS = 9, /* tDn */
  FLOWJIT_BYTES = 10,      /* Z */
  /* As a flowjit_value, each of these is its JSON text. */
  FLOWJIT_JSON = 11,  /* U, with the extension arrow.json */
  FLOWJIT_LIST = 12,  /* +L */
  FLOWJIT_MAP = 13,   /* +m */
  FLOWJIT_STRUCT = 14 /* +s */
} flowjit_kind;

typedef struct flowjit_type {
  flowjit_kind kind;
  /* Of a decimal. For a list, a map or a struct, a number by which this process knows the rest of
   * the type. Otherwise 0. */
  int32_t scale;
} flowjit_type;

/* Between a type and its name in a query, such as "list({sku: string, qty: int})". */
flowjit_status flowjit_parse_type(const char* name, flowjit_type* type, flowjit_error** error);
flowjit_status flowjit_type_name(flowjit_type type, flowjit_text* name, flowjit_error** error);

typedef struct flowjit_value {
  flowjit_type type;
  union {
    int64_t integer; /* Also a bool, a time or a duration. */
    double real;
    flowjit_text text;
    uint64_t decimal[2]; /* Its digits in two's complement, low word first. */
  } as;
} flowjit_value;

typedef struct flowjit_column {
  const char* name; /* A nested field is "a.b.c". */
  flowjit_type type;
  bool is_used; /* In a program's input: otherwise batches may leave it out. */
  bool is_key;  /* In an output. */
} flowjit_column;

typedef struct flowjit_input {
  const char* name; /* Empty if the query does not name its only input. */
  bool is_table;
  bool has_event_time; /* Known only in a program. */
  /* In a query, the declared ones. In a program all, in the schema's order, with final types. */
  const flowjit_column* const* columns;
  size_t column_count;
} flowjit_input;

typedef struct flowjit_output {
  const char* name; /* Empty for the main output. */
  const flowjit_column* const* columns;
  size_t column_count;
} flowjit_output;

/* ---- Options. The setters copy their arguments; misuse is reported by the call that reads them.
 * Wherever options are taken, NULL gives the defaults. ---- */

typedef struct flowjit_options flowjit_options;

flowjit_options* flowjit_options_new(void);
void flowjit_options_free(flowjit_options* options);

/* Finds `path`, imported by the file `from`. Sets the file's name and text and returns true, or
 * sets `text` to the reason and returns false. They must last until it is next called. */
typedef bool (*flowjit_importer)(void* user, const char* from, const char* path, flowjit_text* name,
                                 flowjit_text* text);

/* Sets `result` to a null or a value of the registered type and returns true, or sets it to a
 * string, the reason, and returns false: the row is then a bad row. A result's text must last until
 * the thread next calls the function. A null argument gives null without a call. Its result must
 * depend on its arguments alone, and it runs on the threads that drive instances, or help
 * them. */
typedef bool (*flowjit_function)(void* user, const flowjit_value* arguments, flowjit_value* result);

/* Read by flowjit_parse. */
void flowjit_options_set_file_name(flowjit_options* options, const char* name);
void flowjit_options_set_param(flowjit_options* options, const char* name, const char* value);
void flowjit_options_set_importer(flowjit_options* options, flowjit_importer importer, void* user);
/* `release`, if not NULL, is called with `user` once nothing can call the function. */
void flowjit_options_add_function(flowjit_options* options, const char* name,
                                  const flowjit_type* parameters, size_t parameter_count,
                                  flowjit_type result, flowjit_function function, void* user,
                                  void (*release)(void* user));
/* A C function of at most 8 doubles and 6 int64_ts or bools, in any order, whose result is one of
 * those too. Compiled code calls it directly. It must last as long as the programs that call it. */
void flowjit_options_add_native_function(flowjit_options* options, const char* name,
                                         const flowjit_type* parameters, size_t parameter_count,
                                         flowjit_type result, void (*function)(void));

/* Read by flowjit_check and flowjit_compile. An `input` of NULL or "" is the only input. An input
 * that is given no columns has the declared ones.
 *
 * The schema is a struct. A column of the null type has shown no value yet, and takes the type that
 * the query needs. A field's metadata under FLOWJIT_UNUSABLE is why the query may not read it.
 * Metadata of the struct under FLOWJIT_OPEN, whatever its value, says that rows may have fields not
 * seen so far, as in JSON: the program's input then also gets the declared columns that the schema
 * lacks or, if that is empty, all that the query reads.
 *
 * A field's metadata under FLOWJIT_NANOSECONDS says that some of its values, as times, are finer
 * than microseconds. A query that reads it as a time and has no `precision` then counts in
 * nanoseconds. A column of the kind FLOWJIT_TIME_NS or FLOWJIT_DURATION_NS says the same.
 *
 * A field that is a struct gives a column for each of its own, "a.b", and one for itself if the
 * query names it. With metadata under FLOWJIT_WHOLE it gives only the latter. */
#define FLOWJIT_UNUSABLE "flowjit:unusable"
#define FLOWJIT_NANOSECONDS "flowjit:nanoseconds"
#define FLOWJIT_OPEN "flowjit:open"
#define FLOWJIT_WHOLE "flowjit:whole"
void flowjit_options_set_schema(flowjit_options* options, const char* input,
                                const struct ArrowSchema* schema);
void flowjit_options_add_column(flowjit_options* options, const char* input, const char* name,
                                flowjit_type type);
/* Gives every input the columns that it had when the snapshot was taken. */
void flowjit_options_set_schemas_from_snapshot(flowjit_options* options, flowjit_text snapshot);
/* Outputs are numbered in the order of these calls; "" is the main one, which is the default. */
void flowjit_options_add_output(flowjit_options* options, const char* name);

typedef enum flowjit_setting {
  /* Read by flowjit_compile. */
  FLOWJIT_INTERPRET = 0, /* 1: the slow reference interpreter, which has no snapshots. */
  FLOWJIT_OPTIMIZE = 1,  /* 1 by default. */
  /* Read by flowjit_start. */
  FLOWJIT_KEEP_REJECTS = 2,   /* 1: bad rows go to flowjit_pull_reject, and the run goes on. */
  FLOWJIT_SORT_INPUTS = 3,    /* 1: rows are held until their input ends, then sorted by time. */
  FLOWJIT_HOST_WATERMARK = 4, /* 1: only flowjit_advance_watermark moves inputs' watermarks. */
  FLOWJIT_MEMORY_LIMIT = 5,   /* Bytes of state and held rows; 0, the default, is no limit. */
  /* Read by flowjit_compile. */
  FLOWJIT_FOLLOW_COLUMNS = 6, /* 1: see frames.h. */
  /* 1: without FLOWJIT_KEEP_REJECTS, a bad or late row still goes to flowjit_pull_reject, but its
   * call gives FLOWJIT_ROW_REFUSED. A push then ends after the row in hand, and the input's stats
   * count the rows so far. */
  FLOWJIT_SURVIVE_BAD_ROWS = 7,
  /* 1: the query will not be upgraded, so a sort, a join or `distinct` need not hold the rows that
   * a later `where` drops. */
  FLOWJIT_FIXED_QUERY = 8,
  /* Read by flowjit_restore_with. */
  FLOWJIT_UPGRADE = 9, /* 1: the snapshot may be of another query, params, types or outputs. */
  /* Read by flowjit_start: the most rows in a batch of results, from 8192, the default, to 2^31. A
   * batch that passes 8192 gets address space for them all. */
  FLOWJIT_BATCH_ROWS = 10,
  /* Read by flowjit_start: how many threads an instance may use, the caller's included. 1 is the
   * default, and 0 is one for each core that the process may use. Results are the same. */
  FLOWJIT_THREADS = 11,
  /* Read by flowjit_start: about how many rows will come, so that threads can start early. */
  FLOWJIT_EXPECTED_ROWS = 12
} flowjit_setting;

void flowjit_options_set(flowjit_options* options, flowjit_setting setting, int64_t value);

/* For FLOWJIT_UPGRADE: drops the state of the stage that has this number in the snapshot. */
void flowjit_options_discard(flowjit_options* options, uint32_t stage);

/* How hints name an option, for a host that offers it to its own users. Read by flowjit_parse. */
typedef enum flowjit_wording {
  FLOWJIT_SAY_SORT_INPUTS = 0, /* Such as "--batch". */
  FLOWJIT_SAY_PARAM = 1,       /* Such as "--param NAME=VALUE", where NAME is replaced. */
  FLOWJIT_SAY_UPGRADE = 2,     /* Such as "--upgrade". */
  FLOWJIT_SAY_DISCARD = 3      /* Such as "--discard STAGE", where STAGE is replaced. */
} flowjit_wording;

void flowjit_options_set_wording(flowjit_options* options, flowjit_wording wording,
                                 const char* text);

/* ---- Query: parsed text, with its imports, params and functions ---- */

typedef struct flowjit_query flowjit_query;

typedef struct flowjit_query_info {
  const char* zone;
  const flowjit_input* const* inputs;
  size_t input_count;
  const char* const* streams; /* What can be an output; "" is the main one. */
  size_t stream_count;
  const char* const* mentions; /* Names in the text that may be an input's columns. */
  size_t mention_count;
  bool passes_columns_through; /* A column may reach an output without being mentioned. */
  bool reshapes_objects;       /* It has a `drop`, or an `unnest` of a field in place. */
} flowjit_query_info;

flowjit_status flowjit_parse(flowjit_text text, const flowjit_options* options,
                             flowjit_query** query, flowjit_error** error);
void flowjit_query_free(flowjit_query* query);
const flowjit_query_info* flowjit_query_describe(const flowjit_query* query);

/* Checks as far as the columns are known. Sets `*report` also when it returns FLOWJIT_OK, so that
 * it can hold the warnings. */
flowjit_status flowjit_check(const flowjit_query* query, const flowjit_options* options,
                             flowjit_error** report);

/* ---- Program: a query compiled for its inputs' columns ---- */

typedef struct flowjit_program flowjit_program;

typedef struct flowjit_program_info {
  const char* zone;
  const flowjit_input* const* inputs; /* In the query's order. */
  size_t input_count;
  const flowjit_output* const* outputs;
  size_t output_count;
  const flowjit_diagnostic* const* warnings;
  size_t warning_count;
  bool reads_clock;       /* Otherwise flowjit_advance_clock need never be called. */
  bool uses_arrival_time; /* A stage that goes by time has no `time` stage before it. */
  bool counts_nanoseconds;
  bool drops_finer_digits; /* The query says `precision us`. */
} flowjit_program_info;

typedef enum flowjit_listing {
  FLOWJIT_LOGICAL_PLAN = 0,
  FLOWJIT_OPTIMIZED_PLAN = 1,
  FLOWJIT_PHYSICAL_PLAN = 2,
  FLOWJIT_LLVM_IR = 3,
  FLOWJIT_ASSEMBLY = 4
} flowjit_listing;

flowjit_status flowjit_compile(const flowjit_query* query, const flowjit_options* options,
                               flowjit_program** program, flowjit_error** error);
void flowjit_program_free(flowjit_program* program);
const flowjit_program_info* flowjit_program_describe(const flowjit_program* program);
/* The caller releases `schema`. */
flowjit_status flowjit_output_schema(const flowjit_program* program, size_t output,
                                     struct ArrowSchema* schema, flowjit_error** error);
/* For people: the text may change in any release. */
flowjit_status flowjit_explain(const flowjit_program* program, flowjit_listing listing,
                               flowjit_text* text, flowjit_error** error);

/* ---- Instance: one run of a program, with all its state ---- */

typedef struct flowjit_instance flowjit_instance;

flowjit_status flowjit_start(const flowjit_program* program, const flowjit_options* options,
                             flowjit_instance** instance, flowjit_error** error);
void flowjit_instance_free(flowjit_instance* instance);

/* An input starts with one partition. Partitions merge by time, and the watermark is the least of
 * theirs. The count can only grow. */
flowjit_status flowjit_set_partitions(flowjit_instance* instance, size_t input, size_t count,
                                      flowjit_error** error);

/* Pushes a struct array. Its columns are found by name and converted to the program's types. Rows
 * that must wait for another input are copied. `labels`, if not NULL, has a number in [0, 2^55) for
 * each row, which errors and rejects give back; by default an input's rows count from 1. */
flowjit_status flowjit_push(flowjit_instance* instance, size_t input, size_t partition,
                            const struct ArrowSchema* schema, const struct ArrowArray* batch,
                            const int64_t* labels, flowjit_error** error);
/* Pushes rows, one after the other, each with a value for every column of the input. */
flowjit_status flowjit_push_rows(flowjit_instance* instance, size_t input, size_t partition,
                                 const flowjit_value* values, size_t column_count, size_t row_count,
                                 flowjit_error** error);
/* Either index may be FLOWJIT_ALL. Finishing twice does nothing. */
flowjit_status flowjit_finish(flowjit_instance* instance, size_t input, size_t partition,
                              flowjit_error** error);

typedef enum flowjit_demand {
  FLOWJIT_WANTED = 0,    /* The run needs its next rows, or its end. */
  FLOWJIT_WAITING = 1,   /* More rows would only be held: feed a wanted one first. */
  FLOWJIT_SATISFIED = 2, /* Because of `limit`, more rows would change nothing: finish it. */
  FLOWJIT_FINISHED = 3   /* Also for one that does not exist. */
} flowjit_demand;

/* Results do not depend on the order in which inputs are fed, but memory does. */
flowjit_demand flowjit_input_demand(const flowjit_instance* instance, size_t input,
                                    size_t partition);

/* Tells the wall clock's time. An earlier time than before is ignored. If the program reads the
 * clock, call this before each push, and at flowjit_next_deadline. */
flowjit_status flowjit_advance_clock(flowjit_instance* instance, int64_t now,
                                     flowjit_error** error);
flowjit_status flowjit_advance_clock_ns(flowjit_instance* instance, int64_t now,
                                        flowjit_error** error);
/* When the clock next matters if no row comes, or FLOWJIT_NEVER. */
int64_t flowjit_next_deadline(const flowjit_instance* instance);
int64_t flowjit_next_deadline_ns(const flowjit_instance* instance);
/* Promises that no later row of the input (or FLOWJIT_ALL) has a time at or before `watermark`. It
 * takes effect after the rows pushed so far. */
flowjit_status flowjit_advance_watermark(flowjit_instance* instance, size_t input,
                                         int64_t watermark, flowjit_error** error);
flowjit_status flowjit_advance_watermark_ns(flowjit_instance* instance, size_t input,
                                            int64_t watermark, flowjit_error** error);

/* Results are struct arrays of bounded size, which may outlive the instance and be released on any
 * thread. This sets `batch` to the output's next one, for the caller to release, or returns
 * false. */
bool flowjit_pull(flowjit_instance* instance, size_t output, struct ArrowArray* batch);

/* One value of such a batch, as JSON. */
flowjit_status flowjit_result_json(const flowjit_program* program, size_t output,
                                   const struct ArrowArray* batch, size_t row, size_t column,
                                   flowjit_text* json, flowjit_error** error);

/* Takes each batch as it fills, and the rest before the call that made them returns, so memory
 * stays flat. It may move the batch; otherwise that is released after it. It returns false to stop
 * the run, and must not drive the instance. */
typedef bool (*flowjit_receiver)(void* user, size_t output, struct ArrowArray* batch);
void flowjit_set_receiver(flowjit_instance* instance, flowjit_receiver receiver, void* user);

typedef struct flowjit_reject {
  size_t input; /* FLOWJIT_NONE for a row that a window or a join made. */
  int64_t label;
  const char* reason;
} flowjit_reject;

/* The next bad row, or NULL. It lasts until this is next called. */
const flowjit_reject* flowjit_pull_reject(flowjit_instance* instance);

typedef struct flowjit_input_stats {
  uint64_t rows;      /* Pushed. */
  uint64_t held_rows; /* Waiting for another input or partition. */
  int64_t greatest_time;
  int64_t watermark;
  int64_t greatest_time_ns;
  int64_t watermark_ns;
} flowjit_input_stats;

typedef struct flowjit_output_stats {
  uint64_t rows;
  int64_t watermark;
  int64_t watermark_ns;
} flowjit_output_stats;

typedef struct flowjit_stage_stats {
  const char* text; /* As the query has it, on one line. */
  uint32_t line;
  uint64_t keys; /* Keys, windows of a key, or rows held. */
  uint64_t timers;
  uint64_t bytes;
} flowjit_stage_stats;

typedef struct flowjit_stats {
  uint64_t rejected_rows;
  uint64_t dropped_late_rows;
  uint64_t diverted_late_rows; /* By `late into`. */
  int64_t lag_needed;          /* To keep all the dropped ones, in microseconds. */
  const char* late_notice;     /* A sentence on the dropped ones, or "" if there are none. */
  const flowjit_input_stats* const* inputs;
  size_t input_count;
  const flowjit_output_stats* const* outputs;
  size_t output_count;
  const flowjit_stage_stats* const* stages; /* Those with state. */
  size_t stage_count;
  int64_t lag_needed_ns;
  /* A sentence on the local times that the zone's clocks leave in doubt, or "". */
  const char* time_notice;
} flowjit_stats;

/* They last until this is next called. */
const flowjit_stats* flowjit_get_stats(flowjit_instance* instance);

/* Holds the effect of every call so far: state, held rows, partitions and which are finished,
 * counters, and the results and rejects not yet taken. */
flowjit_status flowjit_snapshot(flowjit_instance* instance, flowjit_text* snapshot,
                                flowjit_error** error);
/* Needs an instance of the same query, params, input types and outputs that has taken no rows. If
 * it fails, the instance is as it was. */
flowjit_status flowjit_restore(flowjit_instance* instance, flowjit_text snapshot,
                               flowjit_error** error);
/* The same, but with FLOWJIT_UPGRADE the program may differ. `report`, which may be null, gets a
 * line for each thing that is kept, added or dropped. A table that it reads again is not finished.
 */
flowjit_status flowjit_restore_with(flowjit_instance* instance, flowjit_text snapshot,
                                    const flowjit_options* options, flowjit_text* report,
                                    flowjit_error** error);

/* Moves the instance, with all its state, to a program whose inputs have wider types: any type for
 * a column that has had no values, float for int, string for either, or nanoseconds for
 * microseconds. Results that have not been taken are converted, so every later batch has `wider`'s
 * schema.
 *
 * A program of another query, params, outputs or engine gives FLOWJIT_MISUSE, and one that cannot
 * hold the state gives FLOWJIT_BAD_SNAPSHOT. The instance is then as it was. */
flowjit_status flowjit_widen(flowjit_instance* instance, const flowjit_program* wider,
                             flowjit_error** error);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
