/* Linux's sync files, and the size and the implicit fence of a dma-buf. On Windows each gives XH_ERROR_UNSUPPORTED. A
 * sync file of -1 is one that has signalled. */
#ifndef XH_COMMON_KERNEL_FENCES_H
#define XH_COMMON_KERNEL_FENCES_H

#include "crossheap/share.h"

/* XH_ERROR_INVALID_HANDLE for a descriptor that has no size. */
xh_result xh_get_dma_buf_size(xh_os_handle dma_buf, uint64_t *size);

/* XH_ERROR_INVALID_HANDLE for any other descriptor, most of which would count as signalled at once. */
xh_result xh_check_sync_file(xh_os_handle sync_file);

/* Adds the fences of all the dma-buf's readers and writers to *sync_file, which is the caller's whatever the result.
 * XH_ERROR_UNSUPPORTED before Linux 6.0. */
xh_result xh_collect_implicit_fence(xh_os_handle dma_buf, xh_os_handle *sync_file);

/* Adds a borrowed sync file to the dma-buf as a writer's fence. XH_ERROR_UNSUPPORTED before Linux 6.0. */
xh_result xh_attach_implicit_fence(xh_os_handle dma_buf, xh_os_handle sync_file);

/* These wait on the CPU. Deadlines are on xh_now_ns. */
xh_result xh_wait_for_sync_file(xh_os_handle sync_file, uint64_t deadline_ns);
xh_result xh_wait_for_implicit_fence(xh_os_handle dma_buf, uint64_t deadline_ns);

#endif
