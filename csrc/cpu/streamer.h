// Writes memory without first reading it into the cache.
#pragma once

#include "cpu/tuning.h"
#include "cpu/unaligned.h"
#include "element/intrinsics.h"

namespace strictops::cpu {

// To an aligned place.
template <class Vector>
STRICTOPS_INLINE void stream(void* to, Vector x) {
#ifdef __x86_64__
  if constexpr (sizeof x == 64) {
    _mm512_stream_si512(static_cast<__m512i*>(to), __m512i(x));
  } else if constexpr (sizeof x == 32) {
    _mm256_stream_si256(static_cast<__m256i*>(to), __m256i(x));
  } else {
    _mm_stream_si128(static_cast<__m128i*>(to), __m128i(x));
  }
#else
  store(to, x);  // Arm cores notice a run of whole lines by themselves.
#endif
}

template <class Vector>
STRICTOPS_INLINE void store_or_stream(bool streams, void* to, Vector x) {
  streams ? stream(to, x) : store(to, x);
}

// Before another thread may read what was streamed.
STRICTOPS_INLINE void finish_streaming() {
#ifdef __x86_64__
  _mm_sfence();
#endif
}

// Only whole lines can bypass the cache. So the end of one write is held back, in case the next
// write goes on from there and fills the line.
class Streamer {
 public:
  Streamer() = default;
  Streamer(const Streamer&) = delete;

  ~Streamer() {
    flush();
    finish_streaming();
  }

  STRICTOPS_INLINE void write(char* to, const char* from, int64_t bytes) {
    if ((uintptr_t(to) | bytes) % kCacheLine != 0) return write_ragged(to, from, bytes);
    for (int64_t at = 0; at < bytes; at += kCacheLine) write_line(to + at, from + at);
  }

 private:
#ifdef __AVX2__
  typedef char Register __attribute__((vector_size(kIsAvx512 ? 64 : 32)));
#else
  typedef char Register __attribute__((vector_size(16)));
#endif

  void write_ragged(char* to, const char* from, int64_t bytes) {
    if (to != held_end_) flush();
    if (const int64_t used = uintptr_t(to) % kCacheLine) {
      const int64_t head = lesser(kCacheLine - used, bytes);
      std::memcpy(held_end_ ? line_ + used : to, from, head);
      if (held_end_) held_end_ += head;
      if (held_end_ && used + head == kCacheLine) {
        write_line(held_end_ - kCacheLine, line_);
        held_end_ = nullptr;
      }
      to += head, from += head, bytes -= head;
    }
    for (; bytes >= kCacheLine; to += kCacheLine, from += kCacheLine, bytes -= kCacheLine)
      write_line(to, from);
    if (bytes == 0) return;
    std::memcpy(line_, from, bytes);
    held_end_ = to + bytes;
  }

  void flush() {
    if (!held_end_) return;
    const int64_t held = uintptr_t(held_end_) % kCacheLine;
    std::memcpy(held_end_ - held, line_, held);
    held_end_ = nullptr;
  }

  static void write_line(char* to, const char* from) {
    for (int at = 0; at < kCacheLine; at += sizeof(Register))
      stream(to + at, load<Register>(from + at));
  }

  alignas(kCacheLine) char line_[kCacheLine];
  char* held_end_ = nullptr;
};

}  // namespace strictops::cpu
