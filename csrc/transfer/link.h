// All that the pipeline asks of CUDA. Tests put host memory and threads behind it.
#pragma once

#include <functional>
#include <memory>

#include "transfer/copy.h"

namespace strictops::transfer {

// In place of a GPU's index.
constexpr int kHost = -1;

struct Address {
  int device;
  char* data;
};

// A point in a stream. It may be dropped before the stream gets there.
using Event = std::shared_ptr<void>;

// Safe to call from any thread. Failures are thrown.
class Link {
 public:
  // It lives as long as the process, and is not ordered against any other stream.
  virtual Stream new_stream(int device) = 0;
  virtual bool is_capturing(const Stream& stream) = 0;

  // These five only enqueue work. The host memory that `send` is given is pinned.
  virtual void send(Address to, Address from, int64_t bytes, const Stream& stream) = 0;
  // Copies within the stream's GPU that do not touch each other, in few launches.
  virtual void copy(std::span<const Copy> copies, const Stream& stream) = 0;
  // Runs `work` on the host and holds the stream until it returns. Neither it nor its destructor
  // may use the link.
  virtual void call(std::function<void()> work, const Stream& stream) = 0;
  virtual Event record(const Stream& stream) = 0;
  virtual void wait(const Event& event, const Stream& stream) = 0;

  virtual bool is_done(const Event& event) = 0;
  virtual void synchronize(const Event& event) = 0;
  virtual void synchronize(const Stream& stream) = 0;

 protected:
  ~Link() = default;
};

inline bool is_same(const Stream& a, const Stream& b) {
  return a.device == b.device && a.handle == b.handle;
}

}  // namespace strictops::transfer

// Exported by the CUDA kernel library, beside its back end. It returns its Link.
extern "C" __attribute__((visibility("default"))) const void* strictops_link();
