#include "transfer/chunks.h"

#include <algorithm>
#include <utility>

namespace strictops::transfer {
namespace {

// A broadcast source crosses the link once, and the receiver repeats it.
bool crosses(const Copy::Dim& dim) { return dim.from_stride != 0; }

int64_t crossing_elements(const Copy& copy) {
  int64_t product = 1;
  for (const Copy::Dim& dim : copy.dims) product *= crosses(dim) ? dim.size : 1;
  return product;
}

int64_t narrow_bytes(const Copy& copy) {
  return crossing_elements(copy) * lesser(copy.to_bytes, copy.from_bytes);
}

class Cutter {
 public:
  Cutter(std::span<const Copy> copies, const Route& route, const Limits& limits,
         const std::function<void(Chunk&)>& visit)
      : route_(route), limits_(limits), visit_(visit) {
    int64_t total = 0;
    for (const Copy& copy : copies) total += narrow_bytes(copy);
    capacity_ = total > 2 * limits.long_chunk() ? limits.long_chunk() : limits.short_chunk();
    shares_ = route.shares_chunks && copies.size() > 1;
  }

  void add(Copy copy) {
    order_dims(copy);
    // Of two dtypes of one size, a GPU converts.
    sender_converts_ =
        copy.to_bytes == copy.from_bytes ? route_.from != kHost : copy.to_bytes < copy.from_bytes;
    if (shares_ && narrow_bytes(copy) < limits_.shared_bytes) return share(copy);
    if (spares_host(copy)) sender_converts_ = route_.to == kHost;
    Chunk whole = chunk_of(copy);
    if (whole.bytes <= capacity_ || (whole.direct_from && whole.direct_to)) return visit_(whole);
    cut(copy, int(std::ranges::count_if(copy.dims, crosses)) - 1);
  }

  void flush() {
    if (shared_.packs.empty()) return;
    find_direct_sides(shared_);
    visit_(shared_);
    shared_ = {};
  }

 private:
  // A chunk is in the host's memory order, so that the host streams and the GPU transposes.
  void order_dims(Copy& copy) const {
    std::ranges::sort(copy.dims, {}, [&](const Copy::Dim& dim) {
      return std::pair(!crosses(dim), route_.to == kHost ? dim.to_stride : dim.from_stride);
    });
  }

  // Whether the host's own dtype should cross even if it is the wider, to leave the host idle.
  bool spares_host(const Copy& copy) {
    if (!route_.pinned || copy.to_bytes == copy.from_bytes) return false;
    if (route_.host_outruns_link && narrow_bytes(copy) > limits_.short_chunk()) return false;
    const bool narrow = std::exchange(sender_converts_, route_.to == kHost);
    const Chunk wide = chunk_of(copy);
    sender_converts_ = narrow;
    return route_.to == kHost ? wide.direct_to : wide.direct_from;
  }

  int element_bytes(const Copy& copy) const {
    return sender_converts_ ? copy.to_bytes : copy.from_bytes;
  }

  void append(Chunk& chunk, const Copy& piece) const {
    const int bytes = element_bytes(piece);
    Copy pack{nullptr, piece.from, bytes, piece.from_bytes, {}, {}};
    Copy unpack{piece.to, nullptr, piece.to_bytes, bytes, {}, {}};
    (sender_converts_ ? pack : unpack).conversion = piece.conversion;
    int64_t stride = bytes;
    for (const Copy::Dim& dim : piece.dims) {
      unpack.dims.push_back({dim.size, dim.to_stride, crosses(dim) ? stride : 0});
      if (!crosses(dim)) continue;
      pack.dims.push_back({dim.size, stride, dim.from_stride});
      stride *= dim.size;
    }
    chunk.packs.push_back(std::move(pack));
    chunk.unpacks.push_back(std::move(unpack));
    chunk.offsets.push_back(next_offset(chunk));
    chunk.bytes = chunk.offsets.back() + stride;
  }

  static int64_t next_offset(const Chunk& chunk) {
    return ceil_div(chunk.bytes, kPieceAlignment) * kPieceAlignment;
  }

  void find_direct_sides(Chunk& chunk) const {
    if (chunk.packs.size() > 1) return;
    const Copy &pack = chunk.packs[0], &unpack = chunk.unpacks[0];
    if ((route_.from != kHost || route_.pinned) && pack.is_memcpy()) chunk.direct_from = pack.from;
    if ((route_.to != kHost || route_.pinned) && unpack.is_memcpy()) chunk.direct_to = unpack.to;
  }

  Chunk chunk_of(const Copy& piece) const {
    Chunk chunk;
    append(chunk, piece);
    find_direct_sides(chunk);
    return chunk;
  }

  void share(const Copy& copy) {
    if (next_offset(shared_) + narrow_bytes(copy) > capacity_) flush();
    append(shared_, copy);
  }

  // Slices `dim`, the slowest that crosses and is not yet down to one step.
  void cut(const Copy& copy, int dim) {
    const auto [size, to_stride, from_stride] = copy.dims[dim];
    const int64_t step_bytes = crossing_elements(copy) / size * element_bytes(copy);
    const int64_t steps = greater<int64_t>(capacity_ / step_bytes, 1);
    Copy piece = copy;
    for (int64_t start = 0; start < size; start += steps) {
      piece.to = copy.to + start * to_stride;
      piece.from = copy.from + start * from_stride;
      piece.dims[dim].size = lesser(steps, size - start);
      if (step_bytes > capacity_) {
        cut(piece, dim - 1);
      } else {
        Chunk chunk = chunk_of(piece);
        visit_(chunk);
      }
    }
  }

  const Route& route_;
  const Limits& limits_;
  const std::function<void(Chunk&)>& visit_;
  int64_t capacity_;
  bool shares_;
  // Of the copy being added.
  bool sender_converts_ = false;
  Chunk shared_;
};

}  // namespace

void Chunk::pack_into(char* buffer) {
  for (size_t i = 0; i < packs.size(); ++i) packs[i].to = buffer + offsets[i];
}

void Chunk::unpack_from(char* buffer) {
  for (size_t i = 0; i < unpacks.size(); ++i) unpacks[i].from = buffer + offsets[i];
}

bool may_need_several_chunks(std::span<const Copy> copies, const Limits& limits) {
  const Copy& first = copies[0];
  return copies.size() > 1 || crossing_elements(first) * greater(first.to_bytes, first.from_bytes) >
                                  limits.short_chunk();
}

void for_each_chunk(std::span<const Copy> copies, const Route& route, const Limits& limits,
                    const std::function<void(Chunk&)>& visit) {
  Cutter cutter(copies, route, limits, visit);
  for (const Copy& copy : copies) cutter.add(copy);
  cutter.flush();
}

}  // namespace strictops::transfer
