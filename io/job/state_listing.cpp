#include "io/job/state_listing.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <deque>

#include "io/formats/escape.h"
#include "io/job/job_options.h"
#include "io/job/quantities.h"
#include "io/job/saved_positions.h"
#include "io/job/values.h"
#include "io/text.h"
#include "runtime/columns/batch_builder.h"

namespace flowjit::job {
namespace {

using snapshot::FieldShape;
using snapshot::Part;
using state::Storage;

constexpr size_t kMostItemsShown = 8;
constexpr size_t kHidden = SIZE_MAX;
// Fields that order the records or find them again, and say nothing of the rows.
constexpr std::array kBookkeeping{"contents", "group serial",   "origin",    "serial",
                                  "split",    "timers at last", "unread",    "first row",
                                  "last row", "caught up",      "rows taken"};

// Rows on their way to stdout.
class Listing {
 public:
  Listing(const std::vector<ExportedField>& columns, const Zone& zone,
          std::optional<io::Format> format)
      : types_(types_of(columns)),
        sink_(io::open_sink({.address = "-", .format = format, .zone = zone},
                            OwnedSchema(export_schema(columns, zone)).get())),
        builder_(types_, [this](const OwnedBatch& batch) {
          sink_->write(&OwnedArray(export_batch(types_, batch)).get());
        }) {}

  void add(const std::vector<Datum>& row) { builder_.append(row); }
  void finish() {
    builder_.flush();
    sink_->finish();
  }

 private:
  static std::vector<Type> types_of(const std::vector<ExportedField>& columns) {
    std::vector<Type> types(columns.size());
    std::ranges::transform(columns, types.begin(), &ExportedField::type);
    return types;
  }

  std::vector<Type> types_;
  std::unique_ptr<io::Sink> sink_;
  BatchBuilder builder_;
};

Zone saved_zone(const snapshot::Contents& saved) {
  const Part* const engine = saved.find("engine");
  snapshot::expect(engine != nullptr);
  Zone zone;
  for (std::string_view item : embed::run_part(saved).list("query")) {
    if (!io::take(item, "zone \"")) continue;
    zone = zone_named(std::string(io::take_until(item, '"')).c_str());
  }
  return zone.with(engine->number("nanoseconds") != 0 ? kNanos : kMicros);
}

// Null for the infinities, which stand for no time yet or never.
Datum time_or_null(int64_t time, const Zone& zone) {
  const auto times = zone.precision().times();
  const bool is_real = time != kBeforeAll && time != kAfterAll;
  return is_real && time >= times.first && time <= times.last ? Datum::of_int(time) : Datum();
}

Datum text_or_null(std::string_view text) { return text.empty() ? Datum() : Datum::of_text(text); }

size_t records_in(const Part& part) {
  size_t count = 0;
  for (const snapshot::Section& section : part.sections) {
    for (const snapshot::Table& table : section.tables) count += table.records();
  }
  return count;
}

class Summary {
 public:
  Summary(const CheckpointStore::Latest& checkpoint, const snapshot::Contents& saved,
          const StateRequest& request)
      : records_(checkpoint.records),
        saved_(saved),
        zone_(saved_zone(saved)),
        listing_({{"part", kString},
                  {"number", kInt},
                  {"name", kString},
                  {"rows", kInt},
                  {"held", kInt},
                  {"watermark", kTime},
                  {"position", kString}},
                 zone_, request.format) {
    listing_.add({Datum::of_text("checkpoint"), count(checkpoint.number),
                  Datum::of_text(request.folder), Datum(), Datum(), Datum(),
                  text_or_null(records_.contains(kFinishedRecord) ? "finished" : "")});
  }

  void write() {
    for (const Part& part : saved_.parts) {
      if (part.kind == "feed") add_input(part);
    }
    for (const Part& part : saved_.parts) {
      if (!embed::stage_number(part) || part.kind == "input" || part.kind == "time") continue;
      listing_.add({Datum::of_text("stage"), count(part.number("stage")),
                    Datum::of_text(part.identity), Datum(), count(records_in(part)),
                    watermark(&part), Datum()});
    }
    for (const Part& part : saved_.parts) {
      if (part.kind == "output") add_output(part);
    }
    listing_.finish();
  }

 private:
  static Datum count(std::integral auto number) {
    return Datum::of_int(static_cast<int64_t>(number));
  }

  // The time that it has reached, which is a tick after the last that is complete.
  Datum watermark(const Part* part) const {
    if (part == nullptr || part->number("event time") == 0) return {};
    const int64_t last = part->number("watermark", kBeforeAll);
    return last == kBeforeAll || last == kAfterAll ? Datum() : time_or_null(last + 1, zone_);
  }

  void add_input(const Part& part) {
    const std::string position = record_or_empty(records_, "input " + part.identity);
    listing_.add({Datum::of_text("input"), Datum(), text_or_null(part.identity),
                  count(part.number("rows")), count(records_in(part)),
                  watermark(saved_.find("time", "time of " + part.identity)),
                  text_or_null(position.empty() ? "" : SavedInput(position).place)});
  }

  void add_output(const Part& part) {
    const SavedOutput output(record_or_empty(records_, "output " + part.identity));
    std::string place = record_or_empty(records_, output_flag(part.identity));
    if (place == "-") place = "stdout";
    if (output.is_topic) place = "topic " + place;
    if (output.parts) place += fmt::format(" after part {}", output.parts->series);
    if (output.is_file && !output.parts) place += fmt::format(" at byte {}", output.bytes);
    listing_.add({Datum::of_text("output"), Datum(), text_or_null(part.identity),
                  count(part.number("taken")), Datum(), Datum(), text_or_null(place)});
  }

  const Records& records_;
  const snapshot::Contents& saved_;
  Zone zone_;
  Listing listing_;
};

// The records of some stages, in one table with the columns of them all.
class RecordLister {
 public:
  RecordLister(const snapshot::Contents& saved, const std::vector<const Part*>& parts,
               const StateRequest& request)
      : saved_(saved), request_(request), zone_(saved_zone(saved)) {
    for (const Part* part : parts) {
      for (const snapshot::Section& section : part->sections) {
        if (!request.key || std::ranges::any_of(section.shape, is_key)) {
          sections_.push_back({part, &section});
        }
      }
    }
    if (!request.stage) stage_ = column("stage", kInt);
    if (std::ranges::any_of(parts, [](auto* part) { return part->sections.size() > 1; })) {
      section_ = column("section", kString);
    }
    if (std::ranges::any_of(sections_, has_windows)) {
      start_ = column("window_start", kTime);
      end_ = column("window_end", kTime);
    }
    for (Source& source : sections_) {
      for (const FieldShape& field : source.section->shape) {
        source.columns.push_back(is_shown(field, source.section->shape)
                                     ? column(name_of(field), shown_type(field), source.columns)
                                     : kHidden);
      }
    }
    if (std::ranges::any_of(sections_, [](auto& each) { return each.section->has_timers; })) {
      timers_ = column("timers", kString);
    }
  }

  void write(Host& host) {
    if (sections_.empty()) {
      throw io::UsageError(request_.key ? "--key needs a stage that keeps its state by key"
                                        : "that stage holds no records");
    }
    Listing listing(columns_, zone_, request_.format);
    size_t shown = 0;
    for (const Source& source : sections_) {
      for (const snapshot::Table& table : source.section->tables) {
        snapshot::for_each_record(saved_, table, [&](int64_t /*ordinal*/, ByteReader& in) {
          read_row(source, table, in);
          if (request_.key && key_ != *request_.key) return;
          listing.add(row_);
          ++shown;
        });
      }
    }
    listing.finish();
    if (shown > 0 || !request_.key) return;
    host.show_note(
        fmt::format("nothing is held for the key {}{}", io::in_quotes(*request_.key),
                    key_.empty() ? "" : "; one that has state is " + io::in_quotes(key_)));
  }

 private:
  struct Source {
    const Part* part;
    const snapshot::Section* section;
    std::vector<size_t> columns;  // For each field.
  };

  static bool is_key(const FieldShape& field) { return field.ids[0].starts_with("key "); }
  static bool is_list(const FieldShape& field) { return field.storage >= Storage::Collection; }
  static bool is_shown(const FieldShape& field, const snapshot::Shape& shape) {
    const std::string& id = field.ids[0];
    const bool repeats_key =
        id.starts_with("column ") && snapshot::find(shape, "key " + name_of(field)) != nullptr;
    return !repeats_key && std::ranges::count(kBookkeeping, id) == 0;
  }
  static bool has_windows(const Source& source) {
    return snapshot::find(source.section->shape, "end") != nullptr ||
           std::ranges::any_of(source.section->tables,
                               [](const snapshot::Table& each) { return each.start < each.end; });
  }

  static std::string name_of(const FieldShape& field) {
    std::string_view name = field.ids[0];
    if (name == "start" || name == "end") return fmt::format("window_{}", name);
    if (!io::take(name, "key ") && !io::take(name, "state ")) io::take(name, "column ");
    return std::string(name);
  }

  // An exact sum is wider than the type that it adds up.
  Type shown_type(const FieldShape& field) const {
    if (is_list(field)) return kString;
    const bool is_wide = field.storage == Storage::TwoWords || field.storage == Storage::ThreeWords;
    if (!is_wide)
      return field.type.kind == TypeKind::Decimal || field.type == Type() ? kInt : field.type;
    if (field.type.kind == TypeKind::Decimal) return field.type;
    const bool counts_ticks = field.type == kDuration || field.type == kTime;
    return decimal_type(!counts_ticks ? 0 : zone_.precision().is_nanos() ? 9 : 6);
  }

  // Sections share a column where they can. One that cannot be shared gets a number.
  size_t column(const std::string& name, Type type, const std::vector<size_t>& taken = {}) {
    for (int number = 1;; ++number) {
      const std::string numbered = number == 1 ? name : fmt::format("{} {}", name, number);
      const size_t index =
          std::ranges::find(columns_, numbered, &ExportedField::name) - columns_.begin();
      if (index == columns_.size()) columns_.push_back({numbered, type});
      const bool is_own = index == stage_ || index == section_;
      if (columns_[index].type == type && !is_own && std::ranges::count(taken, index) == 0) {
        return index;
      }
    }
  }

  Datum read_field(const FieldShape& field, ByteReader& in) {
    if (is_list(field)) return Datum::of_text(texts_.emplace_back(list_text(field, in)));
    const Datum value = snapshot::read_value(field, in);
    return shown_type(field) == kTime && !value.null ? time_or_null(value.integer, zone_) : value;
  }

  std::string value_text(const FieldShape& field, const Datum& value) const {
    return value.null ? "null" : to_text(shown_type(field), value, zone_);
  }

  // "[3, 5]", or for items of several fields "[{n: 3, count: 1}, and 20 more]".
  std::string list_text(const FieldShape& field, ByteReader& in) {
    const size_t count = snapshot::read_list_head(field, in).first;
    std::vector<std::string> items;
    while (items.size() < std::min(count, kMostItemsShown)) {
      std::vector<std::string> values;
      for (const FieldShape& each : field.items) {
        const std::string label = field.items.size() > 1 ? name_of(each) + ": " : "";
        const Datum value = read_field(each, in);
        if (is_shown(each, field.items)) values.push_back(label + value_text(each, value));
      }
      items.push_back(values.size() == 1 ? values[0] : "{" + io::joined(values) + "}");
    }
    for (size_t left = count - items.size(); left > 0; --left) {
      for (const FieldShape& each : field.items) snapshot::skip(each, in);
    }
    if (count > items.size()) items.push_back("and " + count_text(count - items.size()) + " more");
    return "[" + io::joined(items) + "]";
  }

  std::string timers_text(ByteReader& in) const {
    std::vector<snapshot::Timer> timers;
    snapshot::read_timers(in, timers);
    std::vector<std::string> texts;
    for (const snapshot::Timer& timer : timers) {
      const Datum time = time_or_null(timer.time, zone_);
      texts.push_back((timer.is_event ? "event time " : "clock ") +
                      (time.null ? "never" : to_text(kTime, time, zone_)));
    }
    return io::joined(texts);
  }

  void read_row(const Source& source, const snapshot::Table& table, ByteReader& in) {
    row_.assign(columns_.size(), {});
    texts_.clear();
    if (stage_) row_[*stage_] = Datum::of_int(source.part->number("stage"));
    if (section_) row_[*section_] = Datum::of_text(source.section->name);
    if (start_ && end_ && table.start < table.end) {
      row_[*start_] = time_or_null(table.start, zone_);
      row_[*end_] = time_or_null(table.end, zone_);
    }
    std::vector<std::string> key;
    for (size_t index = 0; index < source.columns.size(); ++index) {
      const FieldShape& field = source.section->shape[index];
      const Datum value = read_field(field, in);
      if (source.columns[index] != kHidden) row_[source.columns[index]] = value;
      if (request_.key && is_key(field)) key.push_back(value_text(field, value));
    }
    key_ = io::joined(key, ",");
    if (timers_ && source.section->has_timers) {
      row_[*timers_] = text_or_null(texts_.emplace_back(timers_text(in)));
    }
  }

  const snapshot::Contents& saved_;
  const StateRequest& request_;
  Zone zone_;
  std::vector<Source> sections_;
  std::vector<ExportedField> columns_;
  std::optional<size_t> stage_;
  std::optional<size_t> section_;
  std::optional<size_t> start_;
  std::optional<size_t> end_;
  std::optional<size_t> timers_;
  std::vector<Datum> row_;
  std::deque<std::string> texts_;  // That the row borrows.
  std::string key_;                // Of the row.
};

}  // namespace

void list_state(const CheckpointStore::Latest& checkpoint, const StateRequest& request,
                Host& host) {
  const auto bytes = checkpoint.records.find(kSnapshotRecord);
  snapshot::expect(bytes != checkpoint.records.end());
  const snapshot::Contents saved = embed::open_snapshot(bytes->second);
  if (!request.stage && !request.key) return Summary(checkpoint, saved, request).write();

  std::vector<const Part*> parts;
  for (const Part& part : saved.parts) {
    const std::optional<StageId> number = embed::stage_number(part);
    if (number && request.stage.value_or(*number) == *number) parts.push_back(&part);
  }
  if (parts.empty() && request.stage) {
    throw io::UsageError(
        fmt::format("the job has no stage {} with state; `flowjit state {}` lists them",
                    *request.stage, request.folder));
  }
  RecordLister(saved, parts, request).write(host);
}

}  // namespace flowjit::job
