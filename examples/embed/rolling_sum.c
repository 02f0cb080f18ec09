/* Prints the sum of each three values in a row.
 *
 *   cc rolling_sum.c $(pkg-config --cflags --libs flowjit) */
#include <flowjit/flowjit.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char kQuery[] =
    "input readings(value: int)\n"
    "rolling 3 total = sum(value) | where total is not null | select total";

static bool print_totals(void* user, size_t output, struct ArrowArray* batch) {
  (void)output;
  const int64_t* totals = batch->children[0]->buffers[1];
  for (int64_t row = 0; row < batch->length; ++row) fprintf(user, "%" PRId64 "\n", totals[row]);
  return true;
}

static flowjit_status feed(flowjit_instance* instance, flowjit_error** error) {
  flowjit_set_receiver(instance, print_totals, stdout);
  for (int64_t number = 1; number <= 5; ++number) {
    const flowjit_value row[] = {{{FLOWJIT_INT, 0}, {.integer = number}}};
    const flowjit_status status = flowjit_push_rows(instance, 0, 0, row, 1, 1, error);
    if (status != FLOWJIT_OK) return status;
  }
  return flowjit_finish(instance, FLOWJIT_ALL, FLOWJIT_ALL, error);
}

int main(void) {
  flowjit_query* query = NULL;
  flowjit_program* program = NULL;
  flowjit_instance* instance = NULL;
  flowjit_error* error = NULL;

  const bool failed = flowjit_parse((flowjit_text){kQuery, strlen(kQuery)}, NULL, &query, &error) ||
                      flowjit_compile(query, NULL, &program, &error) ||
                      flowjit_start(program, NULL, &instance, &error) || feed(instance, &error);
  if (failed) fprintf(stderr, "%s\n", error->text);

  flowjit_error_free(error);
  flowjit_instance_free(instance);
  flowjit_program_free(program);
  flowjit_query_free(query);
  return failed;
}
