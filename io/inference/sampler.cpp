#include "io/inference/sampler.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "io/formats/message.h"
#include "io/formats/records.h"

namespace flowjit::io {
namespace {

constexpr size_t kSampleRows = 20'000;
constexpr size_t kSampleBytes = size_t{64} << 20;

}  // namespace

Sampler::Sampler(const SourceSpec& spec)
    : spec_(spec), last_row_(kSampleRows), last_new_field_(kSampleRows) {
  // Its columns are known even if there is no row.
  const std::optional<Layout> log = log_layout(spec.options.format);
  if (log && !is_kafka(spec.addresses.front())) add_layout(*log);
}

bool Sampler::full() const {
  const auto is_blank = [](const Candidate& candidate) {
    return candidate.awaited && !candidate.was_container && !candidate.evidence.has_values();
  };
  return bytes_ >= kSampleBytes || (!fixed_.empty() && has_rows()) ||
         (rows_ >= last_row_ && std::ranges::none_of(candidates_, is_blank));
}

int Sampler::candidate(const std::string& name) {
  const auto [entry, added] = by_name_.try_emplace(name, static_cast<int>(candidates_.size()));
  if (!added) return entry->second;
  const bool named = is_named(name);
  const bool declared = std::ranges::any_of(spec_.declared, [&](const Column& column) {
    return fold_case(column.name) == fold_case(name);
  });
  candidates_.push_back(
      {name, Evidence(name, named, spec_), named && !declared, std::max(last_new_field_, rows_)});
  if (!declared && (named || (spec_.forms.typed && name.find('.') == std::string::npos)))
    candidates_.back().outline.emplace();
  return entry->second;
}

std::optional<size_t> Sampler::find_candidate(const std::string& name) const {
  if (const auto exact = by_name_.find(name); exact != by_name_.end()) return exact->second;
  for (size_t i = 0; i < sound_candidates_; ++i) {
    if (fold_case(candidates_[i].name) == fold_case(name) &&
        find_name(header_, candidates_[i].name) == find_name(header_, name)) {
      return i;
    }
  }
  return std::nullopt;
}

bool Sampler::is_named(const std::string& name) const {
  const std::string wanted = fold_case(name);
  const auto same = [&](const std::string& other) { return fold_case(other) == wanted; };
  return std::ranges::any_of(spec_.mentioned, same) ||
         std::ranges::any_of(spec_.declared, same, &Column::name);
}

void Sampler::add_layout(const Layout& layout) {
  if (!delimiter_) delimiter_ = layout.is_keyed() ? 0 : layout.delimiter;
  if (layout.names == header_ || layout.is_keyed()) return;
  if (candidates_.empty()) fixed_ = layout.fixed_columns();
  header_ = layout.names;
  for (size_t i = 0; i < layout.names.size() && candidates_.size() < 2 * kMaxColumns; ++i) {
    std::optional<size_t> index = find_candidate(layout.names[i]);
    if (!index) {
      Candidate& added = candidates_[*(index = candidate(layout.names[i]))];
      added.optional = true;
      added.last_row = rows_ + kSampleRows;
    }
    candidates_[*index].optional &= i >= layout.required;
    candidates_[*index].last |= i > 0 && i + 1 == layout.required;
  }
  sound_candidates_ = candidates_.size();
}

int Sampler::json_cell(const std::string& path, JsonScanner::Want want) {
  if (want == JsonScanner::Want::Parent) return -1;
  const auto known = by_name_.find(path);
  int index = known != by_name_.end() ? known->second : -1;
  if (index < 0) {
    // Objects that are keyed by data have no end of fields.
    const bool room = candidates_.size() < kMaxColumns ||
                      (candidates_.size() < 2 * kMaxColumns && is_named(path));
    if (!room || delimiter_ != 0 || rows_ >= last_new_field_) return -1;
    index = candidate(path);
    const size_t dot = path.rfind('.');
    if (const auto parent = by_name_.find(path.substr(0, dot));
        dot != std::string::npos && parent != by_name_.end()) {
      candidates_[parent->second].has_children = true;
    }
    cells_[index] = {};
    owners_.push_back(index);
  }
  candidates_[index].was_object |= want == JsonScanner::Want::Object;
  return index;
}

// What a broken JSON line has named is no column.
void Sampler::forget_new_fields() {
  for (; delimiter_ == 0 && candidates_.size() > sound_candidates_; candidates_.pop_back()) {
    by_name_.erase(candidates_.back().name);
    owners_.pop_back();
  }
}

// A row that lacks its last field, though that column has values.
bool Sampler::is_cut_short() const {
  return last_cell_ && cells_[*last_cell_].kind() == Cell::Missing &&
         !candidates_[owners_[*last_cell_]].evidence.is_empty();
}

// Takes in the chunk's last row.
void Sampler::observe(const Chunk& chunk, int64_t first_label) {
  if (chunk.rows == 0) return;
  ++rows_;
  const int64_t label = first_label + chunk.labels[chunk.rows - 1];
  if (!chunk.faults.empty() && chunk.faults.back().row == chunk.rows - 1) {
    if (!first_fault_) first_fault_ = {label, chunk.faults.back().reason};
    forget_new_fields();
    return;
  }
  if (is_cut_short()) return;
  sound_candidates_ = candidates_.size();
  ++good_rows_;
  for (size_t i = 0; i < owners_.size(); ++i) {
    const Cell cell = cells_[i];
    if (owners_[i] < 0 || cell.kind() == Cell::Missing) continue;
    Candidate& owner = candidates_[owners_[i]];
    const std::string_view text = cell.in(chunk.text.data());
    if (cell.kind() == Cell::JsonToken && is_json_container(text)) {
      owner.was_container = true;
      if (spec_.forms.typed && !owner.was_object && !owner.outline) owner.outline.emplace();
      if (owner.outline) owner.outline->add(text, spec_.zone);
      continue;
    }
    // A column that the query needs is sampled from its first value on.
    const bool was_blank = !owner.evidence.has_values();
    if (rows_ > owner.last_row && !(was_blank && owner.awaited)) continue;
    owner.evidence.observe(text, cell.kind(), label);
    if (was_blank && owner.evidence.has_values() && rows_ > kSampleRows && owner.awaited) {
      last_row_ = std::max(last_row_, owner.last_row = rows_ + kSampleRows);
    }
  }
}

void Sampler::add(Chunk& chunk, const Layout& layout, int64_t first_label) {
  add_layout(layout);
  bytes_ += chunk.size;
  chunk.valid_utf8 = is_utf8(chunk.view());
  chunk.rewind();
  cells_.reserve(2 * kMaxColumns);
  const auto next_row = [&] {
    observe(chunk, first_label);
    std::fill_n(cells_.data(), owners_.size(), Cell{});
    return cells_.data();
  };
  last_cell_.reset();
  if (layout.is_keyed()) {
    owners_.resize(candidates_.size());
    std::iota(owners_.begin(), owners_.end(), 0);
    scan_by_key(
        chunk, layout, [this](auto& path, auto want) { return json_cell(path, want); }, next_row);
  } else {
    owners_.assign(layout.names.size(), -1);
    for (size_t i = 0; i < candidates_.size(); ++i) {
      const auto place = find_name(layout.names, candidates_[i].name);
      if (place) owners_[*place] = static_cast<int>(i);
    }
    Layout lenient = layout;
    lenient.last_omissible =
        layout.is_csv() && layout.required > 1 && owners_[layout.required - 1] >= 0;
    if (lenient.last_omissible) last_cell_ = layout.required - 1;
    scan_by_position(chunk, lenient, next_row);
  }
  observe(chunk, first_label);
}

void Sampler::add_ahead(Chunk& chunk, const Layout& layout, int64_t first_label) {
  const auto is_unsampled = [&](const Candidate& candidate) {
    return !candidate.evidence.has_values() && find_name(layout.names, candidate.name);
  };
  const bool is_new_header = layout.names != header_;
  add_layout(layout);
  if (!layout.is_keyed() && (!is_new_header || std::ranges::none_of(candidates_, is_unsampled)))
    return;
  for (Candidate& candidate : candidates_) {
    if (!candidate.evidence.has_values()) candidate.last_row = rows_ + kSampleRows;
  }
  last_new_field_ = rows_ + kSampleRows;
  add(chunk, layout, first_label);
}

bool Sampler::is_column(const Candidate& candidate) const {
  const std::string name = fold_case(candidate.name);
  const auto is_declared_around = [&](const Column& column) {
    return column.type.has_parts() && name.starts_with(fold_case(column.name) + '.');
  };
  if (delimiter_ == 0 && std::ranges::any_of(spec_.declared, is_declared_around)) return false;
  if (candidate.evidence.has_values() || is_named(candidate.name)) return true;
  if (!candidate.was_object || !candidate.has_children) return !candidate.optional;
  return spec_.forms.nested && name.find('.') == std::string::npos;
}

Column Sampler::nested_column(const Candidate& candidate) const {
  // A flat output has an object's fields in its place, and would lose the other values.
  const Type text = spec_.forms.flat && candidate.was_object ? kString : kJson;
  if (candidate.evidence.has_values()) return {candidate.name, spec_.forms.nested ? text : kString};
  Column column{candidate.name, candidate.outline ? candidate.outline->type() : kJson, text};
  column.finer_than_micros = candidate.outline && candidate.outline->has_finer_times();
  column.keeps_type = spec_.forms.typed;
  return column;
}

// The columns, with the types that are declared.
std::vector<Field> Sampler::fields() const {
  std::vector<Field> fields;
  std::vector<std::string> names;
  const auto add = [&](const std::string& name, Type type) {
    fields.push_back({.column = {name, type}});
    names.push_back(name);
  };
  for (const Candidate& candidate : candidates_) {
    if (!is_column(candidate)) continue;
    add(candidate.name, Type{});
    if (candidate.was_container) fields.back().column = nested_column(candidate);
    fields.back().omissible = candidate.last && candidate.evidence.is_empty();
  }
  for (size_t i = 0; i < fixed_.size(); ++i) fields[i] = {.column = fixed_[i], .declared = true};
  const bool kafka = is_kafka(spec_.addresses.front());
  for (size_t i = 0; kafka && i < kMessageColumns.size(); ++i) {
    const std::string name(kMessageColumns[i]);
    if (is_named(name) && !by_name_.contains(name)) add(name, message_column_type(i));
  }
  for (const Column& column : spec_.declared) {
    std::optional<size_t> index = find_name(names, column.name);
    if (!index && delimiter_.value_or(0) != 0) continue;
    if (!index) add(column.name, column.type);
    Field& field = fields[index.value_or(fields.size() - 1)];
    field.column.type = column.type;
    field.declared = true;
  }
  return fields;
}

std::vector<Field> Sampler::conclude(const std::function<std::string(int64_t)>& describe) const {
  if (good_rows_ == 0 && first_fault_ && delimiter_ == 0 && spec_.declared.empty()) {
    throw Error(fmt::format("{}: {}", describe(first_fault_->first), first_fault_->second));
  }
  Evidence::Context context{spec_, delimiter_.value_or(0), false, false, describe};
  for (const Candidate& candidate : candidates_) {
    context.decimal_points |= candidate.evidence.needs_mark('.');
    context.decimal_commas |= candidate.evidence.needs_mark(',');
  }
  std::vector<Field> result = fields();
  const Evidence none("", false, spec_);
  for (Field& field : result) {
    const auto entry = by_name_.find(field.column.name);
    const bool seen = entry != by_name_.end() && !candidates_[entry->second].was_container;
    const bool is_finer = field.column.finer_than_micros;
    (seen ? candidates_[entry->second].evidence : none).conclude(context, field);
    field.column.finer_than_micros |= is_finer && !seen;
    // CSV that the query never names is safest as the text that it is.
    field.is_blank =
        field.column.type == Type{} && (context.delimiter == 0 || is_named(field.column.name));
  }
  return result;
}

}  // namespace flowjit::io
