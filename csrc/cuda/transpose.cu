// A copy whose input and output are dense along different dimensions. A block reads a tile in the
// input's order into shared memory, then converts it and writes it in the output's order.
#include "cuda/access.cuh"
#include "cuda/indexer.cuh"
#include "cuda/kernels.h"
#include "cuda/launch.cuh"
#include "cuda/pack_converter.cuh"

namespace strictops::cuda {
namespace {

// A tile as one operand lays it out: lines of `length` elements, along which it is densest.
struct Lines {
  Divisor length;        // In a whole tile.
  uint32_t size;         // Of that dimension in the whole plan.
  uint32_t step, pitch;  // Bytes to the next element, and to the next line.
  bool packed;
};

struct TilePlan {
  Indexer<2> batch;  // The dimensions outside the tiles.
  Lines out, in;
  Divisor tiles_across, tiles_down;
  Conversion conversion;
};

// A pad after every 32 words, and another after every 1,024, spreads both a line and a column
// of the tile over the banks.
STRICTOPS_INLINE constexpr uint32_t skewed(uint32_t word) {
  return word + (word >> 5) + (word >> 10);
}

template <class T>
struct SharedTile {
  using Unit = UnsignedOfSize<(sizeof(T) < 4 ? 4 : sizeof(T))>;
  static constexpr int kPerUnit = sizeof(Unit) / sizeof(T);
  static constexpr int kElements = kTileBytes / sizeof(T);
  Pack<T, kPerUnit> units[skewed(kElements / kPerUnit)];

  __device__ __forceinline__ T& operator[](uint32_t i) {
    return units[skewed(i / kPerUnit)].element[i % kPerUnit];
  }

  template <int N>
  __device__ __forceinline__ void put(uint32_t first, const Pack<T, N>& pack) {
    const auto words = bit_cast<Pack<Unit, N / kPerUnit>>(pack);
    STRICTOPS_UNROLL
    for (int w = 0; w < N / kPerUnit; ++w) {
      store_pack(reinterpret_cast<char*>(&units[skewed(first / kPerUnit + w)]), words.element[w]);
    }
  }
};

// The part of a tile that lies inside the plan, in one operand.
struct Window {
  const Lines& lines;
  char* data;
  uint32_t length, count;

  struct Place {
    uint32_t line, along;
  };
  __device__ __forceinline__ Place place(uint32_t i) const {
    const uint32_t line = lines.length.quotient(i);
    return {line, i - line * lines.length.value};
  }
  __device__ __forceinline__ bool has(Place at) const {
    return at.line < count && at.along < length;
  }
  __device__ __forceinline__ char* address(Place at) const {
    return data + (at.line * lines.pitch + at.along * lines.step);
  }
  __device__ __forceinline__ uint32_t end() const { return count * lines.length.value; }
};

// Each thread has kPacksPerThread loads of N elements in flight.
template <int N, class T>
__device__ __forceinline__ void read_tile(const Window& in, SharedTile<T>& tile) {
  constexpr int kStride = kBlockThreads * N;
  for (uint32_t first = threadIdx.x * N; first < in.end(); first += kStride * kPacksPerThread) {
    Pack<T, N> packs[kPacksPerThread];
    STRICTOPS_UNROLL
    for (int p = 0; p < kPacksPerThread; ++p) {
      const Window::Place at = in.place(first + p * kStride);
      packs[p] = load_pack<Pack<T, N>>(in.has(at) ? in.address(at) : in.data);
    }
    STRICTOPS_UNROLL
    for (int p = 0; p < kPacksPerThread; ++p) {
      const uint32_t i = first + p * kStride;
      if (i >= in.end()) continue;
      if constexpr (N == 1) {
        tile[i] = packs[p].element[0];
      } else {
        tile.put(i, packs[p]);
      }
    }
  }
}

template <class Out, class In>
constexpr int kOutPack = kPackBytes / greater(sizeof(Out), sizeof(In));

// A thread converts N elements at a time: neighbours if they can be stored as a pack, else one
// from each of N coalesced stripes.
template <class Out, class In>
__device__ __forceinline__ void write_tile(const Window& out, SharedTile<In>& tile,
                                           const TilePlan& plan) {
  constexpr int N = kOutPack<Out, In>;
  const uint32_t tile_pitch = plan.in.length.value;
  for (uint32_t first = 0; first < out.end(); first += kBlockThreads * N) {
    Pack<In, N> values;
    const Window::Place start = out.place(first + threadIdx.x * N);
    if (plan.out.packed) {
      if (!out.has(start)) continue;
      Window::Place at = start;
      STRICTOPS_UNROLL
      for (int k = 0; k < N; ++k) {
        values.element[k] = tile[at.along * tile_pitch + at.line];
        if (++at.along == plan.out.length.value) at = {at.line + 1, 0};
      }
    } else {
      STRICTOPS_UNROLL
      for (int k = 0; k < N; ++k) {
        const Window::Place at = out.place(first + k * kBlockThreads + threadIdx.x);
        values.element[k] = tile[out.has(at) ? at.along * tile_pitch + at.line : 0];
      }
    }
    const Pack<Out, N> results = PackConverter<Out, In>{plan.conversion}(values);
    if (plan.out.packed) {
      store_pack(out.address(start), results);
    } else {
      STRICTOPS_UNROLL
      for (int k = 0; k < N; ++k) {
        const Window::Place at = out.place(first + k * kBlockThreads + threadIdx.x);
        if (out.has(at)) *reinterpret_cast<Out*>(out.address(at)) = results.element[k];
      }
    }
  }
}

template <class Out, class In>
__global__ void __launch_bounds__(kBlockThreads)
    transpose_kernel(const __grid_constant__ TilePlan plan) {
  __shared__ SharedTile<In> tile;
  const uint32_t band = plan.tiles_across.quotient(blockIdx.x);
  const uint32_t batch[] = {plan.tiles_down.quotient(band)};
  const uint32_t x = (blockIdx.x - band * plan.tiles_across.value) * plan.out.length.value;
  const uint32_t y = (band - batch[0] * plan.tiles_down.value) * plan.in.length.value;
  const uint32_t width = lesser(plan.out.length.value, plan.out.size - x);
  const uint32_t height = lesser(plan.in.length.value, plan.in.size - y);
  uint32_t offset[2][1];
  plan.batch.locate(batch, offset);
  const Window out{plan.out,
                   plan.batch.data[0] + (offset[0][0] + x * plan.out.step + y * plan.out.pitch),
                   width, height};
  const Window in{plan.in,
                  plan.batch.data[1] + (offset[1][0] + y * plan.in.step + x * plan.in.pitch),
                  height, width};

  if (plan.in.packed) {
    read_tile<kPackBytes / sizeof(In)>(in, tile);
  } else {
    read_tile<1>(in, tile);
  }
  __syncthreads();
  write_tile<Out>(out, tile, plan);
}

// Packs either fit whole in each line, or run on through lines that follow without a gap.
Lines lines_of(const Plan& plan, int operand, int along, int64_t length, int pack) {
  const Operand& side = plan.operand[operand];
  const int other = 1 - along;
  const int64_t size = plan.size[along], pitch = side.stride[other];
  const bool runs_on = length == size && pitch == size * side.bytes;
  uint64_t low_bits =
      uintptr_t(side.data) | (runs_on ? pitch * plan.size[other] : pitch | size * side.bytes);
  for (int d = 2; d < plan.ndim; ++d) low_bits |= side.stride[d];
  return {Divisor(length), uint32_t(size), uint32_t(side.stride[along]), uint32_t(pitch),
          side.stride[along] == side.bytes && low_bits % (pack * side.bytes) == 0};
}

template <class Out, class In>
void launch_transpose(const Plan& plan, const Conversion& conversion, const Stream& stream) {
  // Square where both dimensions are long. A short one leaves the area to the other. A side that
  // is cut is a whole number of the longest packs.
  constexpr int64_t kArea = SharedTile<In>::kElements, kSide = sizeof(In) == 1 ? 128 : 64;
  const auto fit = [&](int dim, int64_t room) {
    return plan.size[dim] <= room ? plan.size[dim] : room / kPackBytes * kPackBytes;
  };
  const int64_t height = fit(1, kArea / fit(0, kSide)), width = fit(0, kArea / height);
  const int64_t across = ceil_div(plan.size[0], width), down = ceil_div(plan.size[1], height);

  Plan batch = plan;
  batch.size[0] = batch.size[1] = 1;
  merge_dims(batch);
  launch(transpose_kernel<Out, In>, across * down * batch.numel(), stream,
         TilePlan{Indexer<2>(batch), lines_of(plan, 0, 0, width, kOutPack<Out, In>),
                  lines_of(plan, 1, 1, height, kPackBytes / sizeof(In)), Divisor(across),
                  Divisor(down), conversion});
}

}  // namespace

bool is_transposed(const Plan& plan) {
  return transposed_operand(plan) == 1 && plan.operand[0].bytes <= 8 &&
         plan.size[0] * plan.size[densest_dim(plan, 1)] >= kLeastTileElements;
}

void copy_transposed(const Plan& plan, const Conversion& conversion, const Stream& stream) {
  Plan paired = plan;
  paired.swap_dims(1, densest_dim(plan, 1));
  visit_size(plan.operand[0].bytes, [&]<class Out>(Tag<Out>) {
    visit_size(plan.operand[1].bytes,
               [&]<class In>(Tag<In>) { launch_transpose<Out, In>(paired, conversion, stream); });
  });
}

}  // namespace strictops::cuda
