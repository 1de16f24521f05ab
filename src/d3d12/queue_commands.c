/* Barriers and copies. Buffers, textures with simultaneous access and everything on a copy queue decay to COMMON
 * between lists, so for those a list goes by its own record of states and not by what a barrier says came before. */
#include "d3d12/queue_commands.h"
#include "common/pool/label.h"
#include "common/util/arithmetic.h"
#include "common/util/error.h"

#define COMMON D3D12_RESOURCE_STATE_COMMON
#define COPY_SOURCE D3D12_RESOURCE_STATE_COPY_SOURCE
#define COPY_DEST D3D12_RESOURCE_STATE_COPY_DEST
#define IS_TEXTURE (UINT32_C(1) << 31) /* beside a state in xh_d3d12_commands.states */
#define ANNOUNCED (UINT32_C(1) << 30)  /* in place of one */

typedef struct barrier_batch {
    ID3D12GraphicsCommandList *list;
    UINT count;
    D3D12_RESOURCE_BARRIER barriers[64];
} barrier_batch;

static void start_batch(barrier_batch *batch, const xh_commands *commands)
{
    batch->list = commands->native;
    batch->count = 0;
}

static void emit(barrier_batch *batch)
{
    if (batch->count != 0)
        ID3D12GraphicsCommandList_ResourceBarrier(batch->list, batch->count, batch->barriers);
    batch->count = 0;
}

static void add(barrier_batch *batch, D3D12_RESOURCE_BARRIER barrier)
{
    if (batch->count == XH_COUNT_OF(batch->barriers))
        emit(batch);
    batch->barriers[batch->count++] = barrier;
}

static void add_transition(barrier_batch *batch, uint64_t handle, uint32_t before, uint32_t after)
{
    if (before != after)
        add(batch, (D3D12_RESOURCE_BARRIER){
                       .Transition = {XH_D3D12_HANDLE(ID3D12Resource, handle), D3D12_RESOURCE_BARRIER_ALL_SUBRESOURCES,
                                      (D3D12_RESOURCE_STATES)before, (D3D12_RESOURCE_STATES)after}});
}

D3D12_RESOURCE_STATES xh_d3d12_state(xh_state state)
{
    static const D3D12_RESOURCE_STATES states[] = {
        [XH_STATE_READ] = D3D12_RESOURCE_STATE_NON_PIXEL_SHADER_RESOURCE | D3D12_RESOURCE_STATE_PIXEL_SHADER_RESOURCE,
        [XH_STATE_STORAGE] = D3D12_RESOURCE_STATE_UNORDERED_ACCESS,
        [XH_STATE_RENDER_TARGET] = D3D12_RESOURCE_STATE_RENDER_TARGET,
        [XH_STATE_DEPTH_WRITE] = D3D12_RESOURCE_STATE_DEPTH_WRITE,
        [XH_STATE_DEPTH_READ] = D3D12_RESOURCE_STATE_DEPTH_READ,
        [XH_STATE_COPY_SOURCE] = COPY_SOURCE,
        [XH_STATE_COPY_DESTINATION] = COPY_DEST,
    };
    return (size_t)state < XH_COUNT_OF(states) ? states[state] : COMMON;
}

/* As much of a state as this type of list may name. */
static uint32_t native_state(const xh_queue *queue, const xh_allocation *allocation, xh_state state)
{
    const bool reads_buffer = state == XH_STATE_READ && allocation->kind == XH_KIND_BUFFER;
    const uint32_t native = reads_buffer ? D3D12_RESOURCE_STATE_GENERIC_READ : (uint32_t)xh_d3d12_state(state);
    if (queue->family == D3D12_COMMAND_LIST_TYPE_COPY)
        return native == COPY_SOURCE || native == COPY_DEST ? native : COMMON;
    const uint32_t graphics_only = D3D12_RESOURCE_STATE_PIXEL_SHADER_RESOURCE | D3D12_RESOURCE_STATE_INDEX_BUFFER;
    return queue->is_graphics ? native : native & ~graphics_only;
}

static uint32_t fixed_state(const xh_queue *queue, const xh_allocation *allocation)
{
    return xh_d3d12_fixed_state(xh_d3d12(queue->allocator), xh_block_of(allocation)->memory_type);
}

bool xh_d3d12_decays(const xh_queue *queue, const xh_allocation *allocation)
{
    if (allocation->kind == XH_KIND_BUFFER || queue->family == D3D12_COMMAND_LIST_TYPE_COPY)
        return true;
    return (allocation->shape.texture.native_usage & D3D12_RESOURCE_FLAG_ALLOW_SIMULTANEOUS_ACCESS) != 0 &&
           !xh_d3d12_needs(queue->allocator, XH_NO_TEXTURE_PROMOTION);
}

static uint32_t *find_or_add(xh_commands *commands, xh_resource resource)
{
    xh_table *states = &((xh_d3d12_commands *)commands)->states;
    uint32_t *record = xh_find_in_table(states, resource.handle);
    if (record == NULL && xh_reserve_table(&commands->queue->allocator->settings.host, states))
        record = xh_add_to_table(states, resource.handle, ANNOUNCED);
    return record;
}

bool xh_d3d12_announce(xh_commands *commands, xh_resource resource)
{
    return !xh_d3d12_decays(commands->queue, resource.allocation) || find_or_add(commands, resource) != NULL;
}

/* The list's record of a tracked resource, which starts at `initial`. Null, failing the list, if memory ran out. */
static uint32_t *track(xh_commands *commands, xh_resource resource, uint32_t initial)
{
    uint32_t *record = find_or_add(commands, resource);
    if (record == NULL)
        commands->failure = XH_ERROR_OUT_OF_HOST_MEMORY;
    else if (*record == ANNOUNCED)
        *record = initial | (resource.allocation->kind == XH_KIND_TEXTURE ? IS_TEXTURE : 0);
    return record;
}

/* A placed target must be discarded or cleared before anything but a copy of whole subresources may touch it. */
static uint32_t initialise_target(barrier_batch *batch, xh_resource target, uint32_t before)
{
    const bool is_depth =
        (target.allocation->shape.texture.native_usage & D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL) != 0;
    const uint32_t state = is_depth ? D3D12_RESOURCE_STATE_DEPTH_WRITE : D3D12_RESOURCE_STATE_RENDER_TARGET;
    add_transition(batch, target.handle, before, state);
    emit(batch);
    ID3D12GraphicsCommandList_DiscardResource(batch->list, XH_D3D12_HANDLE(ID3D12Resource, target.handle), NULL);
    return state;
}

/* An alias that comes back into use is still in its last state, but its contents and their metadata are another's. */
static bool needs_initialising(const xh_queue *queue, const xh_barrier *barrier)
{
    const uint32_t traits = barrier->resource.allocation->traits;
    const bool is_reused = barrier->discard && (traits & (XH_TRAIT_ALIAS | XH_TRAIT_CAN_ALIAS)) != 0;
    return (barrier->before == XH_STATE_UNDEFINED || is_reused) && (traits & XH_TRAIT_NEEDS_CLEAR) != 0 &&
           queue->is_graphics && !xh_d3d12_needs(queue->allocator, XH_NO_DISCARD);
}

/* No barrier stands between two writes by copy, so leave the state and come back. */
static void separate_copies(barrier_batch *batch, uint64_t handle)
{
    add_transition(batch, handle, COPY_DEST, COPY_SOURCE);
    emit(batch); /* the debug layer warns of two transitions of a resource in one call */
    add_transition(batch, handle, COPY_SOURCE, COPY_DEST);
}

static void add_change(barrier_batch *batch, const xh_barrier *barrier, uint32_t before, uint32_t after)
{
    const uint64_t handle = barrier->resource.handle;
    if (before == COPY_DEST && after == COPY_DEST && barrier->before == XH_STATE_COPY_DESTINATION) {
        separate_copies(batch, handle);
    } else if (before == D3D12_RESOURCE_STATE_UNORDERED_ACCESS && after == before) {
        add(batch, (D3D12_RESOURCE_BARRIER){.Type = D3D12_RESOURCE_BARRIER_TYPE_UAV,
                                            .UAV = {XH_D3D12_HANDLE(ID3D12Resource, handle)}});
    } else {
        add_transition(batch, handle, before, after);
    }
}

/* A transition orders only the copies of its own resource, and a buffer in a READBACK heap may have none. */
static bool needs_aliasing_barrier(const xh_queue *queue, const xh_barrier *barrier)
{
    const xh_allocation *allocation = barrier->resource.allocation;
    if (barrier->after != XH_STATE_COPY_DESTINATION && barrier->after != XH_STATE_COPY_SOURCE)
        return false;
    return (allocation->traits & (XH_TRAIT_ALIAS | XH_TRAIT_CAN_ALIAS)) != 0 ||
           (barrier->before == XH_STATE_COPY_DESTINATION && fixed_state(queue, allocation) == COPY_DEST);
}

/* Where COMMON orders a buffer only for the host, one that went back there earlier in the list is not ready for more.
 */
static bool needs_separating(const xh_commands *commands, const xh_barrier *barrier, uint32_t before, uint32_t after)
{
    const xh_queue *queue = commands->queue;
    if (xh_d3d12_needs(queue->allocator, XH_NO_ALIASING_BARRIERS) && needs_aliasing_barrier(queue, barrier))
        return true;
    return ((const xh_d3d12_commands *)commands)->has_returned_buffer && before == COMMON &&
           (after == COPY_SOURCE || after == COPY_DEST) && xh_d3d12_needs(queue->allocator, XH_COMMON_MEANS_HOST);
}

static void add_barrier(xh_commands *commands, barrier_batch *batch, const xh_barrier *barrier)
{
    const xh_queue *queue = commands->queue;
    const xh_allocation *allocation = barrier->resource.allocation;
    uint32_t before =
        barrier->handover == XH_HANDOVER_ACQUIRE ? COMMON : native_state(queue, allocation, barrier->before);
    const uint32_t after =
        barrier->handover == XH_HANDOVER_RELEASE ? COMMON : native_state(queue, allocation, barrier->after);
    const bool initialises = needs_initialising(queue, barrier);
    if (initialises)
        before = initialise_target(batch, barrier->resource,
                                   xh_d3d12_decays(queue, allocation) && !commands->is_borrowed ? COMMON : before);
    if (!xh_d3d12_decays(queue, allocation)) {
        add_change(batch, barrier, before, after);
        return;
    }
    uint32_t *record = track(commands, barrier->resource, commands->is_borrowed || initialises ? before : COMMON);
    if (record == NULL)
        return;
    before = *record & ~IS_TEXTURE;
    const bool is_buffer = allocation->kind == XH_KIND_BUFFER;
    if (is_buffer && xh_d3d12_needs(queue->allocator, XH_COMMON_MEANS_HOST) && commands->is_borrowed &&
        (before == COMMON) != (after == COMMON)) {
        const uint32_t read = native_state(queue, allocation, XH_STATE_READ);
        add_transition(batch, barrier->resource.handle, before, read);
        before = read;
    }
    if (is_buffer && needs_separating(commands, barrier, before, after)) {
        add_transition(batch, barrier->resource.handle, before, COPY_DEST);
        separate_copies(batch, barrier->resource.handle);
        before = COPY_DEST;
    }
    if (is_buffer && before == COMMON && (after == COPY_SOURCE || after == COPY_DEST))
        return; /* the copy will promote it */
    if (is_buffer && before != COMMON && after == COMMON)
        ((xh_d3d12_commands *)commands)->has_returned_buffer = true;
    add_change(batch, barrier, before, after);
    *record = (*record & IS_TEXTURE) | after;
}

void xh_d3d12_record_barriers(xh_commands *commands, const xh_barrier *barriers, size_t count)
{
    const xh_queue *queue = commands->queue;
    const bool has_aliasing_barriers = !xh_d3d12_needs(queue->allocator, XH_NO_ALIASING_BARRIERS);
    bool orders_all = false;
    barrier_batch batch;
    start_batch(&batch, commands);
    for (const xh_barrier *barrier = barriers; barrier < barriers + count; barrier++) {
        if (has_aliasing_barriers && !orders_all && needs_aliasing_barrier(queue, barrier)) {
            /* With no resource named, it orders memory as the end of an ExecuteCommandLists does. */
            add(&batch, (D3D12_RESOURCE_BARRIER){.Type = D3D12_RESOURCE_BARRIER_TYPE_ALIASING});
            orders_all = true;
        }
        const uint32_t fixed = fixed_state(queue, barrier->resource.allocation);
        if (fixed == COMMON)
            add_barrier(commands, &batch, barrier);
        else if (fixed == COPY_DEST && !has_aliasing_barriers)
            add_change(&batch, barrier, COPY_DEST, COPY_DEST);
    }
    emit(&batch);
}

void xh_d3d12_decay_textures(xh_commands *commands)
{
    const xh_table *states = &((xh_d3d12_commands *)commands)->states;
    barrier_batch batch;
    start_batch(&batch, commands);
    for (uint32_t i = 0; i < states->capacity; i++) {
        const xh_table_slot *slot = &states->slots[i];
        if ((slot->value & IS_TEXTURE) != 0)
            add_transition(&batch, slot->key, slot->value & ~IS_TEXTURE, COMMON);
    }
    emit(&batch);
}

/* Brings a tracked resource to the state that a copy needs: another slice of it may have been used the other way. */
static ID3D12Resource *for_copy(xh_commands *commands, xh_resource resource, uint32_t state)
{
    const xh_queue *queue = commands->queue;
    if (xh_d3d12_decays(queue, resource.allocation) && fixed_state(queue, resource.allocation) == COMMON) {
        uint32_t *record = track(commands, resource, COMMON);
        if (record != NULL) {
            barrier_batch batch;
            start_batch(&batch, commands);
            if (*record != COMMON) /* a buffer in COMMON is promoted */
                add_transition(&batch, resource.handle, *record & ~IS_TEXTURE, state);
            emit(&batch);
            *record = (*record & IS_TEXTURE) | state;
        }
    }
    return XH_D3D12_HANDLE(ID3D12Resource, resource.handle);
}

xh_result xh_d3d12_check_copy(const xh_queue *queue, const xh_allocation *allocation, bool is_written)
{
    const uint32_t fixed = fixed_state(queue, allocation);
    if (fixed == COMMON || (fixed & (is_written ? COPY_DEST : COPY_SOURCE)) != 0)
        return XH_OK;
    return XH_FAIL(XH_ERROR_UNSUPPORTED, "%s is in %s heap, which the GPU cannot copy %s", xh_label_of(allocation),
                   is_written ? "an UPLOAD" : "a READBACK", is_written ? "to" : "from");
}

void xh_d3d12_copy_bytes(xh_commands *commands, const xh_byte_copy *copy)
{
    ID3D12GraphicsCommandList *list = commands->native;
    ID3D12Resource *source = for_copy(commands, copy->source, COPY_SOURCE);
    ID3D12Resource *destination = for_copy(commands, copy->destination, COPY_DEST);
    ID3D12GraphicsCommandList_CopyBufferRegion(list, destination, copy->destination_offset, source, copy->source_offset,
                                               copy->size);
}

/* The format of a footprint, as GetCopyableFootprints gives it. */
static DXGI_FORMAT plane_format(const xh_texture_shape *shape, const xh_format_info *format, uint32_t plane)
{
    if (format->plane_count == 1)
        return (DXGI_FORMAT)shape->native_format;
    if (format->has_stencil)
        return plane == 0 ? DXGI_FORMAT_R32_TYPELESS : DXGI_FORMAT_R8_TYPELESS;
    const bool is_interleaved = plane == 1 && format->plane_count == 2;
    if (format->block_bytes == 1)
        return is_interleaved ? DXGI_FORMAT_R8G8_TYPELESS : DXGI_FORMAT_R8_TYPELESS;
    return is_interleaved ? DXGI_FORMAT_R16G16_TYPELESS : DXGI_FORMAT_R16_TYPELESS;
}

static D3D12_TEXTURE_COPY_LOCATION subresource_at(xh_commands *commands, xh_resource texture, const xh_box *box,
                                                  uint32_t state)
{
    const xh_texture_shape *shape = &texture.allocation->shape.texture;
    return (D3D12_TEXTURE_COPY_LOCATION){.pResource = for_copy(commands, texture, state),
                                         .Type = D3D12_TEXTURE_COPY_TYPE_SUBRESOURCE_INDEX,
                                         .SubresourceIndex =
                                             box->mip + shape->mips * (box->layer + box->plane * xh_layers_of(shape))};
}

/* Copies a box of a texture to `origin` in the destination. */
static void copy_box(xh_commands *commands, const D3D12_TEXTURE_COPY_LOCATION *destination, const uint32_t origin[3],
                     xh_resource texture, const xh_box *box)
{
    const D3D12_TEXTURE_COPY_LOCATION source = subresource_at(commands, texture, box, COPY_SOURCE);
    const xh_format_info *format = xh_format_of(texture.allocation);
    const bool in_texels = xh_d3d12_needs(commands->queue->allocator, XH_BOXES_IN_TEXELS);
    const D3D12_BOX bounds = {
        .left = box->origin[0],
        .top = box->origin[1],
        .front = box->origin[2],
        .right = box->origin[0] + (UINT)xh_align_up(box->extent[0], in_texels ? 1 : format->block_width),
        .bottom = box->origin[1] + (UINT)xh_align_up(box->extent[1], in_texels ? 1 : format->block_height),
        .back = box->origin[2] + box->extent[2]};
    /* Depth must be copied with no box at all. */
    const bool is_whole = xh_is_whole_mip(&texture.allocation->shape.texture, box);
    ID3D12GraphicsCommandList_CopyTextureRegion((ID3D12GraphicsCommandList *)commands->native, destination, origin[0],
                                                origin[1], origin[2], &source, is_whole ? NULL : &bounds);
}

void xh_d3d12_copy_texels(xh_commands *commands, const xh_texel_copy *copy)
{
    ID3D12GraphicsCommandList *list = commands->native;
    const xh_box *box = &copy->box;
    const xh_texture_shape *shape = &copy->texture.allocation->shape.texture;
    const xh_format_info *format = xh_format_of(copy->texture.allocation);
    const UINT width = (UINT)xh_align_up(box->extent[0], format->block_width);
    const UINT height = (UINT)xh_align_up(box->extent[1], format->block_height);
    const D3D12_TEXTURE_COPY_LOCATION buffer = {
        .pResource = for_copy(commands, copy->buffer, copy->to_buffer ? COPY_DEST : COPY_SOURCE),
        .Type = D3D12_TEXTURE_COPY_TYPE_PLACED_FOOTPRINT,
        .PlacedFootprint = {copy->offset,
                            {plane_format(shape, format, box->plane), width, height, box->extent[2], copy->row_pitch}}};
    if (copy->to_buffer) {
        copy_box(commands, &buffer, (const uint32_t[3]){0}, copy->texture, box);
        return;
    }
    const D3D12_TEXTURE_COPY_LOCATION texture = subresource_at(commands, copy->texture, box, COPY_DEST);
    ID3D12GraphicsCommandList_CopyTextureRegion(list, &texture, box->origin[0], box->origin[1], box->origin[2], &buffer,
                                                NULL);
}

void xh_d3d12_copy_region(xh_commands *commands, const xh_region_copy *copy)
{
    const D3D12_TEXTURE_COPY_LOCATION destination = subresource_at(commands, copy->destination, &copy->to, COPY_DEST);
    copy_box(commands, &destination, copy->to.origin, copy->source, &copy->from);
}

void xh_d3d12_copy_texture(xh_commands *commands, xh_resource source, xh_resource destination)
{
    ID3D12GraphicsCommandList *list = commands->native;
    ID3D12Resource *from = for_copy(commands, source, COPY_SOURCE);
    ID3D12GraphicsCommandList_CopyResource(list, for_copy(commands, destination, COPY_DEST), from);
}
