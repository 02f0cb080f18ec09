#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "runtime/columns/batch.h"

namespace flowjit {

// Collects rows into batches of bounded size. Batches may outlive it and be freed on any thread.
class BatchBuilder {
 public:
  static constexpr size_t kBatchRows = 8192;

  // Where generated code writes one column: a value a row (a byte for a bool), and a byte that is
  // 1 until it is cleared for a null.
  struct Slot {
    void* values;
    uintptr_t valid;  // Where that of row 0 would be.
  };
  struct Cursor {
    size_t rows;
    size_t capacity;  // `make_room` must be called when `rows` reaches it.
  };

  // `deliver` takes each finished batch.
  BatchBuilder(std::vector<Type> types, std::function<void(OwnedBatch)> deliver);
  BatchBuilder(const BatchBuilder&) = delete;
  BatchBuilder& operator=(const BatchBuilder&) = delete;
  ~BatchBuilder();

  // In place of kBatchRows. A batch that outgrows those gets room for so many at once.
  void set_most_rows(size_t rows) { most_rows_ = rows; }

  void append(std::span<const Datum> row);
  size_t pending_rows() const { return cursor_->rows; }
  // Delivers the rows so far, if there are any.
  void flush() {
    if (cursor_->rows != 0) deliver_rows();
  }

  // For generated code, which keeps the cursor and the slots in its own memory.
  void attach(Cursor* cursor, Slot* slots);
  void detach();
  void make_room();
  void append_text(size_t column, Text text);

 private:
  struct Storage;
  struct Pool;

  void take_storage();
  void pack_validity();
  void deliver_rows();

  std::vector<Type> types_;
  std::function<void(OwnedBatch)> deliver_;
  std::shared_ptr<Pool> pool_;
  std::unique_ptr<Storage> storage_;
  size_t next_capacity_;
  size_t most_rows_ = kBatchRows;
  size_t packed_rows_ = 0;  // Those whose validity is in bits.
  bool has_enough_text_ = false;
  Cursor own_cursor_{};
  std::vector<Slot> own_slots_;
  Cursor* cursor_ = &own_cursor_;
  Slot* slots_;
};

}  // namespace flowjit
