#include "io/arrow/plain.h"

#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/array/builder_time.h>
#include <arrow/c/bridge.h>
#include <arrow/compute/api_vector.h>
#include <arrow/extension_type.h>
#include <arrow/util/key_value_metadata.h>

#include <array>
#include <cstring>

#include "base/plain_text.h"
#include "flowjit/frames.h"
#include "io/arrow/formats.h"

namespace flowjit::io::columnar {
namespace {

using Data = std::shared_ptr<arrow::ArrayData>;
using Interval = arrow::MonthDayNanoIntervalType::MonthDayNanos;
using Id = arrow::Type;

constexpr int64_t kMillisecond = 1'000'000;

Data retyped(const Data& data, std::shared_ptr<arrow::DataType> type) {
  Data copy = data->Copy();
  copy->type = std::move(type);
  return copy;
}

template <typename From, typename Builder, typename Convert>
Data converted(const Data& data, Convert convert) {
  const From from(data);
  Builder builder;
  for (int64_t row = 0; row < from.length(); ++row) {
    check(from.IsNull(row) ? builder.AppendNull() : builder.Append(convert(from.Value(row))));
  }
  return checked(builder.Finish())->data();
}

Interval parquet_interval(const uint8_t* bytes) {
  std::array<int32_t, 3> parts{};
  std::memcpy(parts.data(), bytes, sizeof parts);
  return {parts[0], parts[1], static_cast<uint32_t>(parts[2]) * kMillisecond};
}

Data gathered(const arrow::Array& values, const arrow::Array& indexes) {
  return checked(arrow::compute::Take(values, indexes))->data();
}

Data without_runs(const Data& data) {
  const arrow::RunEndEncodedArray runs(data);
  const auto ends = checked(runs.LogicalRunEnds(arrow::default_memory_pool()));
  arrow::Int64Builder indexes;
  check(indexes.Reserve(runs.length()));
  for (int64_t run = 0; run < ends->length(); ++run) {
    const int width = ends->type()->byte_width();
    int64_t end = 0;
    std::memcpy(&end, ends->data()->buffers[1]->data() + (ends->offset() + run) * width, width);
    while (indexes.length() < std::min(end, runs.length())) indexes.UnsafeAppend(run);
  }
  return gathered(*runs.LogicalValues(), *checked(indexes.Finish()));
}

std::shared_ptr<arrow::DataType> with_fields(const arrow::DataType& type,
                                             const arrow::FieldVector& fields) {
  switch (type.id()) {
    case Id::LIST:
      return arrow::list(fields[0]);
    case Id::LARGE_LIST:
      return arrow::large_list(fields[0]);
    case Id::FIXED_SIZE_LIST:
      return arrow::fixed_size_list(fields[0],
                                    static_cast<const arrow::FixedSizeListType&>(type).list_size());
    case Id::MAP:
      return checked(arrow::MapType::Make(fields[0]));
    default:
      return arrow::struct_(fields);
  }
}

Data plain_leaf(const Data& data, Leaves& leaves) {
  using Intervals = arrow::MonthDayNanoIntervalBuilder;
  const Leaf leaf = leaves.empty() ? Leaf::AsItIs : leaves[0];
  if (!leaves.empty()) leaves = leaves.subspan(1);
  const Id::type id = data->type->id();
  if (leaf == Leaf::Text && id == Id::BINARY) {
    Data text = retyped(data, arrow::utf8());
    check(arrow::MakeArray(text)->ValidateFull());
    return text;
  }
  if (leaf == Leaf::Instant && id == Id::TIMESTAMP) {
    const auto unit = static_cast<const arrow::TimestampType&>(*data->type).unit();
    return retyped(data, arrow::timestamp(unit, "UTC"));
  }
  if (leaf == Leaf::Interval && id == Id::FIXED_SIZE_BINARY && data->type->byte_width() == 12) {
    return converted<arrow::FixedSizeBinaryArray, Intervals>(data, parquet_interval);
  }
  if (id == Id::INTERVAL_DAY_TIME) {
    return converted<arrow::DayTimeIntervalArray, Intervals>(data, [](auto value) {
      return Interval{0, value.days, value.milliseconds * kMillisecond};
    });
  }
  return data;
}

Data plain(const Data& data, Leaves& leaves);

Data plain_extension(const Data& data, Leaves& leaves) {
  const auto& type = static_cast<const arrow::ExtensionType&>(*data->type);
  Data storage = plain(retyped(data, type.storage_type()), leaves);
  const std::string name = type.extension_name();
  if (name == "arrow.uuid") {
    return converted<arrow::FixedSizeBinaryArray, arrow::LargeStringBuilder>(
        storage,
        [](const uint8_t* bytes) { return uuid_text({reinterpret_cast<const char*>(bytes), 16}); });
  }
  return name == "arrow.fixed_shape_tensor" ? storage : data;
}

// The engine takes codes only for flat values.
Data plain_dictionary(const Data& data, Leaves& leaves) {
  const Data values = plain(data->dictionary, leaves);
  const arrow::DictionaryArray codes(data);
  const Id::type id = values->type->id();
  if (arrow::is_nested(id) || id == Id::DICTIONARY) {
    return gathered(*arrow::MakeArray(values), *codes.indices());
  }
  Data result = retyped(data, arrow::dictionary(codes.indices()->type(), values->type));
  result->dictionary = values;
  return result;
}

Data plain_children(const Data& data, Leaves& leaves) {
  Data result = data->Copy();
  arrow::FieldVector fields = data->type->fields();
  for (size_t child = 0; child < fields.size(); ++child) {
    result->child_data[child] = plain(data->child_data[child], leaves);
    fields[child] = fields[child]->WithType(result->child_data[child]->type);
  }
  result->type = with_fields(*data->type, fields);
  return result;
}

Data plain(const Data& data, Leaves& leaves) {
  arrow::MemoryPool* const pool = arrow::default_memory_pool();
  switch (data->type->id()) {
    case Id::EXTENSION:
      return plain_extension(data, leaves);
    case Id::DICTIONARY:
      return plain_dictionary(data, leaves);
    case Id::RUN_END_ENCODED:
      return plain(without_runs(data), leaves);
    case Id::LIST_VIEW:
      return plain(
          checked(arrow::ListArray::FromListView(arrow::ListViewArray(data), pool))->data(),
          leaves);
    case Id::LARGE_LIST_VIEW:
      return plain(
          checked(arrow::LargeListArray::FromListView(arrow::LargeListViewArray(data), pool))
              ->data(),
          leaves);
    case Id::LIST:
    case Id::LARGE_LIST:
    case Id::FIXED_SIZE_LIST:
    case Id::MAP:
    case Id::STRUCT:
      return plain_children(data, leaves);
    default:
      return plain_leaf(data, leaves);
  }
}

// A struct stays one column, and a value is converted to whatever type the query has for it.
std::shared_ptr<arrow::Field> marked(const arrow::Field& field, const Data& values) {
  return field.WithType(values->type)
      ->WithMergedMetadata(arrow::key_value_metadata({FLOWJIT_WHOLE, FLOWJIT_PARSE}, {"", ""}));
}

}  // namespace

Slice::Column export_column(const arrow::Field& field, const arrow::Array& values, Leaves leaves) {
  // The engine judges each number and time for itself, and a wrong one costs only its row.
  const Id::type id = values.type_id();
  check(arrow::is_primitive(id) || arrow::is_decimal(id) ? values.Validate()
                                                         : values.ValidateFull());
  const Data data = plain(values.data(), leaves);
  Slice::Column column;
  check(arrow::ExportField(*marked(field, data), &column.field.get()));
  check(arrow::ExportArray(*arrow::MakeArray(data), &column.values.get()));
  return column;
}

OwnedSchema export_fields(const arrow::Schema& schema, Leaves leaves) {
  arrow::FieldVector fields;
  for (const auto& field : schema.fields()) {
    const auto none = checked(arrow::MakeArrayOfNull(field->type(), 0));
    fields.push_back(marked(*field, plain(none->data(), leaves)));
  }
  OwnedSchema exported;
  check(arrow::ExportSchema(arrow::Schema(fields), &exported.get()));
  return exported;
}

}  // namespace flowjit::io::columnar
