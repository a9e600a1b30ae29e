// What the copy ops share.
#pragma once

#include "binding/copy.h"
#include "binding/registry.h"

namespace strictops::binding {

// The arguments of convert and convert_many, after the first.
struct ConvertArguments {
  explicit ConvertArguments(const Call& call);

  Conversion check(Name op, Name argument, const Tensor& x) const;
  Tensor new_result(const Tensor& x) const;

  std::optional<at::ScalarType> type;
  std::optional<at::Device> device;
  at::MemoryFormat format;
  bool non_blocking;
  CastOptions options;
};

// Every check of a copy but that of its values.
Conversion check_pair(Name op, Name dst_name, const Tensor& dst, Name src_name, const Tensor& src,
                      const CastOptions& options, bool flat, bool ignore_overlaps);

// Of the places along a broadcast dimension of dst, only the last needs its value.
void drop_repeats(Tensor& dst, Tensor& src);

// Lets an op's kernel see conjugate and negative views as they are.
void pass_lazy_views(torch::Library& library, const char* name);

// The autograd kernels of convert, and of copy_ and copy_flat_ with their out-of-place forms.
void differentiate_convert(Call& call);
void differentiate_copy(Call& call, bool flat);
void record_conversion(const Tensor& result, const Tensor& x);

// For the copies that autograd does not follow.
bool needs_gradient(const Tensor& dst, const Tensor& src);
[[noreturn]] void refuse_gradient(Name op, Name arguments);

}  // namespace strictops::binding
