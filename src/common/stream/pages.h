/* Host memory of any size that several processes map. */
#ifndef XH_COMMON_PAGES_H
#define XH_COMMON_PAGES_H

#include "common/os/platform.h"
#include "crossheap/share.h"

/* All zero when closed. */
typedef struct xh_pages {
    uint8_t *data;
    uint64_t size;
    bool has_handle; /* only their creator keeps one */
    xh_os_handle handle;
} xh_pages;

/* Zeroed pages. They go when the last mapping and handle do. */
xh_result xh_create_pages(uint64_t size, xh_pages *pages);

/* Borrows the handle. XH_ERROR_INVALID_HANDLE unless it is of pages that have `size` bytes and cannot shrink. */
xh_result xh_open_pages(xh_os_handle handle, uint64_t size, xh_pages *pages);

void xh_close_pages(xh_pages *pages);

#endif
