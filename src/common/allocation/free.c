#include "common/allocation/free.h"

#include "common/allocation/debug.h"
#include "common/allocation/pending.h"
#include "common/allocation/tools.h"
#include "common/pool/aliases.h"
#include "common/pool/extra.h"
#include "common/pool/freed.h"
#include "common/pool/paging.h"
#include "common/pool/pool.h"
#include "common/pool/walk.h"

static XH_ALWAYS_INLINE bool owns_resource(const xh_allocation *allocation)
{
    return allocation->resource != 0 && (allocation->traits & (XH_TRAIT_SLICE | XH_TRAIT_WRAPPED)) == 0;
}

static XH_ALWAYS_INLINE bool has_no_range(const xh_allocation *allocation)
{
    return (allocation->traits & (XH_TRAIT_ALIAS | XH_TRAIT_WRAPPED)) != 0;
}

static XH_ALWAYS_INLINE void destroy_resource(xh_allocation *allocation)
{
    const xh_block *block = xh_block_of(allocation);
    xh_allocator *allocator = block->allocator;
    if (allocation->kind == XH_KIND_BUFFER && xh_load_pointer(&allocation->buffer.mapped) != NULL)
        allocator->backend->unmap_buffer(allocator, allocation->resource, block->memory_type);
    allocator->backend->destroy_resource(allocator, (xh_kind)allocation->kind, allocation->resource);
}

void xh_destroy_resource_of(xh_allocation *allocation)
{
    if (owns_resource(allocation))
        destroy_resource(allocation);
}

static XH_ALWAYS_INLINE void free_range(xh_allocation *allocation)
{
    xh_release_extra(allocation);
    xh_pool_free(allocation);
}

void xh_finish_free(xh_allocation *allocation, uint32_t status)
{
    const xh_allocator *allocator = xh_allocator_of(allocation);
    if (allocator->is_debugging)
        xh_debug_freeing(allocation, status);
    if ((status & XH_STATUS_EVICTED) != 0)
        xh_uncount_eviction(xh_block_of(allocation));
    xh_extra *extra = xh_extra_of(allocation);
    if (extra != NULL && extra->leaves_resource)
        extra->leaves_resource = false; /* the record keeps its extra data for the next allocation */
    else
        xh_destroy_resource_of(allocation);
    /* A range is freed by its host or by the last of the host's aliases, whichever goes later. */
    xh_allocation *owner = allocation;
    if (has_no_range(allocation))
        owner = xh_remove_alias(allocation);
    else if ((status & XH_STATUS_ALIASED) != 0 && xh_host_must_wait(allocation))
        owner = NULL;
    if (owner == NULL)
        return;
    xh_report_free(owner);
    if (allocator->settings.debug.track_frees)
        xh_free_tracked(owner);
    else
        free_range(owner);
}

/* Among thousands of resources, the driver's object has left the processor's caches, and the driver would fetch its
 * lines one after another. Handles are nearly always pointers, and to prefetch any other number does no harm. */
static XH_ALWAYS_INLINE void prefetch_resource(const xh_allocation *allocation)
{
    enum {
        LINES = 8 /* from the heap's header before the object */
    };
    const uintptr_t start = (uintptr_t)allocation->resource - XH_CACHE_LINE;
    for (uintptr_t line = 0; line < LINES; line++)
        XH_PREFETCH((const void *)(start + line * XH_CACHE_LINE));
}

/* Out of line, so that freeing a slice or bare memory saves no registers. */
static XH_NEVER_INLINE void free_with_resource(xh_allocation *allocation)
{
    prefetch_resource(allocation);
    destroy_resource(allocation);
    free_range(allocation);
}

void xh_free(xh_allocation *allocation)
{
    if (allocation == NULL)
        return;
    /* The exchange would hold back the loads from the record's other cache line. */
    XH_PREFETCH(allocation);
    const uint32_t status = xh_begin_free(allocation);
    const uint32_t telling = XH_STATUS_LIVE | XH_STATUS_EVICTED | XH_STATUS_ALIASED;
    if (XH_LIKELY((status & telling) == XH_STATUS_LIVE && !has_no_range(allocation) &&
                  !xh_allocator_of(allocation)->is_watched)) {
        if (owns_resource(allocation))
            free_with_resource(allocation);
        else
            free_range(allocation);
        return;
    }
    if (status != 0)
        xh_finish_free(allocation, status);
}

/* A free needs the pool's lock, so a walk can only list what to free. The list is not linked through the records, which
 * defragmentation and dumps may be reading. */
#define BATCH_SIZE 256

typedef struct free_batch {
    xh_allocation *items[BATCH_SIZE];
    uint32_t count;
} free_batch;

static bool add_to_batch(void *context, xh_allocation *allocation)
{
    free_batch *batch = context;
    /* A move's destination belongs to its pass, which may free it at any moment. */
    if (!xh_is_destination(allocation))
        batch->items[batch->count++] = allocation;
    return batch->count < BATCH_SIZE;
}

uint64_t xh_free_all(xh_pool *pool, void (*visit)(const xh_allocation *allocation))
{
    xh_rewind_pool(pool);
    uint64_t count = 0;
    free_batch batch;
    /* The last of a full batch stays, to mark where the next one starts. As a move can take an allocation behind that
     * mark, only a walk of the whole pool shows that none is left. */
    for (const xh_allocation *mark = NULL;;) {
        const bool is_from_start = mark == NULL;
        batch.count = 0;
        xh_visit_live(pool, mark, add_to_batch, &batch);
        mark = batch.count == BATCH_SIZE ? batch.items[--batch.count] : NULL;
        for (uint32_t i = 0; i < batch.count; i++) {
            if (visit != NULL)
                visit(batch.items[i]);
            xh_free(batch.items[i]);
        }
        count += batch.count;
        if (is_from_start && mark == NULL)
            return count;
    }
}
