// Every strict transform. Schemas, kernels, gradients, tests and benchmarks follow from these rows.
#pragma once

// X(name, struct in strictops::math, libnd4j's number or -1, schema of the parameters, formula)
// clang-format off
#define STRICTOPS_TRANSFORMS(X) \
  /* Exponentials and logarithms */ \
  X(exp, Exp, 23, "", "eˣ") \
  /* Trigonometric functions */ \
  /* Hyperbolic functions */ \
  X(tanh, Tanh, 29, "", "tanh x") \
  X(tanh_derivative, TanhDerivative, 4, "", "1 − tanh² x") \
  /* Inverse hyperbolic functions */ \
  /* The error function and GELU */ \
  /* Activations built on eˣ */ \
  /* Rational and piecewise functions */ \
  /* Functions with parameters */ \
  /* End of the table */
// clang-format on
