#include <arrow/array.h>
#include <arrow/array/concatenate.h>
#include <arrow/record_batch.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/file_reader.h>
#include <parquet/metadata.h>

#include <algorithm>

#include "io/arrow/formats.h"
#include "io/arrow/plain.h"

namespace flowjit::io::columnar {
namespace {

constexpr int64_t kSliceRows = 1 << 17;
constexpr int64_t kSliceBytes = 8 << 20;
constexpr int64_t kRowsWorthAThread = 2048;
constexpr int64_t kReadBytes = 64 << 10;

using Array = std::shared_ptr<arrow::Array>;
using Reader = std::shared_ptr<parquet::arrow::FileReader>;

struct Batches {
  Reader owner;
  std::unique_ptr<arrow::RecordBatchReader> reader;
};

Array next_values(const Batches& batches, int64_t rows) {
  arrow::ArrayVector parts;
  while (rows > 0) {
    const auto batch = checked(batches.reader->Next());
    if (!batch || batch->num_rows() > rows || batch->num_columns() != 1) {
      throw std::runtime_error("a column does not have the rows that the footer counts");
    }
    parts.push_back(batch->column(0));
    rows -= batch->num_rows();
  }
  return parts.size() == 1 ? parts[0] : checked(arrow::Concatenate(parts));
}

// An INT96 has nanoseconds and any year, and 64 bits hold only one or the other.
Array faithful_times(const Array& micros, const Array& nanos) {
  const auto* coarse = micros->data()->GetValues<int64_t>(1);
  const auto* fine = nanos->data()->GetValues<uint64_t>(1);
  bool has_digits = false;
  bool has_years = false;
  for (int64_t row = 0; row < micros->length(); ++row) {
    if (micros->IsNull(row)) continue;
    int64_t product = 0;
    const bool is_far = __builtin_mul_overflow(coarse[row], 1000, &product);
    has_years |= is_far;
    has_digits |= !is_far && static_cast<uint64_t>(product) != fine[row];
  }
  return has_digits && !has_years ? nanos : micros;
}

// Each column is a lane.
class ParquetGroup final : public Group {
 public:
  struct Lane {
    std::shared_ptr<arrow::Field> field;
    Leaves leaves;
    Batches batches;
    Batches in_nanos;  // Of an INT96.
    Slice::Column decoded;
  };

  ParquetGroup(std::vector<Lane> lanes, int64_t rows, int64_t slice_rows)
      : lanes_(std::move(lanes)), rows_left_(rows), slice_rows_(slice_rows) {}

  size_t lanes() const override { return rows_left_ > 0 ? lanes_.size() : 0; }
  bool is_worth_a_thread() const override { return next_rows() >= kRowsWorthAThread; }
  bool ended() const override { return rows_left_ == 0; }

  void decode(size_t index) override {
    Lane& lane = lanes_[index];
    try {
      Array values = next_values(lane.batches, next_rows());
      if (lane.in_nanos.reader) {
        values = faithful_times(values, next_values(lane.in_nanos, next_rows()));
      }
      lane.decoded = export_column(*lane.field, *values, lane.leaves);
    } catch (const std::exception& error) {
      throw std::runtime_error("column \"" + lane.field->name() + "\": " + error.what());
    }
  }

  Slice take() override {
    Slice slice{next_rows()};
    for (Lane& lane : lanes_) slice.columns.push_back(std::move(lane.decoded));
    rows_left_ -= slice.rows;
    return slice;
  }

 private:
  int64_t next_rows() const { return std::min(rows_left_, slice_rows_); }

  std::vector<Lane> lanes_;
  int64_t rows_left_;
  int64_t slice_rows_;
};

class ParquetReader final : public FileReader {
 public:
  explicit ParquetReader(std::shared_ptr<arrow::io::RandomAccessFile> file)
      : file_(std::move(file)), footer_(parquet::ReadMetaData(file_)) {
    const Reader reader = reader_for({});
    check(reader->GetSchema(&schema_));
    for (const auto& field : reader->manifest().schema_fields) {
      add_leaves(field, columns_.emplace_back(), reader->manifest().origin_schema != nullptr);
    }
  }

  OwnedSchema schema() const override { return export_fields(*schema_, leaves_); }
  int groups() const override { return footer_->num_row_groups(); }
  std::optional<int64_t> rows_in(int group) const override {
    return footer_->RowGroup(group)->num_rows();
  }

  std::unique_ptr<Group> open(int group, std::span<const int> fields) override {
    const auto facts = footer_->RowGroup(group);
    if (facts->num_rows() < 0) throw std::runtime_error("a row group's size is negative");
    Choices choices = choices_for(*facts, fields);
    std::vector<ParquetGroup::Lane> lanes;
    for (const int field : fields) {
      const std::vector<int>& columns = columns_.at(field);
      const auto batches = [&](arrow::TimeUnit::type unit) {
        choices.int96 = unit;
        const Reader reader = reader_for(choices);
        return Batches{reader, checked(reader->GetRecordBatchReader({group}, columns))};
      };
      ParquetGroup::Lane& lane = lanes.emplace_back(ParquetGroup::Lane{schema_->field(field)});
      if (!columns.empty()) lane.leaves = Leaves(leaves_).subspan(columns[0]);
      lane.batches = batches(arrow::TimeUnit::MICRO);
      if (lane.field->type()->id() == arrow::Type::TIMESTAMP && is_int96(columns.at(0))) {
        lane.in_nanos = batches(arrow::TimeUnit::NANO);
      }
    }
    return std::make_unique<ParquetGroup>(std::move(lanes), facts->num_rows(), choices.slice_rows);
  }

 private:
  // What Arrow fixes for a whole reader, and we choose for each row group.
  struct Choices {
    std::vector<int> as_codes;
    int64_t slice_rows = kSliceRows;
    arrow::TimeUnit::type int96 = arrow::TimeUnit::MICRO;

    bool operator==(const Choices&) const = default;
  };

  bool is_int96(int column) const {
    return footer_->schema()->Column(column)->physical_type() == parquet::Type::INT96;
  }

  void add_leaves(const parquet::arrow::SchemaField& field, std::vector<int>& columns,
                  bool is_from_arrow) {
    for (const auto& child : field.children) add_leaves(child, columns, is_from_arrow);
    if (!field.is_leaf()) return;
    columns.push_back(field.column_index);
    const auto& type = footer_->schema()->Column(field.column_index)->logical_type();
    // Spark, Hive and Impala write it in UTC.
    leaves_.push_back(is_int96(field.column_index) && !is_from_arrow ? Leaf::Instant
                      : type->is_interval()                          ? Leaf::Interval
                      : type->is_enum()                              ? Leaf::Text
                                                                     : Leaf::AsItIs);
  }

  Choices choices_for(const parquet::RowGroupMetaData& group, std::span<const int> fields) const {
    constexpr double kDictionaryBytes = 2 << 20;
    Choices choices;
    double bytes = 0;
    for (const int field : fields) {
      const arrow::Type::type id = schema_->field(field)->type()->id();
      const bool is_text = arrow::is_string(id) || id == arrow::Type::STRING_VIEW;
      for (const int column : columns_.at(field)) {
        const auto chunk = group.ColumnChunk(column);
        const auto size = static_cast<double>(chunk->total_uncompressed_size());
        const auto values = static_cast<double>(chunk->num_values());
        bytes += std::max(size, 8 * values);
        // If it is larger, its writer gave the dictionary up.
        if (is_text && chunk->has_dictionary_page() && size < 3 * values + kDictionaryBytes) {
          choices.as_codes.push_back(column);
        }
      }
    }
    const double row_bytes = bytes / static_cast<double>(std::max<int64_t>(group.num_rows(), 1));
    while (choices.slice_rows > 1 &&
           row_bytes * static_cast<double>(choices.slice_rows) > kSliceBytes) {
      choices.slice_rows /= 2;
    }
    return choices;
  }

  Reader reader_for(const Choices& choices) {
    const auto known = std::ranges::find(readers_, choices, &Known::first);
    if (known != readers_.end()) return known->second;
    parquet::ReaderProperties pages;
    pages.enable_buffered_stream();
    pages.set_buffer_size(kReadBytes);
    pages.set_page_checksum_verification(true);
    parquet::ArrowReaderProperties arrays(/*use_threads=*/false);
    arrays.set_pre_buffer(false);
    arrays.set_arrow_extensions_enabled(true);
    arrays.set_batch_size(choices.slice_rows);
    arrays.set_coerce_int96_timestamp_unit(choices.int96);
    for (const int column : choices.as_codes) arrays.set_read_dictionary(column, true);
    Reader reader = checked(parquet::arrow::FileReader::Make(
        arrow::default_memory_pool(), parquet::ParquetFileReader::Open(file_, pages, footer_),
        arrays));
    if (readers_.size() == kKeptReaders) readers_.erase(readers_.begin());
    return readers_.emplace_back(choices, reader).second;
  }

  using Known = std::pair<Choices, Reader>;
  static constexpr size_t kKeptReaders = 8;

  std::shared_ptr<arrow::io::RandomAccessFile> file_;
  std::shared_ptr<parquet::FileMetaData> footer_;
  std::shared_ptr<arrow::Schema> schema_;
  std::vector<std::vector<int>> columns_;  // The leaves of each field.
  std::vector<Leaf> leaves_;
  std::vector<Known> readers_;
};

}  // namespace

std::unique_ptr<FileReader> read_parquet(std::shared_ptr<arrow::io::RandomAccessFile> file) {
  return std::make_unique<ParquetReader>(std::move(file));
}

}  // namespace flowjit::io::columnar
