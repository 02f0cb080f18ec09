#include "compiler/check/window_shape.h"

#include <algorithm>

#include "compiler/check/handlers.h"
#include "compiler/syntax/text.h"

namespace flowjit::check {
namespace {

using plan::WindowKind;
using syntax::Option;

constexpr int64_t kMaxWindowsPerRow = 1'000'000;
constexpr int64_t kMaxSlidingRows = 10'000'000;

// Good enough to compare periods: a month counts as `days`.
int64_t length(Period period, int64_t days, Precision precision) {
  return period.ticks + period.months * days * precision.day();
}

bool is_multiple(Period size, Period step, Precision precision) {
  if (size.months == 0) return step.months == 0 && size.ticks % step.ticks == 0;
  return step.months != 0 ? size.months % step.months == 0 : precision.day() % step.ticks == 0;
}

class Shape {
 public:
  Shape(const syntax::Stage& stage, RowScope& rows)
      : context_(rows.context), stage_(stage), rows_(rows) {}

  plan::Window build() {
    const std::string& kind = stage_.variant.text;
    if (kind == "tumble") tumble();
    if (kind == "hop") overlapping(WindowKind::Hop, "slide");
    if (kind == "cumulate") overlapping(WindowKind::Cumulate, "step");
    if (kind == "session") session();
    if (kind == "count") count();
    if (window_.kind != WindowKind::SlidingCount) triggers_and_mode();
    window_.each = take("each") != nullptr;
    take("late");
    if (const Option* lateness = take("lateness")) {
      const int64_t ticks = constant_duration(context_, lateness->values[0], "`lateness`", 0);
      if (window_.kind != WindowKind::Global && window_.kind != WindowKind::SlidingCount)
        window_.lateness = ticks;
    }
    refuse_other_options();
    return std::move(window_);
  }

 private:
  const Option* take(std::string_view word) {
    taken_.push_back(word);
    return stage_.option(word);
  }

  void refuse_other_options() {
    for (const Option& option : stage_.options) {
      const std::string& word = option.word.text;
      if (std::ranges::count(taken_, word) > 0) continue;
      context_.error(Kind::Window, option.word.span, fmt::format("this window takes no `{}`", word),
                     word == "slide"    ? "it goes with `hop D` and `count N`"
                     : word == "step"   ? "it goes with `cumulate D`"
                     : word == "fill"   ? "it goes with `tumble D`"
                     : word == "offset" ? "it goes with `tumble`, `hop` and `count N timeout D`"
                     : word == "timeout" || word == "after"
                         ? "write `count N timeout D`, perhaps with `after first` or `after last`"
                         : "`count N slide M` always fires every M rows");
    }
  }

  void read_offset() {
    if (const Option* offset = take("offset")) {
      window_.offset = constant_duration(context_, offset->values[0], "`offset`");
    }
  }

  void aligned(const syntax::Expr& size) {
    window_.kind = WindowKind::Tumble;
    window_.size = constant_period(context_, size, "a window's size").value_or(Period{});
    read_offset();
  }

  void tumble() {
    aligned(*stage_.value);
    const Option* fill = take("fill");
    if (fill == nullptr) return;
    window_.fill = constant_duration(context_, fill->values[0], "`fill`", 1);
    const Option* trigger = stage_.option("trigger");
    if (trigger != nullptr &&
        (trigger->values.size() > 1 || trigger->values[0].path[0].text != "on_time" ||
         context_.program.triggers.contains("on_time"))) {
      context_.error(Kind::Window, fill->word.span, "`fill` goes with the default trigger only");
    }
  }

  void overlapping(WindowKind kind, std::string_view word) {
    window_.kind = kind;
    if (kind == WindowKind::Hop) read_offset();
    const auto size = constant_period(context_, *stage_.value, "a window's size");
    const Option* option = take(word);
    if (option == nullptr) {
      context_.error(Kind::Window, stage_.variant.span,
                     fmt::format("`{}` needs a `{}`", stage_.variant.text, word),
                     fmt::format("write `{} 1h {} 5m`", stage_.variant.text, word));
      return;
    }
    const Span span = option->values[0].span;
    const auto slide = constant_period(context_, option->values[0], fmt::format("`{}`", word));
    if (!size || !slide) return;
    window_.size = *size;
    window_.slide = *slide;
    const Precision precision = context_.precision();
    if (length(*slide, size->months == 0 ? 31 : 28, precision) > length(*size, 28, precision)) {
      context_.error(Kind::Window, span, fmt::format("the {} is longer than the window", word),
                     "rows between two windows would be lost; the size comes first");
    } else if (kind == WindowKind::Cumulate && !is_multiple(*size, *slide, precision)) {
      context_.error(Kind::Window, span, "the window's size must be a whole number of steps");
    } else if ((length(*size, 31, precision) - 1) / length(*slide, 31, precision) >=
               kMaxWindowsPerRow) {
      context_.error(Kind::Limit, span,
                     fmt::format("a row would be in more than {} windows", kMaxWindowsPerRow),
                     fmt::format("take a longer {}, or use `rolling`", word));
    }
  }

  void session() {
    window_.kind = WindowKind::Session;
    const syntax::Expr& gap = *stage_.value;
    Scope constants(context_);
    const bool is_param = gap.kind == syntax::ExprKind::Path && !gap.parenthesized &&
                          context_.program.params.contains(gap.path[0].text);
    const Typed value =
        coerce(context_, check(gap, is_param ? constants : rows_), kDuration, "a session's gap");
    window_.gap = value.expr;
    if (value.is_constant()) constant_duration(context_, gap, "a session's gap", 1);
  }

  void count() {
    const syntax::Expr& size = *stage_.value;
    if (const Option* slide = take("slide")) {
      window_.kind = WindowKind::SlidingCount;
      window_.rows = constant_count(context_, size, "the number of rows", 1, kMaxSlidingRows);
      window_.slide_rows = constant_count(context_, slide->values[0], "`slide`", 1);
      Scope constants(context_);
      if (window_.slide_rows > window_.rows && check(size, constants).known()) {
        context_.error(Kind::Window, slide->values[0].span,
                       "the slide is more rows than the window holds");
      }
      return;
    }
    window_.purge_on_fire = true;
    const Typed rows =
        int_literal(constant_count(context_, size, "the number of rows", 1), size.span);
    const Option* timeout = take("timeout");
    if (const Option* after = timeout ? take("after") : nullptr) {
      const int64_t wait = constant_duration(context_, timeout->values[0], "`timeout`", 1);
      add_standard("_count_after_" + after->name.text,
                   {rows, int_literal(wait, size.span, kDuration)});
      return;
    }
    add_standard("every_rows", {rows});
    if (timeout != nullptr) {
      aligned(timeout->values[0]);
      add_standard("on_time", {});
    }
  }

  // Whatever the user has declared under that name.
  void add_standard(const std::string& name, std::vector<Typed> arguments) {
    add(*context_.stdlib.find("trigger", name), std::move(arguments), stage_.span);
  }

  void add(const syntax::Declaration& trigger, std::vector<Typed> arguments, Span use) {
    if (window_.triggers.size() >= plan::kMaxTriggers) {
      context_.give_up(use,
                       fmt::format("a window can have at most {} triggers", plan::kMaxTriggers));
    }
    window_.triggers.push_back(instantiate_trigger(context_, trigger, std::move(arguments), use,
                                                   window_.kind == WindowKind::Session));
  }

  void add_written(const syntax::Expr& call) {
    const syntax::Name& name = call.path[0];
    const auto own = context_.program.triggers.find(name.text);
    std::vector<std::string> names = stdlib_names("trigger");
    const syntax::Declaration* trigger = own != context_.program.triggers.end() ? own->second
                                         : std::ranges::count(names, name.text) > 0
                                             ? context_.stdlib.find("trigger", name.text)
                                             : nullptr;
    if (trigger == nullptr) {
      for (const auto& [declared, declaration] : context_.program.triggers)
        names.push_back(declared);
      const std::string hint = syntax::suggest(name.text, names);
      context_.error(Kind::UnknownTrigger, name.span,
                     fmt::format("there is no trigger `{}`", name.text),
                     hint.empty() ? "the standard ones are on_time, every_rows, every, "
                                    "every_clock, when, on_change and on_total"
                                  : hint);
      return;
    }
    if (call.has_filter) context_.error(Kind::Misplaced, call.span, "a trigger takes no `where`");
    add(*trigger, check_arguments(call, *trigger, rows_), call.span);
  }

  void triggers_and_mode() {
    if (const Option* trigger = take("trigger")) {
      for (const syntax::Expr& call : trigger->values) add_written(call);
    } else if (window_.triggers.empty()) {
      add_standard("on_time", {});
    }
    const Option* fire = take("fire");
    const Option* purge = take("fire_and_purge");
    if (fire != nullptr && purge != nullptr) {
      context_.error(Kind::Window, purge->word.span,
                     "a window has one mode: `fire` or `fire_and_purge`");
    }
    if (fire != nullptr || purge != nullptr) window_.purge_on_fire = purge != nullptr;
  }

  Context& context_;
  const syntax::Stage& stage_;
  RowScope& rows_;
  plan::Window window_;
  std::vector<std::string_view> taken_;
};

}  // namespace

plan::Window window_shape(const syntax::Stage& stage, RowScope& rows) {
  return Shape(stage, rows).build();
}

}  // namespace flowjit::check
