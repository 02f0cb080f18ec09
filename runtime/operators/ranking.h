#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "runtime/operators/operator.h"
#include "runtime/state/key_table.h"

namespace flowjit::operators {

// Sort and top. Unless a later firing can replace it, a row that cannot make the cut is let go.
class Ranking final : public Holding {
 public:
  Ranking(Environment& environment, const RankingSpec& spec)
      : Holding(environment, spec, environment.make_cursor<RankingCursor>(spec)),
        ranking_(spec),
        rows_(spec.row, meter_),
        bars_(spec.bars, meter_) {
    cursor_.table = &bars_;
    static_cast<RankingCursor&>(cursor_).rows = &rows_;
  }

  // Generated code fills the new row between these two.
  std::byte* create_row();
  void add(std::byte* row);

 private:
  struct Group {
    int64_t serial = 0;
    std::vector<state::Ref> rows;
    size_t kept = 0;  // This many at the front were left when it was last thinned.
    state::Ref bar = 0;
  };
  struct Firing {
    Bounds window;
    int64_t pane = 0;
    std::vector<state::Ref> rows;
  };
  using Groups = std::unordered_map<std::string, Group>;

  int64_t next_due() const override;
  void run_due(int64_t now) override { give_first(now); }
  void finish() override;
  void count_usage(StageUsage& usage) const override;
  void save_state(snapshot::Writer& writer) const override;
  void restore_state(const snapshot::Reader& reader) override;

  Bounds window_of(const std::byte* row) const;
  const std::string& identity(const std::vector<state::Field>& keys, const std::byte* row);
  int order(state::Ref a, state::Ref b) const;
  bool is_replaced(state::Ref ref) const { return ranking_.serial.in(rows_.at(ref)) == 0; }
  void record_firing(state::Ref ref);
  void forget_firing(state::Ref ref);
  void drop_replaced(Group& group);
  void cut(Group& group);
  void set_bar(Group& group);
  void give(Group& group, int64_t time);
  void give_first(int64_t time);

  const RankingSpec& ranking_;
  state::RecordPool rows_;
  state::KeyTable bars_;
  std::map<Bounds, Groups> windows_;
  std::unordered_map<std::string, std::vector<Firing>> firings_;  // By the window's key.
  std::string identity_;
};

}  // namespace flowjit::operators
