/* Sharing on vkd3d, which has no shared handles: a shared texture is a Vulkan image that vkd3d wraps. */
#include "d3d12/bridge.h"

#include "common/share/dma_buf.h"
#include "common/util/error.h"
#include "common/util/host.h"
#include "d3d12/handover.h"
#include "d3d12/memory.h"
#include "d3d12/queue.h"
#include "d3d12/requirements.h"
#include "d3d12/share_record.h"
#include "d3d12/share_vkd3d.h"
#include "vulkan/handover.h"
#include "vulkan/share_create_info.h"

/* Owns the image. The memory holds one reference, and the resource another as its private data, since vkd3d does not
 * own what it wraps and the caller may hold the resource past xh_free. */
typedef struct keeper {
    xh_shared_memory common;
    IUnknown unknown;
    xh_atomic_u32 references;
    xh_bridge *bridge;
    xh_allocation *image;
    xh_ticket unfinished; /* of a move_to_common whose wait failed */
} keeper;

static const GUID keeper_key = {0x6f1d3c52, 0x8a47, 0x4be9, {0x9d, 0x21, 0x5c, 0x0e, 0x73, 0xb8, 0x46, 0xaf}};

static keeper *keeper_of(IUnknown *unknown)
{
    return (keeper *)(void *)((char *)unknown - offsetof(keeper, unknown));
}

static HRESULT STDMETHODCALLTYPE query_keeper(IUnknown *unknown, REFIID iid, void **object)
{
    (void)unknown, (void)iid;
    *object = NULL;
    return E_NOINTERFACE;
}

static ULONG STDMETHODCALLTYPE hold_keeper(IUnknown *unknown)
{
    return xh_add_u32(&keeper_of(unknown)->references, 1) + 1;
}

static ULONG STDMETHODCALLTYPE release_keeper(IUnknown *unknown)
{
    keeper *kept = keeper_of(unknown);
    const uint32_t left = xh_add_u32(&kept->references, UINT32_MAX) - 1;
    if (left == 0) {
        xh_bridge *bridge = kept->bridge;
        if (kept->unfinished.queue == NULL || xh_free_after(kept->unfinished, kept->image) != XH_OK) {
            xh_drain(kept->unfinished);
            xh_free(kept->image);
        }
        xh_host_free(&bridge->host, kept);
        xh_release_bridge(bridge);
    }
    return left;
}

static const IUnknownVtbl keeper_methods = {query_keeper, hold_keeper, release_keeper};

static void destroy_memory(xh_allocator *allocator, const xh_memory *memory)
{
    xh_d3d12_destroy_memory(allocator, memory);
    release_keeper(&((keeper *)memory->sharing)->unknown);
}

static xh_allocation *image_of(const xh_allocation *allocation)
{
    return ((const keeper *)xh_block_of(allocation)->memory.sharing)->image;
}

/* Null until find_provider has succeeded. */
static xh_bridge *bridge_of(const xh_allocator *allocator)
{
    return xh_load_pointer(&allocator->sharing);
}

static xh_result find_provider(xh_allocator *allocator, xh_allocator **provider)
{
    xh_bridge *bridge = NULL;
    const xh_result result = xh_get_bridge(allocator, &bridge);
    const xh_vk_external *external = NULL;
    *provider = result == XH_OK ? bridge->vulkan : NULL;
    return result == XH_OK ? xh_vk_get_external(bridge->vulkan, &external) : result;
}

static xh_result identify(xh_allocator *allocator, xh_device_id *id)
{
    const xh_bridge *bridge = bridge_of(allocator);
    return bridge != NULL ? xh_vk_sharing.identify(bridge->vulkan, id)
                          : xh_identify_vkd3d_device(xh_d3d12(allocator)->device, id);
}

static xh_result accepts(xh_allocator *allocator, xh_handle_type type)
{
    if (type != XH_HANDLE_OPAQUE_FD && type != XH_HANDLE_DMA_BUF && type != XH_HANDLE_TIMELINE_FD)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "vkd3d cannot import %s", xh_handle_type_name(type));
    xh_allocator *vulkan = NULL;
    const xh_result result = find_provider(allocator, &vulkan);
    return result == XH_OK ? xh_vk_sharing.accepts(vulkan, type) : result;
}

static xh_result refuse_kind(void)
{
    return XH_FAIL(XH_ERROR_UNSUPPORTED, "vkd3d shares only textures, not buffers or bare memory");
}

static VkImageUsageFlags usage_for(uint32_t flags)
{
    VkImageUsageFlags usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT;
    if ((flags & D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET) != 0)
        usage |= VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT;
    if ((flags & D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL) != 0)
        usage |= VK_IMAGE_USAGE_DEPTH_STENCIL_ATTACHMENT_BIT;
    if ((flags & D3D12_RESOURCE_FLAG_ALLOW_UNORDERED_ACCESS) != 0)
        usage |= VK_IMAGE_USAGE_STORAGE_BIT;
    if ((flags & D3D12_RESOURCE_FLAG_DENY_SHADER_RESOURCE) == 0)
        usage |= VK_IMAGE_USAGE_SAMPLED_BIT;
    return usage;
}

/* vkd3d never moves a resource between its queues, so one that all may use at once must be concurrent. */
static uint32_t families_for(const xh_bridge *bridge, uint32_t flags)
{
    uint32_t families = 0;
    for (int type = 0; type < XH_BRIDGE_QUEUE_COUNT; type++)
        families |= bridge->queues[type] != NULL ? UINT32_C(1) << bridge->queues[type]->family : 0;
    const bool is_concurrent = (flags & D3D12_RESOURCE_FLAG_ALLOW_SIMULTANEOUS_ACCESS) != 0;
    return is_concurrent && (families & (families - 1)) != 0 ? families : 0;
}

static VkFormat format_for(const xh_share_record *record)
{
    return record->texture.format != XH_FORMAT_UNKNOWN ? xh_vk_format(record->texture.format)
                                                       : vkd3d_get_vk_format((DXGI_FORMAT)record->d3d12.format);
}

/* The image that vkd3d would create for a record's D3D12 description. */
static xh_vulkan_facts facts_for(const xh_bridge *bridge, const xh_share_record *record)
{
    const xh_texture_desc *texture = &record->texture;
    xh_vulkan_facts facts = {
        .usage = usage_for(record->d3d12.flags),
        .format = (uint32_t)format_for(record),
        .tiling = VK_IMAGE_TILING_OPTIMAL,
        .queue_families = families_for(bridge, record->d3d12.flags),
    };
    facts.flags = xh_vk_flags_for_d3d12(texture->dimension, facts.usage);
    if (record->castable)
        facts.flags |= VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT;
    if (texture->dimension == XH_DIMENSION_3D)
        facts.flags |= VK_IMAGE_CREATE_2D_ARRAY_COMPATIBLE_BIT;
    else if (texture->dimension != XH_DIMENSION_1D && texture->width == texture->height && texture->layers >= 6 &&
             texture->samples == 1)
        facts.flags |= VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT;
    return facts;
}

static xh_result plan(xh_allocator *allocator, const xh_request *request, xh_share_record *record)
{
    if (request->kind == XH_KIND_BUFFER)
        return refuse_kind();
    xh_allocator *vulkan = NULL;
    xh_result result = xh_d3d12_take_facts(allocator, request, record);
    if (result == XH_OK)
        result = find_provider(allocator, &vulkan);
    if (result != XH_OK)
        return result;
    const xh_d3d12_resource_desc *native = request->native;
    if (native != NULL && native->initial_state != D3D12_RESOURCE_STATE_COMMON)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "initial_state must be COMMON for a shared texture on vkd3d");
    record->handle_type = XH_HANDLE_OPAQUE_FD;
    record->vulkan = facts_for(bridge_of(allocator), record);
    record->castable = (record->vulkan.flags & VK_IMAGE_CREATE_MUTABLE_FORMAT_BIT) != 0;
    if (record->vulkan.format == VK_FORMAT_UNDEFINED)
        return XH_FAIL(XH_ERROR_UNSUPPORTED_FORMAT, "vkd3d has no image for resource.Format %" PRIu32,
                       record->d3d12.format);
    return xh_vk_try_record(vulkan, record, VK_EXTERNAL_MEMORY_FEATURE_EXPORTABLE_BIT);
}

/* An import must repeat the exporter's image, so that must already allow all that vkd3d will do with it. */
static xh_result check_image(const xh_share_record *record, const xh_request *request)
{
    xh_share_record completed = *record;
    const xh_result result = record->vulkan.usage == 0 ? xh_vk_complete_record(&completed) : XH_OK;
    if (result != XH_OK)
        return result;
    const xh_vulkan_facts *facts = &completed.vulkan;
    const VkImageUsageFlags usage =
        usage_for(record->d3d12.format != 0 ? record->d3d12.flags : D3D12_RESOURCE_FLAG_DENY_SHADER_RESOURCE);
    const VkImageCreateFlags flags =
        xh_vk_flags_for_d3d12((xh_dimension)request->shape.texture.dimension, facts->usage);
    if ((usage & ~facts->usage) != 0 || (flags & ~facts->flags) != 0)
        return XH_FAIL(XH_ERROR_UNSUPPORTED,
                       "vkd3d needs the image to have usage 0x%" PRIx32 " and flags 0x%" PRIx32 ", which it lacks",
                       usage, flags);
    const xh_format own = (xh_format)request->shape.texture.format;
    const VkFormat format = own != XH_FORMAT_UNKNOWN ? xh_vk_format(own) : vkd3d_get_vk_format(record->d3d12.format);
    if (facts->format != (uint32_t)format)
        return XH_FAIL(XH_ERROR_INVALID_RECORD, "record.vulkan.format is not the twin of the texture's format");
    return XH_OK;
}

static xh_result follow(const xh_share_record *record, xh_d3d12_resource_desc *native, xh_request *request)
{
    if (record->kind != XH_KIND_TEXTURE)
        return refuse_kind();
    if (xh_is_dma_buf_picture(record) && !xh_is_colour_format(record->texture.format))
        return XH_FAIL(XH_ERROR_UNSUPPORTED_FORMAT, "vkd3d opens only colour dma-bufs whose fourcc has an xh_format");
    const xh_result result = xh_d3d12_follow_record(record, native, request);
    return result == XH_OK ? check_image(record, request) : result;
}

static xh_result plan_import(xh_allocator *allocator, const xh_share_record *record)
{
    xh_d3d12_resource_desc native;
    xh_request request;
    xh_result result = follow(record, &native, &request);
    if (result == XH_OK)
        result = xh_d3d12_prepare(allocator, &request);
    return result == XH_OK ? xh_vk_sharing.plan_import(bridge_of(allocator)->vulkan, record) : result;
}

/* vkd3d would take a new image out of the undefined layout when it first records it, and so discard what the other
 * side has written by then. This does it beforehand. */
static xh_result move_to_common(keeper *kept)
{
    xh_queue *queue = kept->bridge->queues[D3D12_COMMAND_LIST_TYPE_DIRECT];
    xh_commands *commands = NULL;
    xh_ticket ticket = {0};
    xh_result result = xh_begin_commands(queue, &commands);
    if (result == XH_OK) {
        const xh_barrier barrier = {xh_resource_of(kept->image), .before = XH_STATE_UNDEFINED,
                                    .after = XH_STATE_COMMON};
        xh_record_barriers(commands, &barrier, 1);
        result = xh_submit_commands(queue, commands, NULL, &ticket);
    }
    if (result == XH_OK)
        result = xh_wait_ticket(ticket, xh_timeout_or_default(0));
    if (result != XH_OK)
        kept->unfinished = ticket;
    return result;
}

static xh_result start_view(xh_allocation *view)
{
    return move_to_common((keeper *)xh_block_of(view)->memory.sharing);
}

typedef struct transfer {
    const xh_share_record *created;
    xh_share_record *imported;
} transfer;

static xh_result make_image(xh_bridge *bridge, const transfer *job, xh_allocation **image)
{
    const xh_allocation_desc desc = {.shared = true};
    if (job->imported != NULL)
        return xh_vk_sharing.import(bridge->vulkan, job->imported, &desc, image);
    xh_request request = {.kind = XH_KIND_TEXTURE};
    return xh_vk_sharing.create(bridge->vulkan, &request, job->created, &desc, image);
}

static xh_result wrap(xh_allocator *allocator, const xh_memory_order *order, keeper *kept, xh_memory *memory)
{
    const struct vkd3d_image_resource_create_info info = {
        .type = VKD3D_STRUCTURE_TYPE_IMAGE_RESOURCE_CREATE_INFO,
        .vk_image = xh_vk_image(kept->image),
        .desc = xh_d3d12_shape_desc(XH_KIND_TEXTURE, &order->owner->shape),
    };
    ID3D12Resource *resource = NULL;
    HRESULT result = vkd3d_create_image_resource(xh_d3d12(allocator)->device, &info, &resource);
    if (SUCCEEDED(result))
        result = ID3D12Resource_SetPrivateDataInterface(resource, &keeper_key, &kept->unknown);
    if (FAILED(result)) {
        xh_com_release(resource);
        return xh_d3d12_fail(result, "vkd3d_create_image_resource");
    }
    xh_d3d12_adopt(order, resource, memory);
    return XH_OK;
}

static xh_result supply(xh_allocator *allocator, const xh_memory_order *order, xh_memory *memory)
{
    xh_bridge *bridge = bridge_of(allocator);
    keeper *kept = xh_host_allocate(&bridge->host, sizeof *kept);
    if (kept == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    const transfer *job = order->owner->supply_context;
    xh_result result = make_image(bridge, job, &kept->image);
    if (result != XH_OK) {
        xh_host_free(&bridge->host, kept);
        return result;
    }
    kept->common = *xh_shared_memory_of(kept->image);
    kept->common.underlying = kept->image;
    kept->unknown.lpVtbl = (IUnknownVtbl *)&keeper_methods;
    kept->bridge = bridge;
    xh_store_u32(&kept->references, 1);
    xh_add_u32(&bridge->references, 1);
    if (job->imported == NULL)
        result = move_to_common(kept);
    if (result == XH_OK)
        result = wrap(allocator, order, kept, memory);
    if (result != XH_OK) {
        release_keeper(&kept->unknown);
        return result;
    }
    memory->sharing = kept;
    memory->destroy = destroy_memory;
    return XH_OK;
}

static xh_result create(xh_allocator *allocator, xh_request *request, const xh_share_record *record,
                        const xh_allocation_desc *desc, xh_allocation **allocation)
{
    transfer job = {.created = record};
    request->supply = supply;
    request->supply_context = &job;
    return xh_d3d12_place_shared(allocator, request, desc, allocation);
}

static xh_result export_handle(xh_allocation *allocation, xh_os_handle *handle)
{
    return xh_vk_sharing.export_handle(image_of(allocation), handle);
}

static xh_result import(xh_allocator *allocator, xh_share_record *record, const xh_allocation_desc *desc,
                        xh_allocation **allocation)
{
    xh_d3d12_resource_desc native;
    xh_request request;
    const xh_result result = follow(record, &native, &request);
    if (result != XH_OK)
        return result;
    transfer job = {.imported = record};
    request.supply = supply;
    request.supply_context = &job;
    request.single_attempt = true;
    return xh_d3d12_place_shared(allocator, &request, desc, allocation);
}

static void destroy(xh_allocator *allocator, void *sharing)
{
    (void)allocator;
    xh_release_bridge(sharing);
}

static void record_ownership(xh_commands *commands, const xh_handover_item *item, xh_handover direction)
{
    xh_vk_record_handover(commands->native, commands->queue->family, image_of(item->allocation),
                          VK_IMAGE_LAYOUT_GENERAL, direction);
}

typedef HRESULT (*signal_when_submitted)(ID3D12CommandQueue *queue, ID3D12Fence *fence, uint64_t value);

/* While a queue waits for a Signal that nobody has submitted yet, vkd3d keeps its work back, and a submit to the
 * VkQueue would pass it. This waits until Vulkan has that work; before vkd3d 1.15, which cannot tell, until it is done.
 */
static xh_result flush(xh_d3d12_queue *queue, uint64_t timeout_ns)
{
    const signal_when_submitted signal =
        (signal_when_submitted)xh_d3d12(queue->common.allocator)->vkd3d_queue_signal_on_cpu;
    if (signal == NULL) {
        xh_ticket ticket = {0};
        const xh_result result = xh_submit_commands(&queue->common, NULL, NULL, &ticket);
        return result == XH_OK ? xh_await(ticket, timeout_ns) : result;
    }
    xh_lock_queue(&queue->common);
    const uint64_t value = ++queue->flush_value;
    xh_result result = xh_d3d12_check(signal(queue->queue, queue->flush_fence, value), "vkd3d_queue_signal_on_cpu");
    xh_unlock_queue(&queue->common);
    if (result == XH_OK)
        result = xh_d3d12_wait_for_fence(queue, queue->flush_fence, value, NULL, timeout_ns);
    if (result == XH_ERROR_TIMEOUT)
        xh_set_error("the queue still waits for a Signal that nobody has submitted, and vkd3d can put no ownership "
                     "transfer behind that");
    return result;
}

/* Destroying the caller's queue must wait for this too, as the items and the fence may go next. */
static xh_result submit_ownership(const xh_bridge *bridge, xh_d3d12_queue *queue, const xh_handover_desc *handover,
                                  xh_handover direction, xh_ticket *ticket)
{
    xh_result result = xh_d3d12_needs(queue->common.allocator, XH_FLUSH_BEFORE_VULKAN)
                           ? flush(queue, xh_timeout_or_default(handover->timeout_ns))
                           : XH_OK;
    if (result != XH_OK)
        return result;
    result =
        xh_submit_handover(bridge->queues[queue->common.family], handover, direction, record_ownership, true, ticket);
    xh_mutex_lock(&queue->common.mutex);
    if (ticket->value > queue->underneath.value)
        queue->underneath = *ticket;
    xh_mutex_unlock(&queue->common.mutex);
    return result;
}

/* States change in a D3D12 list, and ownership and the fence on the Vulkan queue that runs it. */
static xh_result hand_over(xh_queue *queue, const xh_handover_desc *handover, xh_handover direction, xh_ticket *ticket)
{
    xh_bridge *bridge = NULL;
    xh_result result = handover->item_count > 0 || xh_is_gpu_fence(handover->fence)
                           ? xh_get_bridge(queue->allocator, &bridge)
                           : xh_submit_commands(queue, NULL, NULL, ticket);
    if (bridge == NULL)
        return result;
    const bool has_transitions = xh_d3d12_needs_transitions(queue, handover, direction);
    if (has_transitions && direction == XH_HANDOVER_RELEASE)
        result = xh_submit_handover(queue, handover, direction, xh_d3d12_record_item, false, ticket);
    if (result == XH_OK)
        result = submit_ownership(bridge, (xh_d3d12_queue *)queue, handover, direction, ticket);
    if (result == XH_OK && has_transitions && direction == XH_HANDOVER_ACQUIRE)
        result = xh_submit_handover(queue, handover, direction, xh_d3d12_record_item, false, ticket);
    return result;
}

static const xh_fence_backend fences = {.find_provider = find_provider, .hand_over = hand_over};

static const xh_share_backend sharing = {
    .identify = identify,
    .accepts = accepts,
    .plan = plan,
    .create = create,
    .export_handle = export_handle,
    .plan_import = plan_import,
    .import = import,
    .start_view = start_view,
    .destroy = destroy,
    .fences = &fences,
};

const xh_share_backend *xh_vkd3d_sharing_of(xh_allocator *allocator)
{
    return xh_d3d12(allocator)->has_vulkan_underneath ? &sharing : NULL;
}
