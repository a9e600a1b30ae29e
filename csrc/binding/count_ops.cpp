// A condition's answers as a count, a verdict or bits: count_if, any_of, all_of and the packing
// ops.
#include <bitset>

#include "binding/elementwise_op.h"
#include "binding/shapes.h"
#include "binding/tally.h"

namespace strictops::binding {
namespace {

// The arguments x, condition, y and eps, checked.
struct Asked {
  const Condition& condition;
  Tensor x;
  IValue y;
  double eps;
  Shape shape;
  at::Device device = at::kCPU;

  Asked(Name op, const Tensor& x, Name name, const IValue& y, double eps)
      : condition(find_condition(op, name)), x(x), y(y), eps(eps) {
    check_question(op, condition, x, y);
    check_tolerance(op, "eps", eps);
    c10::SmallVector<Tensor, 2> inputs = {x};
    if (y.isTensor()) inputs.push_back(y.toTensor());
    shape = broadcast_shape(op, inputs);
    device = common_device(op, inputs);
  }
  explicit Asked(const Call& call)
      : Asked(call.name(), call.tensor(0), call[1].toStringView(), call[2], call[3].toDouble()) {}

  Question question() const { return ask(condition, x, y, eps); }
  at::IntArrayRef sizes() const { return c10::asIntArrayRefUnchecked(shape); }
  bool has_work() const { return !device.is_meta() && std::ranges::count(sizes(), 0) == 0; }
};

Tensor new_tensor(const Shape& shape, at::ScalarType type, at::Device device) {
  return new_result(shape, {}, type, device);
}

std::bitset<kMaxDims> reduced_dims(Name op, const IValue& dims, int64_t ndim) {
  std::bitset<kMaxDims> reduced;
  if (dims.isNone()) return reduced.set();
  // As in torch, a 0-dim tensor answers to 0 and -1.
  const int64_t bound = std::max<int64_t>(ndim, 1);
  for (const int64_t dim : dims.toIntVector()) {
    STRICTOPS_REQUIRE(IndexError, dim >= -bound && dim < bound, op, "dim is ", dim, "; expected ",
                      -bound, " to ", bound - 1);
    const int64_t d = (dim + bound) % bound;
    STRICTOPS_REQUIRE(ValueError, !reduced[d], op, "dim names dimension ", d,
                      " twice; expected each once");
    reduced[d] = true;
  }
  return reduced;
}

void reduce(Tally kind, Call& call) {
  const Asked asked(call);
  const auto reduced = reduced_dims(call.name(), call[4], asked.shape.size());
  Shape with_ones, without;
  for (size_t d = 0; d < asked.shape.size(); ++d) {
    with_ones.push_back(reduced[d] ? 1 : asked.shape[d]);
    if (!reduced[d]) without.push_back(asked.shape[d]);
  }
  const Tensor totals = new_tensor(call[5].toBool() ? with_ones : without,
                                   kind == Tally::kCount ? at::kLong : at::kBool, asked.device);
  if (!asked.device.is_meta()) start_totals(kind, totals);
  if (asked.has_work()) {
    tally(asked.question(), asked.sizes(), kind,
          totals.numel() == 1 ? totals : totals.view_symint(with_ones));
  }
  call.finish(totals);
}

// A 0-dim tensor is a row of one.
Tensor pack(const Asked& asked) {
  Shape shape = asked.shape.empty() ? Shape{1} : asked.shape;
  shape.back() = (shape.back() + 7) / 8;
  const Tensor bits = new_tensor(shape, at::kByte, asked.device);
  if (!asked.has_work()) return bits;
  const Question question = asked.question();
  Plan plan = plan_reading(asked.sizes(), question.inputs);
  Operand& out = plan.operand[plan.operand_count++];
  out.data = static_cast<char*>(bits.mutable_data_ptr());
  out.bytes = 1;
  for (int d = 0; d < plan.ndim; ++d) out.stride[d] = d == 0 ? 1 : 8 * bits.stride(-1 - d);
  merge_dims(plan);
  on_device(asked.device, [&](auto& backend, const auto& place) {
    backend.pack(plan, question.predicate, place);
  });
  return bits;
}

void packbits(Call& call) {
  dtype_of(call.name(), "mask", call.tensor(0).scalar_type());
  call.finish(pack(Asked(call.name(), call.tensor(0), "ne", int64_t(0), 0)));
}

// Unpacks `bits` bits from each of `count` bytes of every row, from byte `first` on.
void unpack_columns(const Tensor& out, const Tensor& packed, int64_t first, int64_t count,
                    int bits) {
  if (count == 0 || bits == 0) return;
  Plan plan = plan_reading(out.sizes(), {out, packed});
  plan.operand[0].stride[0] = 8 * out.element_size();
  plan.narrow(0, first, count);
  simplify(plan);
  on_device(out.device(), [&](auto& backend, const auto& place) {
    backend.unpack(plan, bits, *find_dtype(out.scalar_type()), place);
  });
}

void unpackbits(Call& call) {
  const Name op = call.name();
  const Tensor& packed = call.tensor(0);
  const c10::SymInt count = call[1].toSymInt();
  const at::ScalarType type = call[2].toOptional<at::ScalarType>().value_or(at::kBool);
  dtype_of(op, "dtype", type);
  STRICTOPS_REQUIRE(TypeError, packed.scalar_type() == at::kByte, op, "bits is ",
                    dtype_name(packed.scalar_type()), "; expected uint8, as packbits gives");
  STRICTOPS_REQUIRE(ValueError, packed.dim() > 0, op,
                    "bits has no dimensions; expected rows of bytes");
  Shape shape(packed.sym_sizes());
  const c10::SymInt most = shape.back() * 8, least = (most - 7).max(0);
  STRICTOPS_REQUIRE(
      ValueError, (count.sym_ge(least) & count.sym_le(most)).expect_true(__FILE__, __LINE__), op,
      "count is ", count, " but bits has rows of ", shape.back(),
      " bytes; expected the length of the rows that were packed, from ", least, " to ", most);
  shape.back() = count;
  const Tensor out = new_tensor(shape, type, packed.device());
  if (!out.is_meta() && out.numel() > 0) {
    const int64_t whole = out.size(-1) / 8;
    unpack_columns(out, packed, 0, whole, 8);
    unpack_columns(out, packed, whole, 1, out.size(-1) % 8);
  }
  call.finish(out);
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(strictops, library) {
  const std::pair<const char*, Tally> reductions[] = {
      {"count_if", Tally::kCount}, {"any_of", Tally::kAny}, {"all_of", Tally::kAll}};
  // Tensor overloads come first, or a 0-dim tensor would be taken for a number.
  for (const std::string question :
       {".Tensor(Tensor x, str condition, Tensor y, *, float eps=1e-05",
        ".Scalar(Tensor x, str condition, Scalar? y=None, *, float eps=1e-05"}) {
    for (const auto& [name, kind] : reductions) {
      define(library,
             {.schema = name + question + ", int[1]? dim=None, bool keepdim=False) -> Tensor",
              .kernel = [kind](Call& call) { reduce(kind, call); }});
    }
    define(library, {.schema = "pack_if" + question + ") -> Tensor",
                     .kernel = [](Call& call) { call.finish(pack(Asked(call))); }});
  }
  define(library, {.schema = "packbits(Tensor mask) -> Tensor", .kernel = packbits});
  define(library,
         {.schema = "unpackbits(Tensor bits, SymInt count, *, ScalarType? dtype=None) -> Tensor",
          .kernel = unpackbits});
}

}  // namespace strictops::binding
