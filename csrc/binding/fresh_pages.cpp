// Each madvise() is only advice. Where a kernel refuses it, pages fault in one by one.
#include "binding/fresh_pages.h"

#include <ATen/Parallel.h>

#include <sys/mman.h>
#include <unistd.h>

#include "cpu/tuning.h"
#include "element/portable.h"

namespace strictops::binding {
namespace {

constexpr uintptr_t kHugePage = 2 << 20;
constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE, which glibc names only from 2.35 on.

// Has the small pages within begin..end mapped in a few calls, unless the heap has them already.
void populate(uintptr_t begin, uintptr_t end) {
  static const uintptr_t page = sysconf(_SC_PAGESIZE);
  if (end - begin < greater<uintptr_t>(cpu::kLeastPopulatedBytes, 2 * page)) return;
  const auto address = [](int64_t index) { return reinterpret_cast<void*>(index * page); };
  const int64_t first = ceil_div(begin, page), last = end / page;
  unsigned char is_present;
  if (mincore(address(last - 1), page, &is_present) != 0 || (is_present & 1)) return;
  at::parallel_for(first, last, cpu::kBytesPerTask / page, [&](int64_t from, int64_t to) {
    madvise(address(from), (to - from) * page, kPopulateWrite);
  });
}

}  // namespace

at::Tensor with_few_faults(at::Tensor fresh) {
  if (!fresh.is_cpu() || fresh.nbytes() < cpu::kLeastPopulatedBytes) return fresh;
  const uintptr_t first = uintptr_t(fresh.const_data_ptr()), last = first + fresh.nbytes();
  if (fresh.nbytes() < 2 * kHugePage) {
    populate(first, last);
    return fresh;
  }
  const uintptr_t begin = ceil_div(first, kHugePage) * kHugePage,
                  end = last / kHugePage * kHugePage;
  madvise(reinterpret_cast<void*>(begin), end - begin, MADV_HUGEPAGE);
  populate(first, begin);
  populate(end, last);
  return fresh;
}

}  // namespace strictops::binding
