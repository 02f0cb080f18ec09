#include "embed/arrow_export.h"

#include <fmt/core.h>

#include <array>
#include <cstdlib>

namespace flowjit::embed {
namespace {

// Each node owns its own data, because a consumer may move a child out and release the parent.
template <typename Node>
struct Parent {
  explicit Parent(size_t count) : children(count) {
    for (Node& child : children) pointers.push_back(&child);
  }
  Parent(const Parent&) = delete;
  Parent& operator=(const Parent&) = delete;
  ~Parent() {
    for (Node& child : children) {
      if (child.release != nullptr) child.release(&child);
    }
  }

  std::vector<Node> children;
  std::vector<Node*> pointers;
  const void* no_validity = nullptr;
};

struct FieldData {
  std::string format;
  std::string name;
};

struct ColumnData {
  std::array<const void*, 3> buffers;
  std::shared_ptr<void> memory;
};

template <typename Data, typename Node>
void release(Node* node) {
  delete static_cast<Data*>(node->private_data);
  node->release = nullptr;
}

// Arrow spells an offset only as +05:30.
std::string arrow_zone_name(const Zone& zone) {
  const std::string& name = zone.name();
  if (!name.starts_with('+') && !name.starts_with('-')) return name;
  const int64_t minutes = std::abs(zone.to_local(0)) / zone.precision().second() / 60;
  return fmt::format("{}{:02}:{:02}", name[0], minutes / 60, minutes % 60);
}

std::string format_of(Type type, const Zone& zone) {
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
      return "U";
    case TypeKind::Time:
      return (zone.precision().is_nanos() ? "tsn:" : "tsu:") + arrow_zone_name(zone);
    case TypeKind::Duration:
      return zone.precision().is_nanos() ? "tDn" : "tDu";
    default:
      return "n";
  }
}

}  // namespace

ArrowSchema export_schema(std::span<const plan::Column> columns, const Zone& zone) {
  auto parent = std::make_unique<Parent<ArrowSchema>>(columns.size());
  for (size_t index = 0; index < columns.size(); ++index) {
    auto* field = new FieldData{format_of(columns[index].type, zone), columns[index].name};
    parent->children[index] = {.format = field->format.c_str(),
                               .name = field->name.c_str(),
                               .flags = ARROW_FLAG_NULLABLE,
                               .release = release<FieldData>,
                               .private_data = field};
  }
  return {.format = "+s",
          .name = "",
          .n_children = static_cast<int64_t>(columns.size()),
          .children = parent->pointers.data(),
          .release = release<Parent<ArrowSchema>>,
          .private_data = parent.release()};
}

ArrowArray export_batch(std::span<const plan::Column> columns, const OwnedBatch& batch) {
  const auto rows = static_cast<int64_t>(batch.rows);
  auto parent = std::make_unique<Parent<ArrowArray>>(columns.size());
  for (size_t index = 0; index < columns.size(); ++index) {
    const ColumnView& view = batch.columns[index];
    auto* column = new ColumnData{{view.validity, view.values, view.text}, batch.memory};
    parent->children[index] = {.length = rows,
                               .null_count = view.validity != nullptr ? -1 : 0,
                               .n_buffers = columns[index].type == kString ? 3 : 2,
                               .buffers = column->buffers.data(),
                               .release = release<ColumnData>,
                               .private_data = column};
  }
  return {.length = rows,
          .n_buffers = 1,
          .n_children = static_cast<int64_t>(columns.size()),
          .buffers = &parent->no_validity,
          .children = parent->pointers.data(),
          .release = release<Parent<ArrowArray>>,
          .private_data = parent.release()};
}

}  // namespace flowjit::embed
