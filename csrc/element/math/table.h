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
  X(sin, Sin, 27, "", "sin x") \
  X(cos, Cos, 22, "", "cos x") \
  X(tan, Tan, 41, "", "tan x") \
  X(tan_derivative, TanDerivative, 8, "", "1 + tan² x") \
  X(asin, Asin, 31, "", "asin x") \
  X(acos, Acos, 30, "", "acos x") \
  X(atan, Atan, 32, "", "atan x") \
  /* Hyperbolic functions */ \
  X(sinh, Sinh, 39, "", "sinh x") \
  X(sinh_derivative, SinhDerivative, 16, "", "cosh x") \
  X(cosh, Cosh, 40, "", "cosh x") \
  X(tanh, Tanh, 29, "", "tanh x") \
  X(tanh_derivative, TanhDerivative, 4, "", "1 − tanh² x") \
  /* Inverse hyperbolic functions */ \
  X(asinh, Asinh, 47, "", "asinh x") \
  X(asinh_derivative, AsinhDerivative, 15, "", "1 / √(x² + 1)") \
  X(acosh, Acosh, 46, "", "acosh x") \
  X(acosh_derivative, AcoshDerivative, 14, "", "1 / √(x² − 1) from 1 up") \
  X(atanh, Atanh, 52, "", "atanh x") \
  /* The error function and GELU */ \
  X(erf, Erf, 45, "", "erf x") \
  X(erfc, Erfc, 50, "", "1 − erf x") \
  X(gelu, Gelu, -1, "", "x Φ(x)") \
  X(gelu_derivative, GeluDerivative, -1, "", "Φ(x) + x Φ′(x)") \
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
  X(softsign, Softsign, 34, "", "x / (1 + |x|)") \
  X(softsign_derivative, SoftsignDerivative, 7, "", "1 / (1 + |x|)²") \
  X(rational_tanh, RationalTanh, 37, "", "1.7159 sign(x)(1 − 1 / (1 + u + u² + 1.41645 u⁴)), u = ⅔|x|") \
  X(rational_tanh_derivative, RationalTanhDerivative, 11, "", "the derivative of rational_tanh") \
  X(sigmoid_output_derivative, SigmoidOutputDerivative, 18, "", "x(1 − x)") \
  X(cube_derivative, CubeDerivative, 21, "", "3x²") \
  X(rint, Rint, 48, "", "the integer nearest to x, ties to even") \
  X(hardtanh, Hardtanh, 33, "", "x clamped to [−1, 1]") \
  X(hardtanh_derivative, HardtanhDerivative, 5, "", "1 on [−1, 1], else 0") \
  X(hardsigmoid_steep, HardsigmoidSteep, 36, "", "x / 5 + ½ clamped to [0, 1]") \
  X(hardsigmoid_steep_derivative, HardsigmoidSteepDerivative, 10, "", "0.2 on [−2.5, 2.5], else 0") \
  X(stabilize_fp16, StabilizeFp16, 20, "", "x above 0, else 2⁻¹⁴") \
  /* Functions with parameters */ \
  X(affine, Affine, 3, "float a, float b", "ax + b") \
  X(stabilize, Stabilize, 19, "float k=1.0", "x clamped to ±3.79297773665 / |k|") \
  X(set_range, SetRange, 25, "float min=0.0, float max=1.0", "x clamped to [min, max]") \
  X(scaled_tanh, ScaledTanh, 2, "float a, float b", "a tanh(bx)") \
  /* End of the table */
// clang-format on
