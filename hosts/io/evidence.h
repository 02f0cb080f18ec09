#pragma once

#include <array>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "hosts/io/chunk.h"
#include "hosts/io/field.h"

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

  void observe(std::string_view text, Cell::Kind kind, int64_t label, const SourceSpec& spec);
  bool has_values() const { return values_ > 0; }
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
    std::optional<Example> unusual, code, lone_point, lone_comma, other;
  };
  struct Times {
    size_t count = 0;
    std::array<bool, std::size(kDateOrders)> by_order = {true, true, true};
    std::array<bool, std::size(kDateOrders)> like_next_order = {true, true, true};
    bool dotted = false;
    std::optional<Example> short_year, varying, other;
  };

  bool observe_number(Seen seen, Cell::Kind kind, char mark);
  bool observe_spelled_number(Seen seen, char mark);
  bool observe_time(Seen seen, const SourceSpec& spec, bool is_number);
  void choose_number_style(const Context& context, Field& field) const;
  void choose_date_order(const Context& context, Field& field) const;
  void conclude_number(const Context& context, Field& field) const;
  void conclude_time(const Context& context, Field& field) const;
  void conclude_text(const Context& context, Field& field) const;

  size_t values_ = 0;
  size_t bools_ = 0;
  size_t words_ = 0;  // Values of no other type.
  size_t indented_ = 0;
  size_t texts_ = 0;
  Numbers numbers_;
  Times times_;
  std::optional<Example> padded_;
};

}  // namespace flowjit::io
