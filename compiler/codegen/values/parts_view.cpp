#include "compiler/codegen/values/parts_view.h"

#include "runtime/nested/parts.h"

namespace flowjit::codegen {
namespace {

constexpr int64_t kEndBytes = sizeof(uint32_t);

ir::Value load_end(ir::Value address) {
  return address.load_unaligned(ir::Kind::I32).to(ir::Kind::Word);
}

}  // namespace

PartsView::PartsView(const Scalar& whole) : data_(whole.value) {
  ir::Function& code = data_.function();
  const ir::Variable size = code.variable(code.word(0));
  code.when(!whole.null, [&] {
    size.set(whole.type.kind == TypeKind::Struct ? code.word(std::ssize(whole.type.members()))
                                                 : load_end(data_.at(whole.size - kEndBytes)));
  });
  size_ = size.get();
  ends_ = whole.size - (size_ + 1) * kEndBytes;
}

Scalar PartsView::at(ir::Value index, Type type) const {
  ir::Function& code = data_.function();
  const ScalarVariable part(code, type);
  code.when(index.unsigned_below(size_), [&] {
    const ir::Value end = load_end(data_.at(ends_ + index * kEndBytes));
    code.when((end & kNullPart).is_zero(), [&] {
      const ir::Value before = load_end(data_.at(ends_ + max(index - 1, code.word(0)) * kEndBytes));
      const ir::Value begin = index.is_zero().select(code.word(0), before & kPartEnd);
      const ir::Value bytes = data_.at(begin);
      if (type.is_blob()) return part.set({type, code.bit(false), bytes, end - begin});
      part.set(present(type, type == kBool ? differ(bytes.load(ir::Kind::Byte), 0)
                                           : bytes.load_unaligned(kind_of(type))));
    });
  });
  return part.get();
}

}  // namespace flowjit::codegen
