// Copies between devices. Successive chunks take turns on a few streams, called lanes, so that the
// host's threads, the link and the GPU's kernels each work on a different one.
#pragma once

#include <sys/types.h>

#include "transfer/chunks.h"
#include "transfer/pool.h"

namespace strictops::transfer {

struct Request {
  // The current stream of each side. The host's is {kHost}.
  Stream to, from;
  // Of the side on the host.
  bool pinned = false;
  bool host_outruns_link = true;
  // If not, the copies are complete once the current streams are synchronised. A pageable source
  // has been read when the call returns, either way.
  bool blocking = true;
  bool dst_overlaps_itself = false;
  // If set, it is held for as long as a stream may touch the host's side.
  std::shared_ptr<void> host_owner = nullptr;
};

// Safe to call from any thread.
class Pipeline {
 public:
  Pipeline(Link& link, Allocate allocate, const CpuBackend& cpu, const Threads& threads,
           const Limits& limits = {});

  // Copies that are not empty and do not touch each other. They come after earlier work on both
  // current streams, and before later work. If it throws, nothing is left running.
  void run(std::span<const Copy> copies, const Request& request);

  // Waits for the transfers that will still write this pageable memory.
  void await_writes(const char* begin, const char* end);

  // Waits for pending transfers, then frees the staging and the owners that they held.
  void release();

 private:
  class Run;

  // A transfer that goes on using host memory after its call.
  struct Pending {
    Event done;
    const char *written_begin, *written_end;
    std::shared_ptr<void> owner;
  };

  Stream lane(const Stream& home, int index);
  void drop_finished();
  bool is_forked() const;

  Link& link_;
  const Allocate allocate_;
  const CpuBackend& cpu_;
  const Threads& threads_;
  const Limits limits_;
  const pid_t process_;
  Pool pool_;
  std::mutex mutex_;
  // Each current stream has lanes of its own, so that one held up holds up no other.
  std::map<std::tuple<int, void*, int>, Stream> lanes_;
  std::list<Pending> pending_;
};

}  // namespace strictops::transfer
