#include "io/schemas/avro_reader.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/plain_text.h"
#include "io/formats/chunk.h"
#include "io/formats/escape.h"
#include "io/schemas/avro_binary.h"
#include "io/schemas/avro_schema.h"
#include "io/schemas/framing.h"
#include "io/schemas/json_writer.h"

namespace flowjit::io::schemas {
namespace {

// The writer's limits on depth and size end any recursion, and any run of values without bytes.
class AvroDecoder {
 public:
  AvroDecoder(std::string_view bytes, ValueWriter& out) : in_(bytes), out_(out) {}

  void read_all(const AvroType& type) {
    try {
      read(type);
    } catch (const BadMessage& damage) {
      if (field_ == nullptr) throw;
      throw BadMessage(fmt::format("at the field {}, {}", in_quotes(field_->name), damage.what()));
    }
    if (const size_t left = in_.rest().size(); left > 0) {
      throw BadMessage(fmt::format("it has {} byte{} too many", left, left == 1 ? "" : "s"));
    }
  }

 private:
  using Kind = AvroType::Kind;
  using Meaning = AvroType::Meaning;
  using Clock = ValueWriter::Clock;

  void read(const AvroType& type) {
    switch (type.kind) {
      case Kind::Null:
        return out_.null();
      case Kind::Boolean:
        return out_.boolean(checked(in_.fixed<uint8_t>(), 2, "boolean") != 0);
      case Kind::Int:
      case Kind::Long:
        return read_number(type);
      case Kind::Float:
        return out_.real(in_.fixed<float>());
      case Kind::Double:
        return out_.real(in_.fixed<double>());
      case Kind::Bytes:
        return give_bytes(type, in_.bytes());
      case Kind::Fixed:
        return give_bytes(type, in_.take(type.size));
      case Kind::String:
        return out_.text(in_.bytes());
      case Kind::Enum:
        return out_.text(type.symbols[checked(in_.number(), type.symbols.size(), "symbol")]);
      case Kind::Array:
      case Kind::Map:
        return read_blocks(type);
      case Kind::Union:
        return read_branch(type);
      case Kind::Record:
        return read_record(type);
    }
  }

  static size_t checked(int64_t index, size_t count, const char* what) {
    if (static_cast<uint64_t>(index) < count) return index;
    throw BadMessage(fmt::format("there is no {} with the number {}", what, index));
  }

  void read_number(const AvroType& type) {
    const int64_t value = in_.number();
    if (type.kind == Kind::Int && value != static_cast<int32_t>(value)) {
      throw BadMessage("an int has more than 32 bits");
    }
    if (type.meaning == Meaning::Plain) return out_.integer(value);
    if (type.meaning == Meaning::Span) return out_.duration(value, type.unit);
    out_.time(value, type.unit,
              type.meaning == Meaning::Timestamp ? Clock::Utc
              : type.meaning == Meaning::Date    ? Clock::Date
                                                 : Clock::Local);
  }

  void give_bytes(const AvroType& type, std::string_view bytes) {
    if (type.meaning == Meaning::Plain) return out_.bytes(bytes);
    if (type.meaning == Meaning::Decimal) return out_.decimal(bytes, type.scale);
    if (type.meaning == Meaning::Uuid) return out_.text(uuid_text(bytes));
    const auto [months, days, millis] = AvroInput(bytes).fixed<std::array<uint32_t, 3>>();
    if (months == 0) return out_.duration(Int128{days} * 86'400'000 + millis, type.unit);
    // Months have no one length, so only a query that takes it as text can use it.
    out_.text(fmt::format("P{}M{}DT{}.{:03}S", months, days, millis / 1000, millis % 1000));
  }

  void read_blocks(const AvroType& type) {
    const bool is_map = type.kind == Kind::Map;
    is_map ? out_.begin_object() : out_.begin_list();
    while (const int64_t count = in_.number()) {
      if (count < 0) in_.number();  // The block's size.
      const uint64_t items = count < 0 ? -static_cast<uint64_t>(count) : count;
      if (items > kMaxRecordBytes) throw BadMessage(fmt::format("it claims {} items", items));
      for (uint64_t left = items; left > 0; --left) {
        is_map ? out_.key(in_.bytes()) : out_.item();
        read(*type.parts[0]);
      }
    }
    out_.end();
  }

  void read_branch(const AvroType& type) {
    const size_t index = checked(in_.number(), type.parts.size(), "branch of the union");
    const AvroType& branch = *type.parts[index];
    if (branch.kind != Kind::Record || !type.is_union_of_records()) return read(branch);
    out_.begin_object();
    const auto before = std::span(type.parts).first(index);
    out_.member(std::ranges::count(before, Kind::Record, &AvroType::kind), branch.label);
    read(branch);
    out_.end();
  }

  void read_record(const AvroType& type) {
    out_.begin_object();
    for (const AvroField& field : type.fields) {
      field_ = &field;
      out_.member(&field - type.fields.data(), field.name);
      read(*field.type);
    }
    out_.end();
  }

  AvroInput in_;
  ValueWriter& out_;
  const AvroField* field_ = nullptr;  // The last that was begun.
};

class AvroOutliner {
 public:
  Outline of(const AvroType& type) {
    if (++parts_ > 3 * kMaxTypeParts) throw too_many_fields();
    if (type.kind == Kind::Union && !type.is_union_of_records()) return of_branches(type);
    if (type.parts.empty() && type.kind != Kind::Record) return of_scalar(type);
    if (open_.size() == kMostTypedLevels || std::ranges::count(open_, &type) > 0) {
      return {TypeKind::Json};
    }
    open_.push_back(&type);
    Outline outline = type.kind == Kind::Record  ? of_record(type)
                      : type.kind == Kind::Union ? of_records(type)
                                                 : of_collection(type);
    open_.pop_back();
    return outline;
  }

 private:
  using Kind = AvroType::Kind;
  using Meaning = AvroType::Meaning;

  static Outline of_scalar(const AvroType& type) {
    switch (type.meaning) {
      case Meaning::Decimal:
        if (type.scale > kDecimalDigits) return {TypeKind::String};
        return {TypeKind::Decimal, static_cast<uint8_t>(type.scale)};
      case Meaning::Uuid:
        return {TypeKind::String};
      case Meaning::Timestamp:
      case Meaning::LocalTimestamp:
      case Meaning::Date:
        return {TypeKind::Time};
      case Meaning::Span:
      case Meaning::Interval:
        return {TypeKind::Duration};
      case Meaning::Plain:
        break;
    }
    switch (type.kind) {
      case Kind::Boolean:
        return {TypeKind::Bool};
      case Kind::Int:
      case Kind::Long:
        return {TypeKind::Int};
      case Kind::Float:
      case Kind::Double:
        return {TypeKind::Float};
      case Kind::Bytes:
      case Kind::Fixed:
        return {TypeKind::Bytes};
      case Kind::String:
      case Kind::Enum:
        return {TypeKind::String};
      default:
        return {};
    }
  }

  Outline of_branches(const AvroType& type) {
    Outline all;
    for (const AvroType* branch : type.parts) all = either(std::move(all), of(*branch));
    return all;
  }

  Outline of_records(const AvroType& type) {
    Outline outline{TypeKind::Struct};
    for (const AvroType* branch : type.parts) {
      if (branch->kind == Kind::Null) continue;
      if (std::ranges::count(outline.slots, branch->label, &Slot::name) > 0)
        return {TypeKind::Json};
      outline.slots.push_back({branch->label, of(*branch), branch->aliases});
    }
    return outline;
  }

  Outline of_collection(const AvroType& type) {
    return {.kind = type.kind == Kind::Map ? TypeKind::Map : TypeKind::List,
            .slots = {{.value = of(*type.parts[0])}}};
  }

  Outline of_record(const AvroType& type) {
    Outline outline{.kind = TypeKind::Struct, .records = type.aliases};
    outline.records.insert(outline.records.begin(), type.label);
    spend(outline.records);
    for (const AvroField& field : type.fields) {
      spend({field.name});
      spend(field.aliases);
      Slot& slot = outline.slots.emplace_back(Slot{field.name, of(*field.type), field.aliases});
      const std::string json = fallback_of(field);
      for (const std::string& record : outline.records) {
        if (json == "null") break;
        spend({record, json});
        slot.fallbacks.push_back({record, json});
      }
    }
    return outline;
  }

  static std::string fallback_of(const AvroField& field) {
    if (!field.fallback) return "null";
    try {
      return rendered(
          [&](ValueWriter& out) { AvroDecoder(*field.fallback, out).read_all(*field.type); });
    } catch (const BadMessage& why) {
      throw BadSchema(fmt::format("in the default of {}, {}", in_quotes(field.name), why.what()));
    }
  }

  // A named type is outlined at each of its uses.
  void spend(const std::vector<std::string>& texts) {
    for (const std::string& text : texts) bytes_ += text.size() + sizeof(std::string);
    if (bytes_ > 4 * kMaxSchemaBytes) throw BadSchema("its names and defaults are too large");
  }

  std::vector<const AvroType*> open_;
  size_t parts_ = 0;
  size_t bytes_ = 0;
};

class AvroMessages final : public Schema, MessageType {
 public:
  explicit AvroMessages(const SchemaSource& source)
      : schema_(source), outline_(AvroOutliner().of(schema_.root())) {}

  const MessageType& named(const std::string& /*name*/) override { return *this; }

 private:
  const Outline& outline() const override { return outline_; }
  void read(std::string_view bytes, ValueWriter& out) const override {
    AvroDecoder(bytes, out).read_all(schema_.root());
  }

  AvroSchema schema_;
  Outline outline_;
};

}  // namespace

std::unique_ptr<Schema> parse_avro(const SchemaSource& source) {
  return std::make_unique<AvroMessages>(source);
}

}  // namespace flowjit::io::schemas
