#include "io/columnar/pending_rows.h"

#include <fmt/format.h>
#include <algorithm>

namespace flowjit::io::columnar {

Shape::Shape(const ArrowSchema& exported, Zone its_zone) : zone(std::move(its_zone)) {
  for (const ArrowSchema* field : std::span(exported.children, exported.n_children)) {
    names.emplace_back(field->name);
    types.push_back(exported_type(*field));
  }
}

bool Shape::is_of(const ArrowSchema& exported) const {
  const OwnedSchema own = schema();
  return std::ranges::equal(std::span(exported.children, exported.n_children),
                            std::span(own.get().children, own.get().n_children),
                            [](const ArrowSchema* a, const ArrowSchema* b) {
                              return std::string_view(a->format) == b->format &&
                                     exported_type(*a) == exported_type(*b);
                            });
}

OwnedSchema Shape::schema() const {
  std::vector<ExportedField> fields;
  for (size_t at = 0; at < names.size(); ++at) fields.push_back({names[at], types[at]});
  return OwnedSchema(export_schema(std::move(fields), zone));
}

std::vector<ColumnView> Shape::views_of(const ArrowArray& rows) const {
  std::vector<ColumnView> views;
  for (const Type type : types) views.push_back(exported_column(rows, views.size(), type));
  return views;
}

std::string Shape::text() const {
  std::string text;
  for (size_t at = 0; at < names.size(); ++at) {
    const bool has_ticks = types[at].holds(TypeKind::Time) || types[at].holds(TypeKind::Duration);
    text += fmt::format("{}{}: {}{}", at == 0 ? "" : ", ", names[at], type_name(types[at]),
                        has_ticks && zone.precision().is_nanos() ? " in nanoseconds" : "");
  }
  return text;
}

void PendingRows::append(std::span<const Type> types, std::span<const ColumnView> columns,
                         size_t begin, size_t end) {
  constexpr size_t kEmptyColumnBytes = 256;
  while (columns_.size() < types.size()) {
    columns_.emplace_back(types[columns_.size()]);
    bytes_ += kEmptyColumnBytes;
  }
  for (size_t at = 0; at < types.size(); ++at) {
    if (types[at] == Type{}) continue;
    columns_[at].append(columns[at], begin, end);
    bytes_ += (end - begin) * (types[at].kind == TypeKind::Decimal ? 16 : 8);
    const auto* offsets = static_cast<const int64_t*>(columns[at].values);
    if (types[at].is_blob()) bytes_ += offsets[end] - offsets[begin];
  }
  rows_ += end - begin;
}

OwnedArray PendingRows::take() {
  auto memory = std::make_shared<std::vector<ColumnBuffer>>(std::exchange(columns_, {}));
  OwnedBatch batch{std::exchange(rows_, 0), {}, memory};
  std::vector<Type> types;
  for (const ColumnBuffer& column : *memory) {
    types.push_back(column.type());
    batch.columns.push_back(column.view());
  }
  bytes_ = 0;
  return OwnedArray(export_batch(types, batch));
}

}  // namespace flowjit::io::columnar
