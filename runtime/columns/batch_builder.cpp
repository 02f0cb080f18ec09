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
    std::vector<uint8_t> valid;     // A byte for each row after `packed_rows_`.
    std::vector<uint8_t> validity;  // Empty until the first null.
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

void BatchBuilder::take_storage() {
  {
    const std::lock_guard lock(pool_->mutex);
    if (!pool_->free.empty()) {
      storage_ = std::move(pool_->free.back());
      pool_->free.pop_back();
    }
  }
  if (!storage_) {
    storage_ = std::make_unique<Storage>();
    for (const Type type : types_) storage_->columns.push_back({ColumnBuffer(type, Reuse::Likely)});
  }
  for (Storage::Column& column : storage_->columns) {
    column.values.clear();
    column.validity.clear();
  }
}

void BatchBuilder::make_room() {
  if (storage_ && (has_enough_text_ || cursor_->rows >= most_rows_)) deliver_rows();
  if (!storage_) take_storage();
  const size_t rows = cursor_->rows;
  if (rows == packed_rows_ + kBatchRows) pack_validity();
  if (rows != 0 && rows == storage_->capacity)
    next_capacity_ = rows < kBatchRows ? 2 * rows : most_rows_;
  const size_t capacity = std::min(std::max(storage_->capacity, next_capacity_), most_rows_);
  for (size_t index = 0; index < types_.size(); ++index) {
    Storage::Column& column = storage_->columns[index];
    column.valid.resize(std::min((capacity + 7) / 8 * 8, kBatchRows), 1);
    slots_[index] = {column.values.resize(capacity),
                     std::bit_cast<uintptr_t>(column.valid.data()) - packed_rows_};
  }
  storage_->capacity = capacity;
  cursor_->capacity = std::min(capacity, packed_rows_ + kBatchRows);
}

void BatchBuilder::pack_validity() {
  const size_t rows = cursor_->rows - packed_rows_;
  for (auto& [values, valid, validity] : storage_->columns) {
    const bool has_nulls = std::memchr(valid.data(), 0, rows) != nullptr;
    if (has_nulls || !validity.empty()) validity.resize((cursor_->rows + 7) / 8, 0xFF);
    if (!has_nulls) continue;
    pack_bits(valid.data(), rows);
    std::copy_n(valid.data(), (rows + 7) / 8, validity.data() + packed_rows_ / 8);
    std::fill_n(valid.data(), rows, 1);
  }
  packed_rows_ = cursor_->rows;
}

void BatchBuilder::append_text(size_t column, Text text) {
  const size_t bytes = storage_->columns[column].values.set_text(cursor_->rows, text.view());
  if (bytes <= kTextBytesPerBatch) return;
  has_enough_text_ = true;
  cursor_->capacity = cursor_->rows + 1;
}

void BatchBuilder::append(std::span<const Datum> row) {
  if (cursor_->rows == cursor_->capacity) make_room();
  const size_t at = cursor_->rows;
  for (size_t index = 0; index < types_.size(); ++index) {
    const Datum datum = row[index].null ? Datum{} : row[index];
    auto* bytes = static_cast<char*>(slots_[index].values);
    if (datum.null) storage_->columns[index].valid[at - packed_rows_] = 0;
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
  pack_validity();
  OwnedBatch batch{.rows = cursor_->rows};
  batch.columns.reserve(types_.size());
  for (size_t index = 0; index < types_.size(); ++index) {
    Storage::Column& column = storage_->columns[index];
    ColumnView view = column.values.view();
    if (types_[index] == kBool) pack_bits(column.values.words(), batch.rows);
    if (!column.validity.empty()) view.validity = column.validity.data();
    batch.columns.push_back(view);
  }
  next_capacity_ = std::max(kFirstCapacity, std::bit_ceil(batch.rows));
  *cursor_ = {};
  packed_rows_ = 0;
  has_enough_text_ = false;
  batch.memory = std::shared_ptr<Storage>(storage_.release(), [pool = pool_](Storage* freed) {
    std::unique_ptr<Storage> storage(freed);
    const std::lock_guard lock(pool->mutex);
    if (pool->free.size() < kPooledBatches) pool->free.push_back(std::move(storage));
  });
  deliver_(std::move(batch));
}

}  // namespace flowjit
