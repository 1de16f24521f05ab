/* The end of an allocation. Nothing here allocates or fails. */
#ifndef XH_COMMON_FREE_H
#define XH_COMMON_FREE_H

#include "common/pool/record.h"

/* Destroys the resource and frees the range of an allocation whose status is already 0. `status` is its last. */
void xh_finish_free(xh_allocation *allocation, uint32_t status);

/* Destroys the resource of a buffer or texture that is no slice, and ends its mapping. */
void xh_destroy_resource_of(xh_allocation *allocation);

/* Frees the pool's live allocations and gives their number. `visit`, if not null, sees each one first. */
uint64_t xh_free_all(xh_pool *pool, void (*visit)(const xh_allocation *allocation));

#endif
