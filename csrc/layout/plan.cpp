#include "layout/plan.h"

#include <utility>

namespace strictops {
namespace {

bool continues(const Plan& plan, int inner, int outer) {
  for (int i = 0; i < plan.operand_count; ++i) {
    const int64_t* stride = plan.operand[i].stride;
    if (stride[outer] != stride[inner] * plan.size[inner]) return false;
  }
  return true;
}

// The first operand that moves along both dimensions decides.
bool belongs_inside(const Plan& plan, int dim, int other) {
  for (int i = 0; i < plan.operand_count; ++i) {
    const int64_t a = plan.operand[i].stride[dim], b = plan.operand[i].stride[other];
    if (a != 0 && b != 0 && a != b) return a < b;
  }
  return false;
}

}  // namespace

void Plan::swap_dims(int a, int b) {
  std::swap(size[a], size[b]);
  for (int i = 0; i < operand_count; ++i) std::swap(operand[i].stride[a], operand[i].stride[b]);
}

void Plan::narrow(int dim, int64_t start, int64_t length) {
  size[dim] = length;
  for (int i = 0; i < operand_count; ++i) operand[i].data += start * operand[i].stride[dim];
}

void merge_dims(Plan& plan) {
  int kept = 0;
  for (int d = 0; d < plan.ndim; ++d) {
    if (plan.size[d] == 1) continue;
    if (kept > 0 && continues(plan, kept - 1, d)) {
      plan.size[kept - 1] *= plan.size[d];
    } else {
      plan.swap_dims(kept++, d);
    }
  }
  if (kept == 0) {
    plan.size[kept++] = 1;
    for (int i = 0; i < plan.operand_count; ++i) plan.operand[i].stride[0] = plan.operand[i].bytes;
  }
  plan.ndim = kept;
}

void simplify(Plan& plan) {
  merge_dims(plan);
  if (plan.ndim == 1) return;
  for (int next = 1; next < plan.ndim; ++next) {
    for (int d = next; d > 0 && belongs_inside(plan, d, d - 1); --d) plan.swap_dims(d, d - 1);
  }
  merge_dims(plan);
}

int densest_dim(const Plan& plan, int operand) {
  const int64_t* stride = plan.operand[operand].stride;
  int densest = -1;
  for (int d = 0; d < plan.ndim; ++d) {
    if (stride[d] != 0 && (densest < 0 || stride[d] < stride[densest])) densest = d;
  }
  return densest;
}

int transposed_operand(const Plan& plan) {
  for (int i = 0; i < plan.operand_count; ++i) {
    if (plan.operand[i].stride[0] != 0 && densest_dim(plan, i) > 0) return i;
  }
  return -1;
}

}  // namespace strictops
