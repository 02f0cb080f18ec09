#include "io/formats/convert.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "base/value_text.h"
#include "io/formats/as_written.h"
#include "io/formats/cell_reader.h"
#include "io/formats/escape.h"
#include "io/formats/minute_cache.h"
#include "io/formats/plain_numbers.h"
#include "io/text.h"

namespace flowjit::io {
namespace {

[[gnu::always_inline]] inline bool float_keeps(std::string_view text, double value) {
  return (value != 0 && std::abs(value) < 0x1p53) || !float_alters(text, value);
}

std::optional<int64_t> narrowed(std::optional<Int128> value) {
  if (!value || *value != static_cast<int64_t>(*value)) return std::nullopt;
  return static_cast<int64_t>(*value);
}

class ColumnConverter {
 public:
  ColumnConverter(Chunk& chunk, size_t index, CellColumn cells, const Field& field,
                  const SourceSpec& spec)
      : chunk_(chunk),
        index_(index),
        cells_(cells),
        field_(field),
        spec_(spec),
        reader_(field, spec),
        out_(chunk.columns[index]),
        minds_spelling_(spec.widens && field.may_become_text()) {}

  void run() {
    out_.values.reset(field_.use.type);
    out_.doubts.clear();
    out_.spellings.clear();
    out_.first_nan = out_.first_respelled = out_.first_vast = std::nullopt;
    fill_values();
    if (spec_.widens && field_.is_blank) stop_at_values();
  }

 private:
  void fill_values() {
    switch (field_.use.type.kind) {
      case TypeKind::Null:
        return;
      case TypeKind::Bool:
        return bools();
      case TypeKind::Int:
        return ints();
      case TypeKind::Float:
        return floats();
      case TypeKind::Decimal:
        return decimals();
      case TypeKind::String:
        return strings();
      default:
        convert_nested(chunk_, index_, cells_, field_, spec_);
        if (!chunk_.valid_utf8) check_encoding();
        return;
      case TypeKind::Time:
        return times();
      case TypeKind::Duration:
        return fill<int64_t>(never<int64_t>, [&](auto text, auto kind) {
          return reader_.read_duration(text, kind);
        });
    }
  }

  template <typename T>
  static bool never(std::string_view /*text*/, T& /*value*/) {
    return false;
  }

  void add_fault(size_t row, std::string_view text, std::string reason) {
    chunk_.faults.push_back({row, field_.column.name, std::string(text), std::move(reason), index_,
                             cells_[row].kind()});
  }

  // The first of them that is in a good row gives the column its type.
  void stop_at_values() {
    for (size_t row = chunk_.first_row; row < chunk_.rows; ++row) {
      if (out_.values.is_valid(row)) add_fault(row, cells_[row].in(chunk_.text.data()), "");
    }
  }

  // What a string column would have.
  std::string_view as_text(size_t row) const {
    const std::string_view text = cells_[row].in(chunk_.text.data());
    return field_.padded && cells_[row].kind() == Cell::Bare ? trimmed(text) : text;
  }

  bool minds_spelling_at(size_t row) const {
    return minds_spelling_ && row >= chunk_.first_row &&
           row < out_.first_respelled.value_or(SIZE_MAX);
  }

  // As text, a marker would be a value.
  void take_marker(size_t row) {
    out_.values.set_null(row);
    if (minds_spelling_at(row) && (cells_[row].kind() > Cell::Bare || !as_text(row).empty())) {
      out_.first_respelled = row;
    }
  }

  template <typename T>
  void check_spelling(size_t row, T value) {
    if constexpr (std::is_same_v<T, int64_t> || std::is_same_v<T, double>) {
      if (minds_spelling_at(row) && !prints_as(value, as_text(row))) out_.first_respelled = row;
    }
  }

  void find_finer_times() {
    for (size_t row = 0; row < chunk_.rows; ++row) {
      const int64_t value = out_.values.words()[row];
      if (value < usual_years(kNanos).first || value % 1000 == 0 ||
          !EpochNumber{value, 0}.is_finer_than_micros() || !out_.values.is_valid(row))
        continue;
      add_fault(row, as_text(row),
                fmt::format("{} {}", in_quotes(as_text(row)), kMicros.too_fine()));
    }
  }

  void find_vast_int() {
    const auto is_vast = [](int64_t value) {
      return (static_cast<uint64_t>(value) + (uint64_t{1} << 53)) >> 54;
    };
    const std::span values(out_.values.words(), chunk_.rows);
    uint64_t any = 0;
    for (const int64_t value : values) any |= is_vast(value);
    for (size_t row = chunk_.first_row; any != 0 && row < values.size() && !out_.first_vast;
         ++row) {
      if (is_vast(values[row]) != 0) out_.first_vast = row;
    }
  }

  template <typename T, typename Read>
  [[gnu::noinline]] T read_slowly(size_t row, Read read) {
    row_ = row;
    const Cell cell = cells_[row];
    const std::string_view text = trimmed(cell.in(chunk_.text.data()));
    if (is_null_marker(text, spec_.options)) {
      take_marker(row);
    } else if (const std::optional<T> value = read(text, cell.kind())) {
      check_spelling(row, *value);
      return *value;
    } else {
      out_.values.set_null(row);
      add_fault(row, text, reader_.misfit(text, cell.kind()));
    }
    return {};
  }

  template <typename T, typename Plain, typename Read>
  [[gnu::noinline]] void fill(Plain plain, Read read) {
    const char* const text = chunk_.text.data();
    const CellColumn cells = cells_;
    const size_t rows = chunk_.rows;
    auto* const out = reinterpret_cast<char*>(out_.values.resize(rows));
    for (size_t row = 0; row < rows; ++row) {
      const Cell cell = cells[row];
      T value{};
      if (cell.size() == 0 || !plain(cell.in(text), value)) [[unlikely]] {
        value = read_slowly<T>(row, read);
      }
      claim(out + row * sizeof(T), kClaimAhead);
      std::memcpy(out + row * sizeof(T), &value, sizeof(T));
    }
    if (!spec_.options.nulls.empty()) find_markers();
  }

  // A marker may look like a value, as -999 does.
  void find_markers() {
    for (size_t row = 0; row < chunk_.rows; ++row) {
      const std::string_view text = trimmed(cells_[row].in(chunk_.text.data()));
      if (std::ranges::count(spec_.options.nulls, text) > 0) take_marker(row);
    }
  }

  void bools() {
    fill<bool>([](std::string_view text,
                  bool& value) { return (value = text == "true") || text == "false"; },
               [&](std::string_view text, Cell::Kind) -> std::optional<bool> {
                 if (field_.declared && (text == "0" || text == "1")) return text == "1";
                 return parse_bool(text);
               });
    pack_bits(out_.values.words(), chunk_.rows);
  }

  void ints() {
    fill<int64_t>(
        [](auto text, auto& value) { return parse_plain_int(text, value); },
        [&](auto text, auto kind) { return narrowed(reader_.read_exact(text, kind, 0)); });
    if (minds_spelling_) find_vast_int();
    if (spec_.widens && field_.counts_nanos() && spec_.zone.precision() == kMicros)
      find_finer_times();
  }

  void floats() {
    const auto read = [&](auto text, auto kind) {
      const std::optional<double> value = reader_.read_float(text, kind);
      if (value && std::isnan(*value) && !out_.first_nan) out_.first_nan = row_;
      return value;
    };
    if (!field_.numbers.takes_plain_numbers()) {
      fill<double>(never<double>, read);
    } else if (minds_spelling_) {
      bool in_doubt = false;
      fill<double>(
          [&in_doubt, may_round = !field_.is_guessed_float()](auto text, auto& value) {
            return parse_plain_float(text, value, in_doubt) &&
                   (float_keeps(text, value) || may_round);
          },
          read);
      for (size_t row = chunk_.first_row; in_doubt && row < chunk_.rows && minds_spelling_at(row);
           ++row) {
        if (out_.values.is_valid(row))
          check_spelling(row, std::bit_cast<double>(out_.values.words()[row]));
      }
    } else if (field_.is_guessed_float()) {
      fill<double>(
          [](auto text, auto& value) {
            return parse_plain_float(text, value) && float_keeps(text, value);
          },
          read);
    } else {
      fill<double>([](auto text, auto& value) { return parse_plain_float(text, value); }, read);
    }
    if (field_.is_guessed_float_key()) note_spellings();
  }

  // JSON's numbers are numbers, however they are spelled.
  void note_spellings() {
    for (size_t row = 0; row < chunk_.rows; ++row) {
      if (cells_[row].kind() == Cell::JsonToken) continue;
      const std::string_view text = trimmed(cells_[row].in(chunk_.text.data()));
      out_.spellings.emplace_back(row, std::hash<std::string_view>()(text));
    }
  }

  void decimals() {
    const int scale = field_.use.type.scale;
    const bool plain = field_.numbers.takes_plain_numbers();
    fill<Int128>(
        [&](std::string_view text, Int128& value) {
          const std::optional<Int128> parsed = plain ? parse_decimal(text, scale) : std::nullopt;
          value = parsed.value_or(0);
          return parsed.has_value();
        },
        [&](auto text, auto kind) { return reader_.read_exact(text, kind, scale); });
  }

  void times() {
    const auto read = [&](auto text, auto /*kind*/) -> std::optional<int64_t> {
      const std::optional<WrittenTime> time = reader_.read_time(text);
      if (!time) return std::nullopt;
      if (const auto change =
              time->is_local ? clock_change_over(time->micros, spec_.zone) : std::nullopt) {
        out_.doubts.push_back({row_, *change});
      }
      return instant_of(*time, spec_.zone);
    };
    if (!time_format_of(field_.column.name, spec_).empty())
      return fill<int64_t>(never<int64_t>, read);
    const auto fill_with = [&](auto cache) {
      fill<int64_t>([&](auto text, auto& value) { return cache.parse(text, value); }, read);
    };
    if (spec_.zone.precision().is_nanos())
      return fill_with(MinuteCache<Precision::Nanos>(spec_.zone));
    fill_with(MinuteCache<Precision::Micros>(spec_.zone));
  }

  [[gnu::noinline]] void strings() {
    constexpr size_t kShort = 32;
    static_assert(kShort <= Chunk::kPadding / 2);
    const char* const text = chunk_.text.data();
    const CellColumn cells = cells_;
    const size_t rows = chunk_.rows;
    const bool trim = field_.padded;
    int64_t* const offsets = out_.values.resize(rows);
    size_t size = 0;
    for (size_t row = 0; row < rows; ++row) {
      const Cell cell = cells[row];
      std::string_view value = cell.in(text);
      if (trim && cell.kind() == Cell::Bare) value = trimmed(value);
      if (value.empty() && cell.kind() <= Cell::Bare) out_.values.set_null(row);
      char* const to = out_.values.reserve_text(size + value.size() + kShort) + size;
      claim(to, kClaimAhead);
      claim(offsets + row, kClaimAhead);
      std::memcpy(to, value.begin(), kShort);
      if (value.size() > kShort) value.copy(to, value.size());
      size += value.size();
      offsets[row + 1] = static_cast<int64_t>(size);
    }
    if (!chunk_.valid_utf8) check_encoding();
  }

  void check_encoding() {
    for (size_t row = 0; row < chunk_.rows; ++row) {
      const std::string_view text = cells_[row].in(chunk_.text.data());
      if (is_utf8(text)) continue;
      add_fault(row, text,
                fmt::format("{} is not UTF-8; give the file's --encoding, such as --encoding "
                            "windows-1252",
                            in_quotes(text)));
    }
  }

  Chunk& chunk_;
  size_t index_;
  CellColumn cells_;
  const Field& field_;
  const SourceSpec& spec_;
  CellReader reader_;
  ColumnData& out_;
  bool minds_spelling_;
  size_t row_ = 0;  // That is being read slowly.
};

}  // namespace

void convert(Chunk& chunk, size_t index, CellColumn cells, const Field& field,
             const SourceSpec& spec) {
  ColumnConverter(chunk, index, cells, field, spec).run();
}

}  // namespace flowjit::io
