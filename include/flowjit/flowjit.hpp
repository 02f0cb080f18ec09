// The C++ interface of flowjit: a thin wrapper of flowjit.h, which documents each call.
#pragma once

#include <algorithm>
#include <array>
#include <exception>
#include <functional>

#include "flowjit.h"
#include "values.hpp"

namespace flowjit {
inline namespace v1 {

class Error : public std::runtime_error {
 public:
  explicit Error(flowjit_error* owned)
      : std::runtime_error(owned->text), error_(owned, flowjit_error_free) {}

  flowjit_status status() const { return error_->status; }
  const flowjit_error& info() const { return *error_; }
  std::span<const flowjit_diagnostic* const> diagnostics() const {
    return {error_->diagnostics, error_->diagnostic_count};
  }

 private:
  std::shared_ptr<flowjit_error> error_;
};

namespace wrapper {

template <typename Function, typename... Arguments>
void call(Function function, Arguments... arguments) {
  flowjit_error* error = nullptr;
  if (function(arguments..., &error) != FLOWJIT_OK) throw Error(error);
}

inline flowjit_text text_of(std::string_view text) { return {text.data(), text.size()}; }

inline std::string take(flowjit_text& text) {
  const std::unique_ptr<flowjit_text, void (*)(flowjit_text*)> owner(&text, flowjit_text_free);
  return {text.data, text.size};
}

}  // namespace wrapper

struct Import {
  std::string name;
  std::string text;
};

// One object can serve Query, Program and Instance: each reads its own options.
class Options {
 public:
  // Takes the importing file's name and the path, and throws if there is no such file.
  using Importer = std::function<Import(const std::string& from, const std::string& path)>;

  Options() {
    wording(FLOWJIT_SAY_SORT_INPUTS, "Options::set(FLOWJIT_SORT_INPUTS)");
    wording(FLOWJIT_SAY_PARAM, R"(Options::param("NAME", VALUE))");
  }

  Options& wording(flowjit_wording option, const std::string& text) {
    flowjit_options_set_wording(handle(), option, text.c_str());
    return *this;
  }
  Options& file_name(const std::string& name) {
    flowjit_options_set_file_name(handle(), name.c_str());
    return *this;
  }
  Options& param(const std::string& name, const std::string& value) {
    flowjit_options_set_param(handle(), name.c_str(), value.c_str());
    return *this;
  }
  Options& importer(Importer importer) {
    importing_ = std::make_unique<Importing>(Importing{std::move(importer), {}});
    flowjit_options_set_importer(handle(), import_file, importing_.get());
    return *this;
  }
  // The types come from the callable's signature. If it throws, the row is a bad row.
  template <typename Callable>
  Options& function(const std::string& name, Callable callable) {
    return add_function(name, std::function(std::move(callable)));
  }

  Options& schema(const ArrowSchema& schema, const std::string& input = {}) {
    flowjit_options_set_schema(handle(), input.c_str(), &schema);
    return *this;
  }
  template <typename Struct, typename... Members>
  Options& schema(const Fields<Struct, Members...>& fields, const std::string& input = {}) {
    std::apply([&](auto... each) { (column(each.name, wrapper::type_of<Members>(), input), ...); },
               fields.list);
    return *this;
  }
  Options& column(const std::string& name, flowjit_type type, const std::string& input = {}) {
    flowjit_options_add_column(handle(), input.c_str(), name.c_str(), type);
    return *this;
  }
  Options& schemas_from_snapshot(std::string_view snapshot) {
    flowjit_options_set_schemas_from_snapshot(handle(), wrapper::text_of(snapshot));
    return *this;
  }
  // For Instance::restore: the program may differ, and these stages lose their state.
  Options& upgrade(const std::vector<uint32_t>& discard = {}) {
    for (const uint32_t stage : discard) flowjit_options_discard(handle(), stage);
    return set(FLOWJIT_UPGRADE);
  }
  Options& output(const std::string& name) {
    flowjit_options_add_output(handle(), name.c_str());
    return *this;
  }
  Options& set(flowjit_setting setting, int64_t value = 1) {
    flowjit_options_set(handle(), setting, value);
    if (setting == FLOWJIT_THREADS) has_threads_ = value != 1;
    return *this;
  }
  // Otherwise an Instance whose program reads the clock tells it the system's at each push.
  Options& manual_clock() {
    manual_clock_ = true;
    return *this;
  }

  flowjit_options* handle() const { return handle_.get(); }

 private:
  friend class Instance;

  struct Importing {
    Importer importer;
    Import last;
  };

  static bool import_file(void* user, const char* from, const char* path, flowjit_text* name,
                          flowjit_text* text) {
    auto& [importer, last] = *static_cast<Importing*>(user);
    bool found = true;
    try {
      last = importer(from, path);
    } catch (const std::exception& error) {
      last.text = error.what();
      found = false;
    }
    *name = wrapper::text_of(last.name);
    *text = wrapper::text_of(last.text);
    return found;
  }

  template <typename Result, typename... Parameters>
  Options& add_function(const std::string& name, std::function<Result(Parameters...)> callable) {
    using Callable = decltype(callable);
    const auto invoke = [](void* user, const flowjit_value* arguments, flowjit_value* result) {
      thread_local std::decay_t<Result> kept;
      thread_local std::string failure;
      try {
        kept = [&]<size_t... Index>(std::index_sequence<Index...>) {
          return (*static_cast<Callable*>(user))(
              wrapper::from_value<std::decay_t<Parameters>>(arguments[Index])...);
        }(std::index_sequence_for<Parameters...>());
        *result = wrapper::to_value(kept, true);
        return true;
      } catch (const std::exception& error) {
        *result = wrapper::to_value(failure = error.what(), false);
        return false;
      }
    };
    const std::array<flowjit_type, sizeof...(Parameters)> types{
        wrapper::type_of<std::decay_t<Parameters>>(true)...};
    flowjit_options_add_function(handle(), name.c_str(), types.data(), types.size(),
                                 wrapper::type_of<std::decay_t<Result>>(), invoke,
                                 new Callable(std::move(callable)),
                                 [](void* user) { delete static_cast<Callable*>(user); });
    return *this;
  }

  std::unique_ptr<flowjit_options, void (*)(flowjit_options*)> handle_{flowjit_options_new(),
                                                                       flowjit_options_free};
  std::unique_ptr<Importing> importing_;
  bool manual_clock_ = false;
  bool has_threads_ = false;
};

// Cheap to copy.
class Query {
 public:
  explicit Query(std::string_view text, const Options& options = {}) {
    flowjit_query* query = nullptr;
    wrapper::call(flowjit_parse, wrapper::text_of(text), options.handle(), &query);
    handle_.reset(query, flowjit_query_free);
  }

  const flowjit_query_info& info() const { return *flowjit_query_describe(handle()); }
  std::span<const flowjit_input* const> inputs() const {
    return {info().inputs, info().input_count};
  }
  std::span<const char* const> streams() const { return {info().streams, info().stream_count}; }
  std::span<const char* const> mentions() const { return {info().mentions, info().mention_count}; }

  // Returns every error and warning. The status is FLOWJIT_OK if there are only warnings.
  Error check(const Options& options = {}) const {
    flowjit_error* report = nullptr;
    flowjit_check(handle(), options.handle(), &report);
    return Error(report);
  }

  const flowjit_query* handle() const { return handle_.get(); }

 private:
  std::shared_ptr<flowjit_query> handle_;
};

// Cheap to copy.
class Program {
 public:
  explicit Program(const Query& query, const Options& options = {}) {
    flowjit_program* program = nullptr;
    wrapper::call(flowjit_compile, query.handle(), options.handle(), &program);
    handle_.reset(program, flowjit_program_free);
  }
  explicit Program(std::string_view text, const Options& options = {})
      : Program(Query(text, options), options) {}

  const flowjit_program_info& info() const { return *flowjit_program_describe(handle()); }
  std::span<const flowjit_input* const> inputs() const {
    return {info().inputs, info().input_count};
  }
  std::span<const flowjit_output* const> outputs() const {
    return {info().outputs, info().output_count};
  }
  std::span<const flowjit_diagnostic* const> warnings() const {
    return {info().warnings, info().warning_count};
  }
  size_t input(std::string_view name) const {
    for (size_t index = 0; index < inputs().size(); ++index) {
      if (name == inputs()[index]->name) return index;
    }
    throw std::out_of_range("the query has no input " + std::string(name));
  }

  // The caller releases it.
  ArrowSchema output_schema(size_t output = 0) const {
    ArrowSchema schema{};
    wrapper::call(flowjit_output_schema, handle(), output, &schema);
    return schema;
  }
  std::string explain(flowjit_listing listing) const {
    flowjit_text text{};
    wrapper::call(flowjit_explain, handle(), listing, &text);
    return wrapper::take(text);
  }

  const flowjit_program* handle() const { return handle_.get(); }

 private:
  friend class Instance;
  std::shared_ptr<flowjit_program> handle_;
};

// Where rows go in.
struct Inlet {
  size_t input = 0;
  size_t partition = 0;
};

class Instance {
 public:
  explicit Instance(const Program& program, const Options& options = {})
      : receiving_(new Receiving{program.handle_, {}, {}}),
        system_clock_(program.info().reads_clock && !options.manual_clock_),
        nanos_(program.info().counts_nanoseconds),
        has_threads_(options.has_threads_) {
    flowjit_instance* instance = nullptr;
    wrapper::call(flowjit_start, program.handle(), options.handle(), &instance);
    handle_.reset(instance);
  }

  // What the receiver throws stops the run, and comes out of the call that made the rows.
  void on_result(std::function<void(Rows)> receiver) {
    receiving_->receiver = std::move(receiver);
    flowjit_set_receiver(handle(), receiving_->receiver ? receive : nullptr, receiving_.get());
  }
  std::optional<Rows> pull(size_t output = 0) {
    ArrowArray array{};
    if (!flowjit_pull(handle(), output, &array)) return std::nullopt;
    return Rows(receiving_->program, output, array);
  }
  const flowjit_reject* pull_reject() { return flowjit_pull_reject(handle()); }

  void push(const ArrowSchema& schema, const ArrowArray& batch, Inlet to = {},
            const int64_t* labels = nullptr) {
    tick();
    drive(flowjit_push, to.input, to.partition, &schema, &batch, labels);
  }
  // A value for each of the input's columns.
  template <typename... Values>
  void push_row(Inlet to, const Values&... values) {
    const std::array<flowjit_value, sizeof...(Values)> row{wrapper::to_value(values, nanos_)...};
    tick();
    drive(flowjit_push_rows, to.input, to.partition, row.data(), row.size(), size_t{1});
  }
  template <typename... Values>
  void push_row(const Values&... values) {
    push_row(Inlet{}, values...);
  }
  // `fields` are in the order of the input's columns, as they are after Options::schema(fields).
  template <typename Struct, typename... Members>
  void push(const Fields<Struct, Members...>& fields,
            std::span<const std::type_identity_t<Struct>> rows, Inlet to = {}) {
    constexpr size_t kFewRows = 1024 / sizeof...(Members) + 1;
    constexpr size_t kRowsForThreads = 16384;
    std::array<flowjit_value, kFewRows * sizeof...(Members)> few;
    const size_t most = std::min(rows.size(), has_threads_ ? kRowsForThreads : kFewRows);
    std::vector<flowjit_value> many(most > kFewRows ? most * sizeof...(Members) : 0);
    const auto values = many.empty() ? std::span<flowjit_value>(few) : std::span(many);
    tick();
    for (size_t done = 0; done < rows.size(); done += most) {
      const auto chunk = rows.subspan(done, std::min(rows.size() - done, most));
      flowjit_value* next = values.data();
      for (const Struct& row : chunk) {
        std::apply(
            [&](auto... each) { ((*next++ = wrapper::to_value(row.*each.member, nanos_)), ...); },
            fields.list);
      }
      drive(flowjit_push_rows, to.input, to.partition, values.data(), sizeof...(Members),
            chunk.size());
    }
  }
  void finish(size_t input = FLOWJIT_ALL, size_t partition = FLOWJIT_ALL) {
    tick();
    drive(flowjit_finish, input, partition);
  }

  void set_partitions(size_t input, size_t count) { drive(flowjit_set_partitions, input, count); }
  flowjit_demand demand(Inlet of = {}) const {
    return flowjit_input_demand(handle(), of.input, of.partition);
  }

  void advance_clock(Timestamp now = system_now()) {
    drive(flowjit_advance_clock, now.time_since_epoch().count());
  }
  void advance_clock_ns(NanoTimestamp now) {
    drive(flowjit_advance_clock_ns, now.time_since_epoch().count());
  }
  std::optional<Timestamp> next_deadline() const {
    const int64_t deadline = flowjit_next_deadline(handle());
    return deadline == FLOWJIT_NEVER ? std::nullopt : std::optional(Timestamp(Duration(deadline)));
  }
  void advance_watermark_ns(NanoTimestamp watermark, size_t input = FLOWJIT_ALL) {
    drive(flowjit_advance_watermark_ns, input, watermark.time_since_epoch().count());
  }
  void advance_watermark(Timestamp watermark, size_t input = FLOWJIT_ALL) {
    drive(flowjit_advance_watermark, input, watermark.time_since_epoch().count());
  }

  // They last until this is next called.
  const flowjit_stats& stats() {
    const flowjit_stats* stats = flowjit_get_stats(handle());
    if (stats == nullptr) throw std::logic_error("the instance has no stats while in a call");
    return *stats;
  }
  std::string snapshot() {
    flowjit_text bytes{};
    drive(flowjit_snapshot, &bytes);
    return wrapper::take(bytes);
  }
  // Gives a line for each thing that is kept, added or dropped.
  std::string restore(std::string_view snapshot, const Options& options = {}) {
    flowjit_text report{};
    drive(flowjit_restore_with, wrapper::text_of(snapshot), options.handle(), &report);
    return wrapper::take(report);
  }
  // Rows that have been taken keep their types.
  void widen(const Program& wider) {
    drive(flowjit_widen, wider.handle());
    receiving_->program = wider.handle_;
    nanos_ = wider.info().counts_nanoseconds;
  }

  flowjit_instance* handle() const { return handle_.get(); }

 private:
  struct Receiving {
    std::shared_ptr<const flowjit_program> program;
    std::function<void(Rows)> receiver;
    std::exception_ptr thrown;
  };

  static Timestamp system_now() {
    return std::chrono::floor<Duration>(std::chrono::system_clock::now());
  }
  void tick() {
    if (system_clock_) advance_clock();
  }

  static bool receive(void* user, size_t output, ArrowArray* batch) {
    auto& receiving = *static_cast<Receiving*>(user);
    try {
      receiving.receiver(Rows(receiving.program, output, *batch));
      return true;
    } catch (...) {
      receiving.thrown = std::current_exception();
      return false;
    }
  }

  template <typename Function, typename... Arguments>
  void drive(Function function, Arguments... arguments) {
    flowjit_error* error = nullptr;
    if (function(handle(), arguments..., &error) == FLOWJIT_OK) return;
    if (receiving_ && receiving_->thrown) {
      flowjit_error_free(error);
      std::rethrow_exception(std::exchange(receiving_->thrown, nullptr));
    }
    throw Error(error);
  }

  std::unique_ptr<Receiving> receiving_;
  std::unique_ptr<flowjit_instance, void (*)(flowjit_instance*)> handle_{nullptr,
                                                                         flowjit_instance_free};
  bool system_clock_;
  bool nanos_;
  bool has_threads_;
};

}  // namespace v1
}  // namespace flowjit
