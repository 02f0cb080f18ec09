#include "io/job/plot/chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iterator>

#include "base/unicode.h"
#include "base/value_text.h"
#include "io/formats/escape.h"
#include "io/job/plot/axis.h"
#include "io/job/quantities.h"

namespace flowjit::job {
namespace {

constexpr int kLeft = 90;
constexpr int kTop = 44;
constexpr int kPlotWidth = 800;
constexpr int kPanelHeading = 30;
constexpr int kPanelFoot = 26;
constexpr int kFoot = 50;
constexpr int kLegendWidth = 220;
constexpr int kLegendRow = 18;
constexpr size_t kMostDots = 60;

// At most `length` characters, fit for XML.
std::string escaped(std::string_view text, size_t length) {
  std::string result;
  for (const char byte : io::printable(text)) {
    if (starts_character(byte) && length-- == 0) return result + "…";
    if (byte == '<') {
      result += "&lt;";
    } else if (byte == '>') {
      result += "&gt;";
    } else if (byte == '&') {
      result += "&amp;";
    } else {
      result += byte;
    }
    // XML forbids these two, even escaped.
    if (result.ends_with("\xEF\xBF\xBE") || result.ends_with("\xEF\xBF\xBF")) {
      result.back() = '\xBD';
    }
  }
  return result;
}

const char* colour_of(size_t line) {
  static constexpr std::array kColours{"#2a6fbb", "#e8710a", "#1e9650", "#d23b3b", "#8856c2",
                                       "#8a5a3c", "#d957a8", "#66707a", "#a3a312", "#12a5b8"};
  return kColours[line % kColours.size()];
}

// Tells apart the lines that share a colour.
const char* dashes_of(size_t line) {
  static constexpr std::array kDashes{"none", "6 3", "2 2"};
  return kDashes[line / 10 % kDashes.size()];
}

class Drawing {
 public:
  explicit Drawing(const Chart& chart)
      : chart_(chart), plot_height_(chart.panels.size() == 1 ? 360 : 190) {
    for (const Panel& panel : chart.panels) {
      for (const Line& line : panel.lines) {
        for (const Point point : line) x_values_.include(point.x);
      }
    }
    x_ = chart.x_is_time ? time_axis(x_values_, chart.zone) : number_axis(x_values_);
  }

  std::string draw() && {
    const int bottom = panel_top(chart_.panels.size());
    put(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}")"
        R"( font-family="sans-serif" font-size="12" fill="#333">)",
        kLeft + kPlotWidth + (chart_.key_name.empty() ? 50 : kLegendWidth), bottom + kFoot);
    put(R"(<rect width="100%" height="100%" fill="white"/>)");
    put(R"(<text x="{}" y="28" font-size="15">{}</text>)", kLeft, escaped(chart_.title, 95));
    for (size_t index = 0; index < chart_.panels.size(); ++index) {
      draw_panel(chart_.panels[index], panel_top(index) + kPanelHeading);
    }
    draw_foot(bottom);
    if (!chart_.key_name.empty()) draw_legend(bottom);
    put("</svg>");
    return std::move(svg_);
  }

 private:
  template <typename... Arguments>
  void put(fmt::format_string<Arguments...> format, Arguments&&... settings) {
    fmt::format_to(std::back_inserter(svg_), format, std::forward<Arguments>(settings)...);
    svg_ += '\n';
  }

  int panel_top(size_t index) const {
    return kTop + static_cast<int>(index) * (kPanelHeading + plot_height_ + kPanelFoot);
  }
  double x_at(double value) const { return kLeft + kPlotWidth * x_.range.share(value); }
  double y_at(const Axis& axis, int top, double value) const {
    return top + plot_height_ * (1 - axis.range.share(value));
  }

  void draw_panel(const Panel& panel, int top) {
    Range values;
    for (const Line& line : panel.lines) {
      for (const Point point : line) values.include(point.y);
    }
    const Axis y = number_axis(values);
    put(R"(<text x="{}" y="{}" font-weight="bold">{}{}</text>)", kLeft, top - 10,
        escaped(panel.name, 80), values.empty() ? " (no values)" : "");
    draw_grid(y, top);
    for (size_t index = 0; index < panel.lines.size(); ++index) {
      draw_line(panel.lines[index], index, y, top);
    }
  }

  void draw_grid(const Axis& y, int top) {
    for (const Tick& tick : y.ticks) {
      const double at = y_at(y, top, tick.at);
      put(R"(<path d="M{} {:.1f}h{}" stroke="#e4e4e4"/>)", kLeft, at, kPlotWidth);
      put(R"(<text x="{}" y="{:.1f}" text-anchor="end">{}</text>)", kLeft - 8, at + 4, tick.label);
    }
    for (const Tick& tick : x_.ticks) {
      put(R"(<path d="M{:.1f} {}v{}" stroke="#e4e4e4"/>)", x_at(tick.at), top, plot_height_ + 4);
      put(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{}</text>)", x_at(tick.at),
          top + plot_height_ + 18, tick.label);
    }
  }

  void draw_line(Line line, size_t index, const Axis& y, int top) {
    if (line.empty()) return;
    std::ranges::stable_sort(line, {}, &Point::x);
    std::string points;
    for (const Point point : line) {
      const double across = x_at(point.x);
      const double down = y_at(y, top, point.y);
      fmt::format_to(std::back_inserter(points), "{:.1f},{:.1f} ", across, down);
      if (line.size() > kMostDots) continue;
      put(R"(<circle cx="{:.1f}" cy="{:.1f}" r="2.5" fill="{}"/>)", across, down, colour_of(index));
    }
    put(R"(<polyline points="{}" fill="none" stroke="{}" stroke-dasharray="{}" stroke-width="1.3")"
        R"( stroke-linejoin="round"><title>{}</title></polyline>)",
        points, colour_of(index), dashes_of(index), escaped(chart_.keys[index], 200));
  }

  std::string time_text(double time) const {
    char text[kMaxValueText];
    return {text, write_time(text, std::min(static_cast<int64_t>(time), kMicros.times().last),
                             chart_.zone)};
  }

  void draw_foot(int top) {
    std::string caption = escaped(chart_.x_name, 40);
    if (chart_.x_is_time && !x_values_.empty()) {
      caption += fmt::format(", {} to {}", time_text(x_values_.low), time_text(x_values_.high));
    }
    const int middle = kLeft + kPlotWidth / 2;
    put(R"(<text x="{}" y="{}" text-anchor="middle">{}</text>)", middle, top + 14, caption);
    if (chart_.rows_left_out == 0) return;
    put(R"(<text x="{}" y="{}" text-anchor="middle">The first {} keys; {} of others left out</text>)",
        middle, top + 34, chart_.keys.size(), count_text(chart_.rows_left_out, "row"));
  }

  void draw_legend(int bottom) {
    const int left = kLeft + kPlotWidth + 24;
    int y = kTop + kPanelHeading - 10;
    put(R"(<text x="{}" y="{}" font-weight="bold">{}</text>)", left, y,
        escaped(chart_.key_name, 24));
    for (size_t index = 0; index < chart_.keys.size(); ++index) {
      y += kLegendRow;
      if (y > bottom) {
        put(R"(<text x="{}" y="{}">and {} more</text>)", left, y, chart_.keys.size() - index);
        return;
      }
      put(R"(<path d="M{} {}h20" stroke="{}" stroke-dasharray="{}" stroke-width="2.5"/>)", left,
          y - 4, colour_of(index), dashes_of(index));
      put(R"(<text x="{}" y="{}">{}</text>)", left + 26, y, escaped(chart_.keys[index], 22));
    }
  }

  const Chart& chart_;
  int plot_height_;
  Range x_values_;
  Axis x_;
  std::string svg_;
};

}  // namespace

std::string to_svg(const Chart& chart) { return Drawing(chart).draw(); }

}  // namespace flowjit::job
