#pragma once

#include <functional>

#include "compiler/codegen/state/records.h"
#include "runtime/state/containers.h"

namespace flowjit::codegen {

// A handler's list or map, changed in place. A `key` of a list is a position. A text that is read
// stays in the container, and one that is given to it must not lie there.
class ContainerView {
 public:
  using Refuse = std::function<void(ir::Value condition, const char* cause)>;

  ContainerView(const Site& site, ir::Value record, const state::Field& field)
      : site_(site), code_(site.code()), record_(record), field_(field) {}

  ir::Value size() const;
  Scalar at(const Scalar& key) const;
  Scalar has(const Scalar& key) const;                                   // Of a map.
  void for_each(const std::function<void(const Scalar&)>& visit) const;  // Of a list.
  Scalar packed(const Span& span) const;

  void append(const Scalar& element) const;
  void put(const Scalar& key, const Scalar& value, const Refuse& refuse) const;
  void remove(const Scalar& key) const;
  void assign(const Scalar& whole) const;

 private:
  const state::Field& value_field() const;
  RingView ring() const { return {site_, record_, field_}; }
  ir::Value map() const { return load_raw(record_, field_); }
  ir::Value table() const { return map().at(state::OrderedMap::offsets().table); }
  // The number of the list's item, if there is one.
  ir::Value number_at(const Scalar& position, ir::Label absent) const;
  // The item, if there is one.
  ir::Value find(const Scalar& key, ir::Label absent) const;

  Site site_;
  ir::Function& code_;
  ir::Value record_;
  const state::Field& field_;
};

}  // namespace flowjit::codegen
