#include "common/share/cpu_fence.h"

#include "common/util/arithmetic.h"
#include "common/util/error.h"

#define SKIPPED_RANGE_COUNT 128

/* `last` is 0 while the range is unused or being written. */
typedef struct shared_range {
    xh_atomic_u64 first;
    xh_atomic_u64 last;
} shared_range;

/* Other processes read it, so fields are only ever appended, and zero must be right for a peer that lacks them. */
struct xh_cpu_fence {
    xh_atomic_u64 value;
    xh_atomic_u32 raises; /* what waiters sleep on, since that can be only 32 bits */
    xh_atomic_u32 sleepers;
    uint32_t mark;
    xh_atomic_u32 skipped_count;
    shared_range skipped[SKIPPED_RANGE_COUNT]; /* a ring of the latest */
};

_Static_assert(sizeof(xh_cpu_fence) <= XH_SHARED_PAGE_SIZE, "the fence fits its page");

#define PAGE_MARK UINT32_C(0x31434858) /* "XHC1" */

static xh_result map_page(xh_fence *fence, xh_os_handle handle)
{
    void *page = NULL;
    const xh_result result = xh_map_shared_page(handle, &page);
    fence->cpu = page;
    return result;
}

xh_result xh_create_cpu_fence(xh_fence *fence, uint64_t initial_value)
{
    xh_result result = xh_create_shared_page(&fence->handle);
    if (result != XH_OK)
        return result;
    fence->has_handle = true;
    result = map_page(fence, fence->handle);
    if (result != XH_OK)
        return result;
    fence->cpu->mark = PAGE_MARK;
    xh_store_u64(&fence->cpu->value, initial_value);
    return XH_OK;
}

xh_result xh_open_cpu_fence(xh_fence *fence, xh_os_handle borrowed)
{
    const xh_result result = map_page(fence, borrowed);
    if (result == XH_OK && fence->cpu->mark != PAGE_MARK)
        return XH_FAIL(XH_ERROR_INVALID_HANDLE, "record.handle is shared memory, but holds no fence");
    return result;
}

uint64_t xh_cpu_fence_value(const xh_cpu_fence *cpu)
{
    return xh_load_u64(&cpu->value);
}

void xh_raise_cpu_fence(xh_cpu_fence *cpu, uint64_t value)
{
    xh_raise_u64(&cpu->value, value);
    xh_add_u32(&cpu->raises, 1);
    /* Adding 0, unlike a load, is ordered with the sleepers' additions: they see the value, or are seen. */
    if (xh_add_u32(&cpu->sleepers, 0) != 0)
        xh_wake_word(&cpu->raises);
}

bool xh_await_cpu_fence(xh_cpu_fence *cpu, uint64_t value, uint64_t timeout_ns)
{
    if (xh_cpu_fence_value(cpu) >= value)
        return true;
    const uint64_t deadline_ns = xh_deadline_after(timeout_ns);
    xh_add_u32(&cpu->sleepers, 1);
    for (uint32_t round = 0;; round++) {
        const uint32_t raises = xh_load_u32(&cpu->raises);
        const uint64_t left_ns = xh_time_until(deadline_ns);
        if (xh_cpu_fence_value(cpu) >= value || left_ns == 0)
            break;
        xh_wait_for_word(&cpu->raises, raises, left_ns, round);
    }
    xh_add_u32(&cpu->sleepers, UINT32_MAX);
    return xh_cpu_fence_value(cpu) >= value;
}

void xh_note_skipped_values(xh_cpu_fence *cpu, xh_value_range values)
{
    shared_range *range = &cpu->skipped[xh_add_u32(&cpu->skipped_count, 1) % SKIPPED_RANGE_COUNT];
    xh_store_u64(&range->last, 0);
    xh_store_u64(&range->first, values.first);
    xh_store_u64(&range->last, values.last);
}

bool xh_was_value_skipped(const xh_cpu_fence *cpu, uint64_t value)
{
    const uint64_t count = xh_min(xh_load_u32(&cpu->skipped_count), SKIPPED_RANGE_COUNT);
    for (const shared_range *range = cpu->skipped; range < cpu->skipped + count; range++) {
        const uint64_t last = xh_load_u64(&range->last);
        if (last != 0 && value <= last && value >= xh_load_u64(&range->first) && xh_load_u64(&range->last) == last)
            return true;
    }
    return false;
}
