#include "embed/options.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "embed/arrow_schema.h"
#include "embed/convert.h"
#include "embed/snapshot.h"
#include "embed/tools.h"
#include "include/flowjit/frames.h"
#include "runtime/nested/json_text.h"

namespace flowjit::embed {
namespace {

template <typename Change>
void change(flowjit_options* options, Change change) noexcept {
  if (options == nullptr || options->failure) return;
  try {
    change();
  } catch (const std::bad_alloc&) {
    options->failure = Failure{FLOWJIT_OUT_OF_MEMORY, "out of memory"};
  } catch (...) {
    options->failure = current_failure();
  }
}

std::string name_of(const char* name) {
  require(name != nullptr, "a name or value given to the options is null");
  return name;
}

Schema& schema_of(flowjit_options& options, const char* input) {
  const std::string name = input != nullptr ? input : "";
  const auto found = std::ranges::find(options.schemas, name, &flowjit_options::NamedSchema::input);
  if (found != options.schemas.end()) return found->schema;
  return options.schemas.emplace_back(flowjit_options::NamedSchema{name, {}}).schema;
}

Type value_type(const flowjit_type& type) {
  require(from_c(type) != Type{}, "a function's parameters and result cannot have the null type");
  return from_c(type);
}

// Calls a host's function as a kernel.
struct HostCall {
  std::string name;
  std::vector<flowjit_type> parameters;
  Type result_type;
  flowjit_function function;
  std::shared_ptr<void> user;

  bool operator()(Scratch& scratch, const Zone& zone, std::span<const Datum> arguments,
                  Datum& result) const {
    std::array<flowjit_value, kMaxParameters> values;
    for (size_t index = 0; index < arguments.size(); ++index) {
      const Type type = from_c(parameters[index]);
      const Precision wanted = counts_nanos(parameters[index]) ? kNanos : kMicros;
      values[index] = to_c(type, arguments[index], wanted);
      if (type.is_nested()) {
        const Text json = scratch.keep(json_text(type, arguments[index], zone));
        values[index].as.text = {json.data, json.size};
      }
      if (!counts_ticks(type)) continue;
      const auto count = wanted.from_nanos(zone.precision().to_nanos(arguments[index].integer));
      if (!count) return fail(scratch, "it takes microseconds, and an argument has finer digits");
      if (*count != saturated(*count))
        return fail(scratch, "an argument is too large for nanoseconds");
      values[index].as.integer = saturated(*count);
    }
    flowjit_value given{};
    try {
      const bool done = function(user.get(), values.data(), &given);
      const Cell cell = from_c(given);
      const Type type = cell.type;
      if (!done)
        return fail(scratch, type == kString ? cell.datum.text.view() : "it gave no reason");
      const bool is_json = type == kJson && result_type.has_parts();
      Converter converter(is_json ? result_type : type, zone);
      const std::optional<Datum> converted = converter.convert(cell);
      result = converted.value_or(Datum{});
      if (cell.datum.null) return true;
      if ((type != result_type && !is_json) || !converted) {
        return fail(scratch, fmt::format("its result is not a valid {}", type_name(result_type)));
      }
      if (type.is_blob() && !result.null) result.text = scratch.keep(result.text.view());
      return true;
    } catch (...) {
      return fail(scratch, current_failure().detail);
    }
  }

  bool fail(Scratch& scratch, std::string_view reason) const {
    scratch.failure = fmt::format("{} failed: {}", name, reason);
    return false;
  }

  static constexpr size_t kMaxParameters = 32;
};

// Calls a host's C function as a kernel. On x86-64 and AArch64 these many words and floats go in
// registers of their own, so one signature serves for them in any order.
struct NativeCall {
  static constexpr size_t kWords = 6;
  static constexpr size_t kFloats = 8;

  std::vector<Type> parameters;
  Type result_type;
  void (*function)();

  bool operator()(Scratch& /*scratch*/, const Zone& /*zone*/, std::span<const Datum> arguments,
                  Datum& result) const {
    std::array<int64_t, kWords> words{};
    std::array<double, kFloats> floats{};
    for (size_t index = 0, word = 0; index < arguments.size(); ++index) {
      if (parameters[index] == kFloat) {
        floats.at(index - word) = arguments[index].real;
      } else {
        words.at(word++) = arguments[index].integer;
      }
    }
    const auto all = std::tuple_cat(words, floats);
    result = result_type == kFloat ? Datum::of_float(call<double>(all))
             : result_type == kInt ? Datum::of_int(call<int64_t>(all))
                                   : Datum::of_bool(call<uint8_t>(all) != 0);
    return true;
  }

  template <typename Result, typename... Arguments>
  Result call(const std::tuple<Arguments...>& arguments) const {
    return std::apply(reinterpret_cast<Result (*)(Arguments...)>(function), arguments);
  }
};

}  // namespace

const flowjit_options& read_options(const flowjit_options* options) {
  static const flowjit_options defaults;
  if (options == nullptr) return defaults;
  if (options->failure) throw Failure(*options->failure);
  return *options;
}

}  // namespace flowjit::embed

using namespace flowjit;
using namespace flowjit::embed;

flowjit_options* flowjit_options_new() { return new (std::nothrow) flowjit_options; }

void flowjit_options_free(flowjit_options* options) { delete options; }

void flowjit_options_set_file_name(flowjit_options* options, const char* name) {
  change(options, [&] { options->query.file_name = name_of(name); });
}

void flowjit_options_set_param(flowjit_options* options, const char* name, const char* value) {
  change(options, [&] {
    std::pair param(name_of(name), name_of(value));
    std::erase_if(options->query.params, [&](const auto& set) { return set.first == param.first; });
    options->query.params.push_back(std::move(param));
  });
}

void flowjit_options_set_importer(flowjit_options* options, flowjit_importer importer, void* user) {
  const auto resolve = [importer, user](const std::string& path, const std::string& from) {
    flowjit_text name{};
    flowjit_text text{};
    if (importer(user, from.c_str(), path.c_str(), &name, &text)) {
      return ImportedFile{name.size == 0 ? path : std::string(view_of(name)),
                          std::string(view_of(text))};
    }
    return ImportedFile{path, "", std::string(text.size == 0 ? "no such file" : view_of(text))};
  };
  change(options, [&] {
    options->query.resolve_import = importer != nullptr ? ImportResolver(resolve) : nullptr;
  });
}

void flowjit_options_add_function(flowjit_options* options, const char* name,
                                  const flowjit_type* parameters, size_t parameter_count,
                                  flowjit_type result, flowjit_function function, void* user,
                                  void (*release)(void* user)) {
  // Whatever goes wrong below, `user` is released.
  std::unique_ptr<void, void (*)(void*)> owned(user, release != nullptr ? release : [](void*) {});
  change(options, [&] {
    require(function != nullptr && (parameters != nullptr || parameter_count == 0),
            "a function, or its parameters, is null");
    require(parameter_count <= HostCall::kMaxParameters, "a function takes at most 32 parameters");
    HostCall call{name_of(name), {}, value_type(result), function, std::move(owned)};
    call.parameters.assign(parameters, parameters + parameter_count);
    std::vector<Type> types(parameter_count);
    std::ranges::transform(call.parameters, types.begin(), value_type);
    options->functions.push_back(std::make_shared<HostFunction>(
        HostFunction{call.name, std::move(types), call.result_type, call}));
  });
}

void flowjit_options_add_native_function(flowjit_options* options, const char* name,
                                         const flowjit_type* parameters, size_t parameter_count,
                                         flowjit_type result, void (*function)()) {
  change(options, [&] {
    require(function != nullptr && (parameters != nullptr || parameter_count == 0),
            "a function, or its parameters, is null");
    const auto number_type = [](const flowjit_type& type) {
      require(type.kind == FLOWJIT_BOOL || type.kind == FLOWJIT_INT || type.kind == FLOWJIT_FLOAT,
              "a native function takes and gives only bools, ints and floats");
      return from_c(type);
    };
    NativeCall call{std::vector<Type>(parameter_count), number_type(result), function};
    std::transform(parameters, parameters + parameter_count, call.parameters.begin(), number_type);
    const auto floats = static_cast<size_t>(std::ranges::count(call.parameters, kFloat));
    require(floats <= NativeCall::kFloats && parameter_count - floats <= NativeCall::kWords,
            "a native function takes at most 8 floats, and 6 ints or bools");
    options->functions.push_back(std::make_shared<HostFunction>(
        HostFunction{name_of(name), call.parameters, call.result_type, call,
                     reinterpret_cast<const void*>(function)}));
  });
}

void flowjit_options_set_schema(flowjit_options* options, const char* input,
                                const ArrowSchema* schema) {
  change(options, [&] { schema_of(*options, input) = import_schema(schema); });
}

void flowjit_options_add_column(flowjit_options* options, const char* input, const char* name,
                                flowjit_type type) {
  change(options, [&] {
    schema_of(*options, input)
        .columns.push_back({name_of(name), from_c(type), "", counts_nanos(type)});
  });
}

void flowjit_options_set_schemas_from_snapshot(flowjit_options* options, flowjit_text snapshot) {
  change(options, [&] { options->schemas = schemas_in_snapshot(view_of(snapshot)); });
}

void flowjit_options_add_output(flowjit_options* options, const char* name) {
  change(options, [&] {
    if (std::ranges::count(options->outputs, name_of(name)) != 0) {
      misuse(fmt::format("the output \"{}\" is asked for twice", name));
    }
    options->outputs.emplace_back(name);
  });
}

void flowjit_options_set(flowjit_options* options, flowjit_setting setting, int64_t value) {
  change(options, [&] {
    require(number_of(setting) < options->settings.size(), "this release has no such setting");
    require(value >= 0, "a setting cannot be negative");
    options->settings[setting] = value;
  });
}

void flowjit_options_discard(flowjit_options* options, uint32_t stage) {
  change(options, [&] { options->discard.insert(stage); });
}

void flowjit_options_set_wording(flowjit_options* options, flowjit_wording wording,
                                 const char* text) {
  change(options, [&] {
    require(number_of(wording) <= FLOWJIT_SAY_DISCARD, "this release has no such wording");
    Wording& words = options->query.wording;
    *std::array{&words.sort_inputs, &words.param, &words.upgrade, &words.discard}[wording] =
        name_of(text);
  });
}

void flowjit_options_set_default_zone(flowjit_options* options, const char* zone) {
  change(options, [&] { options->default_zone = name_of(zone); });
}

void flowjit_options_set_categories(flowjit_options* options, size_t input, const char* column,
                                    const flowjit_value* values, size_t count) {
  change(options, [&] {
    require(values != nullptr || count == 0, "the categories are null");
    flowjit_options::Categories categories{input, name_of(column)};
    for (const flowjit_value& value : std::span(values, count)) {
      const Cell cell = from_c(value);
      require(cell.type == from_c(values->type) && !cell.datum.null &&
                  cell.type.kind <= TypeKind::String,
              "categories are bools, numbers or text, of one type and not null");
      categories.values.emplace_back(cell.type, cell.datum);
    }
    options->categories.push_back(std::move(categories));
  });
}

void embed::select_test(flowjit_options* options, size_t test) {
  change(options, [&] { options->query.test = test; });
}

void embed::lend_workers(flowjit_options* options, Workers& workers) {
  change(options, [&] { options->lent_workers = &workers; });
}

void embed::force_threads(flowjit_options* options, size_t morsel_rows) {
  change(options, [&] { options->forced_morsel_rows = morsel_rows; });
}

void embed::shape_results(flowjit_options* options, ResultShapes shapes) {
  change(options, [&] { options->result_shapes = std::move(shapes); });
}
