#include "runtime/columns/arrow_export.h"

#include <fmt/format.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <random>
#include <stdexcept>
#include "base/bytes.h"
#include "base/value_text.h"
#include "runtime/columns/arrow_metadata.h"

namespace flowjit {
namespace {

// What a struct and its children point to. A consumer may move a child out and release the parent,
// so the last of them to be released frees it.
template <typename Node, typename Detail>
struct Family {
  struct Child {
    Node node;
    Detail detail;
  };

  explicit Family(size_t size) : children(size), pointers(size), unreleased(size + 1) {
    for (size_t index = 0; index < size; ++index) pointers[index] = &children[index].node;
  }

  static void release(Node* node) {
    for (Node* child : std::span(node->children, node->n_children)) {
      if (child->release != nullptr) child->release(child);
    }
    node->release = nullptr;
    auto* family = static_cast<Family*>(node->private_data);
    if (--family->unreleased == 0) delete family;
  }

  static Node give(std::unique_ptr<Family> family, Node parent) {
    for (Node* child : family->pointers) {
      child->release = release;
      child->private_data = family.get();
    }
    parent.n_children = std::ssize(family->pointers);
    parent.children = family->pointers.data();
    parent.release = release;
    parent.private_data = family.release();
    return parent;
  }

  std::vector<Child> children;
  std::vector<Node*> pointers;
  std::atomic<size_t> unreleased;
  std::shared_ptr<void> memory;
  const void* no_validity = nullptr;
};

// Arrow spells an offset only as +05:30.
std::string arrow_zone_name(const Zone& zone) {
  const std::string& name = zone.name();
  if (!name.starts_with('+') && !name.starts_with('-')) return name;
  const int64_t minutes = std::abs(zone.to_local(0)) / zone.precision().second() / 60;
  return fmt::format("{}{:02}:{:02}", name[0], minutes / 60, minutes % 60);
}

std::string arrow_format(Type type, const Zone& zone) {
  switch (type.kind) {
    case TypeKind::Bool:
      return "b";
    case TypeKind::Int:
      return "l";
    case TypeKind::Float:
      return "g";
    case TypeKind::Decimal:
      return "d:38," + std::to_string(type.scale);
    case TypeKind::String:
    case TypeKind::Json:
      return "U";
    case TypeKind::Time:
      return (zone.precision().is_nanos() ? "tsn:" : "tsu:") + arrow_zone_name(zone);
    case TypeKind::Duration:
      return zone.precision().is_nanos() ? "tDn" : "tDu";
    default:
      return type.is_blob() ? "Z" : "n";
  }
}

// Packed values are not checked, so a file must not be able to claim that it has them.
std::string_view seal() {
  static const std::string kSeal =
      fmt::format("{:08x}{:08x}", std::random_device()(), std::random_device()());
  return kSeal;
}

// Empty if the format says it all.
std::string metadata_of(const ExportedField& field) {
  if (!field.type.has_parts()) return "";
  ByteWriter type;
  write_type(type, field.type);
  return with_metadata(field.metadata, kPackedKey, std::string(seal()) + type.bytes());
}

}  // namespace

ArrowSchema export_schema(std::vector<ExportedField> fields, const Zone& zone) {
  using Schemas = Family<ArrowSchema, std::array<std::string, 3>>;
  auto family = std::make_unique<Schemas>(fields.size());
  for (size_t index = 0; index < fields.size(); ++index) {
    auto& [child, texts] = family->children[index];
    texts = {arrow_format(fields[index].type, zone), std::move(fields[index].name),
             metadata_of(fields[index])};
    child = {.format = texts[0].c_str(),
             .name = texts[1].c_str(),
             .metadata = texts[2].empty() ? fields[index].metadata : texts[2].data(),
             .flags = ARROW_FLAG_NULLABLE};
  }
  return Schemas::give(std::move(family), {.format = "+s", .name = ""});
}

std::optional<Type> packed_type(const ArrowSchema& field) {
  const std::optional<std::string_view> packed = find_metadata(field, kPackedKey);
  if (!packed || !packed->starts_with(seal())) return std::nullopt;
  ByteReader in(packed->substr(seal().size()),
                [] { throw std::invalid_argument("a packed column has no type"); });
  return read_type(in);
}

Type exported_type(const ArrowSchema& field) {
  if (const std::optional<Type> packed = packed_type(field)) return *packed;
  const std::string_view format = field.format;
  switch (format[0]) {
    case 'b':
      return kBool;
    case 'l':
      return kInt;
    case 'g':
      return kFloat;
    case 'd':
      return decimal_type(static_cast<int>(*parse_int(format.substr(format.find(',') + 1))));
    case 't':
      return format[1] == 's' ? kTime : kDuration;
    case 'U':
      return kString;
    case 'Z':
      return kBytes;
    default:
      return {};
  }
}

ColumnView exported_column(const ArrowArray& rows, size_t column, Type type) {
  if (type == Type{}) return {};
  const ArrowArray& array = *rows.children[column];
  const int64_t offset = rows.offset + array.offset;
  const int64_t words = type == kBool ? 0 : type.kind == TypeKind::Decimal ? 2 : 1;
  return {static_cast<const int64_t*>(array.buffers[1]) + offset * words,
          array.null_count != 0 ? static_cast<const uint8_t*>(array.buffers[0]) : nullptr,
          type.is_blob() ? static_cast<const char*>(array.buffers[2]) : nullptr, offset};
}

ArrowArray export_batch(std::span<const Type> types, const OwnedBatch& batch, size_t begin) {
  using Arrays = Family<ArrowArray, std::array<const void*, 3>>;
  auto family = std::make_unique<Arrays>(types.size());
  family->memory = batch.memory;
  const auto length = static_cast<int64_t>(batch.rows - begin);
  for (size_t index = 0; index < types.size(); ++index) {
    const ColumnView& view = batch.columns[index];
    auto& [child, buffers] = family->children[index];
    buffers = {view.validity, view.values, view.text};
    child = {.length = length, .null_count = length, .buffers = buffers.data()};
    if (types[index] == Type{}) continue;
    child.null_count = view.validity != nullptr ? -1 : 0;
    child.offset = static_cast<int64_t>(begin);
    child.n_buffers = types[index].is_blob() ? 3 : 2;
  }
  const ArrowArray parent{.length = length, .n_buffers = 1, .buffers = &family->no_validity};
  return Arrays::give(std::move(family), parent);
}

}  // namespace flowjit
