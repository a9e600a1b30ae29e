// Cuts copies between two devices into chunks. The sender packs a chunk into one run of bytes, the
// link carries that, and the receiver unpacks it.
#pragma once

#include "transfer/link.h"
#include "transfer/tuning.h"

namespace strictops::transfer {

struct Chunk {
  // One of each for every piece. Their side in the chunk has no address until it is placed.
  std::vector<Copy> packs, unpacks;
  std::vector<int64_t> offsets;
  int64_t bytes = 0;
  // Not null where the link reaches the tensor itself, so that this side has nothing to do.
  char *direct_from = nullptr, *direct_to = nullptr;

  void pack_into(char* buffer);
  void unpack_from(char* buffer);
};

struct Route {
  int to, from;
  // Of the side on the host, if there is one.
  bool pinned = false;
  // Whether to convert on the host, to narrow what the link could take from the tensor itself.
  bool host_outruns_link = true;
  bool shares_chunks = true;
};

// Whether for_each_chunk() may give more than one.
bool may_need_several_chunks(std::span<const Copy> copies, const Limits& limits);

// A chunk with a side to pack or unpack fits the largest staging buffer.
void for_each_chunk(std::span<const Copy> copies, const Route& route, const Limits& limits,
                    const std::function<void(Chunk&)>& visit);

}  // namespace strictops::transfer
