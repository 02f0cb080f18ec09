#include "runtime/snapshot/contents.h"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>

#include "runtime/engine.h"

namespace flowjit::snapshot {
namespace {

using state::Storage;

constexpr std::string_view kMagic = "FLOWSNAP";
constexpr size_t kWord = sizeof(int64_t);
constexpr int kMostNesting = 8;

// In the order in which they are stored.
template <typename Item>
auto members(Item& it) {
  using Plain = std::remove_const_t<Item>;
  if constexpr (std::is_same_v<Plain, FieldShape>) {
    return std::tie(it.ids, it.storage, it.type, it.nullable, it.items);
  } else if constexpr (std::is_same_v<Plain, Group>) {
    return std::tie(it.number, it.records, it.begin, it.end);
  } else if constexpr (std::is_same_v<Plain, Table>) {
    return std::tie(it.start, it.end, it.groups);
  } else if constexpr (std::is_same_v<Plain, Section>) {
    return std::tie(it.name, it.shape, it.has_timers, it.tables);
  } else {
    return std::tie(it.kind, it.identity, it.lists, it.numbers, it.sections);
  }
}

struct Encoder {
  void operator()(const std::integral auto& number) { out.number(static_cast<int64_t>(number)); }
  void operator()(const std::string& text) { out.text(text); }
  void operator()(const Type& type) { write_type(out, type); }
  void operator()(const Storage& storage) { out.raw(&storage, 1); }
  template <typename First, typename Second>
  void operator()(const std::pair<First, Second>& pair) {
    (*this)(pair.first);
    (*this)(pair.second);
  }
  template <typename Item>
  void operator()(const Item& item) {
    if constexpr (std::ranges::range<Item>) {
      out.count(item.size());
      for (const auto& each : item) (*this)(each);
    } else {
      std::apply([&](const auto&... member) { ((*this)(member), ...); }, members(item));
    }
  }

  ByteWriter& out;
};

struct Decoder {
  template <std::integral Number>
  void operator()(Number& number) {
    number = static_cast<Number>(in.number());
  }
  void operator()(std::string& text) { text = in.text(); }
  void operator()(Type& type) { type = read_type(in); }
  void operator()(Storage& storage) {
    in.raw(&storage, 1);
    expect(storage <= Storage::Ring);
  }
  template <typename Item>
  void operator()(std::vector<Item>& items) {
    expect(++depth <= kMostNesting);
    for (size_t left = in.count(); left > 0; --left) (*this)(items.emplace_back());
    --depth;
  }
  template <typename Item>
  void operator()(std::map<std::string, Item, std::less<>>& items) {
    for (size_t left = in.count(); left > 0; --left) (*this)(items[std::string(in.text())]);
  }
  template <typename Item>
  void operator()(Item& item) {
    std::apply([&](auto&... member) { ((*this)(member), ...); }, members(item));
  }

  ByteReader in;
  int depth = 0;
};

void check_shape(const Shape& shape) {
  for (const FieldShape& field : shape) {
    expect(!field.ids.empty() && (field.storage == Storage::Text) ==
                                     (field.type.is_blob() && field.storage <= Storage::Text));
    check_shape(field.items);
  }
}

}  // namespace

Shape shape_of(const state::Layout& layout) {
  Shape shape;
  for (const state::Field& field : layout.fields()) {
    if (!field.saved) continue;
    FieldShape& saved =
        shape.emplace_back(FieldShape{{field.name}, field.storage, field.type, field.nullable});
    saved.ids.insert(saved.ids.end(), field.aliases.begin(), field.aliases.end());
    if (const state::Layout* items = field.item_layout()) saved.items = shape_of(*items);
  }
  return shape;
}

const FieldShape* find(const Shape& shape, std::string_view id) {
  const auto found = std::ranges::find_if(
      shape, [&](const FieldShape& field) { return std::ranges::count(field.ids, id) != 0; });
  return found == shape.end() ? nullptr : &*found;
}

size_t Table::records() const {
  size_t count = 0;
  for (const Group& group : groups) count += group.records;
  return count;
}

std::span<const int64_t> Part::all(std::string_view name) const {
  const auto found = numbers.find(name);
  return found == numbers.end() ? std::span<const int64_t>() : found->second;
}

int64_t Part::number(std::string_view name, int64_t absent, size_t index) const {
  return index < all(name).size() ? all(name)[index] : absent;
}

const Section* Part::section(std::string_view name) const {
  const auto found = std::ranges::find(sections, name, &Section::name);
  return found == sections.end() ? nullptr : &*found;
}

bool Part::has_records() const {
  return std::ranges::any_of(sections, [](const Section& section) {
    return std::ranges::any_of(section.tables, &Table::records);
  });
}

const Part* Contents::find(std::string_view kind, std::string_view identity) const {
  const auto found = std::ranges::find_if(
      parts, [&](const Part& part) { return part.kind == kind && part.identity == identity; });
  return found == parts.end() ? nullptr : &*found;
}

void fail_as_damaged() {
  throw SnapshotError("the snapshot is damaged: its contents make no sense");
}

std::string header(size_t length) {
  return ByteWriter().raw(kMagic.data(), kMagic.size()).number(kVersion).count(length).bytes();
}

Envelope open_envelope(std::string_view snapshot) {
  if (!snapshot.starts_with(kMagic)) throw SnapshotError("this is not a flowjit snapshot");
  ByteReader in = reader_of(snapshot.substr(kMagic.size()));
  const int64_t version = in.number();
  if (const int64_t length = in.number(); length != std::ssize(snapshot)) {
    throw SnapshotError(fmt::format("the snapshot is damaged: it has {} bytes, and should have {}",
                                    snapshot.size(), length));
  }
  const std::string_view body = in.take(in.rest().size() - kWord);
  const auto* const start = reinterpret_cast<const Bytef*>(snapshot.data());
  if (std::cmp_not_equal(in.number(), crc32_z(0, start, snapshot.size() - kWord))) {
    throw SnapshotError("the snapshot is damaged: its checksum does not match");
  }
  if (version < 1 || version > kVersion) {
    throw SnapshotError(fmt::format(
        "the snapshot has format version {}, which needs a later release of flowjit", version));
  }
  return {version, body};
}

void write_contents(const std::vector<Part>& parts, ByteWriter& out) {
  const size_t start = out.size();
  Encoder{out}(parts);
  out.count(start);
}

Contents read_contents(std::string_view snapshot) {
  expect(snapshot.size() >= kHeaderBytes + 2 * kWord);
  const size_t end = snapshot.size() - 2 * kWord;
  const size_t start = reader_of(snapshot.substr(end)).number(0, static_cast<int64_t>(end));
  Contents contents{snapshot};
  Decoder{reader_of(snapshot.substr(start, end - start))}(contents.parts);
  for (const Part& part : contents.parts) {
    for (const Section& section : part.sections) {
      check_shape(section.shape);
      for (const Table& table : section.tables) {
        for (const Group& group : table.groups) {
          expect(group.begin <= group.end && group.end <= start &&
                 group.records <= (group.end - group.begin) / kWord);
        }
      }
    }
  }
  return contents;
}

}  // namespace flowjit::snapshot
