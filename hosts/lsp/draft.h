#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "compiler/check/program.h"
#include "compiler/check/query.h"
#include "compiler/syntax/mend.h"
#include "flowjit/flowjit.h"
#include "hosts/lsp/positions.h"
#include "hosts/lsp/workspace.h"

namespace flowjit::lsp {

// A query as it stands in the editor. It and its imports are mended, so that the checker can answer
// for text that does not parse yet. Spans that the checker gives are of the mended text.
class Draft {
 public:
  // With a `cursor` in a test that has a query of its own, it is that query.
  Draft(const Workspace& workspace, std::string path, std::string_view text,
        std::optional<uint32_t> cursor = {});

  const std::string& path() const { return path_; }
  const syntax::Mended& mended() const { return files_.at(path_); }
  bool has_mended_import() const;
  const SourceSet& sources() const;
  // Empty if there is none, as past a limit.
  const check::Program& program() const;
  // Of the `# data:` comments that cannot be used. Their spans are of the original text.
  const std::vector<Diagnostic>& data_warnings() const { return data_warnings_; }

  // The word is in the original text.
  Probe probe(uint32_t begin, uint32_t end) const;
  // The same, as if an input without data had just the columns that the query reads.
  Probe probe_guessing(uint32_t begin, uint32_t end) const;
  std::vector<Diagnostic> diagnostics() const;

  // Nothing in the standard library.
  std::optional<FileRange> locate(Span span) const;

 private:
  void parse(const Workspace& workspace, std::optional<size_t> test);
  void sample_data();
  Probe ask(uint32_t begin, uint32_t end, CheckOptions options) const;
  std::vector<Diagnostic> check(Probe& probe, CheckOptions options) const;

  std::string path_;
  std::map<std::string, syntax::Mended> files_;
  std::shared_ptr<flowjit_query> query_;
  CheckOptions options_;
  std::vector<Diagnostic> data_warnings_;
};

}  // namespace flowjit::lsp
