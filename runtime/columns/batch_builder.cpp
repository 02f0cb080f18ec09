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

void BatchBuilder::resize(size_t capacity, size_t unpacked_rows) {
  for (size_t index = 0; index < types_.size(); ++index) {
    Storage::Column& column = storage_->columns[index];
    column.valid.resize(std::max(column.valid.size(), (unpacked_rows + 7) / 8 * 8), 1);
    slots_[index] = {column.values.resize(capacity),
                     std::bit_cast<uintptr_t>(column.valid.data()) - packed_rows_};
  }
  storage_->capacity = capacity;
  cursor_->capacity = std::min(capacity, packed_rows_ + unpacked_rows);
}

void BatchBuilder::make_room() {
  if (storage_ && (has_enough_text_ || cursor_->rows >= most_rows_)) deliver_rows();
  if (!storage_) take_storage();
  const size_t rows = cursor_->rows;
  if (rows >= packed_rows_ + kBatchRows) pack_validity(rows / 8 * 8);
  if (rows != 0 && rows == storage_->capacity)
    next_capacity_ = rows < kBatchRows ? 2 * rows : most_rows_;
  const size_t capacity = std::min(std::max(storage_->capacity, next_capacity_), most_rows_);
  resize(capacity, std::min(capacity, kBatchRows));
}

std::span<const BatchBuilder::Slot> BatchBuilder::reserve(size_t rows,
                                                          std::span<const size_t> text_bytes) {
  if (has_enough_text_ || cursor_->rows + rows > most_rows_) flush();
  if (!storage_) take_storage();
  pack_validity(cursor_->rows / 8 * 8);
  reserved_rows_ = cursor_->rows + rows;
  resize(
      std::max({storage_->capacity, reserved_rows_, reserved_rows_ > kBatchRows ? most_rows_ : 0}),
      reserved_rows_ - packed_rows_);
  for (size_t index = 0; index < text_bytes.size(); ++index) {
    if (!types_[index].is_blob()) continue;
    ColumnBuffer& texts = storage_->columns[index].values;
    const size_t bytes = texts.words()[cursor_->rows] + text_bytes[index];
    texts.reserve_text(bytes);
    has_enough_text_ |= bytes > kTextBytesPerBatch;
  }
  return {slots_, types_.size()};
}

char* BatchBuilder::text(size_t column) const {
  return storage_->columns[column].values.reserve_text(0);
}

void BatchBuilder::commit(size_t rows) {
  for (Storage::Column& column : storage_->columns) {
    std::fill_n(column.valid.data() + (rows - packed_rows_), reserved_rows_ - rows, 1);
  }
  *cursor_ = {rows, rows};
  has_enough_text_ &= rows != 0;
  if (rows >= most_rows_) deliver_rows();
}

// Unless the batch ends there, `end` is a multiple of 8.
void BatchBuilder::pack_validity(size_t end) {
  const size_t rows = end - packed_rows_;
  const size_t others = cursor_->rows - end;
  if (rows == 0) return;
  for (auto& [values, valid, validity] : storage_->columns) {
    const bool has_nulls = std::memchr(valid.data(), 0, rows + others) != nullptr;
    if (has_nulls || !validity.empty()) validity.resize((end + 7) / 8, 0xFF);
    if (!has_nulls) continue;
    pack_bits(valid.data(), rows);
    std::copy_n(valid.data(), (rows + 7) / 8, validity.data() + packed_rows_ / 8);
    std::copy_n(valid.data() + rows, others, valid.data());
    std::fill_n(valid.data() + others, rows, 1);
  }
  packed_rows_ = end;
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
    if (types_[index].is_blob()) {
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
  pack_validity(cursor_->rows);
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
  // Only rows that were reserved can be too many.
  for (const size_t step = most_rows_ / 8 * 8; batch.rows > most_rows_; batch.rows -= step) {
    deliver_({step, batch.columns, batch.memory});
    for (size_t index = 0; index < types_.size(); ++index) {
      ColumnView& view = batch.columns[index];
      const size_t bits = types_[index] == kBool                    ? 1
                          : types_[index].kind == TypeKind::Decimal ? 128
                                                                    : 64;
      view.values = static_cast<const char*>(view.values) + step / 8 * bits;
      if (view.validity != nullptr) view.validity += step / 8;
    }
  }
  deliver_(std::move(batch));
}

}  // namespace flowjit
