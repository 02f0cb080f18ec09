#pragma once

#include <string>
#include <vector>

#include "tests/properties/events.h"
#include "tests/properties/expressions.h"

namespace flowjit::properties {

// A pipeline that is being written.
struct Stream {
  std::string text;
  std::vector<Column> columns;
  // The order among windows that fire together is open, so after them nothing may depend on it.
  bool ordered = true;
  bool has_origin = true;  // Otherwise a failing expression would end the run.
  bool has_event_time = false;
};

struct WindowChoice {
  enum class Kind : uint8_t { Tumble, Hop, Cumulate, Session, Global, Count };

  Kind kind = Kind::Tumble;
  int trigger_chance = 40;
  bool then_top = false;
};

// Writes a query stage by stage. Each stage is valid for the stream that it is added to.
class QueryWriter {
 public:
  QueryWriter(Random& random, const Timeline& timeline) : random_(random), timeline_(timeline) {}

  // For a query that only the compiled engine runs. The order of its rows is then always known, and
  // its floats may cancel.
  bool is_for_one_engine = false;
  // In percent. Without a `lag`, rows need only be in order within their keys.
  int lag_chance = 95;
  int look_ahead_chance = 8;

  Stream source(const std::string& input, bool with_time = true);
  // Ends the pipeline with `into`, and gives one that starts there.
  Stream fork(const Stream& stream);
  void output(Stream stream);
  Scenario finish(Stream main);

  void stateless(Stream& stream);
  void scalars(Stream& stream, int count, int depth);
  void retime(Stream& stream);
  void rolling(Stream& stream);
  void sort(Stream& stream);
  void distinct(Stream& stream);
  void top(Stream& stream);
  void limit(Stream& stream);
  void join(Stream& left, Stream right);
  void join_asof(Stream& left, Stream right);
  void join_window(Stream& left, Stream right);
  void look_up(Stream& stream);
  void unite(Stream& left, Stream right);

  // In process_writer.cpp and match_writer.cpp. Both need the input's columns.
  void process(Stream& stream);
  // With `is_long`, most rows fit a step that has no greatest count.
  void match(Stream& stream, bool is_long);

  // In window_writer.cpp.
  WindowChoice any_window(const Stream& stream);
  void window(Stream& stream, const WindowChoice& choice);

 private:
  struct WindowHead;

  std::string fresh(const char* prefix) { return prefix + std::to_string(++names_); }
  std::string ticks(int64_t low, int64_t high) {
    return timeline_.duration(random_.between(low, high));
  }
  Expressions over(const Stream& stream) { return {random_, stream.columns}; }
  bool may_fail(const Stream& stream) { return stream.has_origin && random_.percent(20); }

  std::string define(const Term& term, std::vector<Column>& columns);
  std::vector<Column> exact_columns(const Stream& stream, int64_t count);
  std::vector<Column> key_by(Stream& stream, int expire_chance);
  std::string order_by(const Stream& stream);
  std::string late_into(const Stream& stream);
  std::string aggregates(const Stream& stream, AggregateLimits limits,
                         std::vector<Column>& columns);
  std::string publish(const Stream& stream);
  std::vector<Column> fresh_columns();
  void reshape(Stream& stream, const std::vector<Column>& columns);
  void start_join(Stream& left, const Stream& right, const std::string& name, bool compares_sides);
  void end_join(Stream& left, const Stream& right, bool is_timed);
  std::string asof_condition(const Stream& left, const std::string& side,
                             const std::vector<Column>& right, bool looks_back);

  std::string neighbours(const Stream& stream, bool looks_ahead, std::vector<Column>& columns);
  std::string closed(int chance);
  std::string period(int64_t ticks);
  WindowHead window_head(const Stream& stream, WindowChoice::Kind kind);
  WindowHead count_head();
  std::string trigger(const Stream& stream);
  void rank_firings(Stream& stream, const std::vector<Column>& keys, bool each);

  Random& random_;
  const Timeline& timeline_;
  Scenario scenario_;
  std::string declarations_;
  std::string pipelines_;
  int names_ = 0;
  bool months_ = false;  // Whether the window being written has calendar sizes.
};

}  // namespace flowjit::properties
