#include "io/formats/csv_header.h"

#include <algorithm>
#include <map>
#include <unordered_set>

#include "io/formats/csv_scanner.h"
#include "io/inference/spelling.h"

namespace flowjit::io {
namespace {

constexpr size_t kTitleRecords = 30;
constexpr size_t kRowsCompared = 10;
constexpr std::string_view kDelimiters = ",;\t|";

using Records = std::vector<HeadRecord>;

Records split(std::string_view text, bool complete, char delimiter) {
  Chunk chunk;
  if (!complete) text = text.substr(0, whole_lines(text));
  const Span all = chunk.append(text);
  chunk.rewind();
  CsvScanner scanner(chunk, all, {delimiter});
  Buffer<Cell> cells;
  cells.reserve(kMaxColumns + 1);
  Records records;
  while (records.size() < kTitleRecords + kRowsCompared && scanner.find_record()) {
    if (!record_end(text.substr(scanner.offset()), {delimiter}, complete)) break;
    const CsvRecord record = scanner.take_record(cells.data(), kMaxColumns + 1);
    HeadRecord& out = records.emplace_back(HeadRecord{.fault = record.fault,
                                                      .line = record.line,
                                                      .next = scanner.offset(),
                                                      .next_line = scanner.lines()});
    for (size_t i = 0; i < std::min(record.fields, kMaxColumns + 1); ++i) {
      const std::string_view field = cells[i].in(chunk.text.data());
      out.fields.emplace_back(trimmed(field));
      out.padded |= cells[i].kind() == Cell::Bare && out.fields.back().size() < field.size();
    }
  }
  return records;
}

bool is_value(const std::string& field) {
  return !field.empty() &&
         (is_null_word(field) || parse_bool(field) || plain_number(field, '.') ||
          plain_number(field, ',') || parse_spelled_time(field, DateOrder::DayFirst, {}) ||
          parse_spelled_time(field, DateOrder::MonthFirst, {}));
}

size_t filled(const HeadRecord& record) {
  return std::ranges::count_if(record.fields, [](auto& field) { return !field.empty(); });
}

bool has_value(const HeadRecord& record) { return std::ranges::any_of(record.fields, is_value); }

bool is_like(const HeadRecord& first, const HeadRecord& second) {
  return std::ranges::equal(first.fields, second.fields, [](auto& a, auto& b) {
    return a.empty() || b.empty() || is_value(a) == is_value(b);
  });
}

// A record, as split by the delimiter that suits it.
struct Candidate {
  char delimiter = ',';
  const HeadRecord* record = nullptr;
  std::span<const HeadRecord> below;

  bool fits_rows() const {
    const auto fits = [&](auto& row) {
      return row.fields.size() <= record->fields.size() && row.fields.size() >= filled(*record);
    };
    return 2 * static_cast<size_t>(std::ranges::count_if(below, fits)) >= below.size();
  }
};

class Finder {
 public:
  Finder(std::string_view text, bool complete, const HeaderSearch& search) : search_(search) {
    for (const std::string& name : search.names) known_.insert(fold_case(name));
    std::string delimiters(search.delimiter != 0 ? std::string_view(&search.delimiter, 1)
                                                 : kDelimiters);
    if (search.prefers_tab && search.delimiter == 0) std::swap(delimiters[0], delimiters[2]);
    for (const char delimiter : delimiters) {
      if (!splits_.empty() && text.find(delimiter) == std::string_view::npos) continue;
      splits_.emplace_back(delimiter, split(text, complete, delimiter));
    }
  }

  std::optional<FoundHeader> find(bool complete) const {
    const std::vector<Candidate> lines = candidates();
    if (lines.empty() || (!complete && search_.needs_row && lines[0].below.empty())) return {};
    const size_t index = search_.past_titles ? first_past_title(lines) : 0;
    const Candidate& header = lines[index];
    const bool known = has_known_name(*header.record);
    const bool like_rows =
        header.below.empty()
            ? std::ranges::all_of(header.record->fields, is_value)
            : has_value(*header.record) && is_like(*header.record, header.below[0]);
    return FoundHeader{*header.record, header.delimiter, index > 0, known, !known && like_rows};
  }

 private:
  bool has_known_name(const HeadRecord& record) const {
    return std::ranges::any_of(record.fields,
                               [&](auto& field) { return known_.contains(fold_case(field)); });
  }

  // Of delimiters that are equally common in a line, the one that suits the rows below wins.
  std::pair<size_t, bool> rank(const Candidate& candidate) const {
    const size_t width = candidate.record->fields.size();
    const bool tabbed = search_.prefers_tab && candidate.delimiter == '\t' && width > 1;
    return {tabbed ? SIZE_MAX : width, width > 1 && candidate.fits_rows()};
  }

  std::vector<Candidate> candidates() const {
    std::map<int64_t, Candidate> by_line;
    for (const auto& [delimiter, records] : splits_) {
      for (size_t i = 0; i < std::min(records.size(), kTitleRecords); ++i) {
        const size_t rows = std::min(records.size() - i - 1, kRowsCompared);
        const Candidate candidate{delimiter, &records[i], std::span(records).subspan(i + 1, rows)};
        Candidate& best = by_line.try_emplace(records[i].line, candidate).first->second;
        if (rank(candidate) > rank(best)) best = candidate;
      }
    }
    std::vector<Candidate> lines;
    for (const auto& [line, candidate] : by_line) {
      const bool inside_quotes = !lines.empty() && line < lines.back().record->next_line;
      if (!inside_quotes && filled(*candidate.record) > 0) lines.push_back(candidate);
    }
    if (lines.empty() && by_line.size() == 1 &&
        by_line.begin()->second.record->fields.size() == 1) {
      lines.push_back(by_line.begin()->second);
    }
    return lines;
  }

  // A header below a title is fuller than all above it, or the first to hold a name of the query.
  size_t first_past_title(const std::vector<Candidate>& lines) const {
    size_t fullest = 0;
    bool named_above = false;
    for (size_t i = 0; i < lines.size(); ++i) {
      const HeadRecord& record = *lines[i].record;
      const bool named = has_known_name(record);
      if (i > 0 && record.fault == nullptr && lines[i].fits_rows()) {
        const bool fuller = filled(record) > fullest;
        const bool words = !has_value(record);
        const bool over_values = !lines[i].below.empty() && has_value(lines[i].below[0]);
        const bool set_apart =
            fullest == 1 && (filled(record) > 2 || record.line > lines[i - 1].record->next_line);
        if (named && !named_above && (fuller || (words && over_values))) return i;
        if (words && fuller && (named || !named_above) && (over_values || set_apart)) return i;
      }
      fullest = std::max(fullest, filled(record));
      named_above |= named;
    }
    return 0;
  }

  const HeaderSearch& search_;
  std::unordered_set<std::string> known_;
  std::vector<std::pair<char, Records>> splits_;
};

}  // namespace

std::optional<FoundHeader> find_header(std::string_view text, bool complete,
                                       const HeaderSearch& search) {
  return Finder(text, complete, search).find(complete);
}

}  // namespace flowjit::io
