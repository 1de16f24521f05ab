#include "common/allocation/raw_access.h"

xh_result xh_map_own_buffer(xh_allocation *allocation, uint8_t **data)
{
    const xh_block *block = xh_block_of(allocation);
    xh_allocator *allocator = block->allocator;
    void *mapped = NULL;
    const xh_result result =
        allocator->backend->map_buffer(allocator, allocation->resource, block->memory_type, &mapped);
    if (result != XH_OK)
        return result;
    if (xh_compare_exchange_pointer(&allocation->buffer.mapped, NULL, mapped) != NULL)
        allocator->backend->unmap_buffer(allocator, allocation->resource, block->memory_type);
    *data = xh_load_pointer(&allocation->buffer.mapped);
    return XH_OK;
}

xh_memory_range xh_whole_atoms(const xh_allocation *allocation, uint64_t offset, uint64_t size)
{
    const xh_block *block = xh_block_of(allocation);
    const uint64_t atom = block->allocator->device.atom_size;
    const uint64_t start = xh_align_down(allocation->range.offset + offset, atom);
    const uint64_t end =
        xh_min(xh_align_up(allocation->range.offset + offset + size, atom), xh_span_size(&block->span));
    return (xh_memory_range){block->memory.handle, start, end - start};
}

xh_result xh_flush_atoms(const xh_allocation *allocation, uint64_t offset, uint64_t size, bool invalidate)
{
    xh_allocator *allocator = xh_allocator_of(allocation);
    const xh_memory_range range = xh_whole_atoms(allocation, offset, size);
    return allocator->backend->flush(allocator, &range, 1, invalidate);
}
