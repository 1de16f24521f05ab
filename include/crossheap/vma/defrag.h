/* Part of <crossheap/vma.h>: defragmentation, in which the program remakes and copies its resources itself. */
#ifndef CROSSHEAP_VMA_DEFRAG_H
#define CROSSHEAP_VMA_DEFRAG_H

#include "objects.h"

typedef struct xh_vma_break {
    VkBool32(VKAPI_PTR *callback)(void *user_data);
    void *user_data;
} xh_vma_break;

/* The longest form of VmaDefragmentationInfo. */
typedef struct xh_vma_defrag_info {
    char start[offsetof(VmaDefragmentationInfo, maxAllocationsPerPass)];
    uint32_t max_allocations;
    xh_vma_break asked;
} xh_vma_defrag_info;

struct VmaDefragmentationContext_T {
    xh_defrag *run;
    xh_defrag_pass pass;
    bool is_in_pass;
    bool was_stopped; /* by the callback, in this pass */
    VmaDefragmentationMove *moves;
    uint32_t capacity;
    xh_vma_break asked;
};

static bool xh_vma_should_stop(void *opaque)
{
    VmaDefragmentationContext context = (VmaDefragmentationContext)opaque;
    context->was_stopped = context->asked.callback(context->asked.user_data) != VK_FALSE;
    return context->was_stopped;
}

XH_VMA_FUNCTION(VkResult)
vmaBeginDefragmentation(VmaAllocator allocator, const VmaDefragmentationInfo *pInfo,
                        VmaDefragmentationContext *pContext)
{
    *pContext = NULL;
    VmaDefragmentationContext context = (VmaDefragmentationContext)xh_vma_new(&allocator->callbacks, sizeof *context);
    if (!context)
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    xh_vma_read_end(&context->asked, sizeof context->asked, pInfo, sizeof *pInfo, offsetof(xh_vma_defrag_info, asked));
    xh_defrag_desc desc;
    memset(&desc, 0, sizeof desc);
    desc.pool = pInfo->pool ? pInfo->pool->heap : NULL;
    desc.only_default_pools = !pInfo->pool;
    desc.marked = true;
    desc.max_bytes = pInfo->maxBytesPerPass;
    desc.max_moves = pInfo->maxAllocationsPerPass;
    desc.only_empty_blocks =
        (pInfo->flags & VMA_DEFRAGMENTATION_FLAG_ALGORITHM_MASK) == VMA_DEFRAGMENTATION_FLAG_ALGORITHM_FAST_BIT;
    desc.move_addressed = true;
    desc.should_stop = context->asked.callback ? xh_vma_should_stop : NULL;
    desc.context = context;
    const xh_result result = xh_begin_defrag(allocator->heap, &desc, &context->run);
    if (result == XH_OK)
        *pContext = context;
    else
        xh_vma_free_host(&allocator->callbacks, context);
    return xh_vma_result(result);
}

XH_VMA_FUNCTION(void)
vmaEndDefragmentation(VmaAllocator allocator, VmaDefragmentationContext context, VmaDefragmentationStats *pStats)
{
    const xh_defrag_totals totals = xh_end_defrag(context->run);
    if (pStats) {
        pStats->bytesMoved = totals.bytes_moved;
        pStats->bytesFreed = totals.bytes_freed;
        pStats->allocationsMoved = (uint32_t)totals.moves;
        pStats->deviceMemoryBlocksFreed = (uint32_t)totals.blocks_freed;
    }
    xh_vma_free_host(&allocator->callbacks, context->moves);
    xh_vma_free_host(&allocator->callbacks, context);
}

/* Begins the next pass that has moves, or whose planning the callback ended. */
static xh_result xh_vma_begin_pass(VmaDefragmentationContext context)
{
    for (;;) {
        context->was_stopped = false;
        xh_result result = xh_begin_defrag_pass(context->run, &context->pass);
        if (result != XH_OK || context->pass.finished || context->pass.move_count != 0 || context->was_stopped)
            return result;
        result = xh_end_defrag_pass(context->run, NULL);
        if (result != XH_OK)
            return result;
    }
}

XH_VMA_FUNCTION(VkResult)
vmaBeginDefragmentationPass(VmaAllocator allocator, VmaDefragmentationContext context,
                            VmaDefragmentationPassMoveInfo *pPassInfo)
{
    pPassInfo->moveCount = 0;
    pPassInfo->pMoves = NULL;
    if (context->is_in_pass)
        return xh_vma_refuse(VK_ERROR_FEATURE_NOT_PRESENT, "the last pass of defragmentation has not ended");
    const xh_result result = xh_vma_begin_pass(context);
    if (result != XH_OK || context->pass.finished)
        return xh_vma_result(result);
    const uint32_t count = context->pass.move_count;
    if (count > context->capacity) {
        xh_vma_free_host(&allocator->callbacks, context->moves);
        context->moves = (VmaDefragmentationMove *)xh_vma_new(&allocator->callbacks, count * sizeof *context->moves);
        context->capacity = context->moves ? count : 0;
    }
    if (count > context->capacity) {
        (void)xh_end_defrag_pass(context->run, NULL);
        return VK_ERROR_OUT_OF_HOST_MEMORY;
    }
    for (uint32_t i = 0; i < count; i++) {
        context->moves[i].operation = VMA_DEFRAGMENTATION_MOVE_OPERATION_COPY;
        context->moves[i].srcAllocation = xh_vma_handle(context->pass.moves[i].allocation);
        context->moves[i].dstTmpAllocation = xh_vma_handle(context->pass.moves[i].destination);
    }
    context->is_in_pass = true;
    pPassInfo->moveCount = count;
    pPassInfo->pMoves = context->moves;
    return VK_INCOMPLETE;
}

/* The program may have put its list in another order. Null if the pass has no such move. */
static xh_move *xh_vma_find_move(const xh_defrag_pass *pass, const VmaDefragmentationMove *listed, uint32_t index)
{
    for (uint32_t i = 0; i < pass->move_count; i++) {
        xh_move *move = &pass->moves[((uint64_t)index + i) % pass->move_count];
        if (move->allocation == xh_vma_allocation(listed->srcAllocation))
            return move;
    }
    return NULL;
}

XH_VMA_FUNCTION(VkResult)
vmaEndDefragmentationPass(VmaAllocator allocator, VmaDefragmentationContext context,
                          VmaDefragmentationPassMoveInfo *pPassInfo)
{
    (void)allocator;
    if (!context->is_in_pass)
        return VK_SUCCESS;
    const xh_defrag_pass *pass = &context->pass;
    bool is_this_pass = pPassInfo->moveCount == pass->move_count;
    for (uint32_t i = 0; is_this_pass && i < pass->move_count; i++)
        is_this_pass = xh_vma_find_move(pass, &pPassInfo->pMoves[i], i) != NULL;
    if (!is_this_pass)
        return xh_vma_refuse(VK_ERROR_INITIALIZATION_FAILED, "pPassInfo is not that of the pass under way");
    for (uint32_t i = 0; i < pass->move_count; i++) {
        const VmaDefragmentationMoveOperation operation = pPassInfo->pMoves[i].operation;
        xh_move *move = xh_vma_find_move(pass, &pPassInfo->pMoves[i], i);
        /* The program has replaced or destroyed the old resource. Detaching fails if it has freed the memory too. */
        if (operation == VMA_DEFRAGMENTATION_MOVE_OPERATION_IGNORE || xh_vk_detach_resource(move->allocation) != XH_OK)
            continue;
        if (operation == VMA_DEFRAGMENTATION_MOVE_OPERATION_DESTROY)
            xh_free(move->allocation);
        else
            move->refuse = false;
    }
    context->is_in_pass = false;
    const xh_result result = xh_end_defrag_pass(context->run, NULL);
    for (uint32_t i = 0; result == XH_OK && i < pass->move_count; i++) {
        if (!pass->moves[i].refuse && pass->moves[i].allocation && !pass->moves[i].moved)
            return xh_vma_refuse(XH_VMA_ERROR_UNKNOWN,
                                 "a move was cancelled, since crossheap's own calls pinned or aliased "
                                 "the allocation during the pass; its new resource has no memory");
    }
    return result == XH_OK ? VK_INCOMPLETE : xh_vma_failure(result);
}

#endif
