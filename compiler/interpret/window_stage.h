#pragma once

#include <deque>
#include <list>
#include <map>
#include <set>

#include "compiler/interpret/aggregate.h"
#include "compiler/interpret/stage.h"

namespace flowjit::interpret {

class WindowStage final : public StageOf<plan::Window> {
 public:
  using StageOf::StageOf;

  void validate(const Row& row, Side /*side*/) override { arrival_of(row); }
  void take(const Row& row, Side side) override;

  void run_clock_timer() override;
  int64_t next_clock_timer() const override { return clock_agenda_.next(); }
  int64_t next_event_timer() const override { return event_agenda_.next(); }
  std::optional<StageUsage> usage() const override;

 private:
  // A row, with all that the stage works out from it.
  struct Arrival {
    Row row;  // Without its values, unless the window gives each row.
    int64_t number = 0;
    Contribution contribution;
    std::vector<std::vector<Value>> trigger_arguments;
    int64_t gap = 0;
  };

  // One of the triggers joined by `or`.
  struct Part {
    std::vector<Value> state;
    std::set<int64_t> event_timers;
    std::set<int64_t> clock_timers;
  };

  struct Window {
    int64_t number = 0;  // In the order of creation.
    Key key;
    std::optional<Bounds> bounds;
    std::vector<Part> parts;
    std::deque<std::shared_ptr<const Arrival>> rows;
    int64_t rows_taken = 0;
    int64_t latest =
        kBeforeAll;  // Its greatest row time. With `fill`, earlier windows' counts too.
    bool unreported = false;
    bool awaits_fill = false;
    int64_t pane = 0;
  };

  // Windows by the time at which each next has something to do.
  class Agenda {
   public:
    void schedule(Window& window, int64_t time);  // kAfterAll takes it off.
    int64_t next() const { return order_.empty() ? kAfterAll : order_.begin()->first.first; }
    Window& first() const { return *order_.begin()->second; }

   private:
    std::map<std::pair<int64_t, int64_t>, Window*> order_;
    std::map<int64_t, int64_t> times_;  // By the window's number.
  };

  enum class Cause : uint8_t { Element, EventTime, ProcessingTime, Merge, Close };

  struct Event {
    Cause cause;
    int64_t now;
    const Arrival* arrival = nullptr;
  };

  // Finding a row's windows: window_assignment.cpp.
  std::vector<Bounds> aligned_bounds(int64_t time) const;
  std::vector<Window*> windows_for(const Key& key, const Arrival& arrival);
  Window* session_for(const Key& key, const Arrival& arrival);
  void merge(Window& merged, std::span<Window* const> sessions, const Arrival& arrival);
  Window& find_or_open(const Key& key, std::optional<Bounds> bounds);
  Window& open(const Key& key, std::optional<Bounds> bounds);
  void discard(Window& window);
  void prepare_fill(const Window& window, int64_t after);

  // A window's life: window_stage.cpp.
  Arrival arrival_of(const Row& row) const;
  void add(Window& window, const std::shared_ptr<const Arrival>& arrival);
  int64_t advance() override;
  void run_event_time(Window& window, int64_t now);
  void fill(Window& window, int64_t now);
  void close(Window& window, int64_t now);
  int64_t closing_time(const Window& window) const;
  void reschedule(Window& window);

  Verdict run_part(Window& window, size_t part, const Event& event);
  void change_timer(Window& window, size_t part, const Event& event,
                    const plan::Statement& statement, int64_t time);
  void notify(Window& window, const Event& event);
  void obey(Window& window, Verdict verdict, const Event& event);
  void fire(Window& window, const Event& event);
  int64_t firing_time(const Window& window, const Event& event) const;

  // window_widening.cpp.
  void take_state(const Stage& narrower, const Widening& widen) override;
  Arrival widened(const Arrival& arrival, const Widening& widen) const;
  Part widened_part(const WindowStage& old, const Window& window, size_t index,
                    const Widening& widen) const;

  template <typename Line>
  void trace_window(const Window& window, const Line& line) const {
    trace(window.key, [&] { return fmt::format("{}: {}", name(window), line()); });
  }
  std::string name(const Window& window) const;

  std::map<Key, std::list<Window>, KeyOrder> windows_;
  Agenda event_agenda_;
  Agenda clock_agenda_;
  int64_t windows_opened_ = 0;
  int64_t rows_taken_ = 0;
};

}  // namespace flowjit::interpret
