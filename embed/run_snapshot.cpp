// How a Run saves and restores what surrounds its engine.

#include <fmt/format.h>

#include "embed/run.h"

namespace flowjit::embed {
namespace {

using snapshot::Contents;
using snapshot::Part;

void check_setting(const Part& run, std::string_view name, bool ours, std::string_view text) {
  if ((run.number(name) != 0) == ours) return;
  throw SnapshotError(fmt::format("the snapshot was taken {} {}", ours ? "without" : "with", text));
}

// Calls `visit` with each saved input's part, and its number now or -1.
void for_each_feed(const Contents& saved, std::span<const int64_t> numbers,
                   const std::function<void(const Part&, int64_t)>& visit) {
  size_t next = 0;
  for (const Part& part : saved.parts) {
    if (part.kind != "feed") continue;
    snapshot::expect(next < numbers.size());
    visit(part, numbers[next++]);
  }
}

// Of the rows that wait for their turn. Returns whether any lack a column.
bool report_waiting_rows(const Program& program, const Contents& saved, std::string& report) {
  bool lack_columns = false;
  for_each_feed(saved, match_inputs(saved, program.plan()), [&](const Part& part, int64_t input) {
    const std::string name = part.identity.empty() ? "the input" : part.identity;
    if (input < 0) {
      report += fmt::format("drops {}{}\n", name,
                            part.has_records() ? ", and its rows that wait for their turn" : "");
      return;
    }
    for (const std::string& column :
         RowRecords(program.inputs()[input].held_columns(), true).lacking(part)) {
      if (run_part(saved).number("sorts") != 0) {
        throw SnapshotError(fmt::format(
            "the rows of {} that wait to be sorted lack the column `{}`\nhint: start again", name,
            column));
      }
      report += fmt::format(
          "adds the column `{}`, which is null in the rows of {} that wait for their turn\n",
          column, name);
      lack_columns = true;
    }
  });
  return lack_columns;
}

}  // namespace

void Run::note_snapshot() {
  saved_watermark_ = kBeforeAll;
  for (const plan::Input& input : program_.plan().inputs) {
    if (!input.time_stage) continue;
    const int64_t watermark = engine_->progress(*input.time_stage).watermark;
    if (watermark != kAfterAll) saved_watermark_ = std::max(*saved_watermark_, watermark);
  }
}

void Run::save(snapshot::Writer& writer) {
  engine_->save(writer);
  save_surroundings(writer);
  note_snapshot();
}

void Run::save_surroundings(snapshot::Writer& writer) {
  Part& run = writer.begin_part(run_heading(program_));
  run.numbers = {{"rejected", {rejected_rows_}},
                 {"dropped", {dropped_late_rows_}},
                 {"diverted", {diverted_late_rows_}},
                 {"lag needed", {lag_needed_}},
                 {"clock", {merger_.clock()}},
                 {"sorts", {settings_.sort_inputs}},
                 {"host watermark", {settings_.host_watermark}}};
  leaps_.save(run);
  const state::Layout layout = reject_layout();
  std::vector<std::byte> record(layout.size());
  const auto reject_at = [&](size_t index) {
    layout.fields()[0].in(record.data()) = rejects_[index].origin.bits;
    layout.fields()[1].lend(record.data(), Datum::of_text(rejects_[index].reason));
    return record.data();
  };
  writer.begin_section("rejects", layout);
  writer.write({rejects_.size(), reject_at});

  for (size_t input = 0; input < inputs_.size(); ++input) {
    Part& feed = writer.begin_part({"feed", program_.inputs()[input].name});
    feed.numbers["rows"] = {inputs_[input].rows};
    inputs_[input].importer.save(feed);
    merger_.save(input, writer);
  }
  results_.save(writer);
}

void Run::restore_surroundings(const Contents& saved, const snapshot::Conversion& conversion,
                               Change change, const plan::InputSet& read_again,
                               const std::function<void()>& restore_engine) {
  const snapshot::Reader run{saved, run_part(saved), conversion};
  rejected_rows_ = run.count("rejected");
  dropped_late_rows_ = run.count("dropped");
  diverted_late_rows_ = run.count("diverted");
  lag_needed_ =
      saturated(Int128{std::max<int64_t>(run.part.number("lag needed"), 0)} * conversion.ticks);
  if (change != Change::Edit && conversion.ticks == 1) leaps_.restore(run.part, program_.plan());
  const state::Layout layout = reject_layout();
  state::Meter meter;
  state::RecordPool rejects(layout, meter);
  run.read("rejects", layout, meter, [&](const snapshot::Reader::Record& reject) {
    std::byte* const record = rejects.at(rejects.create());
    reject.load(record);
    rejects_.push_back({{layout.fields()[0].in(record)},
                        std::string(layout.fields()[1].read(record).text.view())});
  });

  results_.restore(saved, conversion);
  restore_engine();
  for_each_feed(saved, conversion.inputs, [&](const Part& part, int64_t input) {
    if (input < 0 || read_again[input]) return;
    const snapshot::Reader feed{saved, part, conversion};
    inputs_[input].rows = feed.count("rows");
    snapshot::expect(inputs_[input].rows >> (Origin::kLabelBits - 1) == 0);
    inputs_[input].importer.restore(feed);
    merger_.restore(input, feed);
  });
  merger_.go_on(run.time("clock"), change == Change::Edit);
  results_.flush();
}

std::unique_ptr<Run> Run::resume(const Program& program, const RunSettings& settings,
                                 const Contents& saved, Change change,
                                 const std::set<StageId>& discard, std::string& report) {
  std::string waiting;
  int64_t unknown_until = kBeforeAll;
  if (change == Change::Edit && report_waiting_rows(program, saved, waiting)) {
    for (const Part& part : saved.parts)
      unknown_until = std::max(unknown_until, part.number("latest held", kBeforeAll));
  }
  const Resumer resumer(saved, {program.checked_plan(), program.plan(), program.jit_options(),
                                program.query().wording, change, discard, unknown_until});
  auto run = std::make_unique<Run>(program, settings, resumer.compile());
  run->restore_surroundings(saved, resumer.conversion(), change, resumer.tables_to_read(),
                            [&] { resumer.restore(*run->engine_); });
  run->note_snapshot();
  report = resumer.report() + waiting;
  return run;
}

std::unique_ptr<Run> Run::restore(const Program& program, const RunSettings& settings,
                                  std::string_view bytes, const RestoreOptions& options,
                                  std::string& report) {
  if (program.is_interpreted())
    throw SnapshotError("the interpreter has no snapshots: use the compiled engine");
  const Contents saved = open_snapshot(bytes, &program.query(), program.functions());
  const Wording& wording = program.query().wording;
  check_setting(run_part(saved), "sorts", settings.sort_inputs,
                fmt::format("its inputs sorted ({})", wording.sort_inputs));
  check_setting(run_part(saved), "host watermark", settings.host_watermark, "the host's watermark");

  const std::string change = difference(run_part(saved), run_heading(program));
  if (options.upgrade || change.empty()) {
    const bool is_edit = !change.empty() || !options.discard.empty();
    return resume(program, settings, saved, is_edit ? Change::Edit : Change::None, options.discard,
                  report);
  }
  try {
    resume(program, settings, saved, Change::Edit, {}, report);
  } catch (const SnapshotError& refusal) {
    throw SnapshotError(
        fmt::format("{}\n{} alone would not work: {}", change, wording.upgrade, refusal.what()));
  }
  throw SnapshotError(fmt::format("{}\nhint: {} would work, and go on from the saved state", change,
                                  wording.upgrade));
}

std::unique_ptr<Run> Run::widened(const Program& program, const RunSettings& settings) {
  const std::string state =
      program_.is_interpreted()
          ? ""
          : snapshot::in_memory([&](snapshot::Writer& writer) { engine_->save(writer); });
  const std::string surroundings =
      snapshot::in_memory([&](snapshot::Writer& writer) { save_surroundings(writer); });
  snapshot::Conversion conversion{
      program.plan().zone, program.precision().microsecond() / precision().microsecond(), {}, true};
  while (conversion.inputs.size() < inputs_.size())
    conversion.inputs.push_back(std::ssize(conversion.inputs));

  const Contents contents = state.empty() ? Contents() : snapshot::read_contents(state);
  std::optional<Resumer> resumer;
  if (!state.empty()) {
    resumer.emplace(contents,
                    Resumer::Request{program.checked_plan(), program.plan(), program.jit_options(),
                                     program.query().wording, Change::Widening});
  }
  auto run = std::make_unique<Run>(program, settings, resumer ? resumer->compile() : nullptr);
  run->restore_surroundings(
      snapshot::read_contents(surroundings), conversion, Change::Widening, {},
      [&] { resumer ? resumer->restore(*run->engine_) : run->engine_->continue_from(*engine_); });
  if (saved_watermark_) run->saved_watermark_ = conversion.watermark(*saved_watermark_);
  return run;
}

}  // namespace flowjit::embed
