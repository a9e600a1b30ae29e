#include "transfer/pool.h"

#include <algorithm>
#include <chrono>
#include <utility>

namespace strictops::transfer {
namespace {

// Nothing wakes a thread when any of several events is over, so it looks again.
constexpr std::chrono::microseconds kPollInterval{20};

}  // namespace

void Pool::Lease::give_back(Event last_use) {
  buffer_->last_use = std::move(last_use);
  buffer_.reset();
}

void Pool::Lease::Return::operator()(Buffer* buffer) const {
  const std::lock_guard lock(pool->mutex_);
  buffer->leased = false;
  pool->returned_.notify_all();
}

Pool::Shelf::iterator Pool::find_free(Shelf& shelf, const Want& want, bool only_own) {
  std::vector<Stream> busy;
  for (auto buffer = shelf.begin(); buffer != shelf.end(); ++buffer) {
    if (buffer->leased || (only_own && !is_same(buffer->home, want.home))) continue;
    // The lane runs in order, so to it this buffer is as good as free.
    if (!buffer->last_use || (!want.free_now && is_same(buffer->lane, want.lane))) return buffer;
    // A lane that has not reached one event has not reached its later ones.
    const auto is_its_lane = [&](const Stream& lane) { return is_same(lane, buffer->lane); };
    if (std::ranges::any_of(busy, is_its_lane)) continue;
    if (link_.is_done(buffer->last_use)) {
      buffer->last_use = nullptr;
      return buffer;
    }
    busy.push_back(buffer->lane);
  }
  return shelf.end();
}

Pool::Lease Pool::lend(Shelf& shelf, Shelf::iterator buffer, const Want& want) {
  shelf.splice(shelf.end(), shelf, buffer);
  buffer->leased = true;
  buffer->home = want.home;
  buffer->lane = want.lane;
  return {this, &*buffer};
}

Pool::Lease Pool::grow(Shelf& shelf, int64_t bytes, const Want& want,
                       std::unique_lock<std::mutex>& lock) {
  // It holds its place in the count while the allocator, which may be slow, runs unlocked.
  const auto buffer = shelf.insert(shelf.end(), {nullptr, nullptr, want.home, want.lane});
  lock.unlock();
  std::shared_ptr<char> memory;
  Event last_use;
  try {
    memory = allocate_(want.device, bytes);
    if (want.device != kHost) last_use = link_.record(want.home);
  } catch (...) {
    memory = nullptr;
    lock.lock();
    shelf.erase(buffer);
    throw;
  }
  lock.lock();
  buffer->memory = std::move(memory);
  buffer->last_use = std::move(last_use);
  return {this, &*buffer};
}

Pool::Lease Pool::attempt(const Want& want, bool& may_grow, std::unique_lock<std::mutex>& lock) {
  const Tier& tier = *std::ranges::find_if(
      limits_.tiers, [&](const Tier& tier) { return tier.bytes >= want.bytes; });
  Shelf& shelf = shelves_[{want.device, tier.bytes}];

  // A stream that is held up gets half the buffers at most, so that the others go on.
  const auto is_own = [&](const Buffer& buffer) { return is_same(buffer.home, want.home); };
  const int share = want.blocking ? lesser(kLanes + 1, tier.count / 2) : tier.count / 2;
  const bool has_share = std::ranges::count_if(shelf, is_own) >= share;
  const auto free = find_free(shelf, want, has_share);
  if (free != shelf.end()) return lend(shelf, free, want);

  if ((may_grow || shelf.empty()) && !has_share && std::ssize(shelf) < tier.count) {
    try {
      return grow(shelf, tier.bytes, want, lock);
    } catch (...) {
      // Short of memory, a transfer makes do with the buffers that there are.
      if (std::ranges::none_of(shelf, [](const Buffer& buffer) { return bool(buffer.memory); }))
        throw;
      may_grow = false;
    }
  }
  if (want.free_now) return {};
  // Only a stream with no buffer of its own queues behind another, which may be held up.
  const bool has_own = std::ranges::any_of(shelf, is_own);
  const auto next = std::ranges::find_if(
      shelf, [&](const Buffer& buffer) { return !buffer.leased && is_own(buffer) == has_own; });
  return next == shelf.end() ? Lease() : lend(shelf, next, want);
}

Pool::Lease Pool::take(const Want& want) {
  std::unique_lock lock(mutex_);
  for (bool may_grow = true;; returned_.wait_for(lock, kPollInterval)) {
    if (Lease lease = attempt(want, may_grow, lock)) return lease;
  }
}

Pool::Lease Pool::try_take(const Want& want) {
  std::unique_lock lock(mutex_);
  bool may_grow = true;
  return attempt(want, may_grow, lock);
}

void Pool::release() {
  // Leased while it waits, so that they still count towards the bound.
  std::vector<std::pair<Shelf*, Shelf::iterator>> idle;
  std::unique_lock lock(mutex_);
  for (auto& [key, shelf] : shelves_) {
    for (auto buffer = shelf.begin(); buffer != shelf.end(); ++buffer) {
      if (!std::exchange(buffer->leased, true)) idle.emplace_back(&shelf, buffer);
    }
  }
  std::exception_ptr failure;
  for (const auto& [shelf, buffer] : idle) {
    std::shared_ptr<char> memory = buffer->memory;
    lock.unlock();
    try {
      if (buffer->last_use) link_.synchronize(buffer->last_use);
    } catch (...) {
      failure = std::current_exception();
      lock.lock();
      buffer->leased = false;
      continue;
    }
    lock.lock();
    buffer->memory = nullptr;
    lock.unlock();
    memory = nullptr;
    lock.lock();
    shelf->erase(buffer);
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace strictops::transfer
