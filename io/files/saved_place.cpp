#include "io/files/saved_place.h"

#include <fmt/format.h>

#include <algorithm>

#include "io/files/rotated_files.h"

namespace flowjit::io {
namespace {

void save_marks(const std::vector<Mark>& marks, PositionWriter& out) {
  out.number(std::ssize(marks));
  for (const Mark& mark : marks) mark.save(out);
}

std::vector<Mark> load_marks(PositionReader& in) {
  std::vector<Mark> marks(in.count());
  for (Mark& mark : marks) mark = Mark::load(in);
  return marks;
}

class PlaceFinder {
 public:
  PlaceFinder(const SavedPlace& saved, const SourceSpec& spec)
      : saved_(saved),
        spec_(spec),
        last_(spec.addresses.size() - 1),
        // Version 1 does not say whether the job followed its file.
        may_rotate_(saved.mark.kind != Mark::Kind::Pipe && saved.mark.kind != Mark::Kind::None &&
                    (saved.followed || saved.waiting || spec.options.follow ||
                     saved.mark.kind == Mark::Kind::Sampled)) {}

  FoundPlace find() {
    const size_t index = saved_.ended.size();
    if (!saved_.followed && index <= last_ && is_at(index)) return at_its_index();
    if (may_rotate_) return after_rotation();
    if (index > last_) {
      throw Error(fmt::format(
          "the checkpoint was taken in the input's file number {}, but this run has only {}",
          index + 1, last_ + 1));
    }
    check_ended(index);
    refuse(index, saved_.mark);
  }

 private:
  // Such a name passes from file to file, so the job is not tied to it once it has been read.
  bool is_rotated(size_t index) const {
    return (may_rotate_ || saved_.waiting) &&
           is_rotated_name(spec_.addresses[index], spec_.addresses[last_]);
  }

  Likeness compare(size_t index, const Mark& mark) const {
    const std::string& path = spec_.addresses[index];
    return mark.kind == Mark::Kind::Pipe ? Likeness::Same
                                         : compare_with(mark, path, path, spec_.options);
  }

  bool is_at(size_t index) const {
    const bool is_gone = may_rotate_ && (index == last_ || is_rotated(index)) &&
                         spec_.addresses[index] != "-" && !stamp_of(spec_.addresses[index]);
    return !is_gone && holds(compare(index, saved_.mark));
  }

  void check_ended(size_t count) const {
    for (size_t i = 0; i < count; ++i) {
      if (!is_rotated(i) && compare(i, saved_.ended[i]) != Likeness::Same) {
        refuse(i, saved_.ended[i]);
      }
    }
  }

  FoundPlace at_its_index() const {
    FoundPlace found{saved_.ended.size(), saved_.ended};
    check_ended(found.index);
    if (!saved_.waiting || found.index == last_) return found;
    found.trail = find_trail(*saved_.waiting, spec_).value_or(found.trail);
    for (size_t i = found.index; i < last_; ++i) {
      if (std::ranges::count(found.trail, stamp_of(spec_.addresses[i]), path_stamp) == 0) continue;
      throw Error(fmt::format(
          "{0} was rotated to {1} before the job came to it; name only the files that are older "
          "than {1}, as they are called now, and then {0}",
          spec_.addresses[last_], found.trail.front()));
    }
    return found;
  }

  static std::optional<FileStamp> path_stamp(const std::string& path) { return stamp_of(path); }

  // Passes over the files that were read to their ends, some of which may no longer be named.
  FoundPlace after_rotation() const {
    FoundPlace found;
    auto unmatched = saved_.ended.begin();
    for (size_t& i = found.index; i < last_; ++i) {
      if (is_rotated(i)) {
        found.ended.emplace_back();
        continue;
      }
      const auto end = std::find_if(unmatched, saved_.ended.end(), [&](const Mark& mark) {
        const bool is_file = mark.kind == Mark::Kind::File || mark.kind == Mark::Kind::Sampled;
        return is_file ? compare(i, mark) == Likeness::Same
                       : !inspect_input(spec_.addresses[i]).stamp.regular();
      });
      if (end == saved_.ended.end()) return among_named(std::move(found), unmatched);
      found.ended.push_back(*end);
      unmatched = end + 1;
    }
    std::optional<std::vector<std::string>> trail = find_trail(saved_.mark, spec_);
    if (!trail) refuse(last_, saved_.mark);
    found.trail = std::move(*trail);
    return found;
  }

  // The address `found.index` is a file that has not been read, so the user has named the trail.
  FoundPlace among_named(FoundPlace found, std::vector<Mark>::const_iterator unmatched) const {
    const size_t unread = found.index;
    const auto was_read = [&](const Mark& mark) {
      return mark.has_rows && holds(compare(unread, mark));
    };
    const auto grown = std::find_if(unmatched, saved_.ended.end(), was_read);
    if (grown != saved_.ended.end()) refuse(unread, *grown);
    // Any file holds a mark that has no rows.
    const bool may_be_changed = unmatched != saved_.ended.end() && unmatched->has_rows;
    if (saved_.mark.has_rows || !may_be_changed) {
      while (found.index > 0 && is_rotated(found.index - 1)) --found.index;
      for (; found.index <= unread; ++found.index) {
        if (!is_at(found.index)) continue;
        found.ended.resize(found.index);
        return found;
      }
    }
    refuse(unread, may_be_changed ? *unmatched : saved_.mark);
  }

  [[noreturn]] void refuse(size_t index, const Mark& mark) const {
    const std::string name = input_name(spec_.addresses[index]);
    const Likeness likeness = compare(index, mark);
    const char* change = likeness == Likeness::Shorter  ? "shortened"
                         : likeness == Likeness::Longer ? "added to, after it was read to its end,"
                         : likeness == Likeness::LastRowLonger
                             ? "added to, in the middle of the last row that was read,"
                             : "replaced or edited";
    const bool may_be_elsewhere = index == last_ && likeness >= Likeness::Shorter;
    throw Error(fmt::format(
        "{} has been {} since the checkpoint was taken; {}put it back, or remove the checkpoint "
        "to start afresh",
        name, change,
        may_be_elsewhere ? fmt::format("if it was rotated, name the rotated file before it, as in "
                                       "`ROTATED {}`; or else ",
                                       name)
                         : ""));
  }

  const SavedPlace& saved_;
  const SourceSpec& spec_;
  size_t last_;
  bool may_rotate_;
};

}  // namespace

void SavedPlace::save(PositionWriter& out) const {
  out.number(started);
  save_marks(ended, out);
  mark.save(out);
  out.number(offset).number(line).number(layout.has_value());
  if (layout) layout->save(out);
  out.number(file_bytes).number(followed).number(waiting.has_value());
  if (waiting) waiting->save(out);
  out.number(stream);
  save_marks(earlier_streams, out);
}

SavedPlace SavedPlace::load(PositionReader& in) {
  SavedPlace place{.started = in.flag()};
  const bool is_first_version = in.version() == 1;
  if (is_first_version && !place.started) return place;
  place.ended = load_marks(in);
  place.mark = Mark::load(in);
  place.offset = in.number(INT64_MAX);
  place.line = in.number(INT64_MAX);
  if (is_first_version || in.flag()) place.layout = Layout::load(in);
  place.mark.is_in_array = place.layout && place.layout->is_array();
  place.file_bytes = is_first_version ? place.mark.size : in.number(INT64_MAX);
  if (is_first_version) return place;
  place.followed = in.flag();
  if (in.flag()) place.waiting = Mark::load(in);
  place.stream = in.number(INT64_MAX);
  place.earlier_streams = load_marks(in);
  return place;
}

FoundPlace find_place(const SavedPlace& saved, const SourceSpec& spec) {
  return PlaceFinder(saved, spec).find();
}

}  // namespace flowjit::io
