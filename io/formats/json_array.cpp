#include "io/formats/json_array.h"

#include <bit>

#include "io/formats/byte_index.h"
#include "io/text.h"

namespace flowjit::io {
namespace {

constexpr size_t kMaskBits = 64;

// The characters that follow a backslash which is not itself escaped.
uint64_t escaped_bits(uint64_t backslashes, bool& is_first_escaped) {
  uint64_t escaped = std::exchange(is_first_escaped, false);
  for (backslashes &= ~escaped; backslashes != 0; backslashes &= ~escaped) {
    const uint64_t lowest = backslashes & -backslashes;
    is_first_escaped = lowest >> 63 != 0;
    escaped |= lowest << 1;
    backslashes ^= lowest;
  }
  return escaped;
}

// Each bit tells whether an odd number are set up to it.
uint64_t running_parity(uint64_t bits) {
#pragma GCC unroll 6
  for (size_t shift = 1; shift < kMaskBits; shift *= 2) bits ^= bits << shift;
  return bits;
}

}  // namespace

// Items are crossed 64 bytes at a time, and the few bytes between them one by one.
class ArraySplitter::Pass {
 public:
  Pass(ArraySplitter& splitter, std::string_view text, std::vector<Item>& items)
      : splitter_(splitter), text_(text), items_(items), now_(splitter.state_) {}

  size_t run() {
    bool is_first_escaped = false;
    uint64_t in_string = 0;
    int64_t depth = 0;  // Within an item.
    int64_t line = now_.place.line;
    for (size_t block = 0; block < text_.size(); block += kMaskBits) {
      const size_t left = text_.size() - block;
      const uint64_t real = left >= kMaskBits ? ~uint64_t{0} : (uint64_t{1} << left) - 1;
      const JsonMasks masks = mask_json(text_.data() + block);
      const uint64_t quotes = masks.quotes & ~escaped_bits(masks.backslashes, is_first_escaped);
      in_string = running_parity(quotes) ^ -(in_string >> 63);
      const uint64_t marks = (masks.brackets & ~in_string) | (masks.line_feeds & in_string);
      for (uint64_t rest = marks & real; rest != 0; rest &= rest - 1) {
        const size_t at = block + std::countr_zero(rest);
        const char mark = text_[at];
        const bool opens = mark == '{' || mark == '[';
        if (mark != '\n' && depth + opens > 1) {
          depth += opens ? 1 : -1;
          continue;
        }
        const int64_t its_line = line + std::popcount(masks.line_feeds & ((rest & -rest) - 1));
        if (!(depth == 0 ? meet_between_items(at, depth) : meet_in_item(at, its_line, depth))) {
          return passed_;
        }
      }
      line += std::popcount(masks.line_feeds);
    }
    if (depth == 0 && !cross_gap(text_.size())) return passed_;
    if (depth == 0 && now_.expect == Expect::Array) commit();
    splitter_.stop_ = {nullptr, now_.place.line, at_};
    return passed_;
  }

 private:
  static constexpr const char* kOpenString = "a string is not closed on its line";

  bool fail(const char* fault, size_t offset, int64_t line) {
    splitter_.stop_ = {fault, line, offset};
    return false;
  }
  bool fail(const char* fault) { return fail(fault, at_, now_.place.line); }

  void commit() {
    splitter_.state_ = now_;
    passed_ = at_;
  }

  bool may_start_item() {
    if (now_.expect == Expect::Array) return fail("text follows the end of the array");
    return now_.expect != Expect::CommaOrEnd ||
           fail("a comma is missing after an item, or a bracket or a quote before it");
  }

  // It starts at `at_`.
  void add_item(size_t end, int64_t last_line) {
    items_.push_back(
        {{static_cast<uint32_t>(at_), static_cast<uint32_t>(end)}, now_.place.packed()});
    now_ = {{last_line, last_line == now_.place.line ? now_.place.item + 1 : 0},
            Expect::CommaOrEnd};
    at_ = end;
    commit();
  }

  // The end of the number, word or string at `at_`, or `limit` if that comes first.
  size_t scalar_end(size_t limit) const {
    const std::string_view gap = text_.substr(0, limit);
    if (text_[at_] != '"') return std::min(gap.find_first_of(", \t\r\n\"", at_), limit);
    size_t end = at_ + 1;
    while (end < limit && text_[end] != '"') end += text_[end] == '\\' ? 2 : 1;
    return std::min(end + 1, limit);
  }

  // Up to a bracket, or to the text's end.
  bool cross_gap(size_t end) {
    while (at_ < end) {
      const char next = text_[at_];
      if (next == ',') {
        if (now_.expect == Expect::Array) return may_start_item();
        if (now_.expect < Expect::CommaOrEnd) return fail("an item is missing before a comma");
        now_.expect = Expect::Item;
      } else if (next == '\n') {
        now_.place = {now_.place.line + 1};
      } else if (now_.expect == Expect::Array && text_.substr(at_).starts_with(kByteOrderMark)) {
        at_ += kByteOrderMark.size() - 1;
      } else if (!is_blank(next) && next != '\r') {
        if (now_.expect == Expect::Array && kByteOrderMark.starts_with(text_.substr(at_))) break;
        if (!may_start_item()) return false;
        const size_t item_end = scalar_end(end);
        if (item_end == text_.size()) break;
        if (item_end == end && text_[end] == '\n') return fail(kOpenString);
        add_item(item_end, now_.place.line);
        continue;
      }
      ++at_;
    }
    return true;
  }

  bool meet_between_items(size_t at, int64_t& depth) {
    if (!cross_gap(at)) return false;
    const char mark = text_[at];
    if (mark == '\n') return fail(kOpenString);
    if (mark == '[' && now_.expect == Expect::Array) {
      now_.expect = Expect::ItemOrEnd;
    } else if (mark == '[' || mark == '{' || now_.expect == Expect::Array) {
      depth = 1;
      return may_start_item();
    } else if (mark == '}') {
      return fail("a brace is closed that was never opened");
    } else if (now_.expect == Expect::Item) {
      return fail("a comma follows the last item");
    } else {
      now_.expect = Expect::Array;
    }
    ++at_;
    commit();
    return true;
  }

  bool meet_in_item(size_t at, int64_t line, int64_t& depth) {
    if (text_[at] == '\n') return fail(kOpenString, at, line);
    // In ASCII, a closing bracket is two after its opening one.
    if (text_[at] != text_[at_] + 2)
      return fail("the brackets of the item that starts here do not match");
    depth = 0;
    add_item(at + 1, line);
    return true;
  }

  ArraySplitter& splitter_;
  std::string_view text_;
  std::vector<Item>& items_;
  State now_;  // At `at_`.
  size_t at_ = 0;
  size_t passed_ = 0;
};

size_t ArraySplitter::split(std::string_view text, std::vector<Item>& items) {
  items.clear();
  return Pass(*this, text, items).run();
}

}  // namespace flowjit::io
