/* crossheap's side of a hand-over to another API. */
#include "reader.h"

#include <stdarg.h>
#include <stdio.h>

#define TEN_SECONDS UINT64_C(10000000000)

static char error[512];

const char *reader_error(void)
{
    return error;
}

bool reader_fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error, sizeof error, format, arguments); /* NOLINT(clang-analyzer-valist.Uninitialized): just started */
    va_end(arguments);
    return false;
}

bool reader_check(xh_result result)
{
    return result == XH_OK || reader_fail("%s", xh_last_error());
}

bool reader_share(reader *r, xh_allocation *allocation)
{
    xh_share_record record;
    const bool ok = reader_check(xh_export(allocation, &record)) && reader_import(r, &record);
    xh_close_record(&record); /* does nothing if the descriptor was consumed */
    return ok;
}

bool reader_create_fence(reader *r, xh_allocator *allocator, xh_fence **fence)
{
    if (!reader_check(xh_create_fence(allocator, &(xh_fence_desc){.on_cpu = !reader_takes_fences(r)}, fence)))
        return false;
    if (!xh_is_gpu_fence(*fence))
        return true;
    xh_share_record record;
    const bool ok = reader_check(xh_export_fence(*fence, &record)) && reader_import_fence(r, &record);
    xh_close_record(&record);
    return ok;
}

bool reader_acquire(reader *r, xh_fence *fence, uint64_t value)
{
    return xh_is_gpu_fence(fence) ? reader_wait(r, value) : reader_check(xh_wait_fence(fence, value, TEN_SECONDS));
}

/* reader_read leaves no work behind. Other work would have to finish before a signal on the CPU. */
bool reader_release(reader *r, xh_fence *fence, uint64_t value)
{
    return xh_is_gpu_fence(fence) ? reader_signal(r, value) : reader_check(xh_signal_fence(fence, value));
}
