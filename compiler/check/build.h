#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/written_time.h"
#include "compiler/check/context.h"

// Makes typed expressions, with conversions explicit and constants worked out.
namespace flowjit::check {

Typed literal(const Value& value, Span span);
Typed int_literal(int64_t value, Span span, Type type = kInt);
// These two are unknown, with an error, if the query's precision cannot hold the value.
Typed duration_literal(Context& context, syntax::WrittenDuration duration, Span span);
Typed time_literal(Context& context, WrittenTime time, std::string_view text, Span span);
Typed leaf(plan::ExprKind kind, Type type, Span span, size_t index = 0);

// And, Or, Coalesce, If or IsNull. The arguments already have the right types.
Typed special_form(Context& context, plan::ExprKind kind, Type type, Span span,
                   std::span<const Typed> arguments);
Typed call(Context& context, Function function, Type result, Span span,
           const std::vector<Typed>& arguments, std::shared_ptr<const HostFunction> host = nullptr);

// Whatever the types.
Typed convert(Context& context, const Typed& value, Type type);
// Only where the language does so unasked. `what` names the value in the error.
Typed coerce(Context& context, const Typed& value, Type type, std::string_view what);
// Brings values to one type. If they are unknown or have none, it gives false.
bool unify(Context& context, std::span<Typed> values, std::string_view what, Span span);
// A bare null becomes a string, for want of a better type.
Typed settled(Context& context, const Typed& value);
// The value as a decimal, if it was written as a literal with a point.
Typed exactly(const Typed& value);
// Unknown, with an error, unless it is a constant.
Typed require_constant(Context& context, const Typed& value, std::string_view what);

// In operators.cpp.
Typed binary(Context& context, std::string_view op, Span span, Typed left, Typed right);
Typed negate(Context& context, Span span, const Typed& value);
// The comparison that holds of (b, a) when `relation` holds of (a, b).
Function mirrored(Function relation);

}  // namespace flowjit::check
