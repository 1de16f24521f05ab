/* Creating an allocator, for the backends. */
#ifndef XH_COMMON_ALLOCATOR_H
#define XH_COMMON_ALLOCATOR_H

#include "common/device/device.h"

/* Allocates a zeroed allocator of `size` bytes: the backend's struct, which starts with an xh_allocator. The backend
 * then fills in allocator->device, and calls xh_start_allocator. From here on, xh_destroy_allocator undoes all. */
xh_result xh_new_allocator(const xh_backend *backend, const xh_allocator_settings *settings, size_t size,
                           xh_allocator **allocator);
void xh_start_allocator(xh_allocator *allocator);

#endif
