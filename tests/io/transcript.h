#pragma once

#include <string>
#include <vector>

#include "flowjit/arrow.h"
#include "io/sink.h"
#include "io/source.h"

namespace flowjit::io {

// Passes a source's rows to a sink, and gives them as text. A bad row is a line "!PLACE: REASON".
class Transcript {
 public:
  // With `as_likely`, the query is taken to need each column's likely type.
  explicit Transcript(Source& source, const SinkSpec& spec = {}, bool as_likely = false)
      : source_(source) {
    source.infer();
    std::vector<ColumnUse> uses;
    for (const Column& column : source.columns()) {
      Type type = as_likely ? column.likely.value_or(column.type) : column.type;
      if (type == Type{}) type = kString;
      uses.push_back({type});
      types_ += (types_.empty() ? "" : ",") + type_name(type);
    }
    source.start(uses);
    sink_ = open_text_sink(spec, schema_of(source.columns(), spec.zone, uses).get(), &text_);
  }

  const std::string& types() const { return types_; }

  // Whether there was a piece.
  bool step() {
    const Piece piece = source_.read();
    if (piece.kind == Piece::Kind::Rows) sink_->write(piece.rows);
    if (piece.kind == Piece::Kind::Bad) {
      sink_->flush();
      text_ += "!" + source_.describe(piece.bad->label) + ": " + piece.bad->reason + "\n";
    }
    return piece.kind == Piece::Kind::Rows || piece.kind == Piece::Kind::Bad;
  }

  // What has been read since the last time.
  std::string take() {
    sink_->flush();
    std::string text;
    text.swap(text_);
    return text;
  }

  std::string rest() {
    while (step()) {
    }
    return take();
  }

 private:
  Source& source_;
  std::string types_;
  std::string text_;
  std::unique_ptr<Sink> sink_;
};

}  // namespace flowjit::io
