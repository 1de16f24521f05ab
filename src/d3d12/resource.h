/* Creating, mapping and releasing resources. */
#ifndef XH_D3D12_RESOURCE_H
#define XH_D3D12_RESOURCE_H

#include "d3d12/device.h"

xh_result xh_d3d12_attach(xh_allocator *allocator, xh_request *request, const xh_memory *memory, uint32_t memory_type,
                          uint64_t offset);
void xh_d3d12_destroy_resource(xh_allocator *allocator, xh_kind kind, uint64_t resource);

/* Creates order->owner as a committed resource, with `flags` beside its own heap flags and its pool's. Then
 * owner->resource and memory->pageable each hold a reference to it, and memory->handle is 0. Attaching an owner whose
 * resource is set does nothing. */
xh_result xh_d3d12_create_committed(xh_allocator *allocator, const xh_memory_order *order, D3D12_HEAP_FLAGS flags,
                                    xh_memory *memory);

uint64_t xh_d3d12_gpu_address(xh_allocator *allocator, uint64_t buffer, xh_buffer_usage usage);
xh_result xh_d3d12_map_buffer(xh_allocator *allocator, uint64_t buffer, uint32_t memory_type, void **data);
void xh_d3d12_unmap_buffer(xh_allocator *allocator, uint64_t buffer, uint32_t memory_type);

#endif
