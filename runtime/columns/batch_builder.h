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
  size_t most_rows() const { return most_rows_; }
  const std::vector<Type>& types() const { return types_; }

  void append(std::span<const Datum> row);
  // Delivers rows that another builder has collected, after those so far.
  void append(OwnedBatch batch) {
    flush();
    deliver_(std::move(batch));
  }
  size_t pending_rows() const { return cursor_->rows; }
  // Delivers the rows so far, if there are any.
  void flush() {
    if (cursor_->rows != 0) deliver_rows();
  }

  // For several threads that write at once. `reserve` makes room after the pending rows, and for
  // so many bytes in each column of text. `commit` then says how many rows there are in all.
  std::span<const Slot> reserve(size_t rows, std::span<const size_t> text_bytes = {});
  char* text(size_t column) const;
  void commit(size_t rows);

  // For generated code, which keeps the cursor and the slots in its own memory.
  void attach(Cursor* cursor, Slot* slots);
  void detach();
  void make_room();
  void append_text(size_t column, Text text);

 private:
  struct Storage;
  struct Pool;

  void take_storage();
  void resize(size_t capacity, size_t unpacked_rows);
  void pack_validity(size_t end);
  void deliver_rows();

  std::vector<Type> types_;
  std::function<void(OwnedBatch)> deliver_;
  std::shared_ptr<Pool> pool_;
  std::unique_ptr<Storage> storage_;
  size_t next_capacity_;
  size_t most_rows_ = kBatchRows;
  size_t packed_rows_ = 0;  // Those whose validity is in bits.
  size_t reserved_rows_ = 0;
  bool has_enough_text_ = false;
  Cursor own_cursor_{};
  std::vector<Slot> own_slots_;
  Cursor* cursor_ = &own_cursor_;
  Slot* slots_;
};

}  // namespace flowjit
