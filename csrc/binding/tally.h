#pragma once

#include "binding/backends.h"
#include "binding/planning.h"
#include "binding/question.h"

namespace strictops::binding {

// Gives a new, dense tensor the totals of no elements.
inline void start_totals(Tally kind, const Tensor& totals) {
  if (!totals.is_cpu() || totals.numel() > 1) return void(totals.fill_(kind == Tally::kAll));
  // The dispatcher would be a fifth of a small call.
  if (totals.numel() == 1)
    std::memset(totals.mutable_data_ptr(), kind == Tally::kAll, totals.element_size());
}

// Asks the question over `shape`, which is not empty, and updates `totals`. That is a dense tensor
// of the caller's own, on the inputs' device, which broadcasts to `shape`.
inline void tally(const Question& question, at::IntArrayRef shape, Tally kind,
                  const Tensor& totals) {
  c10::SmallVector<Tensor, 3> operands(question.inputs.begin(), question.inputs.end());
  operands.push_back(totals);
  Plan plan = plan_reading(shape, operands);
  simplify(plan);
  on_device(totals.device(), [&](auto& backend, const auto& place) {
    backend.tally(plan, question.predicate, kind, place);
  });
}

}  // namespace strictops::binding
