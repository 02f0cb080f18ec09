#include "io/schemas/json_schema.h"

#include <algorithm>
#include <map>

#include "io/formats/escape.h"
#include "io/schemas/evolution.h"
#include "io/schemas/json_document.h"
#include "io/text.h"

namespace flowjit::io::schemas {
namespace {

// What it cannot give a type is `json`, which holds anything.
class JsonOutliner {
 public:
  explicit JsonOutliner(const SchemaSource& source) : source_(source) {}

  Outline of_root() {
    const Json root = documents_.try_emplace("", source_.text).first->second.root();
    open_ = {"#"};
    return of(root, "", 0);
  }

 private:
  Outline of(Json json, const std::string& document, size_t level) {
    if (++parts_ > 3 * kMaxTypeParts) throw too_many_fields();
    if (const std::string target = text_of(json, "$ref"); !target.empty()) {
      return of_target(target, document, level);
    }
    std::vector<Json> types = items_of(member_of(json, "type"));
    if (const auto one = member_of(json, "type"); one && one->is_string()) types = {*one};
    Outline outline;
    for (const Json type : types) {
      const std::string_view name = as<std::string_view>(type).value_or("");
      outline = either(std::move(outline), of_type(name, json, document, level));
    }
    if (types.empty() && member_of(json, "properties")) outline = of_object(json, document, level);
    for (const char* word : {"allOf", "oneOf", "anyOf"}) {
      for (const Json part : items_of(member_of(json, word))) {
        combine(outline, of(part, document, level));
      }
    }
    if (outline.kind != TypeKind::Null || !types.empty()) return outline;
    const std::vector<Json> values = items_of(member_of(json, "enum"));
    const bool is_text =
        std::ranges::all_of(values, [](Json it) { return it.is_string() || it.is_null(); });
    return {is_text && !values.empty() ? TypeKind::String : TypeKind::Json};
  }

  // Objects have the properties of all their variants.
  static void combine(Outline& all, Outline part) {
    if (all.kind == TypeKind::Struct && part.kind == TypeKind::Struct) {
      merge(all, part, /*is_in_use=*/false);
    } else {
      all = either(std::move(all), std::move(part));
    }
  }

  Outline of_type(std::string_view type, Json json, const std::string& document, size_t level) {
    if (type == "null") return {};
    if (type == "boolean") return {TypeKind::Bool};
    if (type == "integer") return {TypeKind::Int};
    if (type == "number") return {TypeKind::Float};
    if (type == "object") return of_object(json, document, level);
    if (type == "string") {
      const std::string format = text_of(json, "format");
      if (format == "date-time" || format == "date") return {TypeKind::Time};
      return {text_of(json, "contentEncoding") == "base64" ? TypeKind::Bytes : TypeKind::String};
    }
    if (type != "array") throw BadSchema("the type " + in_quotes(type) + " is not one of JSON's");
    const std::optional<Json> items = member_of(json, "items");
    if (!items || member_of(json, "prefixItems") || level == kMostTypedLevels) {
      return {TypeKind::Json};
    }
    return {.kind = TypeKind::List, .slots = {{.value = of(*items, document, level + 1)}}};
  }

  Outline of_object(Json json, const std::string& document, size_t level) {
    if (level == kMostTypedLevels) return {TypeKind::Json};
    const auto properties = member_of<simdjson::dom::object>(json, "properties");
    const std::optional<Json> others = member_of(json, "additionalProperties");
    if ((!properties || properties->size() == 0) && others && others->is_object()) {
      return {.kind = TypeKind::Map, .slots = {{.value = of(*others, document, level + 1)}}};
    }
    Outline outline{TypeKind::Struct};
    if (!properties) return outline;
    for (const auto [name, property] : *properties) {
      if (std::ranges::count(outline.slots, name, &Slot::name) > 0) continue;
      bytes_ += name.size();
      if (bytes_ > kMaxSchemaBytes) throw BadSchema("its names are too large");
      outline.slots.push_back({std::string(name), of(property, document, level + 1)});
    }
    return outline;
  }

  Outline of_target(std::string_view pointer, std::string document, size_t level) {
    constexpr size_t kMostOpen = 2 * kMostTypedLevels;
    if (const std::string_view name = take_until(pointer, '#'); !name.empty()) document = name;
    std::string key = document + "#" + std::string(pointer);
    if (open_.size() == kMostOpen || std::ranges::count(open_, key) > 0) return {TypeKind::Json};
    if (!documents_.contains(document)) {
      const std::optional<std::string> text = source_.import(document);
      if (!text) return {TypeKind::Json};
      documents_.try_emplace(document, *text);
    }
    Json target = documents_.at(document).root();
    if (!pointer.empty() && target.at_pointer(pointer).get(target) != simdjson::SUCCESS) {
      return {TypeKind::Json};
    }
    open_.push_back(std::move(key));
    Outline outline = of(target, document, level);
    open_.pop_back();
    return outline;
  }

  const SchemaSource& source_;
  std::map<std::string, JsonDocument> documents_;
  std::vector<std::string> open_;  // The targets that are being outlined.
  size_t parts_ = 0;
  size_t bytes_ = 0;
};

class JsonMessages final : public Schema, MessageType {
 public:
  explicit JsonMessages(const SchemaSource& source) : outline_(JsonOutliner(source).of_root()) {
    // Its columns are then inferred, as without a schema.
    if (outline_.kind == TypeKind::Json || outline_.kind == TypeKind::Map) {
      outline_ = {TypeKind::Struct};
    }
  }

  const MessageType& named(const std::string& /*name*/) override { return *this; }

 private:
  const Outline& outline() const override { return outline_; }
  void read(std::string_view bytes, ValueWriter& out) const override {
    if (bytes.empty()) throw BadMessage("it ends too soon");
    out.json(bytes);
  }

  Outline outline_;
};

}  // namespace

std::unique_ptr<Schema> parse_json_schema(const SchemaSource& source) {
  return std::make_unique<JsonMessages>(source);
}

}  // namespace flowjit::io::schemas
