#pragma once

#include <vector>

#include "tests/properties/events.h"
#include "tests/properties/query_writer.h"

namespace flowjit::properties {

using Scenarios = std::vector<Scenario>;

// One query in the making, and the kinds of traffic that it will get.
struct Draft {
  Random& random;
  Timeline timeline = Timeline::pick(random);
  std::vector<Traffic> traffic{Traffic::pick(random), Traffic::pick(random), Traffic::pick(random)};
  QueryWriter writer{random, timeline};

  Stream rows() {
    Stream stream = writer.source("rows", random.percent(90));
    writer.stateless(stream);
    return stream;
  }

  // Of a join by time, which then meets few keys or many, and long bursts of one input.
  Stream left_side() {
    traffic.back().keys = random.pick({2, 300});
    traffic.front().come_in_bursts(400);
    return writer.fork(writer.source("rows"));
  }

  Scenarios finish(const Stream& main) {
    Scenarios scenarios(traffic.size(), writer.finish(main));
    for (size_t index = 0; index < traffic.size(); ++index) {
      generate_events(scenarios[index], timeline, traffic[index], random);
    }
    return scenarios;
  }

  void any_stage(Stream& stream) {
    switch (random.between(0, 11)) {
      case 0:
        return writer.sort(stream);
      case 1:
        return writer.distinct(stream);
      case 2:
        return writer.top(stream);
      case 3:
        return writer.limit(stream);
      case 4:
        return writer.retime(stream);
      case 5:
      case 6:
        return writer.rolling(stream);
      default:
        return writer.window(stream, writer.any_window(stream));
    }
  }

  void some_stages(Stream& stream, int64_t low, int64_t high) {
    for (int64_t count = random.between(low, high); count > 0; --count) {
      any_stage(stream);
      writer.stateless(stream);
    }
  }
};

}  // namespace flowjit::properties
