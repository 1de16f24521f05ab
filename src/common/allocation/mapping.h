/* Mapping and flushing for the library's own use. */
#ifndef XH_COMMON_MAPPING_H
#define XH_COMMON_MAPPING_H

#include "common/pool/record.h"

/* The first byte of a mappable allocation, mapping its buffer if need be. Does not count as an xh_map. */
xh_result xh_reach(xh_allocation *allocation, uint8_t **data);

/* Flushes or invalidates a range that is known to lie in the allocation's footprint. */
xh_result xh_flush_unchecked(const xh_allocation *allocation, uint64_t offset, uint64_t size, bool invalidate);

/* The first byte if it is mapped now, else null. */
static inline uint8_t *xh_mapped_data(const xh_allocation *allocation)
{
    uint8_t *block_data = xh_block_of(allocation)->memory.mapped;
    if (block_data != NULL)
        return block_data + allocation->range.offset;
    return allocation->kind == XH_KIND_BUFFER ? xh_load_pointer(&allocation->buffer.mapped) : NULL;
}

#endif
