// Counts, verdicts and packed bits. A block leaves the answers for its span of elements in shared
// memory and then digests them, so each predicate has one kernel for all of these.
#include "cuda/elementwise.cuh"
#include "cuda/kernels.h"
#include "element/bits.h"

namespace strictops::cuda {
namespace {

// Where rows are not whole bytes, a byte can straddle two spans. Spans then overlap by this many
// elements, which keeps their packs aligned.
constexpr uint32_t kSpanOverlap = 32;

struct Digest {
  Indexer<1> out;
  bool packs;

  // Elements come in groups of `period`, which are rows of `columns`. A column has one total.
  Tally tally;
  bool is_verdict;
  Divisor columns, period;

  // Offsets in `out` count bits, from bit `first_bit` of its data.
  Divisor row, row_bytes;
  uint32_t first_bit, overlap;

  __device__ __forceinline__ uint32_t offset_of(uint32_t element) const {
    const uint32_t elements[1] = {element};
    uint32_t offsets[1][1];
    out.locate(elements, offsets);
    return offsets[0][0];
  }
};

// Integer sums are the same in any order, and all who store a verdict store the same one.
__device__ __forceinline__ void record(const Digest& digest, uint32_t element, uint32_t hits) {
  if (hits == 0) return;
  char* total = digest.out.data[0] + digest.offset_of(element);
  if (digest.tally == Tally::kCount) {
    atomicAdd(reinterpret_cast<unsigned long long*>(total), static_cast<unsigned long long>(hits));
  } else {
    *static_cast<volatile char*>(total) = digest.tally == Tally::kAny;
  }
}

// `sums` starts as zeros. A hit is a match, or for kAll a miss.
__device__ __noinline__ void add_up(const Digest& digest, const uint8_t* answers, uint32_t* sums,
                                    uint32_t first, uint32_t end) {
  const uint32_t flip = digest.tally == Tally::kAll;
  const uint32_t columns = digest.columns.value, period = digest.period.value;
  const uint32_t first_group = digest.period.quotient(first);
  // A slot is a column of a group. Where slots are few, several threads share each.
  const uint32_t slots = (digest.period.quotient(end - 1) - first_group + 1) * columns;
  const uint32_t sharers = greater(kBlockThreads / slots, 1u);
  if (slots == 1) {
    const uint32_t n = end - first;
    uint32_t lanes = threadIdx.x < n % 4 ? answers[n - 1 - threadIdx.x] ^ flip : 0;
    for (uint32_t i = threadIdx.x; i < n / 4; i += kBlockThreads) {
      lanes +=
          load_pack<uint32_t>(reinterpret_cast<const char*>(answers) + 4 * i) ^ flip * 0x01010101;
    }
    uint32_t hits = lanes * 0x01010101 >> 24;
    for (int step = 16; step > 0; step /= 2) hits += __shfl_down_sync(~0u, hits, step);
    if (threadIdx.x % 32 == 0) atomicAdd(sums, hits);
  } else {
    for (uint32_t job = threadIdx.x; job < slots * sharers; job += kBlockThreads) {
      const uint32_t rest = digest.columns.quotient(job), column = job - rest * columns;
      const uint32_t group = rest / sharers, turn = rest % sharers;
      const uint32_t start = (first_group + group) * period, stop = lesser(start + period, end);
      uint32_t at = start + column, hits = 0;
      if (at < first) at += digest.columns.quotient(first - at + columns - 1) * columns;
      for (at += turn * columns; at < stop; at += sharers * columns)
        hits += answers[at - first] ^ flip;
      if (sharers == 1) {
        record(digest, start + column, hits);
      } else {
        atomicAdd(sums + group * columns + column, hits);
      }
    }
    if (sharers == 1) return;
  }
  __syncthreads();
  if (threadIdx.x >= slots) return;
  const uint32_t group = digest.columns.quotient(threadIdx.x);
  record(digest, (first_group + group) * period + threadIdx.x - group * columns, sums[threadIdx.x]);
}

// Writes the bytes whose first element is in first..end.
__device__ __noinline__ void write_bits(const Digest& digest, const uint8_t* answers,
                                        uint32_t first, uint32_t end) {
  const uint32_t row = digest.row.value, row_bytes = digest.row_bytes.value;
  const auto bytes_before = [&](uint32_t element) {
    const uint32_t rows = digest.row.quotient(element);
    return rows * row_bytes + ceil_div(element - rows * row, 8u);
  };
  const uint32_t last = bytes_before(end);
  for (uint32_t byte = bytes_before(first) + threadIdx.x; byte < last; byte += kBlockThreads) {
    const uint32_t rows = digest.row_bytes.quotient(byte), column = (byte - rows * row_bytes) * 8;
    const uint32_t element = rows * row + column, n = lesser(row - column, 8u);
    const uint8_t* from = answers + (element - first);
    uint32_t bits = 0;
    if (n == 8 && (element - first) % 8 == 0) {
      bits = as_bits(load_pack<uint64_t>(reinterpret_cast<const char*>(from)));
    } else {
      for (uint32_t k = 0; k < n; ++k) bits |= from[k] << k;
    }
    char* to = digest.out.data[0] + digest.offset_of(element) / 8;
    // A launch starts inside a byte only after an earlier one has written that byte's low bits.
    *to = char(digest.first_bit ? *to | bits << digest.first_bit : bits);
  }
}

template <class Op, class... Sources>
constexpr uint32_t kSpan =
    kBlockThreads * kPackLength<Sources...> * kPacksOf<Op, kPackLength<Sources...>>;

template <int Operands, class Op, class... Sources>
__global__ void __launch_bounds__(kBlockThreads)
    digest_kernel(const __grid_constant__ Indexer<Operands> indexer, const bool packed,
                  const __grid_constant__ Digest digest, const __grid_constant__ Op op,
                  Sources... sources) {
  static_assert(kSpan<Op, Sources...> / kBlockThreads < 255,
                "add_up() sums a thread's share in a byte");
  __shared__ Pack<uint8_t, kSpan<Op, Sources...>> answers;
  __shared__ uint32_t sums[kBlockThreads];
  __shared__ bool known;
  if (digest.is_verdict) {
    if (threadIdx.x == 0) {
      known = *static_cast<volatile char*>(digest.out.data[0]) == (digest.tally == Tally::kAny);
    }
    __syncthreads();
    if (known) return;
  }
  const uint32_t advance = kSpan<Op, Sources...> - digest.overlap, first = blockIdx.x * advance;
  compute_span<uint8_t, kPackLength<Sources...>, kPacksOf<Op, kPackLength<Sources...>>>(
      indexer, first, packed, op,
      [&](uint32_t element, uint32_t, const auto& results) {
        store_pack(reinterpret_cast<char*>(answers.element) + (element - first), results);
      },
      sources...);
  sums[threadIdx.x] = 0;
  __syncthreads();
  const uint32_t end = lesser(first + advance, indexer.numel);
  if (digest.packs) return write_bits(digest, answers.element, first, end);
  add_up(digest, answers.element, sums, first, end);
}

// Without the output, the inputs' dimensions may merge further, and then be read as packs.
Plan inputs_of(Plan plan) {
  --plan.operand_count;
  merge_dims(plan);
  return plan;
}

Indexer<1> output_of(Plan plan) {
  plan.operand[0] = plan.operand[plan.operand_count - 1];
  plan.operand_count = 1;
  merge_dims(plan);
  return Indexer<1>(plan);
}

void launch_digest(const Plan& plan, const Predicate& predicate, const Digest& digest,
                   const Stream& stream) {
  const Plan inputs = inputs_of(plan);
  visit_predicate_sources(
      predicate, [&]<class Op, class... Sources>(const Op& op, const Sources&... sources) {
        if constexpr (requires { op.if_both; }) {
          throw std::runtime_error("logical ops have no count, verdict or packed form");
        } else {
          launch(digest_kernel<sizeof...(Sources), Op, Sources...>,
                 ceil_div<int64_t>(inputs.numel(), kSpan<Op, Sources...> - digest.overlap), stream,
                 Indexer<sizeof...(Sources)>(inputs), can_pack(inputs, kPackLength<Sources...>),
                 digest, op, sources...);
        }
      });
}

// Makes dimension `dim`, a multiple of `inner` long, into one of `inner` and one outside it.
void split_dim(Plan& plan, int dim, int64_t inner) {
  const int added = plan.ndim++;
  plan.size[added] = plan.size[dim] / inner;
  plan.size[dim] = inner;
  for (int i = 0; i < plan.operand_count; ++i) {
    plan.operand[i].stride[added] = plan.operand[i].stride[dim] * inner;
  }
  for (int d = added; d > dim + 1; --d) plan.swap_dims(d, d - 1);
}

// Orders the elements so that a span has many for each total, and so needs few atomic operations:
// first just enough columns to coalesce, then the reduced dimensions, then the rest.
void launch_tally(Plan plan, const Predicate& predicate, Tally kind, bool is_verdict,
                  const Stream& stream) {
  const int64_t* const out_stride = plan.operand[plan.operand_count - 1].stride;
  int last_reduced = plan.ndim - 1;
  while (last_reduced >= 0 && out_stride[last_reduced] != 0) --last_reduced;
  int dim = 0;
  int64_t columns = 1;
  for (; dim < last_reduced && columns < kCoalescedRun; columns *= plan.size[dim++]) {
    const int64_t size = plan.size[dim];
    if (out_stride[dim] == 0 && columns * size >= kCoalescedRun) break;
    if (columns * size <= 2 * kCoalescedRun) continue;
    int64_t inner = 1;
    while (inner * columns < kCoalescedRun) inner *= 2;
    if (const int64_t rest = size % inner) {
      Plan edge = plan;
      edge.narrow(dim, size - rest, rest);
      merge_dims(edge);
      launch_tally(edge, predicate, kind, is_verdict, stream);
      plan.narrow(dim, 0, size - rest);
    }
    split_dim(plan, dim, inner);
    ++last_reduced;
  }
  int64_t period = columns;
  for (int next = dim; next <= last_reduced; ++next) {
    if (out_stride[next] != 0) continue;
    for (int d = next; d > dim; --d) plan.swap_dims(d, d - 1);
    period *= plan.size[dim++];
  }
  launch_digest(plan, predicate,
                {.out = output_of(plan),
                 .packs = false,
                 .tally = kind,
                 .is_verdict = is_verdict,
                 .columns = Divisor(columns),
                 .period = Divisor(period)},
                stream);
}

}  // namespace

void tally(const Plan& plan, const Predicate& predicate, Tally kind, const Stream& stream) {
  const bool is_verdict = kind != Tally::kCount && plan.span(plan.operand_count - 1) == 1;
  for_each_launch(
      plan, [&](const Plan& part) { launch_tally(part, predicate, kind, is_verdict, stream); });
}

void pack(const Plan& plan, const Predicate& predicate, const Stream& stream) {
  const int out = plan.operand_count - 1;
  for_each_launch(plan, [&](const Plan& part) {
    // Rows of one element have lost their dimension.
    const int64_t row = part.operand[out].stride[0] == 1 ? part.size[0] : 1;
    const int64_t bit = part.operand[out].data - plan.operand[out].data;
    Digest digest{.out = output_of(part),
                  .packs = true,
                  .row = Divisor(row),
                  .row_bytes = Divisor(ceil_div<int64_t>(row, 8)),
                  .first_bit = uint32_t(bit % 8),
                  .overlap = row % 8 && row < part.numel() ? kSpanOverlap : 0};
    digest.out.data[0] = plan.operand[out].data + bit / 8;
    launch_digest(part, predicate, digest, stream);
  });
}

}  // namespace strictops::cuda
