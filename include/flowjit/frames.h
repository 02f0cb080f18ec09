/* For hosts whose data frames hold more than Flow's types do: row labels, lists, categories. With
 * FLOWJIT_FOLLOW_COLUMNS a program says which of its results are input rows and input columns, so
 * that the host can give those back as they were. The rules of flowjit.h hold here too. */
#ifndef FLOWJIT_FRAMES_H
#define FLOWJIT_FRAMES_H

#include "flowjit.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Input columns whose names start with this are carried: the query does not see them, and they
 * reach each output that has their rows. An unusable column may pass through such an input, and is
 * left out of the results. */
#define FLOWJIT_CARRIED "flowjit:"
/* A carried int that is not pushed: the row's number in its input, from 0. A result column that it
 * identifies alone is left out too. */
#define FLOWJIT_ROW_NUMBER "flowjit:row"

/* A column of text that any pushed batch may have. A row in which it is not null is a bad row, for
 * that reason. */
#define FLOWJIT_FAULT "flowjit:fault"
/* Metadata of a pushed field of text, whatever its value: read the text as the column's type. */
#define FLOWJIT_PARSE "flowjit:parse"

/* Read by flowjit_compile, as is the next: the zone of a query that has no `zone`. */
void flowjit_options_set_default_zone(flowjit_options* options, const char* zone);
/* The values of an input's column from the least to the greatest, if they
 * are ordered categories. To order any other value beside them makes a bad row. */
void flowjit_options_set_categories(flowjit_options* options, size_t input, const char* column,
                                    const flowjit_value* values, size_t count);

/* What the query does with an input column, besides passing it on. */
typedef struct flowjit_use {
  bool is_read;
  bool is_key; /* Or it is compared for equality. */
  bool is_ordered;
  bool gives_time;  /* A `time` stage reads it. */
  bool makes_times; /* from_epoch or parse_time reads it. */
} flowjit_use;

typedef struct flowjit_input_uses {
  const flowjit_use* const* columns; /* As in the program's input. */
  size_t column_count;
} flowjit_input_uses;

/* One way in which an input's rows reach an output. */
typedef struct flowjit_route {
  size_t input;
  /* Where the input's carried columns start in the results; they are null for a result that came
   * another way. FLOWJIT_NONE if there are none, or in place of a FLOWJIT_ROW_NUMBER that would
   * only count: every row that is taken gives one result, at once. That goes by the settings that
   * flowjit_compile is given. */
  size_t carried;
  bool is_joined; /* As a right side. Otherwise the result is that row. */
  bool is_prompt; /* A row's results come in the push that takes it, or never. */
} flowjit_route;

/* An input column that reaches an output unchanged. After a union, several have one `position`. */
typedef struct flowjit_passage {
  const char* name; /* In the output. */
  size_t position;  /* Among all the columns that the query gives. */
  bool is_left_out;
  bool is_renamed; /* As by `b = a`. */
  size_t input;
  size_t column;
  size_t route; /* FLOWJIT_NONE for a key after a window. */
} flowjit_passage;

typedef struct flowjit_provenance {
  size_t width; /* Of all the columns that the query gives. */
  const flowjit_route* const* routes;
  size_t route_count;
  const flowjit_passage* const* passages;
  size_t passage_count;
} flowjit_provenance;

/* These give NULL without FLOWJIT_FOLLOW_COLUMNS, and last as long as the program. */
const flowjit_input_uses* flowjit_describe_uses(const flowjit_program* program, size_t input);
const flowjit_provenance* flowjit_describe_provenance(const flowjit_program* program,
                                                      size_t output);

/* What flowjit_get_stats and flowjit_pull_reject have to tell, as a sum of these. It costs little.
 */
enum { FLOWJIT_HAS_LATE_NOTICE = 1, FLOWJIT_HAS_TIME_NOTICE = 2, FLOWJIT_HAS_REJECTS = 4 };
int flowjit_news(const flowjit_instance* instance);

/* Writes what the clock of the program's zone shows at each time, in the unit of its results. */
void flowjit_local_times(const flowjit_program* program, const int64_t* times, size_t count,
                         int64_t* readings);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
