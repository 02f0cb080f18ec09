#pragma once

#include <set>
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
  // Of another query on the same streams. Throws as the other does.
  JobPlan(const JobPlan& now, Query earlier, std::vector<std::string> outputs);

  // The types in which Java sends the columns of a part's input.
  std::vector<Type> sent_types(const Part& part, size_t input) const;
  // What Java needs to lay out the operators.
  std::string describe() const;

  Query query;
  bool keyed_inputs = false;
  bool keeps_rejects = false;
  bool upgrades = false;
  std::set<StageId> discard;
  CheckOptions options;
  std::vector<std::vector<Type>> sent;  // By the query's inputs, and their fields.
  std::string warnings;
  plan::Plan whole;
  std::vector<Part> parts;
  // By part, the name under which savepoints hold its state: "by shop 2" is the second that is
  // keyed by shop. It must outlast edits, so it says nothing of stages.
  std::vector<std::string> operators;

 private:
  void check_and_cut(std::vector<std::string> outputs);
};

// What Java needs before it has streams: the packed query with its imports, the inputs and the
// streams.
std::string describe_query(std::string_view packed);

}  // namespace flowjit::flink
