#include "io/inference/typing.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "io/error.h"
#include "io/formats/escape.h"
#include "io/inference/field.h"
#include "io/text.h"

namespace flowjit::io {
namespace {

// Each try checks the whole query.
constexpr size_t kMostTries = 20;

class TypeFitter {
 public:
  TypeFitter(std::span<const TypedInput> inputs, const QueryChecker& query) : query_(query) {
    std::unordered_set<std::string> mentioned;
    for (const std::string& name : query.mentioned) mentioned.insert(fold_case(name));
    for (size_t input = 0; input < inputs.size(); ++input) {
      for (size_t index = 0;
           inputs[input].columns != nullptr && index < inputs[input].columns->size(); ++index) {
        Column& column = (*inputs[input].columns)[index];
        entries_.push_back(
            {inputs[input], column, input, index, mentioned.contains(fold_case(column.name))});
      }
    }
  }

  void run() {
    if (!find_roles()) {
      errors_ = query_.count_errors();
      take_likely_types();
      take_nested_as_text();
      fall_back_to_text();
      if (!find_roles()) return keep_hints_that_help();
    }
    leave_passing_json_as_it_is();
    keep_text_for_parse_time();
    keep_text_that_numbers_would_alter();
    order_as_what_they_hold();
    if (changed_) find_roles();
  }

 private:
  struct Entry {
    const TypedInput& owner;
    Column& column;
    size_t input;
    size_t index;
    bool mentioned;
    ColumnRole role;

    bool has(unsigned roles) const { return role.roles.has(roles); }
    bool is_guessed() const { return column.guessed && column.type != Type{}; }
    bool is_inferred_nested() const {
      return column.type.is_nested() && column.likely && column.likely->is_blob();
    }
    bool is_text() const { return column.type == kString; }
    // It is only grouped, joined on or passed on.
    bool is_opaque() const { return has(Roles::Grouped | Roles::Passed) && !has(Roles::Computed); }
    bool would_be_altered() const {
      return is_opaque() &&
             (!column.altered.empty() || (has(Roles::Grouped) && !column.merged.empty()));
    }
  };
  using Entries = std::vector<Entry*>;

  template <typename Test>
  Entries entries_that(Test test) {
    Entries found;
    for (Entry& entry : entries_) {
      if (test(entry)) found.push_back(&entry);
    }
    return found;
  }

  bool find_roles() {
    const auto roles = query_.roles();
    if (roles.empty()) return false;
    for (Entry& entry : entries_) {
      entry.role = roles[entry.input][entry.index];
      entry.column.roles = entry.role.roles;
    }
    changed_ = false;
    return true;
  }

  // Between text and the type that its values look like.
  static void flip(const Entries& entries) {
    for (Entry* entry : entries) {
      Column& column = entry->column;
      if (!entry->is_text()) column.likely = column.type;
      column.type = entry->is_text() ? *column.likely : kString;
    }
  }

  // Keeps the change if it leaves at most `allowed` errors.
  bool try_flip(const Entries& entries, size_t allowed) {
    flip(entries);
    const size_t errors = query_.count_errors();
    if (errors > allowed) {
      flip(entries);
      return false;
    }
    errors_ = errors;
    changed_ = true;
    return true;
  }

  // Takes them all, then gives back each one that the query does as well without.
  void take_likely_types() {
    const Entries doubtful = entries_that(
        [](auto& entry) { return entry.mentioned && entry.is_text() && entry.column.likely; });
    try_flip(doubtful, SIZE_MAX);
    for (Entry* entry : doubtful) try_flip({entry}, errors_);
  }

  // Keeps the type if it leaves at most `allowed` errors.
  bool try_type(Entry& entry, Type type, size_t allowed) {
    const Type before = std::exchange(entry.column.type, type);
    const size_t errors = query_.count_errors();
    if (errors > allowed) entry.column.type = before;
    if (errors <= allowed) errors_ = errors;
    changed_ |= errors <= allowed;
    return errors <= allowed;
  }

  // `json` would do for any use, and so would hide a misspelt field. A string does only for text.
  void take_nested_as_text() {
    for (Entry* entry :
         entries_that([](auto& each) { return each.mentioned && each.is_inferred_nested(); })) {
      const Type text = entry->column.likely.value_or(kJson);
      if (errors_ == 0 || !try_type(*entry, kString, errors_ - 1)) continue;
      entry->column.likely.reset();
      if (text != kString) try_type(*entry, text, errors_);
    }
  }

  // It then needs no parsing, and takes any shape that comes later.
  void leave_passing_json_as_it_is() {
    for (Entry& entry : entries_) {
      const bool only_passes =
          entry.has(Roles::Passed) && !entry.has(Roles::Computed | Roles::Grouped | Roles::Ordered);
      if (entry.is_inferred_nested() && only_passes && !entry.column.keeps_type)
        try_type(entry, kJson, 0);
    }
  }

  // The query may cut up a time itself, compare a column with "n/a" or "3.10", or parse 20220614.
  void fall_back_to_text() {
    const Entries typed = entries_that([](auto& entry) {
      return entry.mentioned && entry.column.type != Type{} && !entry.is_text() &&
             !entry.column.type.has_parts();
    });
    Entries on_probation;
    for (Entry* entry : typed) {
      const Column& column = entry->column;
      const bool is_free = column.type == kTime || column.type == kBytes || column.has_markers ||
                           !column.altered.empty() || !column.merged.empty();
      if (errors_ == 0 || (!is_free && !entry->is_guessed())) continue;
      if (try_flip({entry}, errors_ - 1) && !is_free) on_probation.push_back(entry);
    }
    const bool has_roles = !on_probation.empty() && find_roles();
    std::erase_if(on_probation,
                  [&](Entry* entry) { return has_roles && entry->has(Roles::ParsedAsTime); });
    if (!on_probation.empty()) try_flip(on_probation, SIZE_MAX);
  }

  // A column of the null type takes any type, which shows whether being a string is its trouble.
  void keep_hints_that_help() {
    size_t tries = 0;
    for (Entry& entry : entries_) {
      Column& column = entry.column;
      std::string hint = std::exchange(column.hint, "");
      if (!entry.mentioned || hint.empty() || !entry.is_text() || ++tries > kMostTries) continue;
      column.type = Type();
      if (query_.count_errors() < errors_) column.hint = std::move(hint);
      column.type = kString;
    }
  }

  // f"{Date} {Time}" needs the date as it is written, not as a time would be printed.
  void keep_text_for_parse_time() {
    for (Entry* entry : entries_that([](auto& each) { return each.has(Roles::ParsedAsTime); })) {
      if (entry->is_guessed() && !entry->column.type.is_blob()) try_flip({entry}, 0);
    }
  }

  void keep_text_that_numbers_would_alter() {
    flip_where_possible(
        entries_that([](auto& entry) {
          return entry.is_guessed() && entry.column.type == kFloat && entry.would_be_altered();
        }),
        [](auto& other) {
          return other.is_guessed() && !other.column.type.is_blob() && other.is_opaque();
        });
  }

  void order_as_what_they_hold() {
    for (Entry& entry : entries_) {
      if (!entry.column.guessed || entry.column.type != Type{} || !entry.has(Roles::Ordered))
        continue;
      // Nothing shows what it holds, and text that comes after all is a bad row that says so.
      for (const Type type : {kFloat, kTime, Type{}}) {
        if (entry.role.type != kString) break;
        entry.column.type = type;
        changed_ = true;
        if (query_.count_errors() == 0) break;
      }
    }
    const auto is_misordered = [](const Entry& entry) {
      return entry.is_guessed() && entry.is_text() && entry.column.likely &&
             entry.has(Roles::Ordered);
    };
    flip_where_possible(entries_that([&](auto& entry) {
                          return is_misordered(entry) && !entry.would_be_altered() &&
                                 !entry.has(Roles::ParsedAsTime);
                        }),
                        [](auto& other) {
                          return other.is_text() && other.column.likely &&
                                 !other.would_be_altered();
                        });
    if (const Entries left = entries_that(is_misordered); !left.empty()) refuse_to_order(*left[0]);
  }

  // A column that is joined or united with another changes only together with that `partner`.
  template <typename IsPartner>
  void flip_where_possible(const Entries& entries, IsPartner is_partner) {
    if (entries.empty() || try_flip(entries, 0)) return;
    size_t tries = 0;
    for (Entry* entry : entries) {
      const Entries partners = entries_that([&](const Entry& other) {
        return &other != entry && is_partner(other) && other.is_text() == entry->is_text() &&
               (other.mentioned || other.column.name == entry->column.name);
      });
      if (is_partner(*entry) && try_flip({entry}, 0)) continue;
      for (Entry* partner : partners) {
        if (!is_partner(*entry) || ++tries > kMostTries * kMostTries ||
            try_flip({entry, partner}, 0))
          break;
      }
    }
  }

  void refuse_to_order(Entry& entry) {
    Column& column = entry.column;
    const bool times = column.likely == kTime;
    const SourceSpec spec{.name = entry.owner.name, .declared = entry.owner.declared};
    const std::string cause = !entry.would_be_altered() ? "the query also needs it as text"
                              : column.altered.empty()  ? column.merged
                                                        : column.altered;
    std::string message = fmt::format(
        "column {} holds {}, but stays text because {}; so its order is in doubt\n"
        "hint: to order it as {}, declare {}, or order by `{}` of it; to order it "
        "as text, declare {}",
        in_quotes(column.name), times ? "times" : "numbers", cause, times ? "times" : "numbers",
        declaration(spec, column.name, *column.likely),
        times                              ? "parse_time"
        : column.likely == decimal_type(0) ? "decimal"
                                           : "float",
        declaration(spec, column.name, kString));
    // The query's own errors show where it needs the text.
    flip({&entry});
    if (query_.count_errors() == 0) throw Error(message, Error::Kind::Usage);
    for (Entry& other : entries_) other.column.hint.clear();
    column.hint = std::move(message);
  }

  const QueryChecker& query_;
  std::vector<Entry> entries_;
  size_t errors_ = 0;
  bool changed_ = false;  // Since the roles were found.
};

}  // namespace

void fit_types(std::span<const TypedInput> inputs, const QueryChecker& query) {
  TypeFitter(inputs, query).run();
}

}  // namespace flowjit::io
