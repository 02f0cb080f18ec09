// The operators whose whole state is their cursor.

#include "runtime/operators/operator.h"
#include "runtime/operators/sink.h"
#include "runtime/operators/time_source.h"

namespace flowjit::operators {
namespace {

class Limit final : public Operator {
 public:
  Limit(Environment& environment, const LimitSpec& spec)
      : Operator(environment, spec, environment.make_cursor(spec)), count_(spec.count) {}

  bool is_exhausted() const override { return cursor_.arrivals >= count_; }

 private:
  int64_t count_;
};

}  // namespace

std::unique_ptr<Operator> OperatorSpec::start(Environment& environment) const {
  return std::make_unique<Operator>(environment, *this, environment.make_cursor(*this));
}

std::unique_ptr<Operator> TimeSpec::start(Environment& environment) const {
  return std::make_unique<TimeSource>(environment, *this);
}

std::unique_ptr<Operator> UnionSpec::start(Environment& environment) const {
  return std::make_unique<TwoSided<Operator, TwoSidedCursor>>(environment, *this);
}

std::unique_ptr<Operator> LimitSpec::start(Environment& environment) const {
  return std::make_unique<Limit>(environment, *this);
}

std::unique_ptr<Operator> SinkSpec::start(Environment& environment) const {
  if (environment.spec.exchange) return OperatorSpec::start(environment);
  return std::make_unique<Sink>(environment, *this);
}

}  // namespace flowjit::operators
