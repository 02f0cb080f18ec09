#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/calendar.h"

namespace flowjit::job {

struct Point {
  double x = 0;
  double y = 0;
};
using Line = std::vector<Point>;

struct Panel {
  std::string name;
  std::vector<Line> lines;  // By Chart::keys. Their points are finite, and in any order.
};

struct Chart {
  std::string title;
  std::string x_name;
  bool x_is_time = false;
  Zone zone;
  std::string key_name;  // Empty if there is just one line.
  std::vector<std::string> keys;
  std::vector<Panel> panels;
  uint64_t rows_left_out = 0;  // Those of keys that came after the others.
};

std::string to_svg(const Chart& chart);

}  // namespace flowjit::job
