#include "io/formats/json_scanner.h"

#include <simdjson.h>

#include <algorithm>
#include <map>

#include "base/json_string.h"
#include "io/formats/json_shape.h"
#include "io/formats/json_tokens.h"
#include "io/text.h"

namespace flowjit::io {
namespace {

namespace json = simdjson::ondemand;
using Part = JsonShape::Part;

static_assert(Chunk::kPadding >= simdjson::SIMDJSON_PADDING);

constexpr const char* kInvalid = "it is not valid JSON; each line must hold one whole object";
constexpr const char* kBadEscape = "a string in it has an invalid escape";

bool is_json_space(char c) { return is_blank(c) || c == '\n' || c == '\r'; }

}  // namespace

// Here, since simdjson's header is too heavy to include twice.
bool is_utf8(std::string_view text) { return simdjson::validate_utf8(text.data(), text.size()); }

// simdjson checks only what is visited, so this visits everything.
class JsonScanner::Walker {
 public:
  Walker(Chunk& chunk, FindCell find_cell)
      : chunk_(chunk), text_(chunk.text.data()), find_cell_(std::move(find_cell)) {}

  const char* scan(Span span, Cell* cells) {
    for (size_t i = 0; i < known_shapes_; ++i) {
      if (shapes_[i].match(span, cells)) return nullptr;
      shapes_[i].clear_cells(cells);
    }
    cells_ = cells;
    const char* fault = parse(span);
    if (fault == nullptr && !dotted_.empty()) {
      merge_dotted_fields();
    } else if (fault == nullptr && chunk_.valid_utf8) {
      std::swap(shape_, shapes_[learned_++ % shapes_.size()]);
      known_shapes_ = std::min(learned_, shapes_.size());
    }
    return fault;
  }

 private:
  [[gnu::noinline]] const char* parse(Span span) {
    thread_local json::parser parser;
    dotted_.clear();
    line_end_ = text_ + span.end;
    const size_t size = span.end - span.begin;
    const auto error =
        parser.iterate(text_ + span.begin, size, size + Chunk::kPadding).get(document_);
    if (error == simdjson::UTF8_ERROR) {
      return "it is not UTF-8; give the file's --encoding, such as --encoding windows-1252";
    }
    json::object object;
    if (error != simdjson::SUCCESS || document_.get_object().get(object)) return kInvalid;
    path_.clear();
    fault_ = kInvalid;
    shape_.begin(text_, span.begin);
    if (!walk_fields(object, 0, true)) return fault_;
    if (document_.current_location().error() == simdjson::SUCCESS) return kInvalid;
    shape_.add(Part::End, {span.end, span.end}, -1);
    return nullptr;
  }

  bool fail(const char* fault) {
    fault_ = fault;
    return false;
  }

  uint32_t offset(const char* at) const { return static_cast<uint32_t>(at - text_); }

  uint32_t before_spaces(const char* at) const {
    while (is_json_space(at[-1])) --at;
    return offset(at);
  }

  // What lies inside an array is not `named`.
  bool walk_fields(json::object& object, size_t depth, bool named) {
    const size_t prefix = path_.size();
    for (auto next : object) {
      json::field field;
      std::string_view key;
      if (std::move(next).get(field)) return false;
      if (field.unescaped_key().get(key)) return fail(kBadEscape);
      path_.resize(prefix);
      if (depth > 0) path_ += '.';
      path_ += key;
      if (depth == 0 && key.find('.') != std::string_view::npos)
        note_dotted_field(key, field.value());
      if (!walk(field.value(), depth + 1, named)) return false;
    }
    return true;
  }

  void note_dotted_field(std::string_view key, json::value& value) {
    const size_t dot = key.find('.');
    const int cell = find_cell_(std::string(key.substr(0, dot)), Want::Parent);
    if (cell < 0) return;
    const std::string_view text = JsonCursor({value.raw_json_token().begin(), line_end_}).value();
    dotted_[cell].append(",").append(json_string(key.substr(dot + 1))).append(":").append(text);
  }

  // With `"a.b": 1`, the object `"a": {"c": 2}` becomes {"c": 2,"b":1}.
  void merge_dotted_fields() {
    for (const auto& [index, fields] : dotted_) {
      Cell& cell = cells_[index];
      std::string_view object = cell.kind() == Cell::Missing ? "{}" : cell.in(text_);
      if (cell.kind() == Cell::JsonString || !object.starts_with('{')) continue;
      object.remove_suffix(1);
      const bool is_empty = JsonCursor(object.substr(1)).at_end();
      const Cell merged =
          chunk_.add_spare(std::string(object) + fields.substr(is_empty ? 1 : 0) + '}');
      cell = {merged.begin(), merged.size(), Cell::JsonToken};
    }
  }

  bool walk_items(json::array& array, size_t depth) {
    for (auto next : array) {
      json::value item;
      if (std::move(next).get(item) || !walk(item, depth + 1, false)) return false;
    }
    return true;
  }

  bool walk(json::value& value, size_t depth, bool named) {
    const std::string_view token = value.raw_json_token();
    if (token.empty()) return false;
    const int cell = named ? find_cell_(path_, token[0] == '{'   ? Want::Object
                                               : token[0] == 'n' ? Want::Null
                                                                 : Want::Value)
                           : -1;
    const Span span{offset(token.begin()), before_spaces(token.end())};
    if (token[0] == '{' || token[0] == '[') return walk_container(value, span, depth, named, cell);
    if (named && cell != kOnlyNull) shape_.add(Part::Value, span, cell);
    if (token[0] == '"') return cell < 0 || take_string(value, span, cells_[cell]);
    if (token_end(token.begin()) != text_ + span.end) return false;
    if (cell < 0) return true;
    cells_[cell] =
        token[0] == 'n' ? Cell{} : Cell(span.begin, span.end - span.begin, Cell::JsonToken);
    return true;
  }

  bool walk_container(json::value& value, Span token, size_t depth, bool named, int cell) {
    static_assert(kMaxJsonDepth == 256);
    if (depth >= kMaxJsonDepth) return fail("it is nested more than 256 levels deep");
    const uint32_t begin = token.begin;
    const bool is_object = text_[begin] == '{';
    if (cell >= 0 && is_object) shape_.add(Part::ObjectBegin, {begin, begin}, cell);
    if (is_object) {
      json::object object;
      if (value.get_object().get(object) || !walk_fields(object, depth, named)) return false;
    } else {
      json::array array;
      if (value.get_array().get(array) || !walk_items(array, depth)) return false;
    }
    // Its parent's end must still follow.
    const char* next = nullptr;
    if (document_.current_location().get(next)) return false;
    const uint32_t end = before_spaces(next);
    if (named && !is_object) shape_.add(Part::Value, {begin, end}, cell);
    if (cell < 0) return true;
    if (is_object) shape_.add(Part::ObjectEnd, {end, end}, cell);
    cells_[cell] = {begin, end - begin, Cell::JsonToken};
    return true;
  }

  bool take_string(json::value& value, Span token, Cell& cell) {
    std::string_view text;
    if (value.get_string().get(text)) return fail(kBadEscape);
    const bool escaped = text.size() + 2 != token.end - token.begin;
    cell = {escaped ? chunk_.spare : token.begin + 1, text.size(), Cell::JsonString};
    if (escaped) chunk_.spare += text.copy(&chunk_.text[chunk_.spare], text.size());
    return true;
  }

  Chunk& chunk_;
  const char* text_;
  FindCell find_cell_;
  std::array<JsonShape, 4> shapes_;
  size_t known_shapes_ = 0;
  size_t learned_ = 0;

  json::document document_;
  JsonShape shape_;
  std::string path_;
  std::map<int, std::string> dotted_;  // By cell, the fields to add, each after a comma.
  const char* line_end_ = nullptr;
  Cell* cells_ = nullptr;
  const char* fault_ = nullptr;
};

JsonScanner::JsonScanner(Chunk& chunk, FindCell find_cell)
    : walker_(std::make_unique<Walker>(chunk, std::move(find_cell))) {}

JsonScanner::~JsonScanner() = default;

const char* JsonScanner::scan(Span span, Cell* cells) { return walker_->scan(span, cells); }

}  // namespace flowjit::io
