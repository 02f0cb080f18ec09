#include "io/formats/arrow_export.h"

#include <fmt/core.h>

namespace flowjit::io {
namespace {

// Arrow lets a consumer move children out, so each of them shares in owning the whole.
template <typename Node, typename Owner>
void share(Node& node, const std::shared_ptr<Owner>& owner) {
  node.private_data = new std::shared_ptr<Owner>(owner);
  node.release = [](Node* released) {
    for (int64_t i = 0; i < released->n_children; ++i) {
      Node* child = released->children[i];
      if (child->release != nullptr) child->release(child);
    }
    auto* held = static_cast<std::shared_ptr<Owner>*>(released->private_data);
    released->release = nullptr;
    delete held;
  };
}

template <typename Node, typename Detail>
struct Family {
  explicit Family(size_t size) : children(size), details(size) {
    for (Node& child : children) pointers.push_back(&child);
  }

  std::vector<Node> children;
  std::vector<Node*> pointers;
  std::vector<Detail> details;
  std::shared_ptr<const Chunk> chunk;
  const void* no_validity = nullptr;
};

std::string arrow_format(Type type, const Zone& zone) {
  switch (type.kind) {
    case TypeKind::Null:
      break;
    case TypeKind::Bool:
      return "b";
    case TypeKind::Int:
      return "l";
    case TypeKind::Float:
      return "g";
    case TypeKind::Decimal:
      return fmt::format("d:{},{}", kDecimalDigits, type.scale);
    case TypeKind::String:
      return "U";
    case TypeKind::Time:
      return (zone.precision().is_nanos() ? "tsn:" : "tsu:") + zone.name();
    case TypeKind::Duration:
      return zone.precision().is_nanos() ? "tDn" : "tDu";
  }
  return "n";
}

// One pair: FLOWJIT_NANOSECONDS and no value, each after its length.
constexpr std::string_view kFinerMetadata{"\1\0\0\0\23\0\0\0flowjit:nanoseconds\0\0\0\0", 31};

Type batch_type(const ColumnUse& use) { return use.used ? use.type : Type{}; }

}  // namespace

void export_schema(std::span<const Column> columns, const Zone& zone, ArrowSchema* out,
                   std::span<const ColumnUse> uses) {
  const auto family =
      std::make_shared<Family<ArrowSchema, std::array<std::string, 2>>>(columns.size());
  for (size_t i = 0; i < columns.size(); ++i) {
    auto& [format, name] = family->details[i];
    format = arrow_format(uses.empty() ? columns[i].type : batch_type(uses[i]), zone);
    name = columns[i].name;
    family->children[i] = {
        .format = format.c_str(), .name = name.c_str(), .flags = ARROW_FLAG_NULLABLE};
    if (columns[i].finer_than_micros) family->children[i].metadata = kFinerMetadata.data();
    share(family->children[i], family);
  }
  *out = {.format = "+s",
          .name = "",
          .n_children = static_cast<int64_t>(columns.size()),
          .children = family->pointers.data()};
  share(*out, family);
}

void export_rows(std::shared_ptr<const Chunk> chunk, std::span<const Field> fields, size_t begin,
                 size_t end, ArrowArray* out) {
  const auto family =
      std::make_shared<Family<ArrowArray, std::array<const void*, 3>>>(fields.size());
  const auto length = static_cast<int64_t>(end - begin);
  for (size_t i = 0; i < fields.size(); ++i) {
    const Type type = batch_type(fields[i].use);
    const ColumnData& data = chunk->columns[i];
    const bool has_nulls = !data.validity.empty();
    family->details[i] = {has_nulls ? data.validity.data() : nullptr, data.values.data(),
                          data.text.data()};
    ArrowArray& child = family->children[i];
    child = {.length = length, .null_count = length, .buffers = family->details[i].data()};
    if (type != Type{}) {
      child.null_count = has_nulls ? -1 : 0;
      child.offset = static_cast<int64_t>(begin);
      child.n_buffers = type == kString ? 3 : 2;
    }
    share(child, family);
  }
  family->chunk = std::move(chunk);
  *out = {.length = length,
          .n_buffers = 1,
          .n_children = static_cast<int64_t>(fields.size()),
          .buffers = &family->no_validity,
          .children = family->pointers.data()};
  share(*out, family);
}

}  // namespace flowjit::io
