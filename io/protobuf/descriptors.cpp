#include "io/protobuf/descriptors.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <google/protobuf/compiler/parser.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/stubs/strutil.h>

#include <algorithm>
#include <array>

namespace flowjit::io::schemas {
namespace {

// libprotobuf recurses once for each of these.
constexpr size_t kMostBraces = 32;
constexpr size_t kMostImportLevels = 100;

// Confluent's serializers take these for known, and so do not register them.
constexpr auto kKnownFiles = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"confluent/type/decimal.proto",
     "package confluent.type;"
     "message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }"},
    {"google/type/date.proto",
     "package google.type; message Date { int32 year = 1; int32 month = 2; int32 day = 3; }"},
    {"google/type/timeofday.proto",
     "package google.type;"
     "message TimeOfDay { int32 hours = 1; int32 minutes = 2; int32 seconds = 3; int32 nanos = 4; "
     "}"},
    {"google/type/latlng.proto",
     "package google.type; message LatLng { double latitude = 1; double longitude = 2; }"},
    {"google/type/money.proto",
     "package google.type;"
     "message Money { string currency_code = 1; int64 units = 2; int32 nanos = 3; }"},
});

struct SyntaxErrors final : pb::io::ErrorCollector {
  void AddError(int line, pb::io::ColumnNumber /*column*/, const std::string& message) override {
    if (first.empty()) first = fmt::format("line {}: {}", line + 1, message);
  }

  std::string first;
};

struct BuildErrors final : pb::DescriptorPool::ErrorCollector {
  void AddError(const std::string& /*file*/, const std::string& element,
                const pb::Message* /*descriptor*/, ErrorLocation /*location*/,
                const std::string& message) override {
    if (first.empty()) first = fmt::format("{}: {}", element, message);
  }

  std::string first;
};

std::string as_clause(std::string sentence) {
  if (sentence.ends_with('.')) sentence.pop_back();
  return sentence;
}

void check_nesting(const std::string& text) {
  SyntaxErrors ignored;
  pb::io::ArrayInputStream bytes(text.data(), static_cast<int>(text.size()));
  pb::io::Tokenizer tokens(&bytes, &ignored);
  for (size_t depth = 0; tokens.Next();) {
    const std::string& token = tokens.current().text;
    if (token == "}" && depth > 0) --depth;
    if (token == "{" && ++depth > kMostBraces) {
      throw BadSchema(fmt::format("it is nested more than {} levels deep", kMostBraces));
    }
  }
}

std::optional<pb::FileDescriptorProto> from_base64(const std::string& text) {
  std::string bytes;
  pb::FileDescriptorProto file;
  if (!pb::Base64Unescape(text, &bytes) || !file.ParseFromString(bytes)) return std::nullopt;
  return file;
}

pb::FileDescriptorProto from_text(const std::string& text, const std::string& name) {
  check_nesting(text);
  SyntaxErrors errors;
  pb::io::ArrayInputStream bytes(text.data(), static_cast<int>(text.size()));
  pb::io::Tokenizer tokens(&bytes, &errors);
  pb::compiler::Parser parser;
  parser.RecordErrorsTo(&errors);
  const bool is_edition = tokens.Next() && tokens.current().text == "edition";
  pb::FileDescriptorProto file;
  if (is_edition || !parser.Parse(&tokens, &file) || !errors.first.empty()) {
    throw BadSchema((name.empty() ? "" : name + ", ") +
                    (is_edition ? "editions are not supported, only proto2 and proto3"
                                : as_clause(errors.first)));
  }
  return file;
}

// Custom options say nothing of how a message is spelled, and their files are often not at hand.
void drop_custom_options(pb::Message& message) {
  const pb::Reflection& reflection = *message.GetReflection();
  std::vector<const pb::FieldDescriptor*> fields;
  reflection.ListFields(message, &fields);
  for (const pb::FieldDescriptor* field : fields) {
    if (field->message_type() == nullptr) continue;
    if (!field->is_repeated()) {
      drop_custom_options(*reflection.MutableMessage(&message, field));
      continue;
    }
    for (int index = reflection.FieldSize(message, field) - 1; index >= 0; --index) {
      pb::Message& item = *reflection.MutableRepeatedMessage(&message, field, index);
      const auto* option = pb::DynamicCastToGenerated<pb::UninterpretedOption>(&item);
      if (option == nullptr) {
        drop_custom_options(item);
      } else if (option->name_size() != 1 || option->name(0).is_extension()) {
        reflection.SwapElements(&message, field, index, reflection.FieldSize(message, field) - 1);
        reflection.RemoveLast(&message, field);
      }
    }
  }
}

const pb::Descriptor* nested_at(const pb::Descriptor& outer, int64_t index, bool counts_entries) {
  for (int place = 0; place < outer.nested_type_count(); ++place) {
    const pb::Descriptor* nested = outer.nested_type(place);
    if ((counts_entries || !nested->options().map_entry()) && index-- == 0) return nested;
  }
  return nullptr;
}

void find_named(const pb::Descriptor& message, const std::string& ending,
                std::vector<const pb::Descriptor*>& found) {
  if (message.options().map_entry()) return;
  if (("." + message.full_name()).ends_with(ending)) found.push_back(&message);
  for (int index = 0; index < message.nested_type_count(); ++index) {
    find_named(*message.nested_type(index), ending, found);
  }
}

}  // namespace

Descriptors::Descriptors(const SchemaSource& source) {
  std::optional<pb::FileDescriptorProto> file = from_base64(source.text);
  pb::FileDescriptorSet set;
  // Text has no such byte, and a message's first field always has the number 1.
  if (!file && source.text.find('\1') != std::string::npos) {
    if (!set.ParseFromString(source.text) || set.file().empty()) {
      throw BadSchema("it is neither .proto text nor a descriptor set");
    }
    for (const pb::FileDescriptorProto& each : set.file()) in_set_[each.name()] = each;
    file = *set.file().rbegin();
  }
  is_text_ = !file;
  if (is_text_) file = from_text(source.text, "");
  if (file->name().empty()) file->set_name("the schema");
  main_ = build(std::move(*file), source);
  for (const auto& [name, other] : in_set_) {
    if (pool_.FindFileByName(name) == nullptr) build(other, source);
  }
}

pb::FileDescriptorProto Descriptors::find_import(const std::string& name,
                                                 const SchemaSource& source) {
  pb::FileDescriptorProto file;
  const auto* known = std::ranges::find(kKnownFiles, name, [](auto& each) { return each.first; });
  if (const auto* own = pb::DescriptorPool::generated_pool()->FindFileByName(name)) {
    own->CopyTo(&file);
  } else if (in_set_.contains(name)) {
    file = in_set_.at(name);
  } else if (const std::optional<std::string> text = source.import(name)) {
    const std::optional<pb::FileDescriptorProto> decoded = from_base64(*text);
    file = decoded ? *decoded : from_text(*text, name);
  } else if (known != kKnownFiles.end()) {
    file = from_text(fmt::format("syntax = 'proto3'; {}", known->second), name);
  } else {
    missing_.push_back(name);  // It may have held only options.
  }
  file.set_name(name);
  return file;
}

const pb::FileDescriptor* Descriptors::build(pb::FileDescriptorProto file,
                                             const SchemaSource& source) {
  if (std::ranges::count(importing_, file.name()) > 0 || importing_.size() == kMostImportLevels) {
    throw BadSchema(fmt::format("its imports go in a circle, or more than {} levels deep, at {}",
                                kMostImportLevels, file.name()));
  }
  importing_.push_back(file.name());
  for (const std::string& name : file.dependency()) {
    if (pool_.FindFileByName(name) == nullptr) build(find_import(name, source), source);
  }
  importing_.pop_back();
  drop_custom_options(file);
  file.clear_service();
  file.clear_source_code_info();
  BuildErrors errors;
  if (const auto* built = pool_.BuildFileCollectingErrors(file, &errors)) return built;
  if (missing_.empty()) throw BadSchema(as_clause(errors.first));
  throw BadSchema(fmt::format("{}, and it imports {}, which cannot be found",
                              as_clause(errors.first), fmt::join(missing_, " and ")));
}

const pb::Descriptor& Descriptors::named(const std::string& name) const {
  if (const pb::Descriptor* exact = pool_.FindMessageTypeByName(name)) return *exact;
  if (main_->message_type_count() == 0) throw BadSchema("it defines no message");
  if (name.empty()) return *main_->message_type(0);
  std::vector<const pb::Descriptor*> found;
  std::vector<std::string> names;
  for (int index = 0; index < main_->message_type_count(); ++index) {
    find_named(*main_->message_type(index), "." + name, found);
    names.push_back(main_->message_type(index)->full_name());
  }
  if (found.size() == 1) return *found[0];
  throw BadSchema(
      fmt::format("it has no one message {}, but it has {}", name, fmt::join(names, ", ")));
}

// Java's serializer counts the messages of the text, and the others those of the descriptor, which
// has one more for each map.
const pb::Descriptor* Descriptors::at(std::span<const int64_t> indexes) const {
  if (indexes[0] < 0 || indexes[0] >= main_->message_type_count()) return nullptr;
  const pb::Descriptor* message = main_->message_type(static_cast<int>(indexes[0]));
  for (const int64_t index : indexes.subspan(1)) {
    if (index < 0) return nullptr;
    const pb::Descriptor* nested = nested_at(*message, index, !is_text_);
    if (nested == nullptr || nested->options().map_entry()) {
      nested = nested_at(*message, index, is_text_);
    }
    if (nested == nullptr || nested->options().map_entry()) return nullptr;
    message = nested;
  }
  return message;
}

}  // namespace flowjit::io::schemas
