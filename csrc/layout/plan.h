// Which bytes an elementwise op touches: one shape, and each operand's strides over it.
#pragma once

#include <cstdint>

namespace strictops {

constexpr int kMaxDims = 64;
constexpr int kMaxOperands = 4;

struct Operand {
  char* data;
  int bytes;                 // Of one element: 1, 2, 4, 8 or 16.
  int64_t stride[kMaxDims];  // In bytes, never negative; 0 where the operand is broadcast.
};

// Dimension 0 varies fastest. The output, if there is one, is operand 0. A back end is given only
// plans that are simplified and not empty.
struct Plan {
  int ndim = 0;
  int operand_count = 0;
  int64_t size[kMaxDims];
  Operand operand[kMaxOperands];

  int64_t numel() const {
    int64_t product = 1;
    for (int d = 0; d < ndim; ++d) product *= size[d];
    return product;
  }

  // From an operand's first byte to just past its last.
  int64_t span(int index) const {
    int64_t bytes = operand[index].bytes;
    for (int d = 0; d < ndim; ++d) bytes += (size[d] - 1) * operand[index].stride[d];
    return bytes;
  }

  void swap_dims(int a, int b);
  // Keeps `length` steps of a dimension, from `start` on.
  void narrow(int dim, int64_t start, int64_t length);
};

// Drops dimensions of size 1 and joins neighbours that every operand steps through evenly.
// Elements keep their order, and at least one dimension is left.
void merge_dims(Plan& plan);

// Puts the dimensions in operand 0's memory order, then merges them.
void simplify(Plan& plan);

// The dimension in which an operand's elements lie closest together, or -1 if it has only one.
int densest_dim(const Plan& plan, int operand);

// An operand that is scattered along dimension 0 and denser along another, or -1. Walking such a
// plan row by row would use a fraction of each cache line.
int transposed_operand(const Plan& plan);

}  // namespace strictops
