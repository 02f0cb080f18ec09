#include "io/kafka/schema_values.h"

#include <algorithm>
#include <utility>

#include "io/formats/message.h"
#include "io/text.h"

namespace flowjit::io {
namespace {

constexpr size_t kSampledValues = 20'000;
constexpr size_t kSampledBytes = size_t{64} << 20;
constexpr size_t kTranscodedBytes = size_t{1} << 20;

bool is_declared(const SourceSpec& spec, const std::string& name) {
  return std::ranges::any_of(spec.declared, [&](const Column& column) {
    return fold_case(column.name) == fold_case(name);
  });
}

// The sample still shows what the schema does not: how fine the times are, the unit of a number
// that counts from 1970, and whether text holds times.
Field typed_field(const Column& column, const Field& seen) {
  Field field{.column = column,
              .declared = true,
              .date_order = seen.date_order,
              .epoch_unit = seen.epoch_unit,
              .epoch_doubt = seen.epoch_doubt};
  field.column.finer_than_micros = seen.column.finer_than_micros;
  if (column.type == kString && seen.column.type == kTime) field.column.likely = kTime;
  return field;
}

}  // namespace

void SchemaValues::add_to_sample(std::shared_ptr<const Chunk> chunk, int64_t first_label) {
  sampled_values_ += std::ranges::count(chunk->messages, false, &Message::is_tombstone);
  sampled_bytes_ += chunk->size;
  sample_.push_back({std::move(chunk), first_label});
}

bool SchemaValues::has_full_sample() const {
  return sampled_values_ >= kSampledValues || sampled_bytes_ >= kSampledBytes;
}

bool SchemaValues::study_sample() {
  if (!std::exchange(has_asked_, true)) transcoder_.ask_for_latest();
  for (; studied_chunks_ < sample_.size(); ++studied_chunks_, studied_messages_ = 0) {
    const Chunk& chunk = *sample_[studied_chunks_].chunk;
    for (; studied_messages_ < chunk.messages.size(); ++studied_messages_) {
      const Message& message = chunk.messages[studied_messages_];
      if (!message.is_tombstone && !transcoder_.show(chunk.view(message.value))) return false;
    }
  }
  return true;
}

void SchemaValues::settle(const SourceSpec& spec) {
  transcoder_.settle([&](const std::string& name) {
    return is_declared(spec, name) || find_name(spec.mentioned, name);
  });
}

std::vector<std::string> SchemaValues::time_columns() const {
  std::vector<std::string> names;
  for (const Column& column : transcoder_.columns()) {
    if (column.type == kTime) names.push_back(column.name);
  }
  return names;
}

std::optional<std::pair<int64_t, std::string>> SchemaValues::end_sample(Sampler& sampler) {
  std::optional<std::pair<int64_t, std::string>> fault;
  bool has_good = false;
  studied_chunks_ = studied_messages_ = 0;
  for (const auto& [raw, first_label] : std::exchange(sample_, {})) {
    for (size_t first = 0; first < raw->messages.size() && !sampler.full();) {
      const auto [chunk, has_changed] = transcode(*raw, first);
      if (has_changed) continue;
      if (!chunk) break;
      first += chunk->messages.size();
      std::erase_if(chunk->messages, [&, label = first_label](const Message& message) {
        if (!fault && !message.fault.empty()) fault = {label + message.offset, message.fault};
        return message.is_tombstone || !message.fault.empty();
      });
      if (chunk->messages.empty()) continue;
      has_good = true;
      sampler.add(*chunk, Layout(), first_label);
    }
  }
  return has_good ? std::nullopt : fault;
}

void SchemaValues::type_fields(std::vector<Field>& found) const {
  std::vector<Field> fields;
  std::vector<std::string> names;
  for (const Column& column : transcoder_.columns()) {
    names.push_back(column.name);
    fields.push_back(typed_field(column, {}));
  }
  for (Field& seen : found) {
    const std::string& name = seen.column.name;
    const std::optional<size_t> index = find_name(names, name);
    if (index && seen.declared) {
      seen.column.name = names[*index];
      fields[*index] = std::move(seen);
    } else if (index && names[*index] == name) {
      fields[*index] = typed_field(fields[*index].column, seen);
    } else if (seen.declared || std::ranges::none_of(names, [&](const std::string& parent) {
                 return name.starts_with(parent + '.');
               })) {
      fields.push_back(std::move(seen));
    }
  }
  found = std::move(fields);
}

std::vector<WiderColumn> SchemaValues::changes(std::span<const Field> fields,
                                               const SourceSpec& spec) const {
  const bool takes_all = passes_new_columns(fields, spec);
  std::vector<WiderColumn> changes;
  for (const Column& column : transcoder_.columns()) {
    const auto field =
        std::ranges::find(fields, column.name, [](auto& it) { return it.column.name; });
    const auto index = static_cast<size_t>(field - fields.begin());
    if (is_declared(spec, column.name)) continue;
    if (field == fields.end()) {
      if (takes_all) changes.push_back({index, column.type, false, column.name, true});
    } else if (field->use.used && field->use.type != column.type &&
               schemas::widens_to(field->use.type, column.type)) {
      changes.push_back({.index = index, .type = column.type, .is_typed = true});
    }
  }
  return changes;
}

SchemaValues::Transcoded SchemaValues::transcode(const Chunk& raw, size_t first) {
  using Status = schemas::Transcoder::Status;
  auto chunk = std::make_shared<Chunk>();
  for (const Message& message : std::span(raw.messages).subspan(first)) {
    const std::string_view value = raw.view(message.value);
    // A new schema is merged only once the rows before it have been handed out.
    const auto [status, text] = message.is_tombstone
                                    ? schemas::Transcoder::Result{Status::Done}
                                    : transcoder_.transcode(value, chunk->messages.empty());
    if (status == Status::Changed) return {.has_changed = true};
    if (status == Status::Waiting) break;
    copy_message(*chunk, raw, message, status == Status::Done ? text : value);
    if (status == Status::Bad) set_unreadable(*chunk, std::string(text));
    if (chunk->size >= kTranscodedBytes) break;
  }
  return {chunk->messages.empty() ? nullptr : std::move(chunk)};
}

}  // namespace flowjit::io
