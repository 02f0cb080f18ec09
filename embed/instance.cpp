// The C functions of an instance. They keep calls apart, and remember a failure that ends the run.

#include <algorithm>
#include <atomic>

#include "embed/run.h"
#include "flowjit/frames.h"

using namespace flowjit;
using namespace flowjit::embed;

struct flowjit_instance {
  std::shared_ptr<const Program> program;
  std::optional<Workers> workers;
  RunSettings settings;
  std::unique_ptr<Run> run;
  std::optional<Failure> failure;
  mutable std::atomic<bool> in_call = false;

  std::unique_ptr<StatsReport> stats;
  std::optional<Reject> reject;
  flowjit_reject reject_info{};
};

namespace {

class Turn {
 public:
  explicit Turn(const flowjit_instance* instance) : instance_(instance) {
    require(instance != nullptr, "the instance is null");
    require(!instance->in_call.exchange(true, std::memory_order_acquire),
            "the instance is in another call, on another thread or from its own callback");
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() { instance_->in_call.store(false, std::memory_order_release); }

 private:
  const flowjit_instance* instance_;
};

// For catch blocks.
[[noreturn]] void end_run(flowjit_instance& instance) {
  Failure failure;
  try {
    throw;
  } catch (const RunError& error) {
    failure = instance.run->row_failure(error.origin, error.span, error.what());
  } catch (...) {
    failure = current_failure();
  }
  if (failure.status != FLOWJIT_MISUSE) {
    instance.failure = failure;
    // The rows made before the failure are results like any others.
    if (failure.status != FLOWJIT_STOPPED) instance.run->results().deliver();
  }
  throw std::move(failure);
}

template <typename Action>
flowjit_status drive(flowjit_instance* instance, flowjit_error** error, Action action) {
  return guarded(error, [&] {
    const Turn turn(instance);
    if (instance->failure) throw Failure(*instance->failure);
    try {
      action(*instance->run);
      instance->run->results().deliver();
    } catch (...) {
      end_run(*instance);
    }
    instance->run->report_refusal();
  });
}

// For calls that have no status: whatever goes wrong gives `answer`.
template <typename Answer, typename Question>
Answer ask(const flowjit_instance* instance, Answer answer, Question question) {
  guarded(nullptr, [&] {
    const Turn turn(instance);
    answer = question();
  });
  return answer;
}

// Rounded up, so that a host which wakes then is not early.
int64_t next_deadline(const flowjit_instance* instance, Precision unit) {
  return ask(instance, kAfterAll, [&] {
    const int64_t deadline =
        instance->failure ? kAfterAll : instance->run->merger().next_deadline();
    return deadline == kAfterAll
               ? deadline
               : saturated(-Int128{convert_time(-deadline, instance->run->precision(), unit)});
  });
}

void require_same_query(const Program& ours, const Program& wider) {
  require(canonical_form(ours.written_query()) == canonical_form(wider.written_query()),
          "the wider program has another query or other params");
  const auto name = [](const flowjit_output* output) { return std::string_view(output->name); };
  require(std::ranges::equal(std::span(ours.info().outputs, ours.info().output_count),
                             std::span(wider.info().outputs, wider.info().output_count), {}, name,
                             name),
          "the wider program has other outputs");
  require(ours.is_interpreted() == wider.is_interpreted() &&
              ours.survives_bad_rows() == wider.survives_bad_rows(),
          "the wider program was compiled with other settings");
}

}  // namespace

flowjit_status flowjit_start(const flowjit_program* program, const flowjit_options* options,
                             flowjit_instance** instance, flowjit_error** error) {
  return guarded(error, [&] {
    require(instance != nullptr, "there is no place for the instance");
    *instance = nullptr;
    require(program != nullptr, "the program is null");
    const flowjit_options& chosen = read_options(options);
    require(!chosen.is_on(FLOWJIT_SORT_INPUTS) || !chosen.is_on(FLOWJIT_HOST_WATERMARK),
            "inputs cannot be sorted when the host moves the watermark");
    auto made = std::make_unique<flowjit_instance>();
    made->program = program->program;
    Threading threading{chosen.lent_workers,
                        static_cast<size_t>(chosen.settings[FLOWJIT_EXPECTED_ROWS]),
                        chosen.forced_morsel_rows};
    if (threading.workers == nullptr && chosen.settings[FLOWJIT_THREADS] != 1)
      threading.workers = &made->workers.emplace(chosen.settings[FLOWJIT_THREADS]);
    made->settings = {chosen.is_on(FLOWJIT_KEEP_REJECTS),
                      chosen.is_on(FLOWJIT_SORT_INPUTS),
                      chosen.is_on(FLOWJIT_HOST_WATERMARK),
                      static_cast<size_t>(chosen.settings[FLOWJIT_MEMORY_LIMIT]),
                      threading,
                      std::clamp<size_t>(chosen.settings[FLOWJIT_BATCH_ROWS],
                                         BatchBuilder::kBatchRows, size_t{1} << 31)};
    made->run = std::make_unique<Run>(*made->program, made->settings);
    *instance = made.release();
  });
}

void flowjit_instance_free(flowjit_instance* instance) {
  // From its own callback, a leak is the lesser harm.
  if (instance != nullptr && !instance->in_call) delete instance;
}

flowjit_status flowjit_set_partitions(flowjit_instance* instance, size_t input, size_t count,
                                      flowjit_error** error) {
  return drive(instance, error, [&](Run& run) { run.set_partitions(input, count); });
}

flowjit_status flowjit_push(flowjit_instance* instance, size_t input, size_t partition,
                            const ArrowSchema* schema, const ArrowArray* batch,
                            const int64_t* labels, flowjit_error** error) {
  return drive(instance, error,
               [&](Run& run) { run.push(input, partition, schema, batch, labels); });
}

flowjit_status flowjit_push_rows(flowjit_instance* instance, size_t input, size_t partition,
                                 const flowjit_value* values, size_t column_count, size_t row_count,
                                 flowjit_error** error) {
  return drive(instance, error,
               [&](Run& run) { run.push(input, partition, values, column_count, row_count); });
}

flowjit_status flowjit_finish(flowjit_instance* instance, size_t input, size_t partition,
                              flowjit_error** error) {
  return drive(instance, error, [&](Run& run) { run.finish(input, partition); });
}

flowjit_demand flowjit_input_demand(const flowjit_instance* instance, size_t input,
                                    size_t partition) {
  return ask(instance, FLOWJIT_FINISHED, [&] {
    return instance->failure ? FLOWJIT_FINISHED : instance->run->demand(input, partition);
  });
}

flowjit_status flowjit_advance_clock(flowjit_instance* instance, int64_t now,
                                     flowjit_error** error) {
  return drive(instance, error,
               [&](Run& run) { run.advance_clock(convert_time(now, kMicros, run.precision())); });
}

flowjit_status flowjit_advance_clock_ns(flowjit_instance* instance, int64_t now,
                                        flowjit_error** error) {
  return drive(instance, error,
               [&](Run& run) { run.advance_clock(convert_time(now, kNanos, run.precision())); });
}

int64_t flowjit_next_deadline(const flowjit_instance* instance) {
  return next_deadline(instance, kMicros);
}

int64_t flowjit_next_deadline_ns(const flowjit_instance* instance) {
  return next_deadline(instance, kNanos);
}

flowjit_status flowjit_advance_watermark(flowjit_instance* instance, size_t input,
                                         int64_t watermark, flowjit_error** error) {
  return drive(instance, error, [&](Run& run) {
    run.advance_watermark(input, convert_time(watermark, kMicros, run.precision()));
  });
}

flowjit_status flowjit_advance_watermark_ns(flowjit_instance* instance, size_t input,
                                            int64_t watermark, flowjit_error** error) {
  return drive(instance, error, [&](Run& run) {
    run.advance_watermark(input, convert_time(watermark, kNanos, run.precision()));
  });
}

bool flowjit_pull(flowjit_instance* instance, size_t output, ArrowArray* batch) {
  return ask(instance, false, [&] {
    return batch != nullptr && output < instance->program->outputs().size() &&
           instance->run->results().pull(output, *batch);
  });
}

void flowjit_set_receiver(flowjit_instance* instance, flowjit_receiver receiver, void* user) {
  if (instance != nullptr) instance->settings.receiver = {receiver, user};
}

const flowjit_reject* flowjit_pull_reject(flowjit_instance* instance) {
  return ask<const flowjit_reject*>(instance, nullptr, [&]() -> const flowjit_reject* {
    instance->reject = instance->run->pull_reject();
    if (!instance->reject) return nullptr;
    const auto& [origin, reason] = *instance->reject;
    instance->reject_info = {origin.known() ? origin.input() : FLOWJIT_NONE,
                             origin.known() ? origin.label() : 0, reason.c_str()};
    return &instance->reject_info;
  });
}

int flowjit_news(const flowjit_instance* instance) {
  constexpr int kAny = FLOWJIT_HAS_LATE_NOTICE | FLOWJIT_HAS_TIME_NOTICE | FLOWJIT_HAS_REJECTS;
  return ask(instance, kAny, [&] { return instance->failure ? kAny : instance->run->news(); });
}

const flowjit_stats* flowjit_get_stats(flowjit_instance* instance) {
  return ask<const flowjit_stats*>(instance, nullptr, [&] {
    instance->stats = std::make_unique<StatsReport>();
    instance->run->report(*instance->stats, !instance->failure);
    return &instance->stats->stats;
  });
}

flowjit_status flowjit_snapshot(flowjit_instance* instance, flowjit_text* bytes,
                                flowjit_error** error) {
  return guarded(error, [&] {
    const Turn turn(instance);
    require(bytes != nullptr, "there is no place for the snapshot");
    if (instance->failure) throw Failure(*instance->failure);
    // Unlike a string, this grows without being copied.
    Buffer<char> buffer;
    size_t size = 0;
    snapshot::Writer writer([&](std::string_view piece) {
      size += piece.copy(buffer.reserve(size + piece.size()) + size, piece.size());
    });
    instance->run->save(writer);
    const std::string header = writer.finish();
    header.copy(buffer.data(), header.size());
    *bytes = {std::move(buffer).release(), size};
  });
}

flowjit_status flowjit_restore(flowjit_instance* instance, flowjit_text snapshot,
                               flowjit_error** error) {
  return flowjit_restore_with(instance, snapshot, nullptr, nullptr, error);
}

flowjit_status flowjit_restore_with(flowjit_instance* instance, flowjit_text snapshot,
                                    const flowjit_options* options, flowjit_text* report,
                                    flowjit_error** error) {
  return guarded(error, [&] {
    const Turn turn(instance);
    require(!instance->run->has_taken_rows(),
            "only an instance that has taken no rows can restore");
    const flowjit_options& chosen = read_options(options);
    require(chosen.discard.empty() || chosen.is_on(FLOWJIT_UPGRADE),
            "only an upgrade can discard a stage's state");
    std::string lines;
    instance->run = Run::restore(*instance->program, instance->settings, view_of(snapshot),
                                 {chosen.is_on(FLOWJIT_UPGRADE), chosen.discard}, lines);
    instance->failure.reset();
    if (report != nullptr) *report = give_text(lines);
  });
}

flowjit_status flowjit_widen(flowjit_instance* instance, const flowjit_program* wider,
                             flowjit_error** error) {
  return guarded(error, [&] {
    const Turn turn(instance);
    require(wider != nullptr, "the program is null");
    if (instance->failure) throw Failure(*instance->failure);
    require_same_query(*instance->program, *wider->program);
    instance->run = instance->run->widened(*wider->program, instance->settings);
    instance->program = wider->program;
  });
}

flowjit_status embed::write_snapshot(flowjit_instance* instance, const ByteWriter::Sink& sink,
                                     std::string& header, flowjit_error** error) {
  return guarded(error, [&] {
    const Turn turn(instance);
    if (instance->failure) throw Failure(*instance->failure);
    snapshot::Writer writer(sink);
    instance->run->save(writer);
    header = writer.finish();
  });
}

void embed::set_tracer(flowjit_instance* instance, const Tracer& tracer) {
  instance->settings.tracer = tracer;
}

void embed::set_row_namer(flowjit_instance* instance, const RowNamer& namer) {
  instance->settings.row_namer = namer;
}

void embed::report_silences(flowjit_instance* instance, size_t input,
                            std::span<const std::optional<Silence>> silences) {
  instance->run->merger().report_silences(input, silences);
}

bool embed::holds_others_back(flowjit_instance* instance, size_t input, size_t partition) {
  const Merger& merger = instance->run->merger();
  return partition < merger.partitions(input) && merger.holds_others_back(input, partition);
}
