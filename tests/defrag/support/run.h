/* Whole runs of defragmentation, and sets of allocations to run them on. */
#ifndef DEFRAG_SUPPORT_RUN_H
#define DEFRAG_SUPPORT_RUN_H

#include "support/fixture.h"

#define DEFRAG(...) (&(xh_defrag_desc){__VA_ARGS__})
#define DESC(...) (&(xh_allocation_desc){__VA_ARGS__})

typedef void move_handler(void *context, xh_move *move);

/* Runs to the end, asserts that each pass keeps to the caps, and hands each move to `handle`, which may be null. */
xh_defrag_totals defragment(xh_allocator *allocator, const xh_defrag_desc *desc, move_handler *handle, void *context);

/* Starts a run and its first pass, which must have moves. */
xh_defrag *begin_first_pass(xh_allocator *allocator, const xh_defrag_desc *desc, xh_defrag_pass *pass);

/* Handlers. The context of the second points to the xh_state of all textures. */
void refuse_move(void *context, xh_move *move);
void tell_state(void *context, xh_move *move);

/* The fixture's main queue, which the caller destroys. */
xh_queue *open_queue(fixture *r);

/* Allocations, of which the freed ones are null. */
typedef struct allocation_set {
    xh_allocation **items;
    size_t count;
} allocation_set;

allocation_set create_buffer_set(xh_allocator *allocator, size_t count, uint64_t size, const xh_allocation_desc *desc);
allocation_set create_texture_set(xh_allocator *allocator, size_t count, const xh_texture_desc *texture);
allocation_set create_memory_set(xh_allocator *allocator, size_t count, uint64_t size, const xh_allocation_desc *desc);

/* Keeps the last of every `period`, and frees the others. */
void thin_out(allocation_set *c, size_t period);
void free_set(allocation_set *c);

/* For an item that a test frees itself. */
void forget_item(allocation_set *c, const xh_allocation *item);

/* fixture_fill and fixture_check for all, each with its own seed. */
void fill_set(fixture *r, const allocation_set *c);
void check_set(fixture *r, const allocation_set *c);

uint64_t block_count(xh_allocator *allocator);

/* xh_begin_defrag, as the helpers above call it. These tests fetch each buffer's handle to see its bytes, which on
 * D3D12 gives out its address. So there move_addressed is added, unless a test of that rule sets keeps_defaults. */
xh_result begin_run(xh_allocator *allocator, const xh_defrag_desc *desc, xh_defrag **defrag);
extern bool keeps_defaults;

#endif
