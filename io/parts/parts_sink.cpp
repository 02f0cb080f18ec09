#include "io/parts/parts_sink.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <filesystem>
#include <set>
#include <unordered_map>

#include "io/files/whole_file.h"
#include "io/formats/escape.h"
#include "io/parts/part_files.h"
#include "io/parts/partition.h"
#include "io/parts/row_paths.h"

namespace flowjit::io {
namespace {

namespace fs = std::filesystem;
using columnar::PendingRows;
using columnar::Shape;

constexpr size_t kMostPartitions = 100'000;
constexpr size_t kMostPendingBytes = 48 << 20;
constexpr size_t kMostUnfinished = 400;
constexpr size_t kMostKeyBytes = 8 << 20;
constexpr size_t kWrittenAtOnce = 16;

Shape with_columns(const Shape& all, std::span<const size_t> columns) {
  Shape some = all;
  some.names.clear();
  some.types.clear();
  for (const size_t column : columns) {
    some.names.push_back(all.names[column]);
    some.types.push_back(all.types[column]);
  }
  return some;
}

// Rows wait in memory by their paths. When they take too much, the largest partitions are written.
class PartsSink final : public Sink {
 public:
  PartsSink(SinkSpec spec, Format format, const ArrowSchema& schema)
      : spec_(std::move(spec)),
        paths_(spec_.address),
        whole_(format, Shape(schema, spec_.zone), spec_, paths_.extension()),
        row_paths_(paths_, whole_.shape),
        usual_(format, with_columns(whole_.shape, row_paths_.kept()), spec_, paths_.extension()) {
    if (spec_.checkpointed) find_position();
    std::error_code error;
    fs::create_directories(paths_.root(), error);
    if (error) throw std::system_error(error, "cannot make the folder " + paths_.root());
  }

  void write(ArrowArray* moved) override {
    constexpr size_t kStep = PendingRows::kStepRows;
    const OwnedArray rows(moved);
    const std::vector<ColumnView> all = whole_.shape.views_of(rows.get());
    std::vector<ColumnView> kept;
    for (const size_t column : row_paths_.kept()) kept.push_back(all[column]);
    for (size_t begin = 0, size = rows.get().length; begin < size;) {
      const size_t end = std::min(size, begin + kStep - rows_ % kStep);
      rows_ += end - begin;
      deal_out(all, kept, std::exchange(begin, end), end);
      if (rows_ % kStep == 0) make_room();
    }
  }

  std::string why_fixed(const ArrowSchema& schema) const override {
    if (whole_.text) return whole_.text->why_fixed(schema);
    if (!has_rows() || whole_.shape.is_of(schema)) return "";
    return fmt::format("{} already has rows of the earlier type", spec_.address);
  }

  void retype(const ArrowSchema& schema, const Zone& zone) override {
    if (whole_.text) {
      write_out(waiting_, /*finishes=*/false);
    } else if (has_rows() && Shape(schema, zone).text() != whole_.shape.text()) {
      throw Error(
          fmt::format("{} already has times in microseconds; declare `precision ns` and run again",
                      spec_.address));
    }
    whole_ = FileKind(whole_.format, Shape(schema, zone), spec_, paths_.extension());
    row_paths_ = RowPaths(paths_, whole_.shape);
    usual_ = FileKind(whole_.format, with_columns(whole_.shape, row_paths_.kept()), spec_,
                      paths_.extension());
    forget_keys();
  }

  void flush() override {
    if (spec_.checkpointed || !(whole_.text || whole_.format == Format::ArrowStream)) return;
    write_out(waiting_, /*finishes=*/false);
  }

  std::string sync() override {
    write_out(all_partitions(), /*finishes=*/true);
    // A new folder's own name must last too.
    std::set<fs::path> folders;
    const fs::path root = fs::path(paths_.root()).parent_path();
    for (const auto& [stem, partition] : partitions_) {
      for (int file = 0; file < partition.files(); ++file) {
        drafts_.push_back(partition.path(whole_, file));
      }
      fs::path folder = fs::path(stem).parent_path();
      for (; folder.native().size() > root.native().size(); folder = folder.parent_path()) {
        folders.insert(folder);
      }
      folders.insert(root);
      if (position_.series == 0) folders.insert(root / "..");
    }
    for (const fs::path& folder : folders) File(folder, O_RDONLY).sync();
    if (!partitions_.empty()) ++position_.series;
    if (!whole_.text) position_.columns = whole_.shape.text();
    forget_keys();
    partitions_.clear();
    return position_.save();
  }

  void commit() override {
    for (const std::string& path : std::exchange(drafts_, {})) publish(path);
  }

  // Drafts wait for a checkpoint, which comes only if the run has not failed.
  void finish() override {
    if (!spec_.checkpointed) write_out(all_partitions(), /*finishes=*/true);
  }

 private:
  using Partitions = std::vector<Partition*>;

  bool has_rows() const { return rows_ > 0 || position_.series > 0; }

  void find_position() {
    if (spec_.resume.empty()) {
      expect_no_parts(paths_);
      position_ = PartsPosition::fresh();
      return;
    }
    position_ = PartsPosition::load(spec_.resume);
    std::error_code absent;
    if (position_.series > 0 && !fs::is_directory(paths_.root(), absent)) {
      throw Error(fmt::format(
          "{} has been removed since the checkpoint was taken; put it back, or remove the "
          "checkpoint to start afresh",
          paths_.root()));
    }
    settle_parts(paths_, position_);
  }

  const FileKind& kind_of(const Partition& partition) const {
    return partition.has_all_columns() ? whole_ : usual_;
  }

  Partitions all_partitions() {
    Partitions all;
    for (auto& [stem, partition] : partitions_) all.push_back(&partition);
    return all;
  }

  void forget_keys() {
    by_key_.clear();
    key_bytes_ = 0;
  }

  Partition& partition_at(PathTemplate::Path path) {
    if (spec_.checkpointed) path.stem += next_series(position_);
    if (const auto known = partitions_.find(path.stem); known != partitions_.end()) {
      return known->second;
    }
    if (partitions_.size() == kMostPartitions) {
      throw Error(fmt::format(
          "{} would have more paths than the limit of 100,000; put a column with fewer values in "
          "its path",
          spec_.address));
    }
    Partition partition(path.stem, path.is_cut);
    if (!spec_.checkpointed && spec_.claim) spec_.claim(partition.path(whole_, 0));
    if (path.is_cut && spec_.warn && !std::exchange(told_of_cut_, true)) {
      spec_.warn(fmt::format(
          "{}: a value is too long for a name, so the path has its start and a hash, and the file "
          "has all of it",
          spec_.address));
    }
    return partitions_.emplace(path.stem, std::move(partition)).first->second;
  }

  Partition& partition_of(std::span<const ColumnView> columns, size_t row, const std::string& key) {
    constexpr size_t kEntryBytes = 80;
    if (const auto known = by_key_.find(key); known != by_key_.end()) return *known->second;
    if (key_bytes_ > kMostKeyBytes) forget_keys();
    key_bytes_ += key.size() + kEntryBytes;
    return *by_key_.emplace(key, &partition_at(row_paths_.path_of(columns, row))).first->second;
  }

  void deal_out(std::span<const ColumnView> all, std::span<const ColumnView> kept, size_t begin,
                size_t end) {
    row_paths_.key_of(all, begin, next_key_);
    while (begin < end) {
      std::swap(key_, next_key_);
      size_t last = begin + 1;
      for (; last < end; ++last) {
        row_paths_.key_of(all, last, next_key_);
        if (next_key_ != key_) break;
      }
      Partition& partition = partition_of(all, begin, key_);
      PendingRows& pending = partition.pending;
      if (pending.rows() == 0) waiting_.push_back(&partition);
      pending_bytes_ -= pending.bytes();
      pending.append(kind_of(partition).shape.types, partition.has_all_columns() ? all : kept,
                     std::exchange(begin, last), last);
      pending_bytes_ += pending.bytes();
      has_full_group_ |= pending.fill_a_group();
    }
  }

  void make_room() {
    const bool is_short = pending_bytes_ > kMostPendingBytes;
    if (!std::exchange(has_full_group_, false) && !is_short) return;
    std::ranges::stable_sort(waiting_, std::greater(),
                             [](const Partition* each) { return each->pending.bytes(); });
    Partitions chosen;
    size_t left = pending_bytes_;
    for (Partition* partition : waiting_) {
      if (!partition->pending.fill_a_group() && (!is_short || left <= kMostPendingBytes / 2))
        continue;
      chosen.push_back(partition);
      left -= partition->pending.bytes();
    }
    write_out(std::move(chosen), /*finishes=*/false);
  }

  void write_out(Partitions chosen, bool finishes) {
    for (std::span<Partition*> rest = chosen; !rest.empty();) {
      const auto some = rest.first(std::min(rest.size(), kWrittenAtOnce));
      rest = rest.subspan(some.size());
      for (const Partition* partition : some) pending_bytes_ -= partition->pending.bytes();
      write_at_once(some, finishes);
      if (finishes || whole_.text) continue;
      for (Partition* partition : some) {
        std::erase(unfinished_, partition);
        unfinished_.push_back(partition);
      }
      for (; unfinished_.size() > kMostUnfinished; unfinished_.pop_front()) {
        pending_bytes_ -= unfinished_[0]->pending.bytes();
        unfinished_[0]->write(kind_of(*unfinished_[0]), /*finishes=*/true);
      }
    }
    if (finishes) unfinished_.clear();
    std::erase_if(waiting_, [](const Partition* each) { return each->pending.rows() == 0; });
  }

  void write_at_once(std::span<Partition*> partitions, bool finishes) {
    Workers* const workers = spec_.workers;
    const bool shares = workers != nullptr && workers->threads() > 1 && partitions.size() > 1;
    std::vector<std::shared_ptr<Workers::Job>> jobs;
    try {
      for (Partition* partition : partitions) {
        const auto write = [=, this] { partition->write(kind_of(*partition), finishes); };
        shares ? jobs.push_back(workers->submit(write)) : write();
      }
      for (const auto& job : jobs) workers->wait(*job);
    } catch (...) {
      for (const auto& job : jobs) workers->cancel(*job);
      throw;
    }
  }

  SinkSpec spec_;
  PathTemplate paths_;
  FileKind whole_;
  RowPaths row_paths_;
  FileKind usual_;  // Without the columns that the path has.
  PartsPosition position_;
  std::vector<std::string> drafts_;  // Their paths to be.

  std::unordered_map<std::string, Partition> partitions_;  // By stem.
  std::unordered_map<std::string, Partition*> by_key_;
  Partitions waiting_;                 // Those with pending rows.
  std::deque<Partition*> unfinished_;  // The last that was written is last.
  std::string key_;
  std::string next_key_;
  size_t key_bytes_ = 0;
  size_t pending_bytes_ = 0;
  size_t rows_ = 0;
  bool has_full_group_ = false;
  bool told_of_cut_ = false;
};

}  // namespace

std::unique_ptr<Sink> open_parts_sink(const SinkSpec& spec, Format format,
                                      const ArrowSchema& schema) {
  return std::make_unique<PartsSink>(spec, format, schema);
}

}  // namespace flowjit::io
