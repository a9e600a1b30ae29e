// Every strict transform. Schemas, kernels, gradients, tests and benchmarks follow from these rows.
#pragma once

// X(name, struct in strictops::math, libnd4j's number or -1, schema of the parameters, formula)
// clang-format off
#define STRICTOPS_TRANSFORMS(X) \
  /* Exponentials and logarithms */ \
  X(exp, Exp, 23, "", "eˣ") \
  X(expm1, Expm1, 51, "", "eˣ − 1") \
  X(log, Log, 24, "", "log x") \
  X(log1p, Log1p, 44, "", "log(1 + x)") \
  /* Trigonometric functions */ \
  /* Hyperbolic functions */ \
  X(sinh, Sinh, 39, "", "sinh x") \
  X(sinh_derivative, SinhDerivative, 16, "", "cosh x") \
  X(cosh, Cosh, 40, "", "cosh x") \
  X(tanh, Tanh, 29, "", "tanh x") \
  X(tanh_derivative, TanhDerivative, 4, "", "1 − tanh² x") \
  /* Inverse hyperbolic functions */ \
  /* The error function and GELU */ \
  /* Activations built on eˣ */ \
  X(sigmoid, Sigmoid, 26, "", "σ(x) = 1 / (1 + e⁻ˣ)") \
  X(sigmoid_derivative, SigmoidDerivative, 6, "", "σ(x)(1 − σ(x))") \
  X(logsigmoid, Logsigmoid, 49, "", "log σ(x)") \
  X(logsigmoid_derivative, LogsigmoidDerivative, 17, "", "σ(−x)") \
  X(softplus, Softplus, 28, "", "log(1 + eˣ)") \
  X(silu, Silu, 43, "", "x σ(x)") \
  X(silu_derivative, SiluDerivative, 13, "", "σ(x)(1 + x(1 − σ(x)))") \
  X(mish, Mish, 57, "", "x tanh(log(1 + eˣ))") \
  X(mish_derivative, MishDerivative, 58, "", "the derivative of x tanh(log(1 + eˣ))") \
  X(gelu_sigmoid, GeluSigmoid, 53, "", "x σ(1.702 x)") \
  X(gelu_sigmoid_derivative, GeluSigmoidDerivative, 54, "", "the derivative of x σ(1.702 x)") \
  X(gelu_tanh, GeluTanh, 55, "", "½x(1 + tanh(√(2/π)(x + 0.044715 x³)))") \
  X(gelu_tanh_derivative, GeluTanhDerivative, 56, "", "the derivative of ½x(1 + tanh(√(2/π)(x + 0.044715 x³)))") \
  X(selu, Selu, 42, "", "λx above 0, else λα(eˣ − 1)") \
  X(selu_derivative, SeluDerivative, 9, "", "λ above 0, else λαeˣ") \
  X(rectified_tanh, RectifiedTanh, 38, "", "max(0, tanh x)") \
  X(rectified_tanh_derivative, RectifiedTanhDerivative, 12, "", "1 − tanh² x above 0, else 0") \
  /* Rational and piecewise functions */ \
  /* Functions with parameters */ \
  X(scaled_tanh, ScaledTanh, 2, "float a, float b", "a tanh(bx)") \
  /* End of the table */
// clang-format on
