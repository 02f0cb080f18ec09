#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "hosts/flink/native/cut.h"

namespace flowjit::flink {

// A query, checked against the host's streams and cut into parts. The client and every task work
// it out from the same request.
struct JobPlan {
  // `request` is what JobPlan.java writes. Throws the diagnostics of a wrong query.
  explicit JobPlan(std::string_view request);

  // The types in which Java sends the columns of a part's input.
  std::vector<Type> sent_types(const Part& part, size_t input) const;
  // What Java needs to lay out the operators.
  std::string describe() const;

  Query query;
  bool keeps_rejects = false;
  std::vector<std::vector<Type>> sent;  // By the query's inputs, and their fields.
  std::string warnings;
  plan::Plan whole;
  std::vector<Part> parts;
};

// What Java needs before it has streams: the packed query with its imports, the inputs and the
// streams.
std::string describe_query(std::string_view packed);

}  // namespace flowjit::flink
