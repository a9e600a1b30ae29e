#include "transfer/pipeline.h"

#include <unistd.h>

#include <algorithm>
#include <deque>
#include <stdexcept>
#include <utility>

namespace strictops::transfer {
namespace {

[[noreturn]] void refuse_capture(const std::string& what) {
  throw std::runtime_error(
      "strictops: a CUDA graph cannot capture " + what +
      "; expected a copy with non_blocking=True between a GPU and a pinned tensor without holes");
}

}  // namespace

// One call of run().
class Pipeline::Run {
 public:
  Run(Pipeline& pipeline, std::span<const Copy> copies, const Request& request)
      : pipeline_(pipeline),
        link_(pipeline.link_),
        copies_(copies),
        request_(request),
        from_host_(request.from.device == kHost),
        to_host_(request.to.device == kHost),
        between_gpus_(!from_host_ && !to_host_),
        caller_is_host_(request.blocking || (from_host_ && !request.pinned)),
        route_{request.to.device, request.from.device, request.pinned, request.host_outruns_link},
        homes_{from_host_ ? request.to : request.from, to_host_ ? request.from : request.to} {}

  void execute() {
    if (link_.is_capturing(homes_.sender) ||
        (between_gpus_ && link_.is_capturing(homes_.receiver))) {
      return capture();
    }
    pipeline_.drop_finished();
    if (from_host_ && !request_.pinned) {
      for (const Copy& copy : copies_) pipeline_.await_writes(copy.from, copy.from_end());
    }
    try {
      fork();
      for_each_chunk(copies_, route_, pipeline_.limits_, [&](Chunk& chunk) { carry(chunk); });
      while (!arrivals_.empty()) unpack_arrival();
      join();
    } catch (...) {
      abandon();
      throw;
    }
  }

 private:
  // The same stream twice, unless both sides are GPUs. The sender's also drives the link.
  struct Lane {
    Stream sender, receiver;
  };

  // A chunk that this thread will unpack.
  struct Arrival {
    Pool::Lease buffer;
    Event landed;
    std::vector<Copy> unpacks;
  };

  // A graph is replayed long after the pool has lent its buffers again, so it gets its own.
  void capture() {
    if (between_gpus_) refuse_capture("a copy between two GPUs");
    if (!request_.pinned) refuse_capture("a copy to or from pageable memory");
    if (request_.blocking) refuse_capture("a blocking copy");
    route_.host_outruns_link = route_.shares_chunks = false;
    int64_t bytes = 0;
    for_each_chunk(copies_, route_, pipeline_.limits_, [&](Chunk& chunk) {
      if (!(to_host_ ? chunk.direct_to : chunk.direct_from))
        refuse_capture("a copy that the host must gather or scatter");
      if (!chunk.direct_to || !chunk.direct_from) bytes = greater(bytes, chunk.bytes);
    });
    const auto buffer = bytes ? pipeline_.allocate_(homes_.sender.device, bytes) : nullptr;
    for_each_chunk(copies_, route_, pipeline_.limits_, [&](Chunk& chunk) {
      pack_and_send(chunk, buffer.get(), buffer.get(), homes_);
      unpack(chunk, buffer.get(), homes_);
    });
  }

  void fork() {
    lanes_.push_back(homes_);
    if (between_gpus_) link_.wait(link_.record(homes_.receiver), homes_.sender);
    if (!request_.dst_overlaps_itself && may_need_several_chunks(copies_, pipeline_.limits_)) {
      start_ = link_.record(homes_.sender);
    }
  }

  Lane next_lane() {
    const int index = start_ ? chunk_count_++ % kLanes : 0;
    if (index == std::ssize(lanes_)) {
      lanes_.push_back(
          {pipeline_.lane(homes_.sender, index), pipeline_.lane(homes_.receiver, index)});
      link_.wait(start_, lanes_.back().sender);
    }
    return lanes_[index];
  }

  void carry(Chunk& chunk) {
    const Lane lane = next_lane();
    const auto lease_outgoing = [&] {
      if (!chunk.direct_from) outgoing_ = lease(chunk, route_.from, homes_.sender, lane.sender);
    };
    if (route_.from < route_.to) lease_outgoing();
    if (!chunk.direct_to) incoming_ = lease(chunk, route_.to, homes_.receiver, lane.receiver);
    if (route_.from > route_.to) lease_outgoing();
    for (const Pool::Lease* buffer : {&outgoing_, &incoming_}) {
      if (*buffer && buffer->last_use()) link_.wait(buffer->last_use(), lane.sender);
    }

    pack_and_send(chunk, outgoing_ ? outgoing_.data() : nullptr,
                  incoming_ ? incoming_.data() : nullptr, lane);
    const bool arrives_here = incoming_ && to_host_ && caller_is_host_;
    const Event sent =
        outgoing_ || between_gpus_ || arrives_here ? link_.record(lane.sender) : nullptr;
    if (outgoing_) outgoing_.give_back(sent);
    if (between_gpus_) link_.wait(sent, lane.receiver);

    if (arrives_here) {
      chunk.unpack_from(incoming_.data());
      arrivals_.emplace_back(std::move(incoming_), sent, std::move(chunk.unpacks));
      if (std::ssize(arrivals_) == (start_ ? kLanes : 1)) unpack_arrival();
    } else if (incoming_) {
      unpack(chunk, incoming_.data(), lane);
      incoming_.give_back(link_.record(lane.receiver));
      // The next chunk's send may write the same places.
      if (between_gpus_ && request_.dst_overlaps_itself)
        link_.wait(link_.record(lane.receiver), lane.sender);
    }
  }

  Pool::Lease lease(const Chunk& chunk, int device, const Stream& home, const Stream& lane) {
    const bool written_here = device == kHost && from_host_ && caller_is_host_;
    const Pool::Want want{device, chunk.bytes, home, lane, written_here, request_.blocking};
    // To wait for a host buffer while holding some could deadlock with a thread that does the same.
    while (device == kHost && !arrivals_.empty()) {
      if (Pool::Lease buffer = pipeline_.pool_.try_take(want)) return buffer;
      unpack_arrival();
    }
    return pipeline_.pool_.take(want);
  }

  void pack_and_send(Chunk& chunk, char* outgoing, char* incoming, const Lane& lane) {
    if (!chunk.direct_from) {
      chunk.pack_into(outgoing);
      if (!from_host_) {
        link_.copy(chunk.packs, lane.sender);
      } else if (caller_is_host_) {
        // Earlier work on the stream may be writing a pinned source.
        if (request_.pinned && !std::exchange(source_is_ready_, true))
          link_.synchronize(homes_.sender);
        copy_on_host(chunk.packs, pipeline_.cpu_, pipeline_.threads_);
      } else {
        enqueue_on_host(std::move(chunk.packs), pipeline_.threads_, lane.sender);
      }
    }
    link_.send({route_.to, chunk.direct_to ? chunk.direct_to : incoming},
               {route_.from, chunk.direct_from ? chunk.direct_from : outgoing}, chunk.bytes,
               lane.sender);
  }

  void unpack(Chunk& chunk, char* incoming, const Lane& lane) {
    if (chunk.direct_to) return;
    chunk.unpack_from(incoming);
    if (!to_host_) return link_.copy(chunk.unpacks, lane.receiver);
    enqueue_on_host(std::move(chunk.unpacks), unpacking_threads(), lane.receiver);
  }

  void enqueue_on_host(std::vector<Copy> copies, const Threads& threads, const Stream& stream) {
    link_.call([copies = std::move(copies), &cpu = pipeline_.cpu_,
                &threads] { copy_on_host(copies, cpu, threads); },
               stream);
  }

  const Threads& unpacking_threads() const {
    return request_.dst_overlaps_itself ? kOneThread : pipeline_.threads_;
  }

  void unpack_arrival() {
    Arrival& arrival = arrivals_.front();
    link_.synchronize(arrival.landed);
    copy_on_host(arrival.unpacks, pipeline_.cpu_, unpacking_threads());
    arrival.buffer.give_back(nullptr);
    arrivals_.pop_front();
  }

  void join() {
    for (const Lane& lane : std::span(lanes_).subspan(1)) {
      link_.wait(link_.record(lane.receiver), homes_.receiver);
      if (between_gpus_) link_.wait(link_.record(lane.sender), homes_.sender);
    }
    if (between_gpus_) return;
    if (request_.blocking) return link_.synchronize(homes_.receiver);
    const bool writes_pageable = to_host_ && !request_.pinned;
    if (caller_is_host_ || (!writes_pageable && !request_.host_owner)) return;
    const Event done = link_.record(homes_.receiver);
    const std::lock_guard lock(pipeline_.mutex_);
    if (!writes_pageable) {
      return pipeline_.pending_.push_back({done, nullptr, nullptr, request_.host_owner});
    }
    for (const Copy& copy : copies_)
      pipeline_.pending_.push_back({done, copy.to, copy.to_end(), request_.host_owner});
  }

  // Runs before the leases go back, and before the caller can free its tensors.
  void abandon() {
    for (const Lane& lane : lanes_) {
      for (const Stream& stream : {lane.sender, lane.receiver}) {
        try {
          link_.synchronize(stream);
        } catch (const std::exception&) {
          // The GPU has faulted and runs nothing more. The first failure is the one to report.
        }
      }
    }
  }

  Pipeline& pipeline_;
  Link& link_;
  const std::span<const Copy> copies_;
  const Request& request_;
  const bool from_host_, to_host_, between_gpus_;
  // Whether this thread does the host's part. If not, the lanes call back for it, in their order.
  const bool caller_is_host_;
  Route route_;
  const Lane homes_;

  std::vector<Lane> lanes_;
  // What a new lane waits for. Null if there will be none.
  Event start_;
  int64_t chunk_count_ = 0;
  bool source_is_ready_ = false;
  Pool::Lease outgoing_, incoming_;
  std::deque<Arrival> arrivals_;
};

Pipeline::Pipeline(Link& link, Allocate allocate, const CpuBackend& cpu, const Threads& threads,
                   const Limits& limits)
    : link_(link),
      allocate_(allocate),
      cpu_(cpu),
      threads_(threads),
      limits_(limits),
      process_(getpid()),
      pool_(link, allocate, limits) {}

// A child has neither the streams that its events wait for, nor the threads that held its locks.
bool Pipeline::is_forked() const { return getpid() != process_; }

void Pipeline::run(std::span<const Copy> copies, const Request& request) {
  if (is_forked()) {
    throw std::runtime_error(
        "strictops: a forked process cannot use its parent's GPU; use the 'spawn' start method");
  }
  if (!copies.empty()) Run(*this, copies, request).execute();
}

Stream Pipeline::lane(const Stream& home, int index) {
  const std::lock_guard lock(mutex_);
  const std::tuple key(home.device, home.handle, index);
  if (!lanes_.contains(key)) lanes_.emplace(key, link_.new_stream(home.device));
  return lanes_.at(key);
}

void Pipeline::drop_finished() {
  // Destroyed after the lock is released: an owner's destructor may wait for Python's lock.
  std::list<Pending> finished;
  const std::lock_guard lock(mutex_);
  while (!pending_.empty() && link_.is_done(pending_.front().done)) {
    finished.splice(finished.end(), pending_, pending_.begin());
  }
}

void Pipeline::await_writes(const char* begin, const char* end) {
  if (is_forked()) return;
  std::vector<Event> writes;
  std::unique_lock lock(mutex_);
  for (const Pending& pending : pending_) {
    if (std::less()(begin, pending.written_end) && std::less()(pending.written_begin, end))
      writes.push_back(pending.done);
  }
  lock.unlock();
  for (const Event& write : writes) link_.synchronize(write);
}

void Pipeline::release() {
  if (is_forked()) return;
  std::vector<Event> events;
  std::unique_lock lock(mutex_);
  for (const Pending& pending : pending_) events.push_back(pending.done);
  lock.unlock();
  for (const Event& event : events) link_.synchronize(event);
  drop_finished();
  pool_.release();
}

}  // namespace strictops::transfer
