#include <algorithm>
#include <deque>

#include "io/columnar/slices.h"

namespace flowjit::io::columnar {
namespace {

constexpr size_t kMostOpenGroups = 8;

// Each open group has one slice under way, so memory does not depend on the size of groups.
class GroupSlices final : public Slices {
 public:
  GroupSlices(std::unique_ptr<FileReader> reader, Workers* workers)
      : reader_(std::move(reader)),
        workers_(workers != nullptr && workers->threads() > 1 ? workers : nullptr) {}

  ~GroupSlices() override {
    for (const OpenGroup& group : open_) {
      for (const auto& job : group.jobs) workers_->cancel(*job);
    }
  }

  OwnedSchema schema() const override { return reader_->schema(); }

  int64_t select(std::span<const int> fields, int64_t unwanted) override {
    fields_.assign(fields.begin(), fields.end());
    int64_t passed = 0;
    for (; next_group_ < reader_->groups(); ++next_group_) {
      const std::optional<int64_t> rows = reader_->rows_in(next_group_);
      if (!rows || *rows < 0 || *rows > unwanted - passed) break;
      passed += *rows;
    }
    return passed;
  }

  Supply next(Slice& slice) override {
    if (!std::exchange(gave_schema_, true)) return Supply::Schema;
    open_ahead();
    if (open_.empty()) return Supply::Ended;
    OpenGroup& first = open_.front();
    if (first.failure) std::rethrow_exception(first.failure);
    for (const auto& job : first.jobs) workers_->wait(*job);
    for (size_t lane = first.jobs.size(); lane < first.group->lanes(); ++lane) {
      first.group->decode(lane);
    }
    slice = first.group->take();
    if (first.group->ended()) {
      open_.pop_front();
      open_ahead();
    } else {
      start_slice(first);
    }
    return Supply::Rows;
  }

  double share() const override {
    return static_cast<double>(next_group_ - std::ssize(open_)) / std::max(reader_->groups(), 1);
  }

 private:
  struct OpenGroup {
    std::unique_ptr<Group> group;
    std::vector<std::shared_ptr<Workers::Job>> jobs;
    std::exception_ptr failure;  // It waits until the rows before it have been given.
  };

  void open_ahead() {
    const size_t depth = workers_ != nullptr ? std::min(workers_->threads(), kMostOpenGroups) : 1;
    while (open_.size() < depth && next_group_ < reader_->groups()) {
      OpenGroup& added = open_.emplace_back();
      try {
        added.group = reader_->open(next_group_++, fields_);
      } catch (const std::exception&) {
        added.failure = std::current_exception();
        continue;
      }
      start_slice(added);
    }
  }

  void start_slice(OpenGroup& open) {
    open.jobs.clear();
    Group* const group = open.group.get();
    if (workers_ == nullptr || !group->is_worth_a_thread()) return;
    for (size_t lane = 0; lane < group->lanes(); ++lane) {
      open.jobs.push_back(workers_->submit([group, lane] { group->decode(lane); }));
    }
  }

  std::unique_ptr<FileReader> reader_;
  Workers* workers_;
  std::vector<int> fields_;
  std::deque<OpenGroup> open_;
  int next_group_ = 0;
  bool gave_schema_ = false;
};

}  // namespace

std::unique_ptr<Slices> group_slices(std::unique_ptr<FileReader> reader, Workers* workers) {
  return std::make_unique<GroupSlices>(std::move(reader), workers);
}

}  // namespace flowjit::io::columnar
