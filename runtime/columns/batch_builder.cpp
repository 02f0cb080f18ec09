#include "runtime/columns/batch_builder.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <mutex>
#include <utility>

#include "runtime/columns/column_buffer.h"

namespace flowjit {
namespace {

// Batches start small, because a host that pushes single rows may keep very many of them.
constexpr size_t kFirstCapacity = 16;
constexpr size_t kTextBytesPerBatch = size_t{16} << 20;
constexpr size_t kPooledBatches = 8;

}  // namespace

struct BatchBuilder::Storage {
  struct Column {
    ColumnBuffer values;
    std::vector<uint8_t> valid;  // A byte a row, until the batch is delivered.
    size_t packed_bytes = 0;     // Of `valid`, to be set to 1 again.
  };

  size_t capacity = 0;
  std::vector<Column> columns;
};

// Reusing the memory of freed batches keeps it in the cache, and spares page faults.
struct BatchBuilder::Pool {
  std::mutex mutex;
  std::vector<std::unique_ptr<Storage>> free;
};

BatchBuilder::BatchBuilder(std::vector<Type> types, std::function<void(OwnedBatch)> deliver)
    : types_(std::move(types)),
      deliver_(std::move(deliver)),
      pool_(std::make_shared<Pool>()),
      next_capacity_(kFirstCapacity),
      own_slots_(types_.size()),
      slots_(own_slots_.data()) {
  pool_->free.reserve(kPooledBatches);
}

BatchBuilder::~BatchBuilder() = default;

void BatchBuilder::attach(Cursor* cursor, Slot* slots) {
  *cursor = *cursor_;
  std::copy_n(slots_, types_.size(), slots);
  cursor_ = cursor;
  slots_ = slots;
}

void BatchBuilder::detach() {
  if (cursor_ != &own_cursor_) attach(&own_cursor_, own_slots_.data());
}

void BatchBuilder::make_room() {
  if (storage_) {
    const bool can_grow = cursor_->rows == storage_->capacity && storage_->capacity < kBatchRows;
    if (can_grow) {
      next_capacity_ = storage_->capacity * 2;
    } else {
      deliver_rows();
    }
  }
  if (!storage_) {
    const std::lock_guard lock(pool_->mutex);
    if (pool_->free.empty()) {
      storage_ = std::make_unique<Storage>(Storage{0, std::vector<Storage::Column>(types_.size())});
    } else {
      storage_ = std::move(pool_->free.back());
      pool_->free.pop_back();
    }
  }
  const size_t capacity = std::max(storage_->capacity, next_capacity_);
  for (size_t index = 0; index < types_.size(); ++index) {
    Storage::Column& column = storage_->columns[index];
    std::fill_n(column.valid.begin(), std::exchange(column.packed_bytes, 0), 1);
    if (cursor_->rows == 0) column.values.reset(types_[index]);
    column.valid.resize(capacity, 1);
    slots_[index] = {column.values.resize(capacity), column.valid.data()};
  }
  storage_->capacity = cursor_->capacity = capacity;
}

void BatchBuilder::append_text(size_t column, Text text) {
  const size_t bytes = storage_->columns[column].values.set_text(cursor_->rows, text.view());
  if (bytes > kTextBytesPerBatch) cursor_->capacity = cursor_->rows + 1;
}

void BatchBuilder::append(std::span<const Datum> row) {
  if (cursor_->rows == cursor_->capacity) make_room();
  const size_t at = cursor_->rows;
  for (size_t index = 0; index < types_.size(); ++index) {
    const Datum datum = row[index].null ? Datum{} : row[index];
    auto* bytes = static_cast<char*>(slots_[index].values);
    if (datum.null) slots_[index].valid[at] = 0;
    if (types_[index] == kString) {
      append_text(index, datum.text);
    } else if (types_[index] == kBool) {
      bytes[at] = static_cast<char>(datum.integer);
    } else {
      const size_t width = types_[index].kind == TypeKind::Decimal ? 16 : 8;
      std::memcpy(bytes + at * width, &datum.decimal, width);
    }
  }
  ++cursor_->rows;
}

void BatchBuilder::deliver_rows() {
  OwnedBatch batch{.rows = cursor_->rows};
  batch.columns.reserve(types_.size());
  for (size_t index = 0; index < types_.size(); ++index) {
    Storage::Column& column = storage_->columns[index];
    ColumnView view = column.values.view();
    if (types_[index] == kBool) pack_bits(column.values.words(), batch.rows);
    if (std::memchr(column.valid.data(), 0, batch.rows) != nullptr) {
      pack_bits(column.valid.data(), batch.rows);
      column.packed_bytes = batch.rows;
      view.validity = column.valid.data();
    }
    batch.columns.push_back(view);
  }
  next_capacity_ = std::max(kFirstCapacity, std::bit_ceil(batch.rows));
  *cursor_ = {};
  batch.memory = std::shared_ptr<Storage>(storage_.release(), [pool = pool_](Storage* freed) {
    std::unique_ptr<Storage> storage(freed);
    const std::lock_guard lock(pool->mutex);
    if (pool->free.size() < kPooledBatches) pool->free.push_back(std::move(storage));
  });
  deliver_(std::move(batch));
}

}  // namespace flowjit
