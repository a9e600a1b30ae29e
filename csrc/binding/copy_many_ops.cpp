// copy_many_ and convert_many.
#include <ATen/ops/empty_like.h>

#include <algorithm>
#include <charconv>

#include "binding/copy_ops.h"
#include "binding/planning.h"
#include "binding/transfer.h"

namespace strictops::binding {
namespace {

// As in "dsts[3]". Every pair has its names made, so they stay off the heap.
class ItemName {
 public:
  ItemName(Name list, size_t index) {
    char* end = std::ranges::copy(list, text_).out;
    *end++ = '[';
    end = std::to_chars(end, std::end(text_) - 1, index).ptr;
    *end++ = ']';
    length_ = end - text_;
  }
  operator Name() const { return {text_, length_}; }

 private:
  char text_[32];
  size_t length_;
};

bool is_same_view(const Tensor& a, const Tensor& b) {
  return a.device() == b.device() && a.const_data_ptr() == b.const_data_ptr() &&
         a.scalar_type() == b.scalar_type() && a.sizes() == b.sizes() &&
         a.strides() == b.strides() && a.is_conj() == b.is_conj() && a.is_neg() == b.is_neg();
}

// Calls meet(i, j) for each dsts[i] and srcs[j], and clash(i, j) for each two dsts, that may share
// memory. Sorting by address keeps tensors that lie apart from ever being compared.
template <class Clash, class Meet>
void for_each_overlap(c10::ArrayRef<Tensor> dsts, c10::ArrayRef<Tensor> srcs, const Clash& clash,
                      const Meet& meet) {
  struct Extent {
    std::pair<int, uintptr_t> begin, end;
    size_t index;
    bool written;
  };
  std::vector<Extent> extents;
  extents.reserve(2 * dsts.size());
  for (size_t i = 0; i < dsts.size(); ++i) {
    if (dsts[i].numel() == 0) continue;
    for (const bool written : {true, false}) {
      const Tensor& tensor = written ? dsts[i] : srcs[i];
      const uintptr_t begin = uintptr_t(tensor.const_data_ptr());
      const int device = tensor.is_cpu() ? -1 : tensor.get_device();
      extents.push_back(
          {{device, begin}, {device, begin + footprint_of(tensor).span()}, i, written});
    }
  }
  std::ranges::stable_sort(extents, {}, &Extent::begin);
  std::vector<Extent> open_dsts, open_srcs;
  for (const Extent& next : extents) {
    const auto is_behind = [&](const Extent& open) { return open.end <= next.begin; };
    std::erase_if(open_dsts, is_behind);
    if (!next.written) {
      for (const Extent& dst : open_dsts) {
        if (may_overlap(dsts[dst.index], srcs[next.index])) meet(dst.index, next.index);
      }
      open_srcs.push_back(next);
      continue;
    }
    const auto repeats = [&](const Extent& dst) {
      if (!may_overlap(dsts[dst.index], dsts[next.index])) return false;
      clash(dst.index, next.index);
      return true;
    };
    if (std::ranges::any_of(open_dsts, repeats)) continue;
    std::erase_if(open_srcs, is_behind);
    for (const Extent& src : open_srcs) {
      if (may_overlap(dsts[next.index], srcs[src.index])) meet(next.index, src.index);
    }
    open_dsts.push_back(next);
  }
}

bool is_lazy(const Tensor& tensor) { return tensor.is_conj() || tensor.is_neg(); }

void copy_many_op(Call& call) {
  const Name op = call.name();
  const std::vector<Tensor> dsts = call[0].toTensorVector(), srcs = call[1].toTensorVector();
  const bool non_blocking = call[2].toBool(), ignore_overlaps = call[3].toBool();
  const CastOptions options(op, call[4], call[5]);
  STRICTOPS_REQUIRE(ValueError, dsts.size() == srcs.size(), op, "dsts has ", dsts.size(),
                    " tensors and srcs has ", srcs.size(), "; expected a source for each");
  std::vector<Conversion> conversions;
  for (size_t i = 0; i < dsts.size(); ++i) {
    conversions.push_back(check_pair(op, ItemName("dsts", i), dsts[i], ItemName("srcs", i), srcs[i],
                                     options, /*flat=*/false, ignore_overlaps));
  }

  std::vector<bool> is_repeat(dsts.size()), is_overwritten(dsts.size());
  for_each_overlap(
      dsts, srcs,
      [&](size_t kept, size_t other) {
        STRICTOPS_REQUIRE(
            Error, is_same_view(dsts[kept], dsts[other]) && is_same_view(srcs[kept], srcs[other]),
            op, Name(ItemName("dsts", std::min(kept, other))), " and ",
            Name(ItemName("dsts", std::max(kept, other))),
            " may share memory; expected separate destinations, or the same one from the same "
            "source");
        is_repeat[other] = true;
      },
      [&](size_t dst, size_t src) {
        if (dst != src || !is_same_view(dsts[dst], srcs[src])) is_overwritten[src] = true;
      });

  std::vector<Pair> pairs;
  pairs.reserve(dsts.size());
  // Each lazy view, with the plain tensor that takes its values first.
  std::vector<std::pair<Tensor, Tensor>> lazy_dsts;
  for (size_t i = 0; i < dsts.size(); ++i) {
    if (dsts[i].numel() == 0 || is_repeat[i]) continue;
    Tensor dst = dsts[i], src = srcs[i];
    if (is_lazy(src) || is_overwritten[i]) await_source(src, dst.device());
    if (is_lazy(src)) src = src.resolve_conj().resolve_neg();
    options.check_values(op, ItemName("srcs", i), src, dst.scalar_type(), dst.device());
    if (is_overwritten[i] && !is_lazy(srcs[i])) src = snapshot(src);
    if (ignore_overlaps) drop_repeats(dst, src);
    if (is_lazy(dst)) dst = lazy_dsts.emplace_back(dst, at::empty_like(dst)).second;
    pairs.push_back({std::move(dst), std::move(src), conversions[i]});
  }
  copy_pairs(pairs, completion_for(non_blocking));
  for (const auto& [view, values] : lazy_dsts) view.copy_(values);
  call.finish(c10::ArrayRef<IValue>());
}

void convert_many_op(Call& call) {
  const Name op = call.name();
  const std::vector<Tensor> xs = call[0].toTensorVector();
  const ConvertArguments arguments(call);
  std::vector<Conversion> conversions;
  for (size_t i = 0; i < xs.size(); ++i)
    conversions.push_back(arguments.check(op, ItemName("xs", i), xs[i]));
  std::vector<Tensor> results;
  std::vector<Pair> pairs;
  for (size_t i = 0; i < xs.size(); ++i) {
    const Tensor& result = results.emplace_back(arguments.new_result(xs[i]));
    if (!result.is_meta() && result.numel() > 0) pairs.push_back({result, xs[i], conversions[i]});
  }
  copy_pairs(pairs, completion_for(arguments.non_blocking));
  call.finish(IValue(results));
}

void differentiate_convert_many(Call& call) {
  const std::vector<Tensor> xs = call[0].toTensorVector();
  call.redispatch_below_autograd();
  // The list of results now stands where xs stood.
  const std::vector<Tensor> results = call[0].toTensorVector();
  for (size_t i = 0; i < xs.size(); ++i) record_conversion(results[i], xs[i]);
}

void refuse_gradients(Call& call) {
  const auto dsts = call[0].toListRef(), srcs = call[1].toListRef();
  for (size_t i = 0; i < std::min(dsts.size(), srcs.size()); ++i) {
    if (needs_gradient(dsts[i].toTensor(), srcs[i].toTensor()))
      refuse_gradient(call.name(), c10::str("dsts[", i, "] or srcs[", i, "]"));
  }
  call.redispatch_below_autograd();
}

}  // namespace

TORCH_LIBRARY_FRAGMENT(strictops, library) {
  define(library,
         OpDefinition{.schema = "convert_many(Tensor[] xs, ScalarType? dtype=None, *, "
                                "Device? device=None, MemoryFormat? memory_format=None, "
                                "bool non_blocking=False, str? overflow=None, str? rounding=None) "
                                "-> Tensor[]",
                      .kernel = convert_many_op,
                      .serves_meta = false,
                      .autograd = differentiate_convert_many});
  define(library, OpDefinition{.schema = "copy_many_(Tensor(a!)[] dsts, Tensor[] srcs, *, "
                                         "bool non_blocking=False, bool ignore_overlaps=False, "
                                         "str? overflow=None, str? rounding=None) -> ()",
                               .kernel = copy_many_op,
                               .serves_meta = false,
                               .autograd = refuse_gradients});
  // torch's fallback for lazy views refuses a list that is written.
  pass_lazy_views(library, "copy_many_");
}

}  // namespace strictops::binding
