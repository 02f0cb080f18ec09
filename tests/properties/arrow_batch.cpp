#include "tests/properties/arrow_batch.h"

#include <cstring>

namespace flowjit::properties {
namespace {

std::string format_of(Type type) {
  constexpr const char* kByKind[] = {"n", "b", "l", "g", "d:38,", "U", "tsu:UTC", "tDu"};
  return kByKind[static_cast<size_t>(type.kind)] +
         (type.kind == TypeKind::Decimal ? std::to_string(type.scale) : "");
}

template <typename Struct>
void release_nothing(Struct* borrowed) {
  borrowed->release = nullptr;
}

}  // namespace

ArrowBatch::ArrowBatch(std::span<const Event> rows, int64_t offset) {
  for (size_t column = 0; column < input_columns().size(); ++column)
    add_column(rows, column, offset);
  schema = {.format = "+s",
            .name = "",
            .n_children = std::ssize(schemas_),
            .children = schemas_.data(),
            .release = release_nothing};
  array = {.length = std::ssize(rows),
           .n_buffers = 1,
           .n_children = std::ssize(arrays_),
           .buffers = &no_validity_,
           .children = arrays_.data(),
           .release = release_nothing};
}

void ArrowBatch::add_column(std::span<const Event> rows, size_t column, int64_t offset) {
  const Type type = input_columns()[column].type;
  const size_t size = offset + rows.size();
  Child& child = children_.emplace_back();
  child.format = format_of(type);
  child.validity.resize(size / 8 + 1);
  child.words.resize(type.kind == TypeKind::Decimal ? 2 * size : size + 1);
  int64_t nulls = 0;
  for (size_t slot = offset; slot < size; ++slot) {
    const Datum datum = rows[slot - offset].cells[column].datum();
    nulls += datum.null ? 1 : 0;
    child.validity[slot / 8] |= (datum.null ? 0 : 1) << slot % 8;
    if (type == kString) {
      if (!datum.null) child.text += datum.text.view();
      child.words[slot + 1] = std::ssize(child.text);
    } else if (type == kBool) {
      child.words[slot / 64] |= (datum.null ? 1 : datum.integer) << slot % 64;
    } else {
      const size_t width = type.kind == TypeKind::Decimal ? 2 : 1;
      std::memcpy(&child.words[slot * width], &datum, width * sizeof(int64_t));
      // Arrow leaves open what lies under a null, so it must not matter.
      if (datum.null) child.words[slot * width + width - 1] = kAfterAll;
    }
  }
  child.buffers[0] = nulls == 0 ? nullptr : child.validity.data();
  child.buffers[1] = child.words.data();
  child.buffers[2] = child.text.data();
  child.schema = {.format = child.format.c_str(),
                  .name = input_columns()[column].name.c_str(),
                  .flags = ARROW_FLAG_NULLABLE,
                  .release = release_nothing};
  child.array = {.length = std::ssize(rows),
                 .null_count = nulls,
                 .offset = offset,
                 .n_buffers = type == kString ? 3 : 2,
                 .buffers = child.buffers,
                 .release = release_nothing};
  schemas_.push_back(&child.schema);
  arrays_.push_back(&child.array);
}

}  // namespace flowjit::properties
