#include "common/upload/plan.h"

#include "common/pool/label.h"
#include "common/queue/hold.h"
#include "common/queue/resource_state.h"
#include "common/util/arithmetic.h"
#include "common/util/error.h"

#define NO_COPY UINT32_MAX
/* A write is compared with this many earlier ones at most; past that, a barrier is cheaper. */
#define MAX_COMPARED 64

typedef struct phase {
    uint32_t first_barrier;
    uint32_t first_copy;
} phase;

typedef enum copy_kind {
    COPY_BYTES,
    COPY_TEXELS,
    COPY_REGION,
} copy_kind;

typedef struct copy {
    union {
        xh_byte_copy bytes;
        xh_texel_copy texels;
        xh_region_copy region;
    };
    copy_kind kind;
    uint32_t previous; /* the same resource's, since its last barrier */
    bool is_cancelled;
} copy;

/* A stretch of a buffer's bytes, or of a texture's rows in the order layer, mip, slice. */
typedef struct stretch {
    uint64_t start;
    uint64_t end;
} stretch;

typedef struct claim {
    xh_resource resource;
    xh_queue_role role;
    xh_state state;   /* at the end of the plan */
    xh_state resting; /* that the caller expects */
    xh_state before;  /* as the first transfer named it */
    bool discards;    /* in its first barrier */
    bool is_open;     /* in a state for copies; if on the main queue, it is among open_claims */
    uint64_t first_batch;
    /* Its writes since its last barrier. */
    stretch written;
    uint32_t write_count;
    uint32_t last_copy;
    uint64_t barrier_batch;
} claim;

static bool reserve_plan(const xh_host_allocator *host, xh_command_plan *plan, uint32_t barriers)
{
    return XH_RESERVE(host, &plan->phases, phase, 2) && XH_RESERVE(host, &plan->barriers, xh_barrier, barriers) &&
           XH_RESERVE(host, &plan->copies, copy, 1);
}

/* Barriers from here on come after the copies so far. Without this they join those at the start of the phase. */
static void start_phase(xh_command_plan *plan)
{
    *XH_PUSH(&plan->phases, phase) = (phase){plan->barriers.count, plan->copies.count};
}

static void change_state(xh_uploader *uploader, claim *claimed, xh_state state)
{
    *XH_PUSH(&uploader->open.plans[claimed->role].barriers, xh_barrier) = (xh_barrier){
        .resource = claimed->resource, .before = claimed->state, .after = state, .discard = claimed->discards};
    claimed->state = state;
    claimed->discards = false;
}

static void hand_over(xh_uploader *uploader, claim *claimed, xh_state state)
{
    xh_command_plan *plans = uploader->open.plans;
    xh_queue *const *queues = uploader->limits.queues;
    *XH_PUSH(&plans[XH_ROLE_COPY].barriers, xh_barrier) =
        (xh_barrier){claimed->resource, claimed->state, state, XH_HANDOVER_RELEASE, queues[XH_ROLE_MAIN]->family};
    *XH_PUSH(&plans[XH_ROLE_MAIN].barriers, xh_barrier) =
        (xh_barrier){claimed->resource, claimed->state, state, XH_HANDOVER_ACQUIRE, queues[XH_ROLE_COPY]->family};
    uploader->open.acquires = true;
    claimed->role = XH_ROLE_MAIN;
    claimed->state = state;
    claimed->is_open = false;
}

/* Claims. */

/* The copy queue is not ordered with the main one, so it gets only what is new and has its memory to itself. */
static xh_queue_role first_role(const xh_chunk *chunk, xh_state state)
{
    const uint32_t unfit =
        XH_TRAIT_SLICE | XH_TRAIT_SHARED | XH_TRAIT_IRREGULAR | XH_TRAIT_ALIAS | XH_TRAIT_CAN_ALIAS | XH_TRAIT_MAPPABLE;
    /* Replacing all of a texture needs no `before`, but the caller's commands may still be using it. */
    const bool is_new =
        state == XH_STATE_UNDEFINED && (chunk->before == XH_STATE_UNDEFINED || xh_is_private(chunk->allocation));
    return chunk->suits_copy_queue && is_new && (chunk->allocation->traits & unfit) == 0 ? XH_ROLE_COPY : XH_ROLE_MAIN;
}

/* The caller's commands cannot come between two transfers of one submit, so a later one has no state of its own. */
static xh_result check_later_before(const claim *claimed, xh_state before)
{
    if (before == XH_STATE_AUTO || before == XH_STATE_UNDEFINED || before == claimed->before ||
        before == claimed->resting || claimed->resource.allocation->kind != XH_KIND_TEXTURE)
        return XH_OK;
    return XH_FAIL(XH_ERROR_IN_USE,
                   "before names another state than the transfers of %s that are queued: call xh_submit_uploads "
                   "before your own commands change it",
                   xh_label_of(claimed->resource.allocation));
}

/* The backend knows that of its own lists. In the caller's it goes by `before`, so a noted state must be corrected. */
static bool has_decayed(const xh_uploader *uploader, const xh_chunk *chunk)
{
    const xh_queue *queue = xh_main_queue(uploader);
    return uploader->is_manual && chunk->before <= XH_STATE_UNDEFINED && queue->backend->decays != NULL &&
           queue->backend->decays(queue, chunk->allocation) && !xh_has_pending(chunk->allocation, XH_PENDING_RECORDED);
}

static xh_result find_claim(xh_uploader *uploader, const xh_chunk *chunk, uint32_t *index)
{
    xh_allocation *allocation = chunk->allocation;
    const uint32_t *found = xh_find_in_table(&uploader->claim_indices, (uintptr_t)allocation);
    if (found != NULL) {
        *index = *found;
        return check_later_before(XH_ITEM(&uploader->claims, claim, *index), chunk->before);
    }
    if (!XH_RESERVE(uploader->host, &uploader->claims, claim, 1) ||
        !xh_reserve_table(uploader->host, &uploader->claim_indices))
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    const xh_result result =
        xh_hold(xh_main_queue(uploader), allocation, XH_PENDING_QUEUED, &uploader->executor, &uploader->queued_holds);
    if (result != XH_OK)
        return result;
    const xh_start_state start = xh_resolve_before(allocation, chunk->before, chunk->coverage);
    const xh_state expected = chunk->before > XH_STATE_UNDEFINED ? chunk->before : start.state;
    *index = *xh_add_to_table(&uploader->claim_indices, (uintptr_t)allocation, uploader->claims.count);
    *XH_PUSH(&uploader->claims, claim) = (claim){
        .resource = xh_resource_of(allocation),
        .role = first_role(chunk, start.state),
        .state = start.state != XH_STATE_UNDEFINED && has_decayed(uploader, chunk) ? XH_STATE_COMMON : start.state,
        .resting = expected != XH_STATE_UNDEFINED ? expected : xh_usual_state(allocation),
        .before = chunk->before,
        .discards = start.discard,
        .first_batch = uploader->open.serial};
    return XH_OK;
}

void xh_release_claims(xh_uploader *uploader, bool is_dropped)
{
    for (uint32_t i = 0; i < uploader->claims.count; i++) {
        const claim *claimed = XH_ITEM(&uploader->claims, claim, i);
        /* A copy whose other end was refused leaves a claim that has had no barrier. */
        const bool is_used = claimed->barrier_batch != 0;
        if (is_used && (!is_dropped || (claimed->role == XH_ROLE_MAIN && claimed->first_batch <= uploader->last_sent)))
            xh_note_state(claimed->resource.allocation, claimed->resting);
    }
    uploader->last_aliased = NULL;
    uploader->claims.count = 0;
    uploader->open_claims.count = 0;
    xh_clear_table(uploader->host, &uploader->claim_indices);
}

/* Writes that overlap. The two planes of a texel count as one, since hardware may pack them together. So do all the
 * texels of a subsampled plane, where the Khronos validation layer misjudges which rows a copy covers. */

static bool is_subsampled(const xh_box *box)
{
    return (box->subsampling[0] | box->subsampling[1]) != 0;
}

static stretch stretch_of(const xh_chunk *chunk)
{
    const xh_allocation *allocation = chunk->allocation;
    if (allocation->kind == XH_KIND_BUFFER)
        return (stretch){chunk->offset, chunk->offset + chunk->size};
    const xh_texture_shape *shape = &allocation->shape.texture;
    const xh_box *box = &chunk->box;
    const uint64_t first_slice =
        ((uint64_t)box->layer * shape->mips + box->mip) * xh_mip_extent(shape, 0, 2) + box->origin[2];
    if (is_subsampled(box))
        return (stretch){first_slice * shape->height, (first_slice + 1) * shape->height};
    return (stretch){first_slice * shape->height + box->origin[1],
                     (first_slice + box->extent[2] - 1) * shape->height + box->origin[1] + box->extent[1]};
}

static bool ranges_meet(uint64_t a, uint64_t a_size, uint64_t b, uint64_t b_size)
{
    return a < b + b_size && b < a + a_size;
}

static const xh_box *written_box(const copy *write)
{
    return write->kind == COPY_TEXELS ? &write->texels.box : &write->region.to;
}

static bool copies_meet(const copy *a, const copy *b)
{
    if (a->kind == COPY_BYTES)
        return ranges_meet(a->bytes.destination_offset, a->bytes.size, b->bytes.destination_offset, b->bytes.size);
    const xh_box *first = written_box(a);
    const xh_box *second = written_box(b);
    bool meet = first->layer == second->layer && first->mip == second->mip;
    for (int axis = 0; axis < 3 && !is_subsampled(second); axis++)
        meet =
            meet && ranges_meet(first->origin[axis], first->extent[axis], second->origin[axis], second->extent[axis]);
    return meet;
}

static bool may_overlap(const xh_uploader *uploader, const claim *claimed, stretch range, const copy *write)
{
    if (range.start >= claimed->written.end || range.end <= claimed->written.start)
        return false;
    if (claimed->write_count > MAX_COMPARED || claimed->barrier_batch != uploader->open.serial)
        return true;
    const xh_array *copies = &uploader->open.plans[claimed->role].copies;
    for (uint32_t i = claimed->last_copy; i != NO_COPY; i = XH_ITEM(copies, copy, i)->previous) {
        if (copies_meet(XH_ITEM(copies, copy, i), write))
            return true;
    }
    return false;
}

/* Chunks. */

static copy copy_of(const xh_chunk *chunk, xh_resource resource, const xh_staging_range *staged)
{
    const xh_resource page = xh_resource_of(staged->page->buffer);
    if (chunk->allocation->kind == XH_KIND_TEXTURE)
        return (copy){
            .texels = {resource, page, staged->offset, (uint32_t)chunk->staged.row, chunk->is_readback, chunk->box},
            .kind = COPY_TEXELS};
    const uint64_t offset = xh_buffer_offset(chunk->allocation) + chunk->offset;
    if (chunk->is_readback)
        return (copy){.bytes = {resource, page, offset, staged->offset, chunk->size}};
    return (copy){.bytes = {page, resource, staged->offset, offset, chunk->size}};
}

static copy copy_between(const xh_chunk *from, const xh_chunk *to)
{
    const xh_resource source = xh_resource_of(from->allocation);
    const xh_resource destination = xh_resource_of(to->allocation);
    if (to->allocation->kind == XH_KIND_TEXTURE)
        return (copy){.region = {source, destination, from->box, to->box}, .kind = COPY_REGION};
    return (copy){.bytes = {source, destination, xh_buffer_offset(from->allocation) + from->offset,
                            xh_buffer_offset(to->allocation) + to->offset, to->size}};
}

/* Puts a barrier before the chunk's copy. */
static void prepare_claim(xh_uploader *uploader, uint32_t index, xh_state state, bool leaves_copy_queue)
{
    claim *claimed = XH_ITEM(&uploader->claims, claim, index);
    if (leaves_copy_queue) {
        start_phase(&uploader->open.plans[XH_ROLE_COPY]);
        hand_over(uploader, claimed, state);
    } else {
        if (claimed->is_open)
            start_phase(&uploader->open.plans[claimed->role]);
        change_state(uploader, claimed, state);
    }
    if (!claimed->is_open && claimed->role == XH_ROLE_MAIN)
        *XH_PUSH(&uploader->open_claims, uint32_t) = index;
    claimed->is_open = true;
    claimed->written = (stretch){UINT64_MAX, 0};
    claimed->write_count = 0;
    claimed->last_copy = NO_COPY;
    claimed->barrier_batch = uploader->open.serial;
}

/* Resources that may overlap are used one at a time, each back in its state before the next is touched. */
static xh_result separate_aliases(xh_uploader *uploader, const xh_allocation *allocation, bool *follows_another)
{
    *follows_another = false;
    if ((allocation->traits & (XH_TRAIT_ALIAS | XH_TRAIT_CAN_ALIAS)) == 0)
        return XH_OK;
    *follows_another = uploader->last_aliased != NULL && uploader->last_aliased != allocation;
    const xh_result result = *follows_another ? xh_plan_ending(uploader, false) : XH_OK;
    if (result == XH_OK)
        uploader->last_aliased = allocation;
    return result;
}

/* Does all that can fail for one end of a copy, and makes room for both ends. */
static xh_result claim_end(xh_uploader *uploader, const xh_chunk *chunk, uint32_t *index)
{
    bool follows_alias = false;
    xh_result result = separate_aliases(uploader, chunk->allocation, &follows_alias);
    if (result != XH_OK)
        return result;
    xh_command_plan *plans = uploader->open.plans;
    const xh_host_allocator *host = uploader->host;
    if (!reserve_plan(host, &plans[XH_ROLE_MAIN], 2) || !XH_RESERVE(host, &uploader->open_claims, uint32_t, 2) ||
        (uploader->limits.queues[XH_ROLE_COPY] != NULL && !reserve_plan(host, &plans[XH_ROLE_COPY], 2)))
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    result = find_claim(uploader, chunk, index);
    /* The other alias has overwritten it, also between two transfers of one submit. */
    if (result == XH_OK && follows_alias && chunk->before == XH_STATE_UNDEFINED)
        XH_ITEM(&uploader->claims, claim, *index)->discards = chunk->allocation->kind == XH_KIND_TEXTURE;
    return result;
}

static void note_after(const xh_uploader *uploader, claim *claimed, xh_state after)
{
    if (after != XH_STATE_AUTO)
        claimed->resting = after;
    if (!xh_can_name_state(xh_main_queue(uploader), claimed->resting))
        claimed->resting = XH_STATE_COMMON;
}

/* Brings one end of a copy into its state, after all earlier copies that it depends on. */
static void use_end(xh_uploader *uploader, uint32_t index, const xh_chunk *chunk, copy *planned)
{
    claim *claimed = XH_ITEM(&uploader->claims, claim, index);
    note_after(uploader, claimed, chunk->after);
    const stretch range = stretch_of(chunk);
    const xh_state state = chunk->is_readback ? XH_STATE_COPY_SOURCE : XH_STATE_COPY_DESTINATION;
    const bool leaves_copy_queue = claimed->role == XH_ROLE_COPY && !chunk->suits_copy_queue;
    if (!claimed->is_open || claimed->state != state || leaves_copy_queue ||
        (!chunk->is_readback && may_overlap(uploader, claimed, range, planned)))
        prepare_claim(uploader, index, state, leaves_copy_queue);
    if (chunk->is_readback)
        return;
    planned->previous = claimed->last_copy;
    claimed->last_copy = uploader->open.plans[claimed->role].copies.count;
    claimed->write_count++;
    claimed->written = (stretch){xh_min(claimed->written.start, range.start), xh_max(claimed->written.end, range.end)};
}

xh_result xh_plan_chunk(xh_uploader *uploader, const xh_chunk *chunk, xh_staging_range *staged)
{
    uint32_t source_index = 0;
    uint32_t index = 0;
    xh_result result = chunk->source != NULL ? claim_end(uploader, chunk->source, &source_index) : XH_OK;
    if (result == XH_OK)
        result = claim_end(uploader, chunk, &index);
    if (result != XH_OK)
        return result;
    claim *claimed = XH_ITEM(&uploader->claims, claim, index);
    if (staged == NULL && chunk->source == NULL) {
        note_after(uploader, claimed, chunk->after);
        prepare_claim(uploader, index, XH_STATE_COMMON, false);
        return XH_OK;
    }
    copy planned = staged != NULL ? copy_of(chunk, claimed->resource, staged) : copy_between(chunk->source, chunk);
    if (chunk->source != NULL)
        use_end(uploader, source_index, chunk->source, &planned);
    use_end(uploader, index, chunk, &planned);
    xh_batch *batch = &uploader->open;
    xh_command_plan *plan = &batch->plans[claimed->role];
    *XH_PUSH(&plan->copies, copy) = planned;
    if (staged != NULL) {
        xh_append_range(&plan->ranges, staged);
        staged->page->last_batch = batch->serial;
        batch->bytes += chunk->size;
    }
    return XH_OK;
}

static bool is_read_into(const xh_staging_page *page, const xh_batch *batch)
{
    return page->is_readback && page->last_batch == batch->serial;
}

xh_result xh_plan_ending(xh_uploader *uploader, bool hands_over)
{
    xh_batch *batch = &uploader->open;
    xh_command_plan *plan = &batch->plans[XH_ROLE_MAIN];
    const uint32_t handovers = hands_over && uploader->limits.queues[XH_ROLE_COPY] != NULL ? uploader->claims.count : 0;
    uint32_t barriers = uploader->open_claims.count + handovers;
    for (const xh_staging_page *page = uploader->staging.pages; page != NULL; page = page->next)
        barriers += is_read_into(page, batch);
    if (barriers == 0)
        return XH_OK;
    if (!reserve_plan(uploader->host, plan, barriers) ||
        (handovers != 0 && !reserve_plan(uploader->host, &batch->plans[XH_ROLE_COPY], handovers)))
        return XH_ERROR_OUT_OF_HOST_MEMORY;

    start_phase(plan);
    for (uint32_t i = 0; i < uploader->open_claims.count; i++) {
        claim *claimed = XH_ITEM(&uploader->claims, claim, *XH_ITEM(&uploader->open_claims, uint32_t, i));
        change_state(uploader, claimed, claimed->resting);
        claimed->is_open = false;
    }
    uploader->open_claims.count = 0;
    if (handovers != 0)
        start_phase(&batch->plans[XH_ROLE_COPY]);
    for (uint32_t i = 0; i < handovers; i++) {
        claim *claimed = XH_ITEM(&uploader->claims, claim, i);
        if (claimed->role == XH_ROLE_COPY)
            hand_over(uploader, claimed, claimed->resting);
    }
    for (const xh_staging_page *page = uploader->staging.pages; page != NULL; page = page->next) {
        if (is_read_into(page, batch))
            *XH_PUSH(&plan->barriers, xh_barrier) = (xh_barrier){.resource = xh_resource_of(page->buffer),
                                                                 .before = XH_STATE_COPY_DESTINATION,
                                                                 .after = XH_STATE_COMMON};
    }
    /* If recording fails, more chunks may follow in this batch. */
    start_phase(plan);
    return XH_OK;
}

typedef struct copy_ends {
    xh_resource first;
    xh_resource second;
} copy_ends;

static copy_ends ends_of(const copy *planned)
{
    if (planned->kind == COPY_TEXELS)
        return (copy_ends){planned->texels.buffer, planned->texels.texture};
    if (planned->kind == COPY_REGION)
        return (copy_ends){planned->region.source, planned->region.destination};
    return (copy_ends){planned->bytes.source, planned->bytes.destination};
}

static void remove_commands(xh_command_plan *plan, const xh_allocation *allocation)
{
    /* Copies keep their places, as claims refer to them by index. */
    for (uint32_t i = 0; i < plan->copies.count; i++) {
        copy *planned = XH_ITEM(&plan->copies, copy, i);
        const copy_ends ends = ends_of(planned);
        if (ends.first.allocation == allocation || ends.second.allocation == allocation)
            planned->is_cancelled = true;
    }
    uint32_t kept = 0;
    uint32_t next = 0;
    for (uint32_t i = 0; i <= plan->phases.count; i++) {
        phase *following = i < plan->phases.count ? XH_ITEM(&plan->phases, phase, i) : NULL;
        for (; next < (following != NULL ? following->first_barrier : plan->barriers.count); next++) {
            const xh_barrier barrier = *XH_ITEM(&plan->barriers, xh_barrier, next);
            if (barrier.resource.allocation != allocation)
                *XH_ITEM(&plan->barriers, xh_barrier, kept++) = barrier;
        }
        if (following != NULL)
            following->first_barrier = kept;
    }
    plan->barriers.count = kept;
}

void xh_unplan_resource(xh_uploader *uploader, const xh_allocation *allocation)
{
    remove_commands(&uploader->sealed.plans[XH_ROLE_MAIN], allocation);
    remove_commands(&uploader->open.plans[XH_ROLE_MAIN], allocation);
    uint32_t kept = 0;
    for (uint32_t i = 0; i < uploader->open_claims.count; i++) {
        const uint32_t index = *XH_ITEM(&uploader->open_claims, uint32_t, i);
        if (XH_ITEM(&uploader->claims, claim, index)->resource.allocation != allocation)
            *XH_ITEM(&uploader->open_claims, uint32_t, kept++) = index;
    }
    uploader->open_claims.count = kept;
}

xh_result xh_announce_plan(const xh_command_plan *plan, xh_commands *commands)
{
    bool has_room = true;
    for (uint32_t i = 0; i < plan->barriers.count && has_room; i++)
        has_room = xh_announce(commands, XH_ITEM(&plan->barriers, xh_barrier, i)->resource);
    for (uint32_t i = 0; i < plan->copies.count && has_room; i++) {
        const copy *planned = XH_ITEM(&plan->copies, copy, i);
        const copy_ends ends = ends_of(planned);
        has_room = planned->is_cancelled || (xh_announce(commands, ends.first) && xh_announce(commands, ends.second));
    }
    return has_room ? XH_OK : XH_ERROR_OUT_OF_HOST_MEMORY;
}

void xh_record_plan(const xh_command_plan *plan, xh_commands *commands)
{
    phase start = {0, 0};
    for (uint32_t i = 0; i <= plan->phases.count; i++) {
        const phase end = i < plan->phases.count ? *XH_ITEM(&plan->phases, phase, i)
                                                 : (phase){plan->barriers.count, plan->copies.count};
        if (end.first_barrier > start.first_barrier)
            xh_record_barriers(commands, XH_ITEM(&plan->barriers, xh_barrier, start.first_barrier),
                               end.first_barrier - start.first_barrier);
        for (uint32_t j = start.first_copy; j < end.first_copy; j++) {
            const copy *planned = XH_ITEM(&plan->copies, copy, j);
            if (planned->is_cancelled)
                continue;
            if (planned->kind == COPY_TEXELS)
                xh_record_texel_copy(commands, &planned->texels);
            else if (planned->kind == COPY_REGION)
                xh_record_region_copy(commands, &planned->region);
            else
                xh_record_byte_copy(commands, &planned->bytes);
        }
        start = end;
    }
}
