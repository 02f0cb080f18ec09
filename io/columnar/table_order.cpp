#include "io/columnar/table_order.h"

#include <fmt/format.h>

#include <algorithm>

#include "io/files/arrivals.h"

namespace flowjit::io::columnar {
namespace {

constexpr int kLabelBits = 55;

// A label is a file's number and a row's.
class Labels {
 public:
  explicit Labels(size_t files) : row_bits_(kLabelBits - std::bit_width(files | 0x1FFFF)) {}

  int64_t first(size_t file) const { return static_cast<int64_t>(file) << row_bits_; }
  size_t file(int64_t label) const { return label >> row_bits_; }
  int64_t row(int64_t label) const { return label - first(file(label)); }

 private:
  int row_bits_;
};

// Paths or stdin, each read once.
class NamedOrder final : public TableOrder {
 public:
  NamedOrder(const SourceSpec& spec, PositionReader* saved) : spec_(spec) {
    for (const std::string& address : spec.addresses)
      stamps_.push_back(inspect_input(address).stamp);
    if (saved != nullptr) load(*saved);
  }

  std::optional<Turn> next() override {
    if (ended()) return std::nullopt;
    const size_t index = ends_.size();
    return Turn{{spec_.addresses[index], 0, stamps_[index]},
                place_,
                labels_.first(index),
                spec_.options.follow && index + 1 == stamps_.size()};
  }

  bool ended() const override { return ends_.size() == stamps_.size(); }
  void note_place(const TablePlace& place) override { place_ = place; }

  void leave(const TablePlace& place, bool /*is_whole*/) override {
    ends_.push_back(stamps_[ends_.size()].regular() ? place.mark : ContentMark{});
    place_ = {};
  }

  std::vector<ListedFile> due() const override {
    std::vector<ListedFile> files;
    for (size_t index = ends_.size() + 1; index < stamps_.size(); ++index) {
      if (stamps_[index].regular()) files.push_back({spec_.addresses[index]});
    }
    return files;
  }

  bool is_listed() const override { return false; }

  bool live() const override {
    return spec_.options.follow || !std::ranges::all_of(stamps_, &FileStamp::regular);
  }

  Place place(int64_t label) const override {
    return {input_name(spec_.addresses[std::min(labels_.file(label), stamps_.size() - 1)]),
            labels_.row(label)};
  }

  Progress progress() const override {
    Progress progress{.total_bytes = 0};
    for (size_t index = 0; index < stamps_.size(); ++index) {
      if (index < ends_.size()) progress.bytes += stamps_[index].size;
      *progress.total_bytes += stamps_[index].size;
    }
    if (live()) progress.total_bytes.reset();
    return progress;
  }

  void save(PositionWriter& out) const override {
    out.count(ends_.size());
    for (size_t index = 0; index < ends_.size(); ++index) {
      out.number(ends_[index].size).number(ends_[index].sum);
      out.number(stamps_[index].inode).number(stamps_[index].changed);
    }
    out.number(place_.rows).number(place_.mark.size).number(place_.mark.sum);
  }

 private:
  static ContentMark load_mark(PositionReader& in) {
    return {in.number(INT64_MAX), static_cast<uint32_t>(in.number(UINT32_MAX))};
  }

  void load(PositionReader& in) {
    const size_t ended_files = in.count();
    for (size_t index = 0; index < std::min(ended_files, stamps_.size()); ++index) {
      const ContentMark mark = ends_.emplace_back(load_mark(in));
      const std::pair before{in.number(), in.number()};
      const FileStamp& now = stamps_[index];
      if (mark.size == 0 || before == std::pair(now.inode, now.changed)) continue;
      const std::string& path = spec_.addresses[index];
      if (!now.regular() || mark_of(InputFile(path).descriptor(), now.size) != mark) {
        refuse_other_file(path);
      }
    }
    if (ended_files <= stamps_.size()) place_ = {in.number(INT64_MAX), load_mark(in)};
    if (ended_files + (place_.rows > 0 ? 1 : 0) > stamps_.size()) {
      throw Error(fmt::format(
          "the checkpoint was taken with more files than the {} of this run; name the same ones, "
          "in the same order",
          stamps_.size()));
    }
  }

  const SourceSpec& spec_;
  Labels labels_{spec_.addresses.size()};
  std::vector<FileStamp> stamps_;
  std::vector<ContentMark> ends_;  // Of the files that have been read.
  TablePlace place_;
};

// Folders and globs.
class ListedOrder final : public TableOrder {
 public:
  ListedOrder(const SourceSpec& spec, PositionReader* saved)
      : spec_(spec), arrivals_(spec, saved) {}

  std::optional<Turn> next() override {
    while ((visit_ = arrivals_.next())) {
      const Bookmark& from = visit_->from;
      const bool is_finished = visit_->writer == Visit::Writer::Finished;
      if (visit_->file.stamp.size == 0) {
        leave({}, is_finished);
        continue;
      }
      // Arrivals itself tells whether a file that has grown is the same.
      const ContentMark mark = from.reach == Bookmark::Reach::Midway
                                   ? ContentMark{from.offset, from.sum}
                                   : ContentMark{};
      return Turn{
          visit_->file, {from.line, mark}, labels_.first(visit_->number), false, !is_finished};
    }
    return std::nullopt;
  }

  bool ended() const override { return !visit_ && arrivals_.ended(); }

  void note_place(const TablePlace& place) override {
    arrivals_.record(*visit_, bookmark(Bookmark::Reach::Midway, place));
  }

  void leave(const TablePlace& place, bool is_whole) override {
    const Bookmark end =
        bookmark(is_whole ? Bookmark::Reach::End : Bookmark::Reach::Waiting, place);
    arrivals_.leave(*visit_, end);
    arrivals_.record(*visit_, end);
    visit_.reset();
  }

  std::vector<ListedFile> due() const override { return arrivals_.due(); }
  bool is_listed() const override { return true; }
  bool live() const override { return spec_.options.follow; }

  Place place(int64_t label) const override {
    return {arrivals_.path_of(labels_.file(label)), labels_.row(label)};
  }

  Progress progress() const override { return arrivals_.progress(); }
  std::vector<std::string> take_notes() override { return arrivals_.take_notes(); }
  void save(PositionWriter& out) const override { arrivals_.save(out); }

 private:
  static Bookmark bookmark(Bookmark::Reach reach, const TablePlace& place) {
    return {reach, place.mark.size, place.rows, place.mark.sum};
  }

  const SourceSpec& spec_;
  Labels labels_{Arrivals::kNumbers - 1};
  Arrivals arrivals_;
  std::optional<Visit> visit_;
};

}  // namespace

std::unique_ptr<TableOrder> order_of(const SourceSpec& spec, PositionReader* saved) {
  const bool is_listed = std::ranges::any_of(spec.addresses, is_listing);
  if (saved != nullptr && saved->flag() != is_listed) {
    throw Error(fmt::format("the checkpoint was taken with {}, and this run has {}",
                            is_listed ? "files by name" : "a folder or a glob",
                            is_listed ? "a folder or a glob" : "files by name"));
  }
  if (is_listed) return std::make_unique<ListedOrder>(spec, saved);
  return std::make_unique<NamedOrder>(spec, saved);
}

}  // namespace flowjit::io::columnar
