/* The simulated GPU. It keeps one state for each whole resource, with Windows' rules of promotion and decay. */
#include "d3d12_objects.h"

#include <string.h>

static sim_resource *resource_at(const D3D12_TEXTURE_COPY_LOCATION *location)
{
    return (sim_resource *)location->pResource;
}

static uint8_t *bytes_of(sim_resource *resource)
{
    return sim_d3d12_pages(resource->heap) + resource->facts.offset;
}

static bool has_fixed_state(const sim_resource *resource)
{
    const D3D12_HEAP_TYPE type = resource->heap->facts.desc.Properties.Type;
    return type == D3D12_HEAP_TYPE_UPLOAD || type == D3D12_HEAP_TYPE_READBACK;
}

static bool always_decays(const sim_resource *resource)
{
    return resource->facts.desc.Dimension == D3D12_RESOURCE_DIMENSION_BUFFER ||
           (resource->facts.desc.Flags & D3D12_RESOURCE_FLAG_ALLOW_SIMULTANEOUS_ACCESS);
}

static bool use(sim_d3d12 *gpu, sim_resource *resource, D3D12_RESOURCE_STATES state)
{
    SIM_DEMAND(gpu, resource->heap->facts.residency > 0, "the GPU uses evicted memory");
    if (resource->facts.state == D3D12_RESOURCE_STATE_COMMON) {
        resource->facts.state = state;
        resource->is_promoted = true;
    }
    SIM_DEMAND(gpu, resource->facts.state & state, "a copy needs state 0x%X, but finds 0x%X", (unsigned)state,
               (unsigned)resource->facts.state);
    return true;
}

static bool transition(sim_d3d12 *gpu, const sim_command *command, D3D12_COMMAND_LIST_TYPE type)
{
    sim_resource *resource = resource_at(&command->to);
    const uint32_t copy_states = D3D12_RESOURCE_STATE_COPY_SOURCE | D3D12_RESOURCE_STATE_COPY_DEST;
    SIM_DEMAND(gpu, command->to.SubresourceIndex == D3D12_RESOURCE_BARRIER_ALL_SUBRESOURCES,
               "the simulation follows whole resources only");
    SIM_DEMAND(gpu, !has_fixed_state(resource) || gpu->config.runtime == XH_D3D12_RUNTIME_VKD3D,
               "a barrier names a buffer in an UPLOAD or READBACK heap");
    SIM_DEMAND(gpu, resource->facts.layout == D3D12_BARRIER_LAYOUT_COMMON,
               "a legacy barrier meets another layout than the common one");
    SIM_DEMAND(gpu, command->before != command->after, "a barrier changes nothing");
    SIM_DEMAND(gpu, type != D3D12_COMMAND_LIST_TYPE_COPY || !((command->before | command->after) & ~copy_states),
               "a copy list names a state that it does not have");
    const bool is_buffer = resource->facts.desc.Dimension == D3D12_RESOURCE_DIMENSION_BUFFER;
    const bool promotes = resource->facts.state == D3D12_RESOURCE_STATE_COMMON && is_buffer;
    SIM_DEMAND(gpu, command->before == resource->facts.state || promotes, "a barrier leaves state 0x%X, but finds 0x%X",
               (unsigned)command->before, (unsigned)resource->facts.state);
    resource->facts.state = command->after;
    resource->is_promoted = false;
    return true;
}

static bool discard(sim_d3d12 *gpu, sim_resource *resource, D3D12_COMMAND_LIST_TYPE type)
{
    const bool is_depth = resource->facts.desc.Flags & D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL;
    const D3D12_RESOURCE_STATES needed = type == D3D12_COMMAND_LIST_TYPE_COMPUTE ? D3D12_RESOURCE_STATE_UNORDERED_ACCESS
                                         : is_depth                              ? D3D12_RESOURCE_STATE_DEPTH_WRITE
                                                                                 : D3D12_RESOURCE_STATE_RENDER_TARGET;
    SIM_DEMAND(gpu, type != D3D12_COMMAND_LIST_TYPE_COPY && resource->facts.state == needed,
               "a target is discarded on a copy list, or in the wrong state");
    resource->awaits_clear = false;
    return true;
}

static bool copy_bytes(sim_d3d12 *gpu, const sim_command *command, uint64_t size)
{
    sim_resource *to = resource_at(&command->to);
    sim_resource *from = resource_at(&command->from);
    const uint64_t to_offset = command->to.PlacedFootprint.Offset;
    const uint64_t from_offset = command->from.PlacedFootprint.Offset;
    SIM_DEMAND(gpu,
               command->kind == SIM_COPY_RESOURCE || (xh_range_fits(to_offset, size, to->facts.desc.Width) &&
                                                      xh_range_fits(from_offset, size, from->facts.desc.Width)),
               "a copy passes the end of a buffer");
    memmove(bytes_of(to) + to_offset, bytes_of(from) + from_offset, (size_t)size);
    gpu->copied_bytes += size;
    return true;
}

static bool copy_resource(sim_d3d12 *gpu, const sim_command *command)
{
    const D3D12_RESOURCE_DESC1 *to = &resource_at(&command->to)->facts.desc;
    const D3D12_RESOURCE_DESC1 *from = &resource_at(&command->from)->facts.desc;
    SIM_DEMAND(gpu,
               to->Dimension == from->Dimension && to->Width == from->Width && to->Height == from->Height &&
                   to->DepthOrArraySize == from->DepthOrArraySize && to->MipLevels == from->MipLevels &&
                   to->Format == from->Format && to->SampleDesc.Count == from->SampleDesc.Count,
               "CopyResource between unlike resources");
    resource_at(&command->to)->awaits_clear = false;
    const bool is_buffer = to->Dimension == D3D12_RESOURCE_DIMENSION_BUFFER;
    return copy_bytes(gpu, command,
                      is_buffer ? to->Width : sim_d3d12_subresource(to, sim_d3d12_subresource_count(to)).offset);
}

/* One side of a copy of texels, measured in blocks. */
typedef struct grid {
    uint8_t *bytes;
    uint64_t row_pitch;
    uint32_t extent[3];
} grid;

static bool grid_of(sim_d3d12 *gpu, const D3D12_TEXTURE_COPY_LOCATION *location, sim_subresource part, grid *result)
{
    sim_resource *resource = resource_at(location);
    if (location->Type == D3D12_TEXTURE_COPY_TYPE_SUBRESOURCE_INDEX) {
        *result = (grid){bytes_of(resource) + part.offset,
                         (uint64_t)part.columns * part.block_bytes,
                         {part.columns, part.rows, part.slices}};
        return true;
    }
    const uint64_t offset = location->PlacedFootprint.Offset;
    const D3D12_SUBRESOURCE_FOOTPRINT *print = &location->PlacedFootprint.Footprint;
    *result = (grid){bytes_of(resource) + offset,
                     print->RowPitch,
                     {print->Width / part.block_width, print->Height / part.block_height, print->Depth}};
    const uint64_t row_bytes = (uint64_t)result->extent[0] * part.block_bytes;
    const uint64_t rows = (uint64_t)result->extent[1] * print->Depth;
    const xh_format_info *format = xh_d3d12_get_format_info(print->Format);
    SIM_DEMAND(gpu, format && format->plane_count == 1 && format->block_bytes == part.block_bytes,
               "a footprint's format is not that of its plane");
    SIM_DEMAND(gpu, offset % 512 == 0 && print->RowPitch % 256 == 0, "a footprint is misaligned");
    SIM_DEMAND(gpu, print->Width % part.block_width == 0 && print->Height % part.block_height == 0,
               "a footprint cuts a block");
    SIM_DEMAND(gpu,
               rows > 0 && row_bytes <= print->RowPitch &&
                   xh_range_fits(offset, (rows - 1) * print->RowPitch + row_bytes, resource->facts.desc.Width),
               "a footprint does not fit its buffer");
    return true;
}

static uint8_t *block_at(const grid *in, const uint32_t origin[3], uint32_t y, uint32_t z, uint32_t block_bytes)
{
    return in->bytes + ((uint64_t)(origin[2] + z) * in->extent[1] + origin[1] + y) * in->row_pitch +
           (uint64_t)origin[0] * block_bytes;
}

static bool copy_texels(sim_d3d12 *gpu, const sim_command *command)
{
    const bool uploads = command->to.Type == D3D12_TEXTURE_COPY_TYPE_SUBRESOURCE_INDEX;
    const D3D12_TEXTURE_COPY_LOCATION *location = uploads ? &command->to : &command->from;
    sim_resource *texture = resource_at(location);
    const bool joins_textures = command->to.Type == command->from.Type;
    SIM_DEMAND(gpu, uploads || !joins_textures, "texels are copied between two buffers");
    SIM_DEMAND(gpu, location->SubresourceIndex < sim_d3d12_subresource_count(&texture->facts.desc), "no such part");
    const sim_subresource part = sim_d3d12_subresource(&texture->facts.desc, location->SubresourceIndex);
    const uint32_t wide = part.block_width, high = part.block_height;
    grid to = {0};
    grid from = {0};
    const sim_subresource source_part =
        joins_textures ? sim_d3d12_subresource(&resource_at(&command->from)->facts.desc, command->from.SubresourceIndex)
                       : part;
    if (!grid_of(gpu, &command->to, part, &to) || !grid_of(gpu, &command->from, source_part, &from))
        return false;

    const D3D12_BOX whole = {0, 0, 0, from.extent[0] * wide, from.extent[1] * high, from.extent[2]};
    const D3D12_BOX box = command->has_box ? command->box : whole;
    SIM_DEMAND(gpu,
               (box.left | box.right | command->origin[0]) % wide == 0 &&
                   (box.top | box.bottom | command->origin[1]) % high == 0,
               "a copy cuts a block");
    const uint32_t source[3] = {box.left / wide, box.top / high, box.front};
    const uint32_t target[3] = {command->origin[0] / wide, command->origin[1] / high, command->origin[2]};
    const uint32_t size[3] = {(box.right - box.left) / wide, (box.bottom - box.top) / high, box.back - box.front};
    for (int axis = 0; axis < 3; axis++)
        SIM_DEMAND(gpu,
                   xh_range_fits(source[axis], size[axis], from.extent[axis]) &&
                       xh_range_fits(target[axis], size[axis], to.extent[axis]),
                   "a copy leaves its subresource or footprint");
    const bool is_whole = size[0] == part.columns && size[1] == part.rows && size[2] == part.slices;
    SIM_DEMAND(gpu, is_whole || !(texture->facts.desc.Flags & D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL),
               "a depth target is copied in part");
    SIM_DEMAND(gpu, is_whole || !uploads || !texture->awaits_clear, "a target is written in part before it is cleared");
    texture->awaits_clear &= !uploads;
    for (uint32_t z = 0; z < size[2]; z++) {
        for (uint32_t y = 0; y < size[1]; y++)
            memcpy(block_at(&to, target, y, z, part.block_bytes), block_at(&from, source, y, z, part.block_bytes),
                   (size_t)size[0] * part.block_bytes);
    }
    gpu->copied_bytes += (uint64_t)size[0] * size[1] * size[2] * part.block_bytes;
    return true;
}

static bool run(sim_d3d12 *gpu, const sim_command *command, D3D12_COMMAND_LIST_TYPE type)
{
    if (command->kind == SIM_TRANSITION)
        return transition(gpu, command, type);
    if (command->kind == SIM_ALIASING)
        return true;
    if (command->kind == SIM_DISCARD)
        return discard(gpu, resource_at(&command->to), type);
    if (!use(gpu, resource_at(&command->from), D3D12_RESOURCE_STATE_COPY_SOURCE) ||
        !use(gpu, resource_at(&command->to), D3D12_RESOURCE_STATE_COPY_DEST))
        return false;
    if (command->kind == SIM_COPY_BYTES)
        return copy_bytes(gpu, command, command->size);
    return command->kind == SIM_COPY_TEXELS ? copy_texels(gpu, command) : copy_resource(gpu, command);
}

static bool write_same_bytes(const sim_command *a, const sim_command *b)
{
    const uint8_t *first = bytes_of(resource_at(&a->to)) + a->to.PlacedFootprint.Offset;
    const uint8_t *second = bytes_of(resource_at(&b->to)) + b->to.PlacedFootprint.Offset;
    return resource_at(&a->to)->heap == resource_at(&b->to)->heap && first < second + b->size &&
           second < first + a->size;
}

/* Two copies to the same bytes need a barrier between them: an aliasing one, or a transition of their one resource.
 * On vkd3d a transition of the later one will do, as it covers the memory. */
static bool is_ordered(const sim_list *list, const sim_command *copy, bool is_vkd3d)
{
    bool has_transition = false;
    for (const sim_command *earlier = copy; earlier != list->commands && (--earlier)->kind != SIM_ALIASING;) {
        const bool is_same = earlier->to.pResource == copy->to.pResource;
        has_transition |= is_same && earlier->kind == SIM_TRANSITION;
        if (earlier->kind == SIM_COPY_BYTES && write_same_bytes(earlier, copy) &&
            !((is_same || is_vkd3d) && has_transition))
            return false;
    }
    return true;
}

static void decay(sim_resource *resource, D3D12_COMMAND_LIST_TYPE type)
{
    if (!resource || has_fixed_state(resource))
        return;
    const bool was_only_read = resource->is_promoted && resource->facts.state == D3D12_RESOURCE_STATE_COPY_SOURCE;
    if (always_decays(resource) || was_only_read || type == D3D12_COMMAND_LIST_TYPE_COPY)
        resource->facts.state = D3D12_RESOURCE_STATE_COMMON;
}

void sim_d3d12_execute(const sim_queue *queue, const sim_list *list)
{
    sim_d3d12 *gpu = queue->object.gpu;
    if (!sim_require(&gpu->driver, !list->is_open && list->type == queue->type, "a list is open, or of another type"))
        return;
    const bool is_vkd3d = gpu->config.runtime == XH_D3D12_RUNTIME_VKD3D;
    for (size_t i = 0; i < list->count; i++) {
        const sim_command *command = &list->commands[i];
        if (run(gpu, command, queue->type) && command->kind == SIM_COPY_BYTES)
            (void)sim_require(&gpu->driver, is_ordered(list, command, is_vkd3d),
                              "two copies write the same bytes in no order");
    }
    for (size_t i = 0; i < list->count; i++) {
        decay(resource_at(&list->commands[i].to), queue->type);
        decay(resource_at(&list->commands[i].from), queue->type);
    }
}
