/* D3D12's heap types as memory types. */
#ifndef XH_D3D12_HEAP_TYPES_H
#define XH_D3D12_HEAP_TYPES_H

#include "d3d12/device.h"

/* Fills in the heaps and memory types, from the capabilities and the adapter's description (all zero if unknown). */
void xh_d3d12_list_memory(xh_d3d12_allocator *allocator, const xh_dxgi_adapter_desc *adapter);

static inline uint32_t xh_d3d12_buffer_types(const xh_allocator *allocator, xh_buffer_usage usage)
{
    const uint32_t *types = ((const xh_d3d12_allocator *)allocator)->types_by_heap_type;
    uint32_t allowed = types[0];
    if ((usage & (XH_BUFFER_COPY_DESTINATION | XH_BUFFER_STORAGE)) != 0)
        allowed &= ~types[D3D12_HEAP_TYPE_UPLOAD];
    if ((usage & ~(xh_buffer_usage)XH_BUFFER_COPY_DESTINATION) != 0)
        allowed &= ~types[D3D12_HEAP_TYPE_READBACK];
    return allowed;
}

/* The memory types of a heap type that the caller named in `field`, or all for 0. Fails if there are none. */
static inline xh_result xh_d3d12_types_of(const xh_d3d12_allocator *allocator, D3D12_HEAP_TYPE heap_type,
                                          const char *field, uint32_t *types)
{
    if (XH_UNLIKELY((uint32_t)heap_type >= XH_D3D12_HEAP_TYPE_COUNT))
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "%s is %d, which is unknown", field, (int)heap_type);
    *types = allocator->types_by_heap_type[heap_type];
    if (XH_UNLIKELY(*types == 0))
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "%s is %d, which this device lacks", field, (int)heap_type);
    return XH_OK;
}

#endif
