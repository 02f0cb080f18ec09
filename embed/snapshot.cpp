#include "embed/snapshot.h"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <bit>
#include <cstring>

namespace flowjit::embed {
namespace {

static_assert(std::endian::native == std::endian::little, "numbers are copied as they are");

constexpr std::string_view kMagic = "FLOWSNAP";
constexpr int64_t kVersion = 1;
constexpr size_t kWord = sizeof(int64_t);
constexpr size_t kLengthAt = kMagic.size() + kWord;

int64_t checksum(std::string_view bytes) {
  return static_cast<int64_t>(
      crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

size_t width_of(Type type) {
  return type == kBool ? 1 : type.kind == TypeKind::Decimal ? 2 * kWord : kWord;
}

using Items = std::vector<std::string>;

void save_items(const Items& items, SnapshotWriter& writer) {
  writer.count(items.size());
  for (const std::string& item : items) writer.text(item);
}

void check_items(const char* what, const Items& ours, SnapshotReader& reader) {
  Items saved;
  for (size_t left = reader.count(); left > 0; --left) saved.emplace_back(reader.text());
  if (saved == ours) return;
  auto [was, is] = std::ranges::mismatch(saved, ours);
  const auto quoted = [](const std::string& item) { return "`" + item + "`"; };
  std::string difference;
  if (was == saved.end() || (is != ours.end() && std::find(is, ours.end(), *was) != ours.end() &&
                             saved.size() < ours.size())) {
    difference = "it did not have " + quoted(*is);
  } else if (is == ours.end() ||
             (std::find(was, saved.end(), *is) != saved.end() && saved.size() > ours.size())) {
    difference = "it also had " + quoted(*was);
  } else {
    difference = fmt::format("it had {} where there is now {}", quoted(*was), quoted(*is));
  }
  throw SnapshotError(fmt::format("the snapshot was taken with {}: {}", what, difference));
}

constexpr std::string_view kInNanos = "precision ns";

// Whether it was declared or inferred, the precision is that of every time in the snapshot.
Items query_items(const Program& program) {
  Items items = canonical_form(program.query());
  if (program.precision().is_nanos()) items.emplace(items.begin(), kInNanos);
  return items;
}

Items column_items(const Program& program) {
  Items items;
  for (const InputLayout& input : program.inputs()) {
    for (const InputLayout::Column& column : input.columns) {
      items.push_back(fmt::format("{}{}{}: {}", input.name, input.name.empty() ? "" : ".",
                                  column.name, type_name(column.type)));
    }
  }
  return items;
}

Items output_items(const Program& program) {
  Items items;
  for (const plan::Output& output : program.plan().outputs) {
    items.push_back(output.name.empty() ? "the main output" : "into " + output.name);
  }
  return items;
}

std::vector<flowjit_options::NamedSchema> read_schemas(SnapshotReader& reader) {
  std::vector<flowjit_options::NamedSchema> schemas;
  for (size_t inputs = reader.count(); inputs > 0; --inputs) {
    auto& [name, schema] = schemas.emplace_back();
    name = reader.text();
    schema.open = reader.flag();
    for (size_t columns = reader.count(); columns > 0; --columns) {
      schema.columns.push_back(
          {std::string(reader.text()), reader.type(), std::string(reader.text())});
    }
  }
  return schemas;
}

}  // namespace

SnapshotWriter::SnapshotWriter() : bytes_(kMagic) {
  number(kVersion);
  number(0);
}

void SnapshotWriter::number(int64_t value) {
  bytes_.append(reinterpret_cast<const char*>(&value), kWord);
}

void SnapshotWriter::text(std::string_view value) {
  count(value.size());
  bytes_.append(value);
}

void SnapshotWriter::type(Type value) {
  bytes_ += static_cast<char>(value.kind);
  bytes_ += static_cast<char>(value.scale);
}

void SnapshotWriter::row(std::span<const Type> types, const ColumnView* columns, size_t row) {
  for (size_t index = 0; index < types.size(); ++index) {
    if (types[index] == Type{}) continue;
    const Datum datum = columns[index].at(types[index], row);
    flag(!datum.null);
    if (datum.null) continue;
    if (types[index] == kString) {
      text(datum.text.view());
    } else {
      bytes_.append(reinterpret_cast<const char*>(&datum.decimal), width_of(types[index]));
    }
  }
}

std::string SnapshotWriter::seal() && {
  const size_t length = bytes_.size() + kWord;
  std::memcpy(bytes_.data() + kLengthAt, &length, kWord);
  number(checksum(bytes_));
  return std::move(bytes_);
}

SnapshotReader::SnapshotReader(std::string_view snapshot) : rest_(snapshot) {
  if (!snapshot.starts_with(kMagic)) throw SnapshotError("this is not a flowjit snapshot");
  take(kMagic.size());
  const int64_t version = number();
  if (const int64_t length = number(); length != std::ssize(snapshot)) {
    throw SnapshotError(fmt::format("the snapshot is damaged: it has {} bytes, and should have {}",
                                    snapshot.size(), length));
  }
  expect(rest_.size() >= kWord);
  const std::string_view body = take(rest_.size() - kWord);
  if (number() != checksum(snapshot.substr(0, snapshot.size() - kWord))) {
    throw SnapshotError("the snapshot is damaged: its checksum does not match");
  }
  if (version != kVersion) {
    throw SnapshotError(fmt::format(
        "the snapshot has format version {}, which needs a later release of flowjit", version));
  }
  rest_ = body;
}

void SnapshotReader::expect(bool condition) {
  if (!condition) throw SnapshotError("the snapshot is damaged: its contents make no sense");
}

void SnapshotReader::expect_end() const { expect(rest_.empty()); }

std::string_view SnapshotReader::take(size_t size) {
  expect(size <= rest_.size());
  return std::exchange(rest_, rest_.substr(size)).substr(0, size);
}

int64_t SnapshotReader::number() {
  int64_t value = 0;
  std::memcpy(&value, take(kWord).data(), kWord);
  return value;
}

int64_t SnapshotReader::number(int64_t least, int64_t most) {
  const int64_t value = number();
  expect(value >= least && value <= most);
  return value;
}

size_t SnapshotReader::count() { return static_cast<size_t>(number(0, std::ssize(rest_))); }

bool SnapshotReader::flag() { return take(1)[0] != 0; }

std::string_view SnapshotReader::text() { return take(count()); }

Type SnapshotReader::type() {
  const auto kind = static_cast<uint8_t>(take(1)[0]);
  const auto scale = static_cast<uint8_t>(take(1)[0]);
  expect(kind <= FLOWJIT_DURATION && scale <= (kind == FLOWJIT_DECIMAL ? kDecimalDigits : 0));
  return {static_cast<TypeKind>(kind), scale};
}

void SnapshotReader::row(std::span<const Type> types, std::span<Datum> row) {
  for (size_t index = 0; index < types.size(); ++index) {
    Datum& datum = row[index] = {};
    if (types[index] == Type{} || !flag()) continue;
    if (types[index] == kString) {
      datum = Datum::of_text(text());
    } else if (types[index] == kBool) {
      datum = Datum::of_bool(flag());
    } else {
      datum.null = false;
      std::memcpy(&datum.decimal, take(width_of(types[index])).data(), width_of(types[index]));
    }
  }
}

void save_identity(const Program& program, SnapshotWriter& writer) {
  writer.count(program.inputs().size());
  for (const InputLayout& input : program.inputs()) {
    writer.text(input.name);
    writer.flag(input.given.open);
    writer.count(input.given.columns.size());
    for (const SchemaColumn& column : input.given.columns) {
      writer.text(column.name);
      writer.type(column.type);
      writer.text(column.unsupported);
    }
  }
  save_items(query_items(program), writer);
  save_items(column_items(program), writer);
  save_items(output_items(program), writer);
}

void check_identity(const Program& program, SnapshotReader& reader) {
  read_schemas(reader);
  check_items("a different query", query_items(program), reader);
  check_items("different input columns", column_items(program), reader);
  check_items("different outputs", output_items(program), reader);
}

std::vector<flowjit_options::NamedSchema> schemas_in_snapshot(std::string_view snapshot) {
  SnapshotReader reader(snapshot);
  std::vector<flowjit_options::NamedSchema> schemas = read_schemas(reader);
  const bool in_nanos = reader.count() > 0 && reader.text() == kInNanos;
  for (auto& [input, schema] : schemas) {
    for (SchemaColumn& column : schema.columns) column.finer_than_micros = in_nanos;
  }
  return schemas;
}

}  // namespace flowjit::embed
