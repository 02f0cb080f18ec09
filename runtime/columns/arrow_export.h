#pragma once

#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "include/flowjit/arrow.h"
#include "runtime/columns/batch.h"

namespace flowjit {

struct ExportedField {
  std::string name;
  Type type;
  const char* metadata = nullptr;  // In Arrow's encoding. It is not copied.
};

// Both give a struct of columns. A nested column is packed: see arrow_nested.h.
ArrowSchema export_schema(std::vector<ExportedField> fields, const Zone& zone);
// The rows from `begin` on, without a copy: the array shares the batch's memory.
ArrowArray export_batch(std::span<const Type> types, const OwnedBatch& batch, size_t begin = 0);

// The reverse, for what those two have made.
std::optional<Type> packed_type(const ArrowSchema& field);
Type exported_type(const ArrowSchema& field);
ColumnView exported_column(const ArrowArray& rows, size_t column, Type type);

// Releases a schema or an array, unless a consumer has moved it out.
template <typename Node>
class Owned {
 public:
  Owned() = default;
  explicit Owned(const Node& exported) : node_(exported) {}
  explicit Owned(Node* moved) : node_(*moved) { moved->release = nullptr; }
  Owned(Owned&& other) noexcept : Owned(&other.node_) {}
  Owned& operator=(Owned&& other) noexcept {
    std::swap(node_, other.node_);
    return *this;
  }
  ~Owned() {
    if (node_.release != nullptr) node_.release(&node_);
  }

  Node& get() { return node_; }
  const Node& get() const { return node_; }

 private:
  Node node_{};
};

using OwnedSchema = Owned<ArrowSchema>;
using OwnedArray = Owned<ArrowArray>;

}  // namespace flowjit
