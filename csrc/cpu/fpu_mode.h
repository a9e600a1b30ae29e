// Flush-to-zero and directed rounding are settings of a thread, and would change results.
#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#elif !defined(__aarch64__)
#error "strictops can set the floating-point mode on x86-64 and aarch64 only"
#endif

namespace strictops {

// Gives this thread IEEE 754's default arithmetic for as long as it lives.
class StrictFpuMode {
 public:
  StrictFpuMode() : saved_(read()) {
    if (differs()) write(kDefault);
  }
  ~StrictFpuMode() {
    if (differs()) write(saved_);
  }
  StrictFpuMode(const StrictFpuMode&) = delete;
  StrictFpuMode& operator=(const StrictFpuMode&) = delete;

 private:
  // The memory clobbers keep the compiler from moving loads and stores across a change of mode.
#if defined(__x86_64__)
  static constexpr uint64_t kDefault = 0x1f80, kStatusFlags = 0x3f;
  static uint64_t read() { return _mm_getcsr(); }
  static void write(uint32_t mode) { asm volatile("ldmxcsr %0" : : "m"(mode) : "memory"); }
#else
  static constexpr uint64_t kDefault = 0, kStatusFlags = 0;
  static uint64_t read() {
    uint64_t mode;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#endif

  bool differs() const { return (saved_ & ~kStatusFlags) != kDefault; }

  uint64_t saved_;
};

}  // namespace strictops
