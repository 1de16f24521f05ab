/* The library's own access to an allocation's bytes. It checks nothing, and waits for no pending work. */
#ifndef XH_COMMON_RAW_ACCESS_H
#define XH_COMMON_RAW_ACCESS_H

#include "common/pool/record.h"

/* The slow halves of xh_reach and xh_flush_unchecked. */
xh_result xh_map_own_buffer(xh_allocation *allocation, uint8_t **data);
xh_result xh_flush_atoms(const xh_allocation *allocation, uint64_t offset, uint64_t size, bool invalidate);

/* A range of the allocation, widened to the device's atoms. */
xh_memory_range xh_whole_atoms(const xh_allocation *allocation, uint64_t offset, uint64_t size);

/* The first byte if it is mapped now, else null. */
static inline uint8_t *xh_mapped_data(const xh_allocation *allocation)
{
    uint8_t *block_data = xh_block_of(allocation)->memory.mapped;
    if (block_data != NULL)
        return block_data + allocation->range.offset;
    return allocation->kind == XH_KIND_BUFFER ? xh_load_pointer(&allocation->buffer.mapped) : NULL;
}

/* The first byte of a mappable allocation, mapping its buffer if need be. Does not count as an xh_map. */
static inline xh_result xh_reach(xh_allocation *allocation, uint8_t **data)
{
    *data = xh_mapped_data(allocation);
    return XH_LIKELY(*data != NULL) ? XH_OK : xh_map_own_buffer(allocation, data);
}

static inline bool xh_needs_flushing(const xh_allocation *allocation, uint64_t size)
{
    const xh_block *block = xh_block_of(allocation);
    return (block->properties & XH_MEMORY_HOST_COHERENT) == 0 && block->memory.mapped != NULL && size != 0;
}

/* Flushes or invalidates a range that is known to lie in the allocation's footprint. */
static inline xh_result xh_flush_unchecked(const xh_allocation *allocation, uint64_t offset, uint64_t size,
                                           bool invalidate)
{
    return XH_LIKELY(!xh_needs_flushing(allocation, size)) ? XH_OK
                                                           : xh_flush_atoms(allocation, offset, size, invalidate);
}

#endif
