#include "hosts/lsp/draft.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/plain_text.h"
#include "compiler/check/stdlib.h"
#include "compiler/syntax/text.h"
#include "embed/options.h"
#include "embed/query.h"
#include "io/error.h"
#include "io/files/listing.h"
#include "io/job/sampling.h"
#include "io/posix.h"

namespace flowjit::lsp {
namespace {

std::optional<size_t> test_with_query_at(const check::Program& program, uint32_t offset) {
  const std::vector<syntax::Test>& tests = program.files->front().tests;
  for (size_t index = 0; index < tests.size(); ++index) {
    for (const syntax::Step& step : tests[index].steps) {
      if (step.word.text == "query" && step.span.begin <= offset && offset < step.span.end)
        return index;
    }
  }
  return std::nullopt;
}

// "orders=orders.csv" of `# data: orders=orders.csv`.
std::optional<std::string> data_named_by(const syntax::Token& token) {
  constexpr std::string_view kMark = "data:";
  if (token.kind != syntax::TokenKind::Comment) return std::nullopt;
  const std::string_view text = trim(token.text.substr(1));
  if (!text.starts_with(kMark)) return std::nullopt;
  return std::string(trim(text.substr(kMark.size())));
}

}  // namespace

Draft::Draft(const Workspace& workspace, std::string path, std::string_view text,
             std::optional<uint32_t> cursor)
    : path_(std::move(path)) {
  files_.try_emplace(path_, plain_text(text));
  parse(workspace, std::nullopt);
  const auto test = cursor && program().files
                        ? test_with_query_at(program(), mended().to_mended(*cursor))
                        : std::nullopt;
  test ? parse(workspace, test) : sample_data();
}

void Draft::parse(const Workspace& workspace, std::optional<size_t> test) {
  flowjit_options options;
  options.query = {.file_name = path_, .test = test};
  options.query.resolve_import = [&](const std::string& path, const std::string& importer) {
    // One that cannot be read is empty.
    const ImportedFile file = workspace.import(path, importer);
    return ImportedFile{file.name,
                        files_.try_emplace(file.name, plain_text(file.text)).first->second.text()};
  };
  flowjit_query* parsed = nullptr;
  const std::string& text = mended().text();
  if (embed::parse_leniently({text.data(), text.size()}, &options, &parsed, nullptr) != FLOWJIT_OK)
    throw std::bad_alloc();
  query_.reset(parsed, flowjit_query_free);
}

void Draft::sample_data() {
  job::QuerySettings settings;
  Span comment;
  try {
    for (const syntax::Token& token : mended().tokens()) {
      const std::optional<std::string> data = data_named_by(token);
      if (!data) continue;
      comment = token.span;
      const auto [input, address] = job::Binding::parse(*data);
      // As a path it can be neither a topic nor stdin.
      const std::string file = path_beside(path_, address);
      const std::optional<io::FileStamp> stamp = io::stamp_of(file);
      if (address.empty() || !(io::is_listing(file) || (stamp && stamp->regular())))
        throw io::Error(fmt::format("there is no file \"{}\" beside this one", address));
      (input.empty() ? settings.files : settings.inputs)
          .push_back(input.empty() ? file : fmt::format("{}={}", input, file));
    }
    if (comment.end > 0 && program().files)
      options_ = job::options_from_sample(query_.get(), settings);
  } catch (const std::exception& error) {
    data_warnings_.push_back({DiagnosticKind::Import, Severity::Warning, comment,
                              fmt::format("the data's columns are not known: {}", error.what())});
  }
}

bool Draft::has_mended_import() const {
  return std::ranges::any_of(files_, [this](const auto& file) {
    return file.first != path_ && file.second.text() != file.second.original();
  });
}

const SourceSet& Draft::sources() const { return *query_->parsed->query.sources; }

const check::Program& Draft::program() const {
  static const check::Program none;
  const auto& program = query_->parsed->query.program;
  return program ? *program : none;
}

Probe Draft::probe(uint32_t begin, uint32_t end) const { return ask(begin, end, options_); }

Probe Draft::probe_guessing(uint32_t begin, uint32_t end) const {
  CheckOptions options = options_;
  options.schemas.resize(query_->parsed->query.inputs.size());
  for (std::optional<Schema>& schema : options.schemas) {
    if (!schema) schema = Schema{.open = true};
  }
  return ask(begin, end, std::move(options));
}

std::vector<Diagnostic> Draft::diagnostics() const {
  Probe nowhere{.word = {UINT32_MAX}};
  return check(nowhere, options_);
}

Probe Draft::ask(uint32_t begin, uint32_t end, CheckOptions options) const {
  const uint32_t start = mended().to_mended(begin);
  Probe probe{.word = {0, start, start + end - begin}};
  check(probe, std::move(options));
  return probe;
}

std::vector<Diagnostic> Draft::check(Probe& probe, CheckOptions options) const {
  const auto query = query_->parsed->for_inputs(options);
  options.probe = &probe;
  return check_query(query, options).diagnostics;
}

std::optional<FileRange> Draft::locate(Span span) const {
  if (span.file == check::kStdlibFile) return std::nullopt;
  const std::string& name = sources().name(span.file);
  const syntax::Mended& file = files_.at(name);
  return FileRange{
      name, range_of(file.original(), file.to_original(span.begin), file.to_original(span.end))};
}

}  // namespace flowjit::lsp
