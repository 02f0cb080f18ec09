// The stages' state. Records keep their bytes, and get new shapes and ordinals.

#include <algorithm>
#include <cmath>
#include <ranges>

#include "compiler/plan/traverse.h"
#include "embed/resume.h"
#include "embed/version1/builder.h"
#include "embed/version1/shapes.h"
#include "runtime/snapshot/loader.h"
#include "runtime/snapshot/writer.h"

namespace flowjit::embed::version1 {
namespace {

using snapshot::FieldShape;
using snapshot::Shape;
using state::Storage;

class StageMigration {
 public:
  // The stage as the optimizer left it, and as it was without. The snapshot does not say which ran.
  StageMigration(ByteReader& in, Builder& builder, const plan::Plan& plain,
                 std::array<const plan::Stage*, 2> forms)
      : in_(in), builder_(builder), out_(builder.out), plain_(plain), forms_(forms) {}

  void run(std::string_view kind) {
    if (kind == "keys" || kind == "sessions") {
      entries(/*in_windows=*/false);
    } else if (kind == "windows") {
      entries(/*in_windows=*/true);
    } else if (kind == "slices") {
      slices();
    } else if (kind == "blocks") {
      blocks();
    } else if (kind == "reorder") {
      queue("rows");
    } else if (kind == "ranking") {
      section("rows", read_shape(in_));
    } else if (kind == "join") {
      const Shape keys = join_keys_shape();
      section("left rows", joined(keys, read_shape(in_)));
      section("right rows", joined(keys, read_shape(in_)));
    } else if (kind == "asof") {
      asof();
    }
  }

 private:
  static Shape joined(Shape first, const Shape& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
  }

  // A column that was converted to the other side's type had the name "key".
  Shape join_keys_shape() {
    Shape shape = read_shape(in_);
    const auto* join = std::get_if<plan::Join>(&forms_[1]->operation);
    in_.expect(join != nullptr);
    auto key = join->right_keys.begin();
    for (FieldShape& field : shape) {
      if (!field.ids[0].starts_with("key ") || key == join->right_keys.end()) continue;
      if (field.ids[0] == "key key") field.ids[0] = "key " + plain_.columns[*key].name;
      ++key;
    }
    return shape;
  }

  Shape renamed_shape() {
    const Shape old = read_shape(in_);
    for (const plan::Stage* form : forms_) {
      Shape shape = old;
      if (form != nullptr && Totals(form->operation, form == forms_[0], false).rename(shape))
        return shape;
    }
    snapshot::fail_as_damaged();
  }

  // Returns the numbers that it has under the ids that matter here.
  std::map<std::string_view, int64_t> copy_record(const Shape& shape, int64_t ordinal) {
    std::map<std::string_view, int64_t> found{{"serial", ordinal}};
    const std::string_view start = in_.rest();
    for (const FieldShape& field : shape) {
      const std::string& id = field.ids[0];
      if (field.storage <= Storage::Word &&
          (id == "serial" || id == "end" || id == "timers at last")) {
        found[id] = snapshot::read_value(field, in_).integer;
      } else {
        snapshot::skip(field, in_);
      }
    }
    out_.number(found["serial"]).raw(start.data(), start.size() - in_.rest().size());
    return found;
  }

  void records(const Shape& shape, int64_t start = 0, int64_t end = 0) {
    builder_.add_table(
        in_.count(), [&](int64_t ordinal) { copy_record(shape, ordinal); }, start, end);
  }

  void section(const char* name, const Shape& shape) {
    builder_.begin_section(name, shape);
    records(shape);
  }

  // The names of the keys that the join made for one side, which were "key" too.
  snapshot::Texts converted_keys(size_t side) const {
    const plan::Stage& above =
        plain_.stages[plan::index_of(plain_, forms_[1]->inputs.at(side).stage)];
    const auto* compute = std::get_if<plan::Compute>(&above.operation);
    snapshot::Texts names;
    if (compute == nullptr || above.span.begin != forms_[1]->span.begin) return names;
    for (const plan::Definition& key : compute->definitions)
      names.push_back(plain_.columns[key.column].name);
    return names;
  }

  // Its last columns are given the `names`.
  void queue(const char* name, snapshot::Texts names = {}) {
    Shape row = read_shape(in_);
    for (FieldShape& field : std::views::reverse(row)) {
      if (names.empty() || field.ids[0] != "column key") continue;
      field.ids[0] = "column " + names.back();
      names.pop_back();
    }
    section(name, joined({{{"time"}, Storage::Word, kTime}}, row));
  }

  void entries(bool in_windows) {
    const Shape shape = renamed_shape();
    builder_.begin_section("entries", shape, /*has_timers=*/true);
    for (size_t tables = in_windows ? in_.count() : 1; tables > 0; --tables) {
      const int64_t start = in_windows ? in_.number() : 0;
      const int64_t end = in_windows ? in_.number() : 0;
      const auto write = [&](int64_t ordinal) {
        auto found = copy_record(shape, ordinal);
        std::vector<snapshot::Timer> timers;
        if (const int64_t parts = found["timers at last"]; parts != 0) {
          timers.push_back(
              {true, saturated(Int128{in_windows ? end : found["end"]} - 1), 0, parts});
        }
        for (const bool is_event : {true, false}) {
          for (size_t left = in_.count(); left > 0; --left)
            timers.push_back({is_event, in_.number(), in_.number(), in_.number()});
        }
        snapshot::write_timers(timers, out_);
      };
      builder_.add_table(in_.count(), write, start, end);
    }
  }

  void slices() {
    section("queues", renamed_shape());
    const Shape slice = renamed_shape();
    builder_.begin_section("entries", slice);
    builder_.begin_section("slices", slice);
    for (size_t left = in_.count(); left > 0; --left) {
      const int64_t start = in_.number();
      records(slice, start, in_.number());
    }
  }

  void asof() {
    in_.expect(forms_[1]->inputs.size() == 2);
    snapshot::Part& part = builder_.part();
    part.numbers["coming watermark"] = {part.number("greatest")};
    queue("left rows", converted_keys(0));
    queue("right rows", converted_keys(1));
    // A key's latest row was saved without its time, which is no later than the watermark.
    const Shape latest = join_keys_shape();
    builder_.begin_section("entries", joined(latest, {{{"time"}, Storage::Word, kTime}}));
    builder_.add_table(in_.count(), [&](int64_t ordinal) {
      copy_record(latest, ordinal);
      out_.number(part.number("watermark"));
    });
  }

  // Each total had a column: the numbers of a count's null rows, or else a value for each place in
  // a block. That is the row's own up to where the block has come, and then a suffix of the last.
  void blocks() {
    in_.expect(forms_[0] != nullptr && std::holds_alternative<plan::Rolling>(forms_[0]->operation));
    const int64_t size = std::get<plan::Rolling>(forms_[0]->operation).size;
    const int64_t seen = builder_.part().number("arrivals");
    const Totals totals(forms_[0]->operation, true, true);
    const size_t columns = in_.count();
    if (columns == 0) return;
    in_.expect(columns == totals.all().size() && seen >= 0 && size > 0);
    const int64_t head = std::max<int64_t>(seen - size, 0);
    const int64_t split = seen - seen % size;

    Shape item;
    std::vector<std::vector<Int128>> values;
    std::map<size_t, size_t> counts;  // By operands.
    for (const Total& total : totals.all()) {
      const Type type = total.name == "count" ? kInt : total.aggregate->arguments[0]->type;
      const bool is_wide = total.name == "sum" && type != kFloat;
      if (total.name == "count") counts[total.operands] = item.size();
      item.push_back({ids_of(total.name, total.labels), is_wide ? Storage::TwoWords : Storage::Word,
                      type, total.name == "min" || total.name == "max"});
      values.emplace_back(in_.count());
      for (Int128& value : values.back())
        value = snapshot::read_value({{}, item.back().storage}, in_).decimal;
      in_.expect(total.name == "count" || std::ssize(values.back()) == seen - head);
    }

    // The total of the rows [begin, end), which are one row's or else all from the split on.
    const auto write_totals = [&](int64_t begin, int64_t end) {
      for (size_t index = 0; index < item.size(); ++index) {
        const Total& total = totals.all()[index];
        const std::vector<Int128>& nulls = values[counts.at(total.operands)];
        Int128 result =
            end - begin -
            (std::ranges::lower_bound(nulls, end) - std::ranges::lower_bound(nulls, begin));
        if (item[index].nullable) out_.flag(result == 0);
        if (item[index].nullable && result == 0) continue;
        if (total.name != "count") {
          result = begin < end ? values[index][begin % size] : 0;
          for (int64_t row = begin + 1; begin >= split && row < end; ++row) {
            result = combined(total.name, item[index].type, result, values[index][row % size]);
          }
        }
        out_.raw(&result, size_of(item[index].storage));
      }
    };
    builder_.begin_section(
        "entries", joined({{{"rows"}, Storage::Ring, kInt, false, item}, {{"split"}}}, item));
    builder_.add_table(seen == 0 ? 0 : 1, [&](int64_t ordinal) {
      out_.number(ordinal).number(head).number(seen - head);
      for (int64_t row = head; row < seen; ++row) write_totals(row, std::max(row + 1, split));
      out_.number(split);
      write_totals(split, seen);
    });
  }

  static Int128 combined(std::string_view name, Type type, Int128 older, Int128 newer) {
    const Datum a = Datum::of_decimal(older);
    const Datum b = Datum::of_decimal(newer);
    if (name == "sum")
      return type == kFloat ? Datum::of_float(a.real + b.real).decimal : older + newer;
    if (type == kFloat && (std::isnan(a.real) || std::isnan(b.real)))
      return std::isnan(a.real) ? older : newer;
    return (compare(type, a, b) < 0) == (name == "max") ? newer : older;
  }

  ByteReader& in_;
  Builder& builder_;
  ByteWriter& out_;
  const plan::Plan& plain_;
  std::array<const plan::Stage*, 2> forms_;
};

}  // namespace

void migrate_engine(std::string_view bytes, const plan::Plan& checked, Builder& builder) {
  const plan::Plan optimized = prepare_plan(checked, true, [](StageId) { return true; });
  const plan::Plan plain = prepare_plan(checked, false);
  // What a stage may have left out is known only once it is lowered.
  const lower::PhysicalPlan physical = jit::lower(optimized, {});

  ByteReader in = snapshot::reader_of(bytes);
  snapshot::Part& engine = builder.begin_part({"engine"});
  engine.numbers["clock"] = {in.number()};
  for (const plan::Input& input : plain.inputs) engine.lists["inputs"].push_back(input.name);

  for (size_t left = in.count(); left > 0; --left) {
    const int64_t id = in.number();
    const std::string_view kind = in.text();
    const auto stage = std::ranges::find(plain.stages, id, &plan::Stage::id);
    in.expect(stage != plain.stages.end());
    const auto lowered =
        std::ranges::find(physical.stages, id, [](const auto& each) { return each.logical->id; });
    const bool is_lowered =
        lowered != physical.stages.end() && stage->heading && lowered->get().heading;

    snapshot::Part& part = builder.begin_part(
        is_lowered ? *lowered->get().heading : stage->heading.value_or(snapshot::Heading()));
    part.numbers = {{"stage", {id}},
                    {"event time", {is_lowered && lowered->properties.has_event_time}},
                    {"watermark", {in.number()}},
                    {"sides", {in.number(), in.number()}},
                    {"arrivals", {in.number()}},
                    {"greatest", {in.number()}},
                    {"unit", {in.number()}}};
    StageMigration(in, builder, plain, {is_lowered ? lowered->logical : nullptr, &*stage})
        .run(kind);
    if (!stage->heading) builder.contents.parts.pop_back();
  }
  in.expect(in.at_end());
}

}  // namespace flowjit::embed::version1
