#include "io/inference/widening.h"

#include <fmt/format.h>

#include <algorithm>

#include "io/formats/as_written.h"
#include "io/formats/cell_reader.h"
#include "io/inference/json_outline.h"
#include "io/text.h"
#include "runtime/nested/widening.h"

namespace flowjit::io {
namespace {

// Objects that are keyed by data have no end of fields, and each takes a compilation.
constexpr size_t kMostGrowingFields = 256;

// The types that would hold a value, the narrowest first.
struct Choices {
  std::vector<WiderColumn> columns;
  std::string why_no_text;
};

std::string offer_key(std::span<const WiderColumn> offer) {
  std::string key;
  for (const WiderColumn& column : offer) {
    key += fmt::format("{} {}{};", column.index, type_name(column.type),
                       column.needs_nanos ? " ns" : "");
  }
  return key;
}

Fault not_widened(Fault fault, const WiderColumn& to, std::string_view why) {
  fault.reason += fmt::format("; the column cannot widen to {} by itself, since {}",
                              to.needs_nanos ? "nanoseconds" : type_name(to.type), why);
  return fault;
}

// Whether nanoseconds would hold a value that microseconds do not.
bool needs_nanos(const Fault& fault, Type type, const Field& field, const SourceSpec& spec) {
  if (spec.zone.precision() != kMicros) return false;
  CellReader reader(field, spec);
  const std::string_view text = trimmed(fault.value);
  if (type == kDuration) {
    const std::optional<Int128> nanos = reader.read_exact(text, fault.kind, kNanos.digits());
    return kNanos.duration_of(nanos) && !kMicros.duration_of(nanos);
  }
  if (type == kInt && field.counts_nanos()) {
    return EpochNumber{parse_int(text).value_or(0), 0}.is_finer_than_micros();
  }
  const std::optional<WrittenTime> time = type == kTime ? reader.read_time(text) : std::nullopt;
  return time && time->is_finer_than_micros() && instant_of(*time, spec.zone.with(kNanos));
}

// Nothing if a float would not keep its digits.
std::optional<double> float_of(const Fault& fault, const Field& field, const SourceSpec& spec) {
  const std::string_view text = trimmed(fault.value);
  const std::optional<double> value = CellReader(field, spec).read_float(text, fault.kind);
  const std::string plain = field.numbers.read(text).value_or("");
  return value && !float_alters(plain, *value) ? value : std::nullopt;
}

std::string why_no_text(const Field& field) {
  if (field.use.roles.has(Roles::Computed)) {
    return "the query calculates with it, and would have to convert a string";
  }
  if (field.use.roles.has(Roles::Ordered)) return "the query orders it, and text has another order";
  return field.is_as_written ? "" : "its earlier values may not print as they were written";
}

bool is_container(const Fault& fault) {
  return fault.kind == Cell::JsonToken && is_json_container(fault.value);
}

Choices nested_choices(const Fault& fault, const Field& field, const SourceSpec& spec) {
  const Type type = field.use.type;
  JsonOutline outline(type);
  const bool is_shown = is_container(fault) && outline.add(fault.value, spec.zone);
  const bool needs_nanos =
      is_shown && outline.has_finer_times() && spec.zone.precision() == kMicros;
  Choices choices;
  if (field.declared) {
    if (needs_nanos) choices.columns.push_back({fault.field.value(), type, true});
    return choices;
  }
  for (const Type wider : {is_shown ? outline.type() : kJson, kJson}) {
    const bool splits_keys = field.use.roles.has(Roles::Grouped) && !keeps_keys(type, wider);
    if ((wider == type && !needs_nanos) || !nests_wider(type, wider) || splits_keys) continue;
    choices.columns.push_back({fault.field.value(), wider, needs_nanos && wider != kJson});
  }
  return choices;
}

Choices choices_for(const Fault& fault, const Field& field, const SourceSpec& spec) {
  if (field.use.type.is_nested()) return nested_choices(fault, field, spec);
  Choices choices;
  const auto add = [&](Type type, bool nanos = false) {
    choices.columns.push_back({fault.field.value(), type, nanos});
  };
  if (needs_nanos(fault, field.use.type, field, spec)) add(field.use.type, true);
  if (!choices.columns.empty() || field.declared || !field.is_number()) return choices;
  choices.why_no_text = why_no_text(field);
  // Such ints are identifiers, which only text keeps.
  const bool prefers_text = field.has_vast_ints && choices.why_no_text.empty();
  if (field.use.type == kInt && !prefers_text && float_of(fault, field, spec)) add(kFloat);
  if (choices.why_no_text.empty()) add(kString);
  return choices;
}

// The type of a column with just this value. Where the query takes text, text stays unless the
// column could become text again.
Type type_of_first(const Fault& fault, const Field& field, const SourceSpec& spec) {
  const std::string_view text = trimmed(fault.value);
  if (is_container(fault)) {
    JsonOutline outline;
    const bool needs_type =
        spec.forms.typed || field.use.roles.has(Roles::Computed | Roles::Grouped | Roles::Ordered);
    return needs_type && outline.add(text, spec.zone) ? outline.type() : kJson;
  }
  const bool takes_text = field.use.type == kString && fault.kind != Cell::JsonToken;
  if (field.use.roles.has(Roles::ParsedAsTime) && field.use.type == kString) return kString;
  if (takes_text && (fault.kind == Cell::JsonString || is_null_marker(text, spec.options)))
    return kString;
  CellReader reader(field, spec);
  if (!takes_text && fault.kind != Cell::JsonString && parse_bool(text)) return kBool;
  if (!takes_text && reader.read_time(text)) return kTime;
  const std::optional<Int128> whole = reader.read_exact(text, fault.kind, 0);
  if (whole && *whole == static_cast<int64_t>(*whole) &&
      text.find_first_of(".,eE") == std::string_view::npos) {
    return !takes_text || prints_as(static_cast<int64_t>(*whole), fault.value) ? kInt : kString;
  }
  if (const std::optional<double> real = float_of(fault, field, spec)) {
    return !takes_text || prints_as(*real, fault.value) ? kFloat : kString;
  }
  // Amounts, and numbers or dates that could be read in two ways, must not be ordered as text.
  const bool is_word =
      unit_sign(text).empty() && !reader.is_date(text) &&
      (has_leading_zero(text) || (!plain_number(text, '.') && !plain_number(text, ',')));
  return is_word ? kString : field.use.type;
}

}  // namespace

Widening::Verdict Widening::judge(std::span<const Fault> faults, std::span<const Field> fields,
                                  const SourceSpec& spec) {
  if (!spec.widens) return {.fault = faults[0]};
  const auto unknown = std::ranges::find(faults, fields.size(), &Fault::field);
  if (unknown != faults.end()) {
    offer_ = {{.index = fields.size(), .type = kString, .new_name = unknown->column}};
    return {.offer = offer_};
  }
  // A row widens all the columns that it must, or none.
  std::vector<WiderColumn> narrowest;
  std::vector<WiderColumn> widest;
  const Fault* first = nullptr;
  for (const Fault& fault : faults) {
    if (!fault.field) return {.fault = fault};
    if (fields[*fault.field].is_blank) continue;
    const Choices choices = choices_for(fault, fields[*fault.field], spec);
    if (choices.columns.empty()) {
      return {.fault = choices.why_no_text.empty()
                           ? fault
                           : not_widened(fault, {.type = kString}, choices.why_no_text)};
    }
    narrowest.push_back(choices.columns.front());
    widest.push_back(choices.columns.back());
    if (first == nullptr) first = &fault;
  }
  if (first == nullptr) return judge_first_value(faults[0], fields[faults[0].field.value()], spec);
  offer_ = narrowest;
  const std::string* why = refusal();
  if (why == nullptr) return {.offer = offer_};
  offer_ = std::move(widest);
  if (refusal() == nullptr) return {.offer = offer_};
  return {.fault = not_widened(*first, narrowest[0], *why)};
}

Widening::Verdict Widening::judge_first_value(const Fault& fault, const Field& field,
                                              const SourceSpec& spec) {
  const bool is_never_inferred =
      field.use.type == kDuration || field.use.type.kind == TypeKind::Decimal;
  const Type type = is_never_inferred ? field.use.type : type_of_first(fault, field, spec);
  offer_ = {{fault.field.value(), type, needs_nanos(fault, type, field, spec)}};
  const bool is_change = type != field.use.type || offer_[0].needs_nanos;
  const std::string* why = refusal();
  if (is_change && why == nullptr) return {.offer = offer_};
  if (fault.reason.empty()) return {.settled = fault.field};
  return {.fault = is_change ? not_widened(fault, offer_[0], *why) : fault};
}

const std::string* Widening::refusal() const {
  const auto found = refusals_.find(offer_key(offer_));
  return found != refusals_.end() ? &found->second : nullptr;
}

bool Widening::takes_new_field(std::span<const Field> fields, const SourceSpec& spec) const {
  const WiderColumn next{fields.size(), kString};
  return spec.widens && fields.size() < kMostGrowingFields &&
         !refusals_.contains(offer_key({&next, 1}));
}

std::pair<std::span<const WiderColumn>, std::string> Widening::propose(WiderColumn column) {
  offer_ = {std::move(column)};
  if (const std::string* why = refusal()) return {{}, *why};
  return {offer_, ""};
}

void Widening::accept(std::vector<Field>& fields) const {
  if (offers_new_field() && offer_[0].is_typed) {
    fields.push_back({.column = {offer_[0].new_name, offer_[0].type}, .declared = true});
    return;
  }
  if (offers_new_field()) {
    fields.push_back({.column = {offer_[0].new_name}, .is_blank = true});
    return;
  }
  for (const WiderColumn& column : offer_) {
    Field& field = fields[column.index];
    field.column.finer_than_micros |= column.needs_nanos;
    // 7 now prints as 7.0.
    if (!field.is_blank && column.type == kFloat) field.is_as_written = false;
    field.is_blank = false;
  }
}

void Widening::refuse(std::string why) { refusals_[offer_key(offer_)] = std::move(why); }

void Widening::save(PositionWriter& out) const {
  out.number(std::ssize(refusals_));
  for (const auto& [offer, why] : refusals_) out.text(offer).text(why);
}

void Widening::load(PositionReader& in) {
  for (size_t left = in.version() > 2 ? in.count() : 0; left > 0; --left) {
    std::string offer = in.text();
    refusals_[std::move(offer)] = in.text();
  }
}

void note_handed_out(const Chunk& chunk, size_t end, std::span<Field> fields) {
  for (size_t index = 0; index < fields.size(); ++index) {
    const ColumnData& data = chunk.columns[index];
    if (!fields[index].use.used) continue;
    fields[index].is_as_written &= data.first_respelled.value_or(end) >= end;
    fields[index].has_vast_ints |= data.first_vast.value_or(end) < end;
  }
}

}  // namespace flowjit::io
