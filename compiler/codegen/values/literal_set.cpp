// A test for one of many literals, as a probe of a hash table that is a constant of the program.

#include <bit>
#include <string_view>
#include <vector>

#include "compiler/codegen/values/expression.h"

namespace flowjit::codegen {
namespace {

constexpr int64_t kGoldenRatio = static_cast<int64_t>(0x9E3779B97F4A7C15);

// Open addressing, with a null in each free slot. Texts stay in the plan.
std::vector<Datum> table_of_members(const plan::Expr& test, int bits) {
  std::vector<Datum> slots(size_t{1} << bits);
  for (const plan::ExprPtr& comparison : test.arguments) {
    const Value& literal = comparison->arguments[1]->literal;
    const Datum member = literal.datum();
    const int64_t word =
        literal.type() == kString ? primitives::word_of(member.text.view()) : member.integer;
    size_t at = static_cast<uint64_t>(word) * static_cast<uint64_t>(kGoldenRatio) >> (64 - bits);
    while (!slots[at].null && compare(literal.type(), slots[at], member) != 0)
      at = (at + 1) % slots.size();
    slots[at] = member;
  }
  return slots;
}

}  // namespace

Scalar evaluate_set_test(const Scope& scope, const plan::Expr& test) {
  ir::Function& code = scope.site.code();
  // Most values then find a free slot at once.
  const int bits = static_cast<int>(std::bit_width(test.arguments.size())) + 2;
  const std::vector<Datum> slots = table_of_members(test, bits);
  const ir::Value table =
      code.text({reinterpret_cast<const char*>(slots.data()), slots.size() * sizeof(Datum)});

  const Scalar value = evaluate(scope, *test.arguments[0]->arguments[0]);
  const ir::Value word = value.is_text()
                             ? scope.site.call(primitives::text_word, value.value, value.size)
                             : value.value.to(ir::Kind::Word);
  const ir::Variable at =
      code.variable((word * kGoldenRatio).unsigned_shift_right(code.word(64 - bits)));
  const ir::Variable is_member = code.variable(code.bit(false));
  code.repeat([&](ir::Label done) {
    const Scalar member = load_datum(table.at(at.get() * sizeof(Datum)), value.type);
    code.jump_if(member.null, done);
    is_member.set(is_equal(value, member));
    code.jump_if(is_member.get(), done);
    at.set((at.get() + 1) & static_cast<int64_t>(slots.size() - 1));
  });
  return {kBool, value.null, is_member.get()};
}

}  // namespace flowjit::codegen
