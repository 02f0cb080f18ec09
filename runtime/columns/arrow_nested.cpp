#include "runtime/columns/arrow_nested.h"

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "runtime/columns/arrow_metadata.h"
#include "runtime/columns/column_buffer.h"
#include "runtime/nested/parts.h"

namespace flowjit {
namespace {

// Owns what one schema or array of a tree points to, since a consumer may move any of them out.
template <typename Node, typename Detail>
struct Branch {
  static Node give(std::unique_ptr<Branch> branch, Node node) {
    for (Owned<Node>& child : branch->children) branch->pointers.push_back(&child.get());
    node.n_children = std::ssize(branch->pointers);
    node.children = branch->pointers.data();
    node.release = [](Node* released) {
      delete static_cast<Branch*>(released->private_data);
      released->release = nullptr;
    };
    node.private_data = branch.release();
    return node;
  }

  Detail detail;
  std::vector<Owned<Node>> children;
  std::vector<Node*> pointers;
};

ArrowSchema nested_field(std::string name, Type type, const Zone& zone) {
  if (!type.is_nested()) {
    static const std::string kIsJson = with_metadata(nullptr, kExtensionKey, kJsonExtension);
    const OwnedSchema parent(export_schema({{std::move(name), type == kJson ? kString : type,
                                             type == kJson ? kIsJson.data() : nullptr}},
                                           zone));
    ArrowSchema& child = *parent.get().children[0];
    const ArrowSchema moved = child;
    child.release = nullptr;
    return moved;
  }
  using Field = Branch<ArrowSchema, std::string>;
  auto field = std::make_unique<Field>(Field{std::move(name)});
  const char* format = "+s";
  if (type.kind == TypeKind::Struct) {
    for (const Member& member : type.members()) {
      field->children.emplace_back(nested_field(member.name, member.type, zone));
    }
  } else if (type.kind == TypeKind::List) {
    format = "+L";
    field->children.emplace_back(nested_field("item", type.element(), zone));
  } else {
    format = "+m";
    ArrowSchema& entries =
        field->children.emplace_back(nested_field("entries", type.element(), zone)).get();
    entries.flags = entries.children[0]->flags = 0;
  }
  const char* const kept = field->detail.c_str();
  return Field::give(std::move(field),
                     {.format = format, .name = kept, .flags = ARROW_FLAG_NULLABLE});
}

// Gathers the values at one place in a type.
class Unpacker {
 public:
  explicit Unpacker(Type type) : type_(type), values_(type.is_nested() ? kInt : type) {
    if (type.kind == TypeKind::Struct) {
      for (const Member& member : type.members()) parts_.emplace_back(member.type);
    } else if (type.is_nested()) {
      parts_.emplace_back(type.element());
    }
  }

  void add(const Datum& value) {
    ++length_;
    nulls_ += value.null ? 1 : 0;
    if (!type_.is_nested()) return values_.append(value);
    Datum start = Datum::of_int(parts_.empty() ? 0 : parts_[0].length_);
    start.null = value.null;
    values_.append(start);
    if (type_.kind == TypeKind::Struct) {
      for (size_t i = 0; i < parts_.size(); ++i) {
        parts_[i].add(value.null ? Datum{} : Parts(value.text).at(i, parts_[i].type_));
      }
    } else if (!value.null) {
      const Parts elements(value.text);
      for (size_t i = 0; i < elements.size(); ++i) parts_[0].add(elements.at(i, parts_[0].type_));
    }
  }

  ArrowArray finish() && {
    struct Buffers {
      ColumnBuffer values;
      std::vector<int32_t> narrow_offsets;
      std::array<const void*, 3> pointers;
    };
    using Array = Branch<ArrowArray, Buffers>;
    int64_t* const words = values_.resize(length_);
    if (type_.is_nested() && !parts_.empty()) words[length_] = parts_[0].length_;
    auto array = std::make_unique<Array>(Array{{std::move(values_)}});
    auto& [values, narrow_offsets, pointers] = array->detail;
    const ColumnView view = values.view();
    pointers = {view.validity, view.values, view.text};
    if (type_.kind == TypeKind::Map) {
      narrow_offsets.assign(values.words(), values.words() + length_ + 1);
      pointers[1] = narrow_offsets.data();
    }
    for (Unpacker& part : parts_) array->children.emplace_back(std::move(part).finish());
    return Array::give(std::move(array), {.length = length_,
                                          .null_count = nulls_,
                                          .n_buffers = buffer_count(),
                                          .buffers = pointers.data()});
  }

 private:
  int64_t buffer_count() const {
    if (type_ == Type{}) return 0;
    if (type_.kind == TypeKind::Struct) return 1;
    return type_.is_blob() && !type_.is_nested() ? 3 : 2;
  }

  Type type_;
  ColumnBuffer values_;  // Of a list or a map, where each one's elements start.
  std::vector<Unpacker> parts_;
  int64_t length_ = 0;
  int64_t nulls_ = 0;
};

}  // namespace

void unpack_schema(ArrowSchema& schema, const Zone& zone) {
  for (ArrowSchema* field : std::span(schema.children, schema.n_children)) {
    const Type type = exported_type(*field);
    if (!type.has_parts()) continue;
    const ArrowSchema unpacked = nested_field(field->name, type, zone);
    field->release(field);
    *field = unpacked;
  }
}

void unpack_batch(std::span<const Type> types, ArrowArray& rows) {
  for (size_t column = 0; column < types.size(); ++column) {
    if (!types[column].is_nested()) continue;
    const ColumnView packed = exported_column(rows, column, types[column]);
    Unpacker unpacker(types[column]);
    for (int64_t row = -rows.offset; row < rows.length; ++row) {
      unpacker.add(row < 0 ? Datum{} : packed.at(types[column], row));
    }
    const ArrowArray unpacked = std::move(unpacker).finish();
    rows.children[column]->release(rows.children[column]);
    *rows.children[column] = unpacked;
  }
}

}  // namespace flowjit
