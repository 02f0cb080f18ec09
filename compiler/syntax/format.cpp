#include "compiler/syntax/format.h"

#include <algorithm>

#include "base/plain_text.h"
#include "base/unicode.h"
#include "compiler/syntax/parse.h"
#include "compiler/syntax/table.h"
#include "compiler/syntax/text.h"

// Each stage, declaration, member and statement starts a line. The author's other line breaks stay,
// as do blocks written on one line.
namespace flowjit {
namespace {

using syntax::Token;
using syntax::TokenKind;

bool is_one_of(const Token& token, std::string_view symbols) {
  return token.text.size() == 1 && symbols.find(token.text[0]) != std::string_view::npos;
}
bool opens_block(const Token& token) { return token.marks_block && token.text == "{"; }
bool closes_block(const Token& token) { return token.marks_block && token.text == "}"; }

class Layout {
 public:
  explicit Layout(std::span<const Token> tokens) : tokens_(tokens) {}

  std::string write() {
    uint32_t breaks = 0;
    for (size_t i = 0; tokens_[i].kind != TokenKind::End; ++i) {
      breaks = std::max(breaks, tokens_[i].breaks_before);
      if (tokens_[i].is_separator()) continue;
      write_token(i, breaks);
      breaks = 0;
    }
    if (!text_.empty()) text_ += '\n';
    return std::move(text_);
  }

 private:
  void write_token(size_t index, uint32_t breaks) {
    const Token& token = tokens_[index];
    const bool on_one_line = !blocks_.empty() && blocks_.back();
    const bool closes = closes_block(token);
    if (closes) blocks_.pop_back();

    if (previous_ == nullptr) {
      // The first token has nothing before it.
    } else if (on_one_line) {
      if (token.starts_line && !opens_block(*previous_)) text_ += ';';
      if (!token.tight && !(closes && opens_block(*previous_))) text_ += ' ';
    } else if (token.starts_line || closes || breaks > 0) {
      const bool blank = breaks > 1 && !closes && !opens_block(*previous_);
      break_line(blocks_.size() + (continues(index) ? 1 : 0), blank);
    } else if (token.kind == TokenKind::Comment) {
      text_ += "  ";
    } else if (!token.tight) {
      text_ += ' ';
    }

    if (token.kind == TokenKind::Table) {
      write_table(token.text);
    } else {
      text_ += token.kind == TokenKind::Comment ? trim(token.text) : token.text;
    }
    if (token.ends_open && !on_one_line && is_followed_by_separator(index)) text_ += ';';
    if (opens_block(token)) blocks_.push_back(on_one_line || closes_on_its_line(index));
    if (is_one_of(token, "([{") && !token.marks_block) ++brackets_;
    if (is_one_of(token, ")]}") && !token.marks_block) --brackets_;
    previous_ = &token;
  }

  // Whether a line that starts here goes on with the line before. A comment goes with what follows.
  bool continues(size_t index) const {
    const Token& first = tokens_[index];
    if (first.kind != TokenKind::Comment) {
      return !first.starts_line && !first.marks_block &&
             !(is_one_of(first, ")]}") && brackets_ == 1) && !closes_block(*previous_);
    }
    while (tokens_[index].kind == TokenKind::Comment || tokens_[index].is_separator()) ++index;
    const Token& next = tokens_[index];
    return !next.starts_line && !closes_block(next) && next.kind != TokenKind::End;
  }

  bool is_followed_by_separator(size_t index) const {
    while (tokens_[++index].kind == TokenKind::Comment) {
    }
    return tokens_[index].is_separator();
  }

  bool closes_on_its_line(size_t index) const {
    for (int depth = 1; depth > 0;) {
      const Token& token = tokens_[++index];
      if (token.breaks_before > 0 || token.kind == TokenKind::Table) return false;
      depth += token.text == "{" ? 1 : token.text == "}" ? -1 : 0;
    }
    return true;
  }

  void break_line(size_t level, bool blank = false) {
    text_ += blank ? "\n\n" : "\n";
    text_.append(2 * level, ' ');
  }

  void write_table(std::string_view table) {
    const auto lines = syntax::split_table(table);
    std::vector<size_t> widths;
    for (const auto& line : lines) {
      widths.resize(std::max(widths.size(), line.cells.size()));
      for (size_t i = 0; i < line.cells.size(); ++i) {
        widths[i] = std::max(widths[i], display_width(line.cells[i]));
      }
    }
    text_ += '[';
    for (const auto& line : lines) {
      break_line(blocks_.size() + 1);
      if (line.cells.empty()) text_ += line.text;
      for (size_t i = 0; i < line.cells.size(); ++i) {
        text_ += line.cells[i];
        if (i + 1 == line.cells.size()) break;
        text_ += ',';
        if (i + 2 == line.cells.size() && line.cells.back().empty()) break;
        text_.append(std::min(widths[i] - display_width(line.cells[i]), kMaxPadding) + 1, ' ');
      }
    }
    break_line(blocks_.size());
    text_ += ']';
  }

  static constexpr size_t kMaxPadding = 60;

  std::span<const Token> tokens_;
  std::string text_;
  const Token* previous_ = nullptr;
  std::vector<bool> blocks_;  // For each open brace, whether its block is on one line.
  int brackets_ = 0;          // That are open, of any kind, in an expression or a type.
};

}  // namespace

Formatted format_query(const std::string& file_name, const std::string& text) {
  Formatted result;
  if (auto span = syntax::add_source(result.sources, file_name, text, result.diagnostics)) {
    const syntax::Parsed parsed = syntax::parse(result.sources, *span, result.diagnostics);
    if (parsed.ok) result.text = Layout(parsed.tokens).write();
  }
  return result;
}

}  // namespace flowjit
