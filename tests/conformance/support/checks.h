/* Questions that the conformance tests ask of allocations on either API. */
#ifndef CONFORMANCE_CHECKS_H
#define CONFORMANCE_CHECKS_H

#include "support/fixture.h"

/* The VkDeviceMemory or ID3D12Heap; for a committed resource, the resource. */
uint64_t memory_of(const fixture *r, const xh_allocation *allocation);

/* The VkBuffer or ID3D12Resource. */
uint64_t buffer_of(const fixture *r, const xh_allocation *allocation);

/* No two of them share a byte, and each lies inside its block. Null entries are passed over. */
void assert_disjoint(const fixture *r, xh_allocation *const *allocations, size_t count);

void free_all(xh_allocation **allocations, size_t count);

xh_counts all_counts(const fixture *r);

/* The memory that a buffer with this description would get. */
xh_memory_choice choice_for(const fixture *r, const xh_allocation_desc *desc);

xh_result try_buffer(const fixture *r, uint64_t size, const xh_allocation_desc *desc, xh_allocation **buffer);

/* Bare memory for buffers. */
xh_result try_memory(const fixture *r, uint64_t size, const xh_allocation_desc *desc, xh_allocation **memory);
xh_allocation *new_memory(const fixture *r, uint64_t size, const xh_allocation_desc *desc);

xh_pool *new_pool(const fixture *r, const xh_pool_desc *desc);

#endif
