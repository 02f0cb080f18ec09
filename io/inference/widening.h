#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "io/formats/chunk.h"
#include "io/inference/field.h"

namespace flowjit::io {

// Decides what becomes of a row whose values do not fit their columns, and remembers refusals.
class Widening {
 public:
  // Just one of these is set.
  struct Verdict {
    std::span<const WiderColumn> offer;
    std::optional<size_t> settled;  // A field that has its first value, and keeps its type.
    std::optional<Fault> fault;
  };

  // `faults` are those of one row.
  Verdict judge(std::span<const Fault> faults, std::span<const Field> fields,
                const SourceSpec& spec);
  // Whether it would offer one. Such a fault has the number that the field would get.
  bool takes_new_field(std::span<const Field> fields, const SourceSpec& spec) const;
  // Offers what no value has asked for. If that has been refused, it gives why instead.
  std::pair<std::span<const WiderColumn>, std::string> propose(WiderColumn column);
  // Each answers the last offer.
  void accept(std::vector<Field>& fields) const;
  void refuse(std::string why);
  bool offers_new_field() const { return !offer_[0].new_name.empty(); }

  void save(PositionWriter& out) const;
  void load(PositionReader& in);

 private:
  Verdict judge_first_value(const Fault& fault, const Field& field, const SourceSpec& spec);
  // Null if the offer has not been refused.
  const std::string* refusal() const;

  std::vector<WiderColumn> offer_;
  // By offer. Whether state can widen depends on the moment, so a resumed run must know of these.
  std::map<std::string, std::string> refusals_;
};

// Takes in what rows before `end` have shown.
void note_handed_out(const Chunk& chunk, size_t end, std::span<Field> fields);

}  // namespace flowjit::io
