#include "io/schemas/avro_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "base/value_text.h"
#include "io/formats/escape.h"
#include "io/schemas/avro_binary.h"
#include "io/schemas/avro_derivation.h"
#include "io/text.h"
#include "runtime/nested/json_text.h"
#include "runtime/nested/parts.h"

namespace flowjit::io::schemas {

// How values of one type are written as one of a schema's.
struct AvroWriter::Plan {
  Type type;
  std::string place;                 // "order.items.sku"
  const AvroType* target = nullptr;  // Null if only nulls come.
  std::optional<int64_t> branch;     // Of the target, in a union.
  std::optional<std::string> null;   // What stands for a null.
  std::optional<size_t> member;      // Of a record's field: the one that fills it.
  std::vector<Plan> parts;           // For each of a record's fields, or for the elements.
};

namespace {

using AvroPlan = AvroWriter::Plan;

class AvroPlanner {
 public:
  static void plan_fields(AvroPlan& plan, std::span<const Member> members,
                          std::span<const std::string> optional) {
    const std::vector<std::string> names = avro_names(members);
    std::vector<bool> is_placed(members.size());
    const std::string prefix = plan.place.empty() ? "" : plan.place + ".";
    for (const AvroField& field : plan.target->fields) {
      std::optional<size_t> member = find_name(names, field.name);
      for (const std::string& alias : field.aliases)
        member = member ? member : find_name(names, alias);
      AvroPlan part = of(member ? members[*member].type : Type{}, *field.type, prefix + field.name);
      if (!member && field.fallback) part.null = field.fallback;
      if (!member && !part.null) {
        throw BadSchema(
            fmt::format("its field {} has no default, and the results lack it; select it",
                        in_quotes(part.place)));
      }
      if (member) is_placed[*member] = true;
      part.member = member;
      plan.parts.push_back(std::move(part));
    }
    for (size_t index = 0; index < members.size(); ++index) {
      if (is_placed[index] || find_name(optional, members[index].name)) continue;
      throw BadSchema(
          fmt::format("it has no field for {}; add one, or leave that out of the results",
                      in_quotes(prefix + members[index].name)));
    }
  }

 private:
  using Kind = AvroType::Kind;
  using Meaning = AvroType::Meaning;

  // 0 if it cannot hold the type. Of a union's branches, the highest is taken.
  static int fitness(Type type, const AvroType& target) {
    const Meaning meaning = target.meaning;
    const auto plain = [&](Kind kind, int rank) {
      return meaning == Meaning::Plain && target.kind == kind ? rank : 0;
    };
    const int as_number = std::max(
        {meaning == Meaning::Decimal ? 3 : 0, plain(Kind::Double, 2), plain(Kind::Float, 1)});
    switch (type.kind) {
      case TypeKind::Bool:
        return plain(Kind::Boolean, 1);
      case TypeKind::Int:
        return std::max({plain(Kind::Long, 5), plain(Kind::Int, 4), as_number});
      case TypeKind::Float:
        return std::max(plain(Kind::Double, 2), plain(Kind::Float, 1));
      case TypeKind::Decimal:
        return as_number;
      case TypeKind::String:
        return std::max({plain(Kind::String, 3), plain(Kind::Enum, 2), plain(Kind::Bytes, 1),
                         meaning == Meaning::Uuid ? 2 : 0});
      case TypeKind::Time:
        return meaning == Meaning::Timestamp        ? 3
               : meaning == Meaning::LocalTimestamp ? 2
                                                    : static_cast<int>(meaning == Meaning::Date);
      case TypeKind::Duration:
        return meaning == Meaning::Span ? 2 : static_cast<int>(meaning == Meaning::Interval);
      case TypeKind::Bytes:
        return std::max(plain(Kind::Bytes, 2), plain(Kind::Fixed, 1));
      case TypeKind::Json:
        return plain(Kind::String, 1);
      case TypeKind::List:
        return plain(Kind::Array, 1);
      case TypeKind::Map:
        return plain(Kind::Map, 1);
      case TypeKind::Struct:
        return plain(Kind::Record, 1 + shared_names(type, target));
      case TypeKind::Null:
        break;
    }
    return 0;
  }

  static int shared_names(Type type, const AvroType& record) {
    return static_cast<int>(std::ranges::count_if(record.fields, [&](const AvroField& field) {
      return type.find_member(field.name).has_value();
    }));
  }

  static AvroPlan of(Type type, const AvroType& target, std::string place) {
    AvroPlan plan{type, std::move(place)};
    const bool is_union = target.kind == Kind::Union;
    const std::vector<const AvroType*> branches = is_union ? target.parts : std::vector{&target};
    std::vector<std::string> labels;
    int best = 0;
    for (int64_t index = 0; index < std::ssize(branches); ++index) {
      const AvroType& branch = *branches[index];
      labels.push_back(branch.label);
      if (branch.kind == Kind::Null) {
        plan.null.emplace();
        if (is_union) put_number(*plan.null, index);
      } else if (const int rank = fitness(type, branch); rank > best) {
        best = rank;
        plan.target = &branch;
        if (is_union) plan.branch = index;
      }
    }
    if (plan.target == nullptr && type != Type{}) {
      throw BadSchema(
          fmt::format("its field {} is {}, and the results have {} there; convert the value, or "
                      "change the field",
                      in_quotes(plan.place), joined(labels, " or "), type_name(type)));
    }
    if (type.kind == TypeKind::Struct) {
      plan_fields(plan, type.members(), {});
    } else if (type.is_nested()) {
      const Type element = type.kind == TypeKind::Map ? type.value() : type.element();
      plan.parts.push_back(of(element, *plan.target->parts[0], plan.place));
    }
    return plan;
  }
};

class AvroEncoder {
 public:
  AvroEncoder(const Zone& zone, std::string& out) : zone_(zone), out_(out) {}

  void put(const AvroPlan& plan, const Datum& value) {
    if (value.null || plan.target == nullptr) {
      if (!plan.null) {
        throw BadMessage(fmt::format(
            "the schema's field {} cannot be null; give it a value with `coalesce`, or add null to "
            "its type",
            in_quotes(plan.place)));
      }
      out_ += *plan.null;
      return;
    }
    if (plan.branch) put_number(out_, *plan.branch);
    if (plan.type.is_nested()) return put_nested(plan, Parts(value.text));
    if (!put_scalar(plan.type, *plan.target, value)) {
      throw BadMessage(fmt::format(
          "the schema's field {}, of the type {}, cannot hold {}; round or change the value, or "
          "change the field",
          in_quotes(plan.place), printable(plan.target->label),
          in_quotes(to_text(plan.type, value, zone_))));
    }
  }

 private:
  using Kind = AvroType::Kind;
  using Meaning = AvroType::Meaning;

  void put_nested(const AvroPlan& plan, Parts parts) {
    if (plan.type.kind == TypeKind::Struct) {
      for (const AvroPlan& field : plan.parts) {
        put(field, field.member ? parts.at(*field.member, field.type) : Datum());
      }
      return;
    }
    const AvroPlan& element = plan.parts[0];
    if (parts.size() > 0) put_number(out_, static_cast<int64_t>(parts.size()));
    for (size_t index = 0; index < parts.size(); ++index) {
      if (plan.type.kind == TypeKind::List) {
        put(element, parts.at(index, element.type));
        continue;
      }
      const Parts entry(parts.bytes(index));
      put_bytes(out_, to_text(plan.type.key(), entry.at(0, plan.type.key()), zone_));
      put(element, entry.at(1, element.type));
    }
    put_number(out_, 0);
  }

  // Each of these is false if the value does not fit.
  bool put_scalar(Type type, const AvroType& target, const Datum& value) {
    if (type == kJson) return put_blob(target, json_text(type, value, zone_));
    if (type.is_blob()) return put_blob(target, value.text.view());
    if (type == kTime || type == kDuration) return put_ticks(target, value.integer);
    if (type == kFloat) return put_real(target, value.real);
    if (type == kBool) {
      out_ += static_cast<char>(value.integer != 0);
      return true;
    }
    const Int128 number = type == kInt ? value.integer : value.decimal;
    if (target.meaning == Meaning::Decimal) return put_decimal(target, number, type.scale);
    if (target.kind == Kind::Int || target.kind == Kind::Long) return put_whole(target, number);
    return put_real(target, parse_float(to_text(type, value, zone_)).value());
  }

  bool put_whole(const AvroType& target, Int128 value) {
    put_number(out_, static_cast<int64_t>(value));
    return value ==
           (target.kind == Kind::Int ? static_cast<int32_t>(value) : static_cast<int64_t>(value));
  }

  bool put_real(const AvroType& target, double value) {
    if (target.kind == Kind::Double) {
      put_fixed(out_, value);
      return true;
    }
    if (std::isfinite(value) && std::abs(value) > std::numeric_limits<float>::max()) return false;
    put_fixed(out_, static_cast<float>(value));
    return true;
  }

  bool put_ticks(const AvroType& target, int64_t ticks) {
    constexpr int64_t kDayMillis = 86'400'000;
    const bool is_local =
        target.meaning == Meaning::LocalTimestamp || target.meaning == Meaning::Date;
    const Int128 nanos = zone_.precision().to_nanos(is_local ? zone_.to_local(ticks) : ticks);
    const Int128 count = nanos / target.unit;
    if (nanos % target.unit != 0) return false;
    if (target.label.starts_with("time-") && (nanos < 0 || nanos >= kNanos.day())) return false;
    if (target.meaning != Meaning::Interval) return put_whole(target, count);
    put_fixed(out_, std::array{0U, static_cast<uint32_t>(count / kDayMillis),
                               static_cast<uint32_t>(count % kDayMillis)});
    return count >= 0;
  }

  bool put_decimal(const AvroType& target, Int128 value, int scale) {
    constexpr size_t kMostFixedBytes = 128;
    for (; scale > target.scale; --scale, value /= 10) {
      if (value % 10 != 0) return false;
    }
    for (; scale < target.scale && value != 0; ++scale) {
      if (__builtin_mul_overflow(value, 10, &value)) return false;
    }
    if (target.precision <= kDecimalDigits &&
        (value <= -kPowersOfTen[target.precision] || value >= kPowersOfTen[target.precision])) {
      return false;
    }
    std::string bytes;
    for (; bytes.empty() || value != (static_cast<int8_t>(bytes[0]) < 0 ? -1 : 0); value >>= 8) {
      bytes.insert(0, 1, static_cast<char>(value));
    }
    if (target.kind == Kind::Fixed && bytes.size() < target.size &&
        target.size <= kMostFixedBytes) {
      bytes.insert(0, target.size - bytes.size(), static_cast<char>(value));
    }
    return put_sized(target, bytes);
  }

  bool put_blob(const AvroType& target, std::string_view bytes) {
    if (target.meaning == Meaning::Uuid) return put_uuid(target, bytes);
    if (target.kind != Kind::Enum) return put_sized(target, bytes);
    const auto symbol = std::ranges::find(target.symbols, bytes);
    put_number(out_, symbol - target.symbols.begin());
    return symbol != target.symbols.end();
  }

  bool put_uuid(const AvroType& target, std::string_view text) {
    std::string bytes;
    for (; text.size() >= 2; text.remove_prefix(2), take(text, "-")) {
      uint8_t byte = 0;
      if (std::from_chars(text.begin(), text.begin() + 2, byte, 16).ptr != text.begin() + 2) break;
      bytes += static_cast<char>(byte);
    }
    return text.empty() && put_sized(target, bytes);
  }

  bool put_sized(const AvroType& target, std::string_view bytes) {
    if (target.kind != Kind::Fixed) put_number(out_, std::ssize(bytes));
    out_ += bytes;
    return target.kind != Kind::Fixed || bytes.size() == target.size;
  }

  const Zone& zone_;
  std::string& out_;
};

}  // namespace

AvroWriter::AvroWriter(const SchemaSource& schema, std::span<const Member> columns,
                       std::span<const std::string> optional, Zone zone)
    : schema_(schema), zone_(std::move(zone)), plan_(std::make_unique<Plan>()) {
  plan_->target = &schema_.root();
  if (plan_->target->kind != AvroType::Kind::Record) {
    throw BadSchema("it is no record; give one with a field for each column");
  }
  AvroPlanner::plan_fields(*plan_, columns, optional);
}

AvroWriter::~AvroWriter() = default;

void AvroWriter::write(std::span<const Datum> row, std::string& out) const {
  AvroEncoder encoder(zone_, out);
  for (const Plan& field : plan_->parts)
    encoder.put(field, field.member ? row[*field.member] : Datum());
}

}  // namespace flowjit::io::schemas
