#include "common/share/kernel_fences.h"

#include "common/util/error.h"

static xh_result refuse_on_windows(void)
{
    return XH_FAIL(XH_ERROR_UNSUPPORTED, "Windows has no dma-bufs and no sync files");
}

xh_result xh_get_dma_buf_size(xh_os_handle dma_buf, uint64_t *size)
{
    (void)dma_buf;
    *size = 0;
    return refuse_on_windows();
}

xh_result xh_check_sync_file(xh_os_handle sync_file)
{
    (void)sync_file;
    return refuse_on_windows();
}

/* NOLINTNEXTLINE(readability-non-const-parameter): Linux writes it */
xh_result xh_collect_implicit_fence(xh_os_handle dma_buf, xh_os_handle *sync_file)
{
    (void)dma_buf, (void)sync_file;
    return refuse_on_windows();
}

xh_result xh_attach_implicit_fence(xh_os_handle dma_buf, xh_os_handle sync_file)
{
    (void)dma_buf, (void)sync_file;
    return refuse_on_windows();
}

xh_result xh_wait_for_sync_file(xh_os_handle sync_file, uint64_t deadline_ns)
{
    (void)sync_file, (void)deadline_ns;
    return refuse_on_windows();
}

xh_result xh_wait_for_implicit_fence(xh_os_handle dma_buf, uint64_t deadline_ns)
{
    (void)dma_buf, (void)deadline_ns;
    return refuse_on_windows();
}
