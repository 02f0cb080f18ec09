#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <deque>

#include "base/plain_text.h"
#include "base/unicode.h"
#include "compiler/syntax/text.h"
#include "embed/tools.h"
#include "hosts/cli/commands.h"
#include "hosts/cli/console.h"
#include "hosts/cli/failure.h"
#include "hosts/cli/query_file.h"
#include "hosts/cli/test_table.h"
#include "io/files/whole_file.h"
#include "io/formats/escape.h"
#include "io/job/quantities.h"
#include "io/job/typing.h"
#include "io/job/values.h"
#include "io/text.h"

namespace flowjit::cli {
namespace {

struct TestFailure {
  Span span;
  std::string text;  // Whole lines, ready to show.
};

std::string line(std::string_view text) {
  return fmt::format("  {}\n", io::printable_lines(trim(text)));
}

// One test block, on an instance of its own with a virtual clock.
class TestRun {
 public:
  TestRun(const TestBlock& test, Options options) : test_(test), options_(std::move(options)) {}

  std::optional<TestFailure> go(const std::string& text) {
    const TestStep* last = test_.steps.empty() ? nullptr : &test_.steps.back();
    const bool expects_error = last != nullptr && last->kind == TestStepKind::ExpectError;
    Span at = test_.span;
    try {
      start(Query(text, options_));
      for (const TestStep& step : test_.steps) {
        at = step.span;
        if (std::string fault = take(step); !fault.empty())
          return TestFailure{at, std::move(fault)};
      }
      return left_over_rows();
    } catch (const Error& error) {
      if (!expects_error) return TestFailure{at, line(error.what())};
      if (says(error, last->text)) return std::nullopt;
      return TestFailure{last->span, line("the error is another:") + line(error.what())};
    } catch (const std::exception& error) {
      return TestFailure{at, line(error.what())};
    }
  }

 private:
  static bool says(const Error& error, const std::string& text) {
    return std::string_view(error.what()).find(text) != std::string_view::npos;
  }

  static NanoTimestamp in_nanos(const TestStep& step) {
    return NanoTimestamp(std::chrono::nanoseconds(saturated(step.nanos)));
  }
  static Timestamp in_micros(const TestStep& step) {
    return Timestamp(Duration(saturated(floor_div<Int128>(step.nanos, 1000))));
  }

  void start(const Query& query) {
    std::deque<std::vector<io::Column>> columns;
    std::vector<io::TypedInput> typed;
    for (const flowjit_input* input : query.inputs()) {
      std::vector<const TestTable*> tables;
      for (const TestStep& step : test_.steps) {
        const bool is_its = step.stream == input->name || step.stream.empty();
        if (step.kind == TestStepKind::Given && is_its) tables.push_back(&step.table);
      }
      columns.push_back(infer_columns(tables, job::zone_named(query.info().zone)));
      typed.push_back({input->name, job::declared_columns(*input), &columns.back()});
      for (io::Column& column : columns.back()) {
        const auto is_it = [&](const io::Column& each) {
          return fold_case(each.name) == fold_case(column.name);
        };
        column.guessed = std::ranges::none_of(typed.back().declared, is_it);
      }
    }
    for (const TestStep& step : test_.steps) {
      if (step.kind != TestStepKind::Expect || std::ranges::count(streams_, step.stream) > 0)
        continue;
      streams_.push_back(step.stream);
      options_.output(step.stream);
    }
    if (streams_.empty()) {
      for (const char* stream : query.streams()) options_.output(stream);
    }
    job::fit_columns(query.handle(), typed, options_, /*open=*/true);
    program_.emplace(query, options_);
    zone_ = job::zone_of(*program_);
    instance_.emplace(*program_, options_);
  }

  size_t input_of(const TestStep& step) const {
    if (!step.stream.empty()) return program_->input(step.stream);
    if (step.kind != TestStepKind::Given) return FLOWJIT_ALL;
    if (program_->inputs().size() == 1) return 0;
    throw std::runtime_error("the query has several inputs, so `given` must name one");
  }

  // Gives what is wrong, if anything.
  std::string take(const TestStep& step) {
    switch (step.kind) {
      case TestStepKind::Given:
        push(input_of(step), step.table);
        break;
      case TestStepKind::Watermark:
        if (zone_.precision().is_nanos()) {
          instance_->advance_watermark_ns(in_nanos(step), input_of(step));
        } else {
          instance_->advance_watermark(in_micros(step), input_of(step));
        }
        break;
      case TestStepKind::Clock:
        if (zone_.precision().is_nanos()) {
          instance_->advance_clock_ns(in_nanos(step));
        } else {
          instance_->advance_clock(in_micros(step));
        }
        break;
      case TestStepKind::End:
        instance_->finish(input_of(step));
        break;
      case TestStepKind::Expect:
        return compare(step, "the rows differ (- missing, + unexpected):");
      case TestStepKind::ExpectError:
        return line("there was no error");
    }
    return "";
  }

  void push(size_t input, const TestTable& table) {
    const flowjit_input& info = *program_->inputs()[input];
    const std::vector<flowjit_value> values = table_values(table, info, zone_);
    wrapper::call(flowjit_push_rows, instance_->handle(), input, size_t{0}, values.data(),
                  info.column_count, table.rows.size());
  }

  std::string compare(const TestStep& step, std::string_view heading) {
    const size_t output = std::ranges::find(streams_, step.stream) - streams_.begin();
    std::vector<Rows> actual;
    while (auto rows = instance_->pull(output)) actual.push_back(std::move(*rows));
    const std::string diff = compare_rows(step, *program_->outputs()[output], actual, zone_);
    return diff.empty() ? "" : line(heading) + diff;
  }

  std::optional<TestFailure> left_over_rows() {
    for (const std::string& stream : streams_) {
      const std::string heading = fmt::format("{} has rows that no step expects:",
                                              stream.empty() ? "the output" : "`" + stream + "`");
      if (std::string fault = compare({.stream = stream}, heading); !fault.empty()) {
        return TestFailure{test_.steps.back().span, std::move(fault)};
      }
    }
    return std::nullopt;
  }

  const TestBlock& test_;
  Options options_;
  Zone zone_;
  std::vector<std::string> streams_;  // Those that steps expect rows from, by output.
  std::optional<Program> program_;
  std::optional<Instance> instance_;
};

struct Tally {
  size_t passed = 0;
  size_t failed = 0;
};

void show_outcome(const flowjit_query* query, const TestBlock& test,
                  const std::optional<TestFailure>& failure) {
  const embed::Place place = embed::locate(query, failure ? failure->span : test.span);
  io::write_stdout(fmt::format("{} {}: {}\n{}",
                               failure ? paint(STDOUT_FILENO, Colour::Red, "FAIL")
                                       : paint(STDOUT_FILENO, Colour::Green, "ok  "),
                               io::printable_lines(place.place), io::printable_lines(test.name),
                               failure ? failure->text + "\n" : ""));
}

void test_file(const std::string& path, const TestArguments& arguments, Tally& tally) {
  const QueryFile file({.path = path});
  const QueryFile::Handle query = file.parse_leniently();
  const std::vector<TestBlock>& tests = embed::tests_of(query.get());
  if (tests.empty()) file.parse();  // Throws if a syntax error hides them.
  for (size_t index = 0; index < tests.size(); ++index) {
    if (tests[index].name.find(arguments.filter) == std::string::npos) continue;
    Options options = file.options();
    options.set(FLOWJIT_INTERPRET, arguments.interpret ? 1 : 0);
    embed::shape_results(options.handle(), {.are_packed = true});
    embed::select_test(options.handle(), index);
    const auto failure = TestRun(tests[index], std::move(options)).go(file.text());
    ++(failure ? tally.failed : tally.passed);
    if (failure || arguments.verbose) show_outcome(query.get(), tests[index], failure);
  }
}

}  // namespace

int test_command(const TestArguments& arguments) {
  const std::vector<std::string> paths =
      arguments.paths.empty() ? std::vector<std::string>{"."} : arguments.paths;
  Tally tally;
  const int status = for_each_flow_file(paths, [&](const std::string& path) {
    test_file(path, arguments, tally);
    return kDone;
  });
  if (tally.passed + tally.failed == 0) {
    if (status != kDone) return status;
    throw io::UsageError(fmt::format("found no {}`test` block in {}",
                                     arguments.filter.empty() ? "" : "matching ",
                                     io::joined(paths)));
  }
  io::write_stdout(fmt::format("{} passed{}\n", job::count_text(tally.passed, "test"),
                               tally.failed == 0 ? "" : fmt::format(", {} failed", tally.failed)));
  return std::max(status, tally.failed == 0 ? kDone : kFailed);
}

}  // namespace flowjit::cli
