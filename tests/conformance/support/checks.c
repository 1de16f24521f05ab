#include "checks.h"

static uint64_t handle_bits(const void *handle, size_t size)
{
    uint64_t bits = 0;
    memcpy(&bits, handle, size);
    return bits;
}

uint64_t buffer_of(const fixture *r, const xh_allocation *allocation)
{
#if XH_VULKAN
    if (r->vulkan)
        return handle_bits(&(VkBuffer){xh_vk_buffer(allocation)}, sizeof(VkBuffer));
#endif
#if XH_D3D12
    if (r->d3d12)
        return (uintptr_t)xh_d3d12_resource(allocation);
#endif
    return 0;
}

uint64_t memory_of(const fixture *r, const xh_allocation *allocation)
{
#if XH_VULKAN
    if (r->vulkan)
        return handle_bits(&(VkDeviceMemory){xh_vk_memory(allocation)}, sizeof(VkDeviceMemory));
#endif
#if XH_D3D12
    if (xh_d3d12_heap(allocation))
        return (uintptr_t)xh_d3d12_heap(allocation);
#endif
    return buffer_of(r, allocation);
}

typedef struct span {
    uint64_t memory, start, end;
} span;

static int compare_spans(const void *left, const void *right)
{
    const span *a = left, *b = right;
    if (a->memory != b->memory)
        return a->memory < b->memory ? -1 : 1;
    return (a->start > b->start) - (a->start < b->start);
}

void assert_disjoint(const fixture *r, xh_allocation *const *allocations, size_t count)
{
    span *spans = checked_calloc(count, sizeof *spans);
    size_t live = 0;
    for (size_t i = 0; i < count; i++) {
        if (!allocations[i])
            continue;
        const xh_allocation_info info = xh_get_info(allocations[i]);
        assert_true(info.offset + info.size <= info.block_size);
        spans[live++] = (span){memory_of(r, allocations[i]), info.offset, info.offset + info.size};
    }
    qsort(spans, live, sizeof *spans, compare_spans);
    for (size_t i = 1; i < live; i++)
        assert_true(spans[i].memory != spans[i - 1].memory || spans[i].start >= spans[i - 1].end);
    free(spans);
}

void free_all(xh_allocation **allocations, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        xh_free(allocations[i]);
        allocations[i] = NULL;
    }
}

xh_counts all_counts(const fixture *r)
{
    return xh_get_counts(r->allocator, XH_ALL_HEAPS);
}

xh_memory_choice choice_for(const fixture *r, const xh_allocation_desc *desc)
{
    xh_memory_choice choice;
    assert_ok(xh_choose_buffer_memory(r->allocator, &(xh_buffer_desc){.size = KIB}, desc, &choice));
    return choice;
}

xh_result try_buffer(const fixture *r, uint64_t size, const xh_allocation_desc *desc, xh_allocation **buffer)
{
    return xh_create_buffer(r->allocator, &(xh_buffer_desc){.size = size}, desc, buffer);
}

xh_result try_memory(const fixture *r, uint64_t size, const xh_allocation_desc *desc, xh_allocation **memory)
{
    return xh_allocate(r->allocator, &(xh_requirements){.size = size, .contents = XH_CONTENTS_BUFFERS}, desc, memory);
}

xh_allocation *new_memory(const fixture *r, uint64_t size, const xh_allocation_desc *desc)
{
    xh_allocation *memory;
    assert_ok(try_memory(r, size, desc, &memory));
    return memory;
}

xh_pool *new_pool(const fixture *r, const xh_pool_desc *desc)
{
    xh_pool *pool;
    assert_ok(xh_create_pool(r->allocator, desc, &pool));
    return pool;
}
