#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the C library's switch */
#endif

#include "common/share/kernel_fences.h"

#include <errno.h>
#include <limits.h>
#include <linux/dma-buf.h>
#include <linux/sync_file.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "common/os/platform.h"
#include "common/util/arithmetic.h"
#include "common/util/error.h"

/* The argument and the numbers of two calls of Linux 6.0, which older headers lack. */
typedef struct dma_buf_fence {
    uint32_t flags;
    int32_t fd;
} dma_buf_fence;

#define EXPORT_SYNC_FILE _IOWR(DMA_BUF_BASE, 2, dma_buf_fence)
#define IMPORT_SYNC_FILE _IOW(DMA_BUF_BASE, 3, dma_buf_fence)

static xh_result ask_kernel(xh_os_handle handle, unsigned long request, void *argument, const char *call)
{
    int status = 0;
    do
        status = ioctl((int)handle, request, argument);
    while (status != 0 && (errno == EINTR || errno == EAGAIN));
    if (status == 0)
        return XH_OK;
    const int code = errno;
    const xh_result result = code == ENOTTY                    ? XH_ERROR_UNSUPPORTED
                             : code == EBADF || code == EINVAL ? XH_ERROR_INVALID_HANDLE
                                                               : XH_ERROR_SYSTEM;
    return XH_FAIL(result, "%s failed with errno %d", call, code);
}

xh_result xh_get_dma_buf_size(xh_os_handle dma_buf, uint64_t *size)
{
    const off_t end = lseek((int)dma_buf, 0, SEEK_END);
    const int code = errno;
    *size = end > 0 ? (uint64_t)end : 0;
    if (end > 0)
        return XH_OK;
    if (end == 0 || code == EBADF || code == ESPIPE || code == EINVAL)
        return XH_FAIL(XH_ERROR_INVALID_HANDLE, "descriptor %d has no size, so it is no dma-buf", (int)dma_buf);
    return XH_FAIL(XH_ERROR_SYSTEM, "lseek of a dma-buf failed with errno %d", code);
}

xh_result xh_check_sync_file(xh_os_handle sync_file)
{
    struct sync_file_info info = {0};
    const xh_result result = ask_kernel(sync_file, SYNC_IOC_FILE_INFO, &info, "SYNC_IOC_FILE_INFO");
    if (result == XH_ERROR_UNSUPPORTED || result == XH_ERROR_INVALID_HANDLE)
        return XH_FAIL(XH_ERROR_INVALID_HANDLE, "handover.sync_file is %d, which is closed or no sync file",
                       (int)sync_file);
    return result;
}

xh_result xh_collect_implicit_fence(xh_os_handle dma_buf, xh_os_handle *sync_file)
{
    dma_buf_fence fence = {.flags = DMA_BUF_SYNC_RW, .fd = -1};
    xh_result result = ask_kernel(dma_buf, EXPORT_SYNC_FILE, &fence, "DMA_BUF_IOCTL_EXPORT_SYNC_FILE");
    if (result != XH_OK)
        return result;
    if (*sync_file < 0) {
        *sync_file = fence.fd;
        return XH_OK;
    }
    struct sync_merge_data merge = {.name = "crossheap", .fd2 = fence.fd};
    result = ask_kernel(*sync_file, SYNC_IOC_MERGE, &merge, "SYNC_IOC_MERGE");
    close(fence.fd);
    if (result == XH_OK) {
        close((int)*sync_file);
        *sync_file = merge.fence;
    }
    return result;
}

xh_result xh_attach_implicit_fence(xh_os_handle dma_buf, xh_os_handle sync_file)
{
    dma_buf_fence fence = {.flags = DMA_BUF_SYNC_RW, .fd = (int32_t)sync_file};
    return ask_kernel(dma_buf, IMPORT_SYNC_FILE, &fence, "DMA_BUF_IOCTL_IMPORT_SYNC_FILE");
}

static xh_result poll_until(xh_os_handle handle, short event, uint64_t deadline_ns, const char *what)
{
    for (;;) {
        const uint64_t left_ns = xh_time_until(deadline_ns);
        struct pollfd entry = {.fd = (int)handle, .events = event};
        const int ready = poll(&entry, 1, (int)xh_min(left_ns / XH_NS_PER_MS + (left_ns != 0), INT_MAX));
        if (ready > 0 && (entry.revents & event) != 0)
            return XH_OK;
        if (ready > 0)
            return XH_FAIL(XH_ERROR_INVALID_HANDLE, "%s is closed or of the wrong kind", what);
        if (ready < 0 && errno != EINTR)
            return XH_FAIL(XH_ERROR_SYSTEM, "poll of %s failed with errno %d", what, errno);
        if (ready == 0 && left_ns == 0)
            return XH_FAIL(XH_ERROR_TIMEOUT, "%s did not signal within handover.timeout_ns", what);
    }
}

xh_result xh_wait_for_sync_file(xh_os_handle sync_file, uint64_t deadline_ns)
{
    return poll_until(sync_file, POLLIN, deadline_ns, "handover.sync_file");
}

xh_result xh_wait_for_implicit_fence(xh_os_handle dma_buf, uint64_t deadline_ns)
{
    /* POLLIN would wait for the writers alone. */
    return poll_until(dma_buf, POLLOUT, deadline_ns, "a dma-buf's implicit fence");
}
