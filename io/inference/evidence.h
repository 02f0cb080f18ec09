#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "io/formats/chunk.h"
#include "io/inference/field.h"

namespace flowjit::io {

// What a column's sampled values say about its type and spelling.
class Evidence {
 public:
  struct Context {
    const SourceSpec& spec;
    char delimiter = 0;
    bool decimal_points = false;  // Some column clearly has them.
    bool decimal_commas = false;
    std::function<std::string(int64_t label)> describe;
  };

  // Only a column that the query names can be ordered or be a key, which takes a closer look.
  Evidence(const std::string& column, bool is_named, const SourceSpec& spec)
      : spec_(&spec), time_format_(time_format_of(column, spec)), is_named_(is_named) {}

  void observe(std::string_view text, Cell::Kind kind, int64_t label);
  bool has_values() const { return values_ > 0; }
  bool is_empty() const { return values_ == 0 && !has_markers_; }
  // Whether it holds numbers that can be read only with this decimal mark.
  bool needs_mark(char mark) const;
  void conclude(const Context& context, Field& field) const;

 private:
  struct Example {
    std::string text;
    int64_t label = 0;

    // Its place and text, and then `claim`.
    std::string says(const Context& context, std::string_view claim) const;
  };
  struct Seen {
    std::string_view text;
    int64_t label;

    void keep_first(std::optional<Example>& example) const;
  };
  struct Numbers {
    size_t count = 0;
    bool by_point = true, by_comma = true;  // Whether every one reads with that mark.
    bool fractions = false;
    bool grouped_by_point = false, grouped_by_comma = false;  // When read with that mark.
    bool commas = false;
    bool in_strings = false;  // JSON's.
    std::optional<Example> unusual, maybe_id, leading_zero, too_long, altered, lone_point,
        lone_comma, other;
    std::vector<std::pair<double, size_t>> spellings;  // With a hash of the text.
    // As times.
    int64_t epoch_unit = 0;
    std::optional<Example> hour_stamp;  // If all are like it.
    bool finer_epoch = false;
    bool finer_duration = false;
  };
  struct Times {
    size_t count = 0;
    std::array<bool, std::size(kDateOrders)> by_order = {true, true, true};
    std::array<bool, std::size(kDateOrders)> like_next_order = {true, true, true};
    bool dotted = false;
    bool finer = false;
    std::optional<Example> short_year, unknown_zone, varying, other;
  };

  bool observe_number(Seen seen, Cell::Kind kind, char mark);
  bool observe_spelled_number(Seen seen, char mark);
  void observe_value(Seen seen, std::string_view plain, bool is_spelled_freely);
  void observe_epoch(Seen seen, std::string_view plain);
  bool observe_time(Seen seen, bool is_number);
  bool observe_instant(Seen seen, WrittenTime time);
  std::string find_merged() const;
  Type number_type(const NumberStyle& style) const;
  void choose_number_style(const Context& context, Field& field) const;
  void choose_date_order(const Context& context, Field& field) const;
  void conclude_number(const Context& context, Field& field) const;
  void conclude_time(const Context& context, Field& field) const;
  void conclude_text(const Context& context, Field& field) const;

  const SourceSpec* spec_;
  std::string_view time_format_;
  bool is_named_;
  bool has_markers_ = false;
  size_t values_ = 0;
  size_t bools_ = 0;
  size_t words_ = 0;    // Values of no other type.
  size_t amounts_ = 0;  // Of those, numbers with a currency or percent sign.
  size_t indented_ = 0;
  size_t texts_ = 0;
  Numbers numbers_;
  Times times_;
  std::optional<Example> padded_;
};

}  // namespace flowjit::io
