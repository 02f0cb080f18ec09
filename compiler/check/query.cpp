#include "compiler/check/query.h"

#include <algorithm>
#include <set>

#include "compiler/check/expressions.h"
#include "compiler/check/outline.h"
#include "compiler/syntax/parse.h"
#include "compiler/syntax/text.h"

namespace flowjit {
namespace check {
namespace {

using syntax::DeclarationKind;

constexpr size_t kMaxFiles = 100;

// Parses the query and what it imports, each file once.
class Loader {
 public:
  Loader(const QueryText& text, SourceSet& sources, Program& program,
         std::vector<Diagnostic>& diagnostics)
      : text_(text), sources_(sources), program_(program), diagnostics_(diagnostics) {}

  void load() {
    const auto span = syntax::add_source(sources_, text_.file_name, text_.text, diagnostics_);
    sources_.add("stdlib", std::string(stdlib_text()));
    seen_.insert(text_.file_name);
    const syntax::File& file = parse(span);
    const syntax::Test* test =
        text_.test && *text_.test < file.tests.size() ? &file.tests[*text_.test] : nullptr;
    const syntax::Step* own = nullptr;
    for (size_t i = 0; test != nullptr && i < test->steps.size(); ++i) {
      if (test->steps[i].word.text == "query") own = &test->steps[i];
    }
    add(file.parts);
    if (own != nullptr) {
      std::erase_if(program_.parts, [](const syntax::Part* part) {
        return part->stage || part->declaration->kind == DeclarationKind::Input ||
               part->declaration->kind == DeclarationKind::Table;
      });
      add(own->parts);
    }
    program_.test = test;
  }

 private:
  const syntax::File& parse(std::optional<Span> span) {
    return program_.files->emplace_back(span ? syntax::parse(sources_, *span, diagnostics_).file
                                             : syntax::File{});
  }

  void add(const std::vector<syntax::Part>& parts) {
    for (const syntax::Part& part : parts) {
      if (part.stage && part.stage->span.file != 0) {
        return fail(part.stage->span, "an imported file can hold only declarations",
                    "move its stages to the query");
      }
      program_.parts.push_back(&part);
      if (part.declaration && part.declaration->kind == DeclarationKind::Import)
        import(part.declaration->name);
    }
  }

  void import(const syntax::Name& path) {
    if (!text_.resolve_import)
      return fail(path.span, "files cannot be imported here", "put their text in the query");
    const ImportedFile file = text_.resolve_import(path.text, sources_.name(path.span.file));
    if (!file.error.empty()) {
      return fail(path.span, fmt::format("cannot import \"{}\": {}", path.text, file.error),
                  "the path starts from the folder of the file that imports it");
    }
    if (!seen_.insert(file.name).second) return;
    if (seen_.size() > kMaxFiles)
      return fail(path.span, fmt::format("a query can have at most {} files", kMaxFiles), "");
    add(parse(syntax::add_source(sources_, file.name, file.text, diagnostics_)).parts);
  }

  void fail(Span span, std::string message, std::string hint) {
    diagnostics_.push_back(
        {Kind::Import, Severity::Error, span, std::move(message), std::move(hint)});
  }

  const QueryText& text_;
  SourceSet& sources_;
  Program& program_;
  std::vector<Diagnostic>& diagnostics_;
  std::set<std::string> seen_;
};

// What the declarations of this kind name, if there are any.
const syntax::Name* declared_once(Context& context, DeclarationKind kind, std::string_view what) {
  const syntax::Name* found = nullptr;
  for (const syntax::Part* part : context.program.parts) {
    if (!part->declaration || part->declaration->kind != kind) continue;
    const syntax::Name& name = part->declaration->name;
    if (found != nullptr && found->text != name.text) {
      context.error(Kind::Duplicate, name.span,
                    fmt::format("the {} is already \"{}\"", what, found->text));
    }
    found = &name;
  }
  return found;
}

// Declarations outrank the zone that the query has.
void settle_zone(Context& context, Query& query) {
  if (const syntax::Name* zone = declared_once(context, DeclarationKind::Zone, "zone")) {
    query.zone_written = true;
    if (auto found = Zone::find(zone->text)) {
      query.zone = found->with(query.zone.precision());
    } else {
      context.error(Kind::UnknownZone, zone->span,
                    fmt::format("there is no time zone \"{}\"", zone->text),
                    R"(write its IANA name, such as "Europe/Berlin" or "America/New_York")");
    }
  }
  if (const syntax::Name* unit = declared_once(context, DeclarationKind::Precision, "precision")) {
    query.precision_written = true;
    query.zone = query.zone.with(unit->text == "ns" ? Precision::Nanos : Precision::DropsDigits);
    if (unit->text != "ns" && unit->text != "us") {
      context.error(Kind::BadConstant, unit->span,
                    fmt::format("there is no precision `{}`", unit->text),
                    "write `precision us` or `precision ns`");
    }
  }
}

void sort_declarations(Context& context, Query& query, Program& program) {
  for (const syntax::Part* part : program.parts) {
    if (!part->declaration) continue;
    const auto& [kind, name, type, variables, value, states, handlers] = *part->declaration;
    if (kind == DeclarationKind::Fn || kind == DeclarationKind::Aggregate ||
        kind == DeclarationKind::Trigger) {
      auto& declared = kind == DeclarationKind::Trigger ? program.triggers : program.functions;
      if (auto [first, added] = declared.emplace(name.text, &*part->declaration); !added) {
        context.error(
            Kind::Duplicate, name.span, fmt::format("`{}` is declared twice", name.text),
            fmt::format("the first is at {}", query.sources->place(first->second->name.span)));
      }
    }
  }
}

// All that follows parsing. `loaded` has what the Loader filled in.
Query evaluate_query(std::shared_ptr<const SourceSet> sources, const Program& loaded,
                     const Zone& zone, const Wording& wording) {
  auto program = std::make_shared<Program>(
      Program{loaded.files, loaded.given_params, loaded.test, loaded.parts});
  Query query{.sources = std::move(sources), .zone = zone, .wording = wording};
  Stdlib stdlib(*query.sources);
  Context context{query, *program, stdlib};
  try {
    settle_zone(context, query);
    sort_declarations(context, query, *program);
    evaluate_params(context, query, *program);
    outline_streams(context, query, *program);
    for (const syntax::Test& each : program->files->front().tests)
      query.tests.push_back(read_test(context, each));
    query.program = program;
  } catch (const GiveUp&) {
    query.program.reset();
  }
  query.diagnostics = std::move(context.diagnostics);
  query.wants_nanos = context.wants_nanos;
  return query;
}

}  // namespace
}  // namespace check

Query parse_query(const QueryText& text) {
  auto sources = std::make_shared<SourceSet>();
  check::Program loaded{std::make_shared<std::deque<syntax::File>>(), text.params};
  Query query{sources};
  check::Loader(text, *sources, loaded, query.diagnostics).load();
  if (!query.diagnostics.empty()) return query;
  query = check::evaluate_query(sources, loaded, Zone(), text.wording);
  // The data may yet allow a param in nanoseconds.
  return query.wants_nanos ? with_zone(query, query.zone.with(kNanos)) : query;
}

Query with_zone(const Query& query, const Zone& zone) {
  const bool is_same =
      zone.name() == query.zone.name() && zone.precision() == query.zone.precision();
  return is_same || !query.program
             ? query
             : check::evaluate_query(query.sources, *query.program, zone, query.wording);
}

std::vector<std::string> canonical_form(const Query& query) {
  std::vector<std::string> items;
  if (!query.program) return items;
  if (!query.zone_written && !query.zone.is_utc()) {
    items.push_back(fmt::format("zone \"{}\"", query.zone.name()));
  }
  for (const syntax::Part* part : query.program->parts) {
    const auto& declaration = part->declaration;
    if (declaration && declaration->kind == syntax::DeclarationKind::Param) {
      const check::Typed& value = query.program->params.at(declaration->name.text).value;
      items.push_back(fmt::format("param {}: {} = {}", declaration->name.text,
                                  type_name(value.type()), check::param_text(value, query.zone)));
    } else if (!declaration || (declaration->kind != syntax::DeclarationKind::Import &&
                                declaration->kind != syntax::DeclarationKind::Precision)) {
      items.push_back(part->canonical);
    }
  }
  return items;
}

std::vector<std::string> completion_words() {
  std::set<std::string> words{"bool",
                              "bytes",
                              "list",
                              "duration",
                              "element",
                              "event_time",
                              "processing_time",
                              "clear",
                              "now",
                              "tick",
                              "window_start",
                              "window_end",
                              "window_last",
                              "timer",
                              "clock_timer",
                              "append",
                              "remove",
                              "set_event_timer",
                              "cancel_event_timer",
                              "set_processing_timer",
                              "cancel_processing_timer"};
  for (const auto& list :
       {syntax::keywords(), check::function_names(), check::stdlib_names("trigger")}) {
    words.insert(list.begin(), list.end());
  }
  return {words.begin(), words.end()};
}

}  // namespace flowjit
