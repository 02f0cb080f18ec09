#include "io/formats/row_texts.h"

#include <algorithm>

#include "io/position.h"

namespace flowjit::io {
namespace {

constexpr std::string_view kRowTextsKind = "held rows";

}  // namespace

std::optional<size_t> find_label(std::span<const int64_t> labels, int64_t label) {
  size_t row = std::ranges::lower_bound(labels, label) - labels.begin();
  if (row == labels.size() || labels[row] != label)
    row = std::ranges::find(labels, label) - labels.begin();
  return row < labels.size() ? std::optional(row) : std::nullopt;
}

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
  const std::optional<size_t> row = find_label(labels_, label);
  return row ? std::optional(std::string(at(*row))) : std::nullopt;
}

std::string RowTexts::save() const {
  PositionWriter out(kRowTextsKind);
  out.number(std::ssize(labels_));
  for (size_t row = 0; row < labels_.size(); ++row) out.number(labels_[row]).text(at(row));
  return out.bytes();
}

}  // namespace flowjit::io
