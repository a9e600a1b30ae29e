// The staging buffers that all threads and streams share. A buffer is leased only while its chunk
// is being enqueued, and then carries the event after which it is free.
#pragma once

#include <condition_variable>
#include <list>
#include <map>
#include <mutex>

#include "transfer/link.h"
#include "transfer/tuning.h"

namespace strictops::transfer {

// Gives pinned memory for kHost. A GPU's memory may still be in use by earlier work on the current
// stream, as with torch's allocator.
using Allocate = std::function<std::shared_ptr<char>(int device, int64_t bytes)>;

class Pool {
  struct Buffer;

 public:
  struct Want {
    int device;
    int64_t bytes;
    // The caller's stream, and the one that will be the last to use the buffer.
    Stream home, lane;
    // The host cannot queue behind an event as a stream can: it needs a buffer that is free now.
    bool free_now;
    // Whether the caller waits for its transfer anyway, and so gains nothing by running far ahead.
    bool blocking;
  };

  class Lease {
   public:
    Lease() = default;
    explicit operator bool() const { return bool(buffer_); }
    char* data() const { return buffer_->memory.get(); }
    // What a stream must wait for before it touches the buffer, or null.
    const Event& last_use() const { return buffer_->last_use; }
    // A lease that is dropped instead must have no work pending.
    void give_back(Event last_use);

   private:
    friend class Pool;
    struct Return {
      Pool* pool;
      void operator()(Buffer* buffer) const;
    };
    Lease(Pool* pool, Buffer* buffer) : buffer_(buffer, {pool}) {}
    std::unique_ptr<Buffer, Return> buffer_;
  };

  Pool(Link& link, Allocate allocate, const Limits& limits)
      : link_(link), allocate_(std::move(allocate)), limits_(limits) {}

  // Waits if it must. Against deadlock, the caller holds leases only on devices of a lower index.
  Lease take(const Want& want);
  // Gives an empty lease where take() would wait.
  Lease try_take(const Want& want);

  // Frees each buffer that is not leased, once its last use is over.
  void release();

 private:
  struct Buffer {
    std::shared_ptr<char> memory;
    Event last_use;
    Stream home, lane;
    bool leased = true;
  };
  // From the least recently taken.
  using Shelf = std::list<Buffer>;

  Shelf::iterator find_free(Shelf& shelf, const Want& want, bool only_own);
  Lease lend(Shelf& shelf, Shelf::iterator buffer, const Want& want);
  Lease grow(Shelf& shelf, int64_t bytes, const Want& want, std::unique_lock<std::mutex>& lock);
  Lease attempt(const Want& want, bool& may_grow, std::unique_lock<std::mutex>& lock);

  Link& link_;
  const Allocate allocate_;
  const Limits limits_;
  std::mutex mutex_;
  std::condition_variable returned_;
  // By device and size.
  std::map<std::pair<int, int64_t>, Shelf> shelves_;
};

}  // namespace strictops::transfer
