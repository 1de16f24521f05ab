/* The extra data, and the parts of an allocation's life that need one. */
#ifndef XH_COMMON_EXTRA_H
#define XH_COMMON_EXTRA_H

#include "common/device/state.h"

/* Extra data with a copy of `name`, which may be null. Null if host memory ran out. */
xh_extra *xh_new_extra(xh_pool *pool, const char *name);

/* Null is ignored. */
void xh_delete_extra(const xh_allocator *allocator, xh_extra *extra);

/* The extra data of a live allocation, created if need be. Null if host memory ran out. */
xh_extra *xh_ensure_extra(xh_allocation *allocation);

/* Fills in the record of a range that is about to go live. */
static XH_ALWAYS_INLINE void xh_record_request(xh_allocation *allocation, const xh_request *request,
                                               xh_contents contents, uint32_t traits)
{
    allocation->kind = request->kind & 3U;
    allocation->contents = contents & 3U;
    allocation->resource = request->kind != XH_KIND_MEMORY ? request->resource : 0;
    allocation->traits = (uint16_t)(traits | (request->needs_clear ? XH_TRAIT_NEEDS_CLEAR : 0U) |
                                    (request->is_irregular ? XH_TRAIT_IRREGULAR : 0U));
    if (request->kind == XH_KIND_TEXTURE) {
        allocation->shape.texture = request->shape.texture;
    } else if (request->kind == XH_KIND_BUFFER) {
        allocation->buffer.shape = request->shape.buffer;
        xh_store_pointer(&allocation->buffer.mapped, NULL);
    }
}

/* Gives back the range of a freed allocation whose resource is gone, and deletes or keeps its extra data (free.c). */
void xh_retire(xh_allocation *allocation);

/* The end of an alias, or of an allocation that has had some (alias.c). */
void xh_retire_alias(xh_allocation *alias);
void xh_retire_host(xh_allocation *host);

/* Makes the block of a new allocation resident again (residency.c). */
xh_result xh_wake_block(xh_block *block);

#endif
