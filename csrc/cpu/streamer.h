// Writes memory without first reading it into the cache.
#pragma once

#include "cpu/tuning.h"
#include "element/intrinsics.h"
#include "element/portable.h"

namespace strictops::cpu {

// Only whole lines can bypass the cache. So the end of one write is held back, in case the next
// write goes on from there and fills the line.
class Streamer {
 public:
  Streamer() = default;
  Streamer(const Streamer&) = delete;

  ~Streamer() {
    flush();
#ifdef __x86_64__
    _mm_sfence();  // Before another thread may read.
#endif
  }

  STRICTOPS_INLINE void write(char* to, const char* from, int64_t bytes) {
    if ((uintptr_t(to) | bytes) % kCacheLine != 0) return write_ragged(to, from, bytes);
    for (int64_t at = 0; at < bytes; at += kCacheLine) write_line(to + at, from + at);
  }

 private:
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
#if defined(__AVX512F__)
    _mm512_stream_si512(reinterpret_cast<__m512i*>(to), _mm512_loadu_si512(from));
#elif defined(__AVX2__)
    for (int at = 0; at < kCacheLine; at += 32) {
      _mm256_stream_si256(reinterpret_cast<__m256i*>(to + at),
                          _mm256_loadu_si256(reinterpret_cast<const __m256i_u*>(from + at)));
    }
#elif defined(__x86_64__)
    for (int at = 0; at < kCacheLine; at += 16) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + at),
                       _mm_loadu_si128(reinterpret_cast<const __m128i_u*>(from + at)));
    }
#else
    std::memcpy(to, from, kCacheLine);  // Arm cores notice a run of whole lines by themselves.
#endif
  }

  alignas(kCacheLine) char line_[kCacheLine];
  char* held_end_ = nullptr;
};

}  // namespace strictops::cpu
