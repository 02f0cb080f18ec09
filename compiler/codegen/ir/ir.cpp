#include "compiler/codegen/ir/ir.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>

#include <algorithm>
#include <array>
#include <numeric>

namespace flowjit::ir {

struct Function::Builder : llvm::IRBuilder<> {
  using IRBuilder::IRBuilder;
};

namespace {

using llvm::CmpInst;
using llvm::Instruction;

constexpr std::array<unsigned, 8> kBits{0, 1, 8, 16, 32, 64, 128, 192};

llvm::Type* type_of(llvm::IRBuilder<>& builder, Kind kind) {
  switch (kind) {
    case Kind::Void:
      return builder.getVoidTy();
    case Kind::Float:
      return builder.getDoubleTy();
    case Kind::Pointer:
      return builder.getPtrTy();
    default:
      return builder.getIntNTy(kBits.at(static_cast<size_t>(kind)));
  }
}

// Records and batches promise no more than 8 bytes.
llvm::Align alignment_of(Kind kind) {
  if (kind >= Kind::Word) return llvm::Align(8);
  return llvm::Align(std::max(1U, kBits.at(static_cast<size_t>(kind)) / 8));
}

llvm::Function* declare(llvm::Module& module, llvm::IRBuilder<>& builder, std::string_view name,
                        const Signature& signature) {
  if (llvm::Function* known = module.getFunction(name)) return known;
  std::vector<llvm::Type*> parameters;
  parameters.reserve(signature.parameters.size());
  for (const Kind kind : signature.parameters) parameters.push_back(type_of(builder, kind));
  auto* function = llvm::Function::Create(
      llvm::FunctionType::get(type_of(builder, signature.result), parameters, false),
      llvm::Function::ExternalLinkage, llvm::StringRef(name), module);
  function->setDoesNotThrow();
  for (unsigned index = 0; index < parameters.size(); ++index) {
    // As C passes a bool.
    if (signature.parameters[index] == Kind::Bit)
      function->addParamAttr(index, llvm::Attribute::ZExt);
  }
  return function;
}

// Of as many lanes as the model has.
llvm::Type* type_like(Value model, Kind kind) {
  return model.raw()->getType()->getWithNewType(type_of(model.function().builder(), kind));
}

void match_widths(Value& a, Value& b) {
  if (a.is_wide() == b.is_wide()) return;
  a = a.widened();
  b = b.widened();
}

// Null marks are mostly constants, and code under a false one need not be written at all.
std::optional<Value> fold_logic(Op op, Value a, Value b) {
  if (a.kind() != Kind::Bit || (op != Op::And && op != Op::Or)) return {};
  if (b.constant()) std::swap(a, b);
  if (!a.constant()) return {};
  return (*a.constant() != 0) == (op == Op::Or) ? a : b;
}

}  // namespace

Kind Value::kind() const {
  const llvm::Type* type = raw_->getType()->getScalarType();
  if (type->isDoubleTy()) return Kind::Float;
  if (type->isPointerTy()) return Kind::Pointer;
  return static_cast<Kind>(std::ranges::find(kBits, type->getIntegerBitWidth()) - kBits.begin());
}

std::optional<int64_t> Value::constant() const {
  const auto* number = llvm::dyn_cast<llvm::ConstantInt>(raw_);
  if (number == nullptr || number->getBitWidth() > 64) return {};
  return number->getSExtValue();
}

Value Value::like(Int128 number) const { return function_->number(kind(), number); }

Value Value::to(Kind target) const {
  auto& builder = function_->builder();
  llvm::Type* type = type_like(*this, target);
  if (kind() == target) return *this;
  if (target == Kind::Float) return {function_, builder.CreateSIToFP(raw_, type)};
  if (kind() == Kind::Float) {
    return {function_, builder.CreateFreeze(builder.CreateFPToSI(raw_, type))};
  }
  return {function_, builder.CreateIntCast(raw_, type, kind() >= Kind::Word)};
}

Value Value::bits_as(Kind target) const {
  return {function_, function_->builder().CreateBitOrPointerCast(raw_, type_like(*this, target))};
}

Value Value::select(Value if_true, Value if_false) const {
  if (const auto known = constant()) return *known != 0 ? if_true : if_false;
  if (if_true.raw_ == if_false.raw_) return if_true;
  if (is_wide()) if_true = if_true.widened();
  match_widths(if_true, if_false);
  return {function_, function_->builder().CreateSelect(raw_, if_true.raw_, if_false.raw_)};
}

Value Value::pick(Value if_true, Value if_false) const {
  const Value picked = select(if_true, if_false);
  if (auto* const selection = llvm::dyn_cast<llvm::SelectInst>(picked.raw_)) {
    selection->setMetadata(llvm::LLVMContext::MD_unpredictable,
                           llvm::MDBuilder(raw_->getContext()).createUnpredictable());
  }
  return picked;
}

Value Value::at(int64_t bytes) const { return bytes == 0 ? *this : at(function_->word(bytes)); }

Value Value::at(Value bytes) const {
  return {function_, function_->builder().CreatePtrAdd(raw_, bytes.raw_)};
}

Value Value::load(Kind kind) const {
  auto& builder = function_->builder();
  return {function_, builder.CreateAlignedLoad(type_of(builder, kind), raw_, alignment_of(kind))};
}

Value Value::load_unaligned(Kind kind) const {
  auto& builder = function_->builder();
  return {function_, builder.CreateAlignedLoad(type_of(builder, kind), raw_, llvm::Align(1))};
}

void Value::store(Value value) const {
  function_->builder().CreateAlignedStore(value.raw_, raw_, alignment_of(value.kind()));
}

void Value::store_unaligned(Value value) const {
  function_->builder().CreateAlignedStore(value.raw_, raw_, llvm::Align(1));
}

Value Value::load_wide(Kind kind) const {
  auto& builder = function_->builder();
  // Otherwise each wide value that is spilled lies across two cache lines.
  builder.GetInsertBlock()->getParent()->addFnAttr(
      llvm::Attribute::getWithStackAlignment(builder.getContext(), llvm::Align(kCacheLine)));
  return {function_,
          builder.CreateAlignedLoad(llvm::FixedVectorType::get(type_of(builder, kind), kLanes),
                                    raw_, alignment_of(kind))};
}

bool Value::is_wide() const { return raw_->getType()->isVectorTy(); }

Value Value::widened() const {
  return is_wide() ? *this : Value(function_, function_->builder().CreateVectorSplat(kLanes, raw_));
}

Value Value::delayed(Value earlier, int64_t rows) const {
  std::array<int, kLanes> sources{};
  std::iota(sources.begin(), sources.end(), kLanes - rows);
  return {function_, function_->builder().CreateShuffleVector(earlier.widened().raw_,
                                                              widened().raw_, sources)};
}

Value Value::lanes_as_bits() const {
  auto& builder = function_->builder();
  return Value(function_, builder.CreateBitCast(widened().raw_, builder.getIntNTy(kLanes)))
      .to(Kind::Word);
}

Value Value::bits_as_lanes() const {
  auto& builder = function_->builder();
  return {function_,
          builder.CreateBitCast(builder.CreateTrunc(raw_, builder.getIntNTy(kLanes)),
                                llvm::FixedVectorType::get(builder.getInt1Ty(), kLanes))};
}

Value Value::lanes_as_bytes() const {
  auto& builder = function_->builder();
  return {function_, builder.CreateBitCast(widened().raw_, builder.getInt64Ty())};
}

Value Value::bytes_as_lanes() const {
  auto& builder = function_->builder();
  return {function_,
          builder.CreateBitCast(raw_, llvm::FixedVectorType::get(builder.getInt8Ty(), kLanes))};
}

Value Value::lane(int64_t number) const {
  if (!is_wide()) return *this;
  return {function_, function_->builder().CreateExtractElement(raw_, number)};
}

Value Value::with_lane(int64_t number, Value value) const {
  return {function_, function_->builder().CreateInsertElement(widened().raw_, value.raw_, number)};
}

Value Value::lowest_bit() const {
  auto& builder = function_->builder();
  return {function_, builder.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, raw_, builder.getTrue())};
}

void Value::prefetch(int level) const {
  auto& builder = function_->builder();
  builder.CreateIntrinsic(
      llvm::Intrinsic::prefetch, {builder.getPtrTy()},
      {raw_, builder.getInt32(0), builder.getInt32(4 - level), builder.getInt32(1)});
}

void Value::claim() const {
  auto& builder = function_->builder();
  builder.CreateIntrinsic(llvm::Intrinsic::prefetch, {builder.getPtrTy()},
                          {raw_, builder.getInt32(1), builder.getInt32(3), builder.getInt32(1)});
}

Value Value::is_zero() const { return {function_, function_->builder().CreateIsNull(raw_)}; }

Value Value::is_nan() const { return {function_, function_->builder().CreateFCmpUNO(raw_, raw_)}; }

Value Value::rotate_left(int bits) const {
  return {function_, function_->builder().CreateIntrinsic(llvm::Intrinsic::fshl, {raw_->getType()},
                                                          {raw_, raw_, like(bits).raw_})};
}

Value Value::unsigned_below(Value other) const {
  Value own = *this;
  match_widths(own, other);
  return {function_, function_->builder().CreateICmpULT(own.raw_, other.raw_)};
}

Value Value::unsigned_shift_right(Value bits) const {
  Value own = *this;
  match_widths(own, bits);
  return {function_, function_->builder().CreateLShr(own.raw_, bits.raw_)};
}

Value apply(Op op, Value a, Value b) {
  if (const auto folded = fold_logic(op, a, b)) return *folded;
  match_widths(a, b);
  auto& builder = a.function().builder();
  const bool real = a.kind() == Kind::Float;
  if (op >= Op::Equal) {
    constexpr std::array kExact{CmpInst::ICMP_EQ,  CmpInst::ICMP_NE,  CmpInst::ICMP_SLT,
                                CmpInst::ICMP_SLE, CmpInst::ICMP_SGT, CmpInst::ICMP_SGE};
    constexpr std::array kReal{CmpInst::FCMP_OEQ, CmpInst::FCMP_UNE, CmpInst::FCMP_OLT,
                               CmpInst::FCMP_OLE, CmpInst::FCMP_OGT, CmpInst::FCMP_OGE};
    const size_t index = static_cast<size_t>(op) - static_cast<size_t>(Op::Equal);
    return {&a.function(), builder.CreateCmp((real ? kReal : kExact).at(index), a.raw(), b.raw())};
  }
  constexpr std::array kExact{
      Instruction::Add, Instruction::Sub, Instruction::Mul, Instruction::SDiv, Instruction::SRem,
      Instruction::And, Instruction::Or,  Instruction::Xor, Instruction::Shl,  Instruction::AShr};
  constexpr std::array kReal{Instruction::FAdd, Instruction::FSub, Instruction::FMul,
                             Instruction::FDiv};
  const auto index = static_cast<size_t>(op);
  return {&a.function(),
          builder.CreateBinOp(real ? kReal.at(index) : kExact.at(index), a.raw(), b.raw())};
}

Value operator!(Value bit) { return bit ^ 1; }

Value operator-(Value number) {
  if (number.kind() != Kind::Float) return number.like(0) - number;
  return {&number.function(), number.function().builder().CreateFNeg(number.raw())};
}

Checked apply_checked(Op op, Value a, Value b) {
  constexpr std::array kIntrinsics{llvm::Intrinsic::sadd_with_overflow,
                                   llvm::Intrinsic::ssub_with_overflow,
                                   llvm::Intrinsic::smul_with_overflow};
  match_widths(a, b);
  auto& builder = a.function().builder();
  llvm::Value* pair =
      builder.CreateBinaryIntrinsic(kIntrinsics.at(static_cast<size_t>(op)), a.raw(), b.raw());
  return {{&a.function(), builder.CreateExtractValue(pair, 0)},
          {&a.function(), builder.CreateExtractValue(pair, 1)}};
}

Value apply(Math math, Value real) {
  constexpr std::array kIntrinsics{llvm::Intrinsic::fabs, llvm::Intrinsic::sqrt,
                                   llvm::Intrinsic::floor, llvm::Intrinsic::ceil};
  return {&real.function(), real.function().builder().CreateUnaryIntrinsic(
                                kIntrinsics.at(static_cast<size_t>(math)), real.raw())};
}

Function::Function(llvm::Module& module, std::string_view name, const std::vector<Kind>& parameters)
    : builder_(std::make_unique<Builder>(module.getContext())),
      function_(declare(module, *builder_, name, {Kind::Void, parameters})) {
  const Label entry = label("entry");
  exit_ = label("exit");
  builder_->SetInsertPoint(exit_.block);
  builder_->CreateRetVoid();
  builder_->SetInsertPoint(entry.block);
}

Function::~Function() {
  builder_->CreateBr(exit_.block);
  if (exit_.block != &function_->back()) exit_.block->moveAfter(&function_->back());
}

Value Function::parameter(size_t index) { return {this, function_->getArg(index)}; }

Value Function::number(Kind kind, Int128 value) {
  if (kind == Kind::Float) return real(static_cast<double>(value));
  if (kind == Kind::Pointer) return word(static_cast<int64_t>(value)).bits_as(kind);
  const llvm::APInt wide(128, {static_cast<uint64_t>(value), static_cast<uint64_t>(value >> 64)});
  return {this, builder_->getInt(wide.sextOrTrunc(kBits.at(static_cast<size_t>(kind))))};
}

Value Function::real(double value) {
  return {this, llvm::ConstantFP::get(builder_->getDoubleTy(), value)};
}

Value Function::lane_numbers() {
  return {this,
          builder_->CreateStepVector(llvm::FixedVectorType::get(builder_->getInt64Ty(), kLanes))};
}

Value Function::address(const void* pointer) {
  return number(Kind::Pointer, reinterpret_cast<intptr_t>(pointer));
}

Value Function::text(std::string_view bytes) {
  llvm::GlobalVariable* const constant = builder_->CreateGlobalString(bytes, "text");
  constant->setAlignment(llvm::Align(8));
  return {this, constant};
}

Variable Function::variable(Value initial) {
  llvm::IRBuilder<> entry(&function_->getEntryBlock(), function_->getEntryBlock().begin());
  const Variable variable({this, entry.CreateAlloca(initial.raw()->getType())}, initial.kind());
  variable.set(initial);
  return variable;
}

Value Function::memory(size_t bytes) {
  llvm::IRBuilder<> entry(&function_->getEntryBlock(), function_->getEntryBlock().begin());
  llvm::AllocaInst* memory = entry.CreateAlloca(llvm::ArrayType::get(entry.getInt8Ty(), bytes));
  memory->setAlignment(llvm::Align(16));
  return {this, memory};
}

void Function::copy(Value target, Value source, size_t bytes) {
  builder_->CreateMemCpy(target.raw(), llvm::Align(8), source.raw(), llvm::Align(8), bytes);
}

Value Function::call(std::string_view name, const Signature& signature,
                     const std::vector<Value>& arguments) {
  llvm::Function* callee = declare(*function_->getParent(), *builder_, name, signature);
  std::vector<llvm::Value*> raw;
  raw.reserve(arguments.size());
  for (const Value argument : arguments) raw.push_back(argument.raw());
  llvm::CallInst* call = builder_->CreateCall(callee, raw);
  call->setAttributes(callee->getAttributes());
  return {this, call};
}

Value Function::call(const void* function, Kind result, const std::vector<Value>& arguments) {
  std::vector<llvm::Value*> raw;
  std::vector<llvm::Type*> types;
  for (const Value argument : arguments)
    types.push_back(raw.emplace_back(argument.raw())->getType());
  auto* const type =
      llvm::FunctionType::get(number(result, 0).raw()->getType(), types, /*isVarArg=*/false);
  return {this, builder_->CreateCall(type, address(function).raw(), raw)};
}

Label Function::label(std::string_view name) {
  return {llvm::BasicBlock::Create(builder_->getContext(), llvm::StringRef(name), function_)};
}

void Function::jump(Label target) {
  builder_->CreateBr(target.block);
  builder_->SetInsertPoint(label().block);
}

void Function::place(Label target) {
  builder_->CreateBr(target.block);
  target.block->moveAfter(builder_->GetInsertBlock());
  builder_->SetInsertPoint(target.block);
}

void Function::branch(Value condition, Label if_true, Label if_false, Odds odds) {
  llvm::MDBuilder metadata(builder_->getContext());
  llvm::MDNode* weights = nullptr;
  if (odds == Odds::Rare) weights = metadata.createBranchWeights(1, 2000);
  if (odds == Odds::Usual) weights = metadata.createBranchWeights(2000, 1);
  builder_->CreateCondBr(condition.raw(), if_true.block, if_false.block, weights,
                         odds == Odds::Joint ? metadata.createUnpredictable() : nullptr);
}

void Function::jump_if(Value condition, Label target, Odds odds) {
  if (condition.constant() == 0) return;
  const Label rest = label();
  branch(condition, target, rest, odds);
  builder_->SetInsertPoint(rest.block);
}

void Function::when(Value condition, const Body& body, Odds odds) {
  when(condition, body, [] {}, odds);
}

void Function::when(Value condition, const Body& body, const Body& otherwise, Odds odds) {
  if (const auto known = condition.constant()) {
    (*known != 0 ? body : otherwise)();
    return;
  }
  const Label if_true = label(odds == Odds::Rare ? "rare" : "");
  const Label if_false = label(odds == Odds::Usual ? "rare" : "");
  const Label after = label();
  branch(condition, if_true, if_false, odds);
  builder_->SetInsertPoint(if_true.block);
  body();
  builder_->CreateBr(after.block);
  builder_->SetInsertPoint(if_false.block);
  otherwise();
  place(after);
}

void Function::repeat(const std::function<void(Label)>& body) {
  const Label again = label("repeat");
  const Label done = label();
  place(again);
  body(done);
  jump(again);
  place(done);
}

void Function::count(Value begin, Value end, const std::function<void(Value)>& body) {
  when(begin < end, [&] {
    const Variable next = variable(begin);
    repeat([&](Label done) {
      const Value index = next.get();
      body(index);
      next.set(index + 1);
      jump_if(equal(next.get(), end), done);
    });
  });
}

}  // namespace flowjit::ir
