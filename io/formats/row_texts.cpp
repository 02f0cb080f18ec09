#include "io/formats/row_texts.h"

#include <algorithm>

#include "io/position.h"

namespace flowjit::io {
namespace {

constexpr std::string_view kRowTextsKind = "held rows";

}  // namespace

RowTexts::RowTexts(std::string_view saved) {
  if (saved.empty()) return;
  PositionReader in(saved, kRowTextsKind);
  for (size_t left = in.count(); left > 0; --left) {
    const int64_t label = in.number();
    add(label, in.text());
  }
}

void RowTexts::add(int64_t label, std::string_view text) {
  labels_.push_back(label);
  ends_.push_back(texts_.append(text).size());
}

std::string_view RowTexts::at(size_t row) const {
  return std::string_view(texts_).substr(0, ends_[row]).substr(row == 0 ? 0 : ends_[row - 1]);
}

std::optional<std::string> RowTexts::find(int64_t label) const {
  const auto found = std::ranges::lower_bound(labels_, label);
  if (found == labels_.end() || *found != label) return std::nullopt;
  return std::string(at(found - labels_.begin()));
}

std::string RowTexts::save() const {
  PositionWriter out(kRowTextsKind);
  out.number(std::ssize(labels_));
  for (size_t row = 0; row < labels_.size(); ++row) out.number(labels_[row]).text(at(row));
  return out.bytes();
}

}  // namespace flowjit::io
