/* The public calls for dma-buf pictures, which turn them into share records and back. */
#include "common/share/dma_buf.h"

#include "common/allocation/create.h"
#include "common/allocation/describe.h"
#include "common/pool/label.h"
#include "common/share/fence.h"
#include "common/util/error.h"

/* The allocator that has the Vulkan device, and its table. */
typedef struct picture_provider {
    xh_allocator *allocator;
    const xh_dma_buf_backend *backend;
} picture_provider;

static xh_result find_provider(xh_allocator *allocator, picture_provider *provider)
{
    const xh_result result = xh_fence_backend_of(allocator)->find_provider(allocator, &provider->allocator);
    if (result != XH_OK)
        return result;
    provider->backend = xh_sharing_of(provider->allocator)->dma_bufs;
    if (provider->backend == NULL)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "this D3D12 runtime has no dma-bufs");
    return provider->backend->check(provider->allocator);
}

xh_result xh_check_dma_bufs(xh_allocator *allocator)
{
    picture_provider provider;
    return find_provider(allocator, &provider);
}

static xh_result start_record(xh_allocator *allocator, const xh_dma_buf_desc *picture, picture_provider *provider,
                              xh_share_record *record)
{
    const xh_texture_desc texture = {.width = picture->width,
                                     .height = picture->height,
                                     .format = XH_FORMAT_RGBA8_UNORM,
                                     .usage = picture->usage != 0 ? picture->usage : XH_TEXTURE_SAMPLED,
                                     .dimension = XH_DIMENSION_2D};
    if (picture->height == 0)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "picture.height is 0");
    if ((picture->usage & XH_TEXTURE_TRANSIENT) != 0)
        return XH_FAIL(XH_ERROR_CONFLICT, "usage is transient, so the picture has no contents that could be shared");
    xh_request request;
    xh_result result = xh_describe_texture(&texture, &request);
    if (result == XH_OK)
        result = find_provider(allocator, provider);
    if (result != XH_OK)
        return result;
    *record = (xh_share_record){
        .handle_type = XH_HANDLE_DMA_BUF,
        .kind = XH_KIND_TEXTURE,
        .dedicated = true,
        /* vkd3d clears a storage image through views in other formats. */
        .castable = (texture.usage & XH_TEXTURE_CASTABLE) != 0 ||
                    (provider->allocator != allocator && (texture.usage & XH_TEXTURE_STORAGE) != 0),
        .texture = xh_texture_desc_of(&request.shape.texture),
        .dma_buf.fourcc = picture->fourcc,
    };
    return XH_OK;
}

/* Different descriptors may be duplicates of one buffer. */
static xh_result compare_buffers(const xh_dma_buf *picture, bool *is_one_buffer)
{
    xh_handle_identity first = {0};
    *is_one_buffer = true;
    for (uint32_t i = 0; i < picture->plane_count; i++) {
        xh_handle_identity identity;
        if (!xh_identify_handle(picture->planes[i].fd, &identity))
            return XH_FAIL(XH_ERROR_INVALID_HANDLE, "picture.planes[%" PRIu32 "].fd is not open", i);
        if (i == 0)
            first = identity;
        if (picture->planes[i].fd == picture->planes[0].fd)
            continue;
        if (!identity.is_known || !first.is_known)
            return XH_FAIL(XH_ERROR_SYSTEM, "fstat of picture.planes[%" PRIu32 "].fd failed", first.is_known ? i : 0);
        *is_one_buffer &= identity.device == first.device && identity.node == first.node;
    }
    return XH_OK;
}

static xh_result import_planes(xh_allocator *allocator, const picture_provider *provider, const xh_share_record *record,
                               const xh_os_handle *handles, const xh_allocation_desc *desc, xh_allocation **allocation)
{
    if (provider->allocator != allocator)
        return XH_FAIL(XH_ERROR_UNSUPPORTED_FORMAT, "vkd3d opens only colour dma-bufs that are in one buffer");
    xh_allocation_desc shared;
    xh_result result = xh_describe_shared(allocator, desc, &shared);
    if (result == XH_OK)
        result = provider->backend->import(allocator, record, handles, &shared, allocation);
    if (result == XH_OK)
        xh_note_import(*allocation);
    return result;
}

xh_result xh_import_dma_buf(xh_allocator *allocator, const xh_dma_buf *picture, xh_texture_usage usage,
                            const xh_allocation_desc *desc, xh_allocation **allocation)
{
    xh_result result = xh_begin_call(allocator, allocation);
    if (result != XH_OK)
        return result;
    if (picture == NULL)
        return XH_FAIL_NULL("picture");
    const xh_dma_buf_desc shape = {picture->width, picture->height, picture->fourcc, usage};
    picture_provider provider;
    xh_share_record record;
    result = start_record(allocator, &shape, &provider, &record);
    if (result != XH_OK)
        return result;
    xh_os_handle handles[XH_MAX_DMA_BUF_PLANES] = {0};
    record.handle = picture->planes[0].fd;
    record.dma_buf.modifier = picture->modifier;
    record.dma_buf.plane_count = picture->plane_count;
    for (uint32_t i = 0; i < picture->plane_count && i < XH_MAX_DMA_BUF_PLANES; i++) {
        handles[i] = picture->planes[i].fd;
        record.dma_buf.offsets[i] = picture->planes[i].offset;
        record.dma_buf.pitches[i] = picture->planes[i].pitch;
    }
    bool is_one_buffer = true;
    result = provider.backend->complete(&record);
    if (result == XH_OK)
        result = xh_check_record(&record);
    if (result == XH_OK)
        result = compare_buffers(picture, &is_one_buffer);
    if (result != XH_OK)
        return result;
    return is_one_buffer ? xh_import(allocator, &record, desc, allocation)
                         : import_planes(allocator, &provider, &record, handles, desc, allocation);
}

/* With `format`, the fourcc is the one that holds it. */
static xh_result create_picture(xh_allocator *allocator, const xh_dma_buf_desc *picture, xh_format format,
                                const xh_allocation_desc *desc, xh_allocation **allocation)
{
    static const uint64_t linear = XH_MODIFIER_LINEAR;
    picture_provider provider;
    xh_share_record record;
    xh_result result = start_record(allocator, picture, &provider, &record);
    if (result != XH_OK)
        return result;
    if (provider.allocator != allocator)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "vkd3d only imports dma-bufs: create it on Vulkan, and call xh_share");
    if (format != XH_FORMAT_UNKNOWN) {
        record.texture.format = format;
        record.dma_buf.fourcc = provider.backend->fourcc_of(format);
        if (record.dma_buf.fourcc == 0)
            return XH_FAIL(XH_ERROR_UNSUPPORTED_FORMAT, "texture.format has no fourcc");
    }
    xh_allocation_desc shared;
    result = xh_describe_shared(allocator, desc, &shared);
    if (result == XH_OK)
        result = provider.backend->complete(&record);
    if (result != XH_OK)
        return result;
    record.device = xh_get_device_id(allocator);
    /* A list that is given but empty is a negotiation that found nothing, and must not turn into the default. */
    if (picture->modifiers == NULL)
        return provider.backend->create(allocator, &record, &linear, 1, &shared, allocation);
    return provider.backend->create(allocator, &record, picture->modifiers, picture->modifier_count, &shared,
                                    allocation);
}

xh_result xh_create_dma_buf(xh_allocator *allocator, const xh_dma_buf_desc *picture, const xh_allocation_desc *desc,
                            xh_allocation **allocation)
{
    const xh_result result = xh_begin_call(allocator, allocation);
    if (result != XH_OK)
        return result;
    if (picture == NULL || (picture->modifiers == NULL && picture->modifier_count > 0))
        return XH_FAIL_NULL(picture == NULL ? "picture" : "picture.modifiers");
    return create_picture(allocator, picture, XH_FORMAT_UNKNOWN, desc, allocation);
}

xh_result xh_create_linear_dma_buf(xh_allocator *allocator, const xh_texture_desc *texture,
                                   const xh_allocation_desc *desc, xh_allocation **allocation)
{
    if (!xh_is_plain_2d(texture))
        return XH_FAIL(XH_ERROR_UNSUPPORTED_FORMAT, "a dma-buf is 2D, with one mip, layer and sample");
    const xh_dma_buf_desc picture = {texture->width, texture->height, .usage = texture->usage};
    return create_picture(allocator, &picture, texture->format, desc, allocation);
}

xh_result xh_export_dma_buf(xh_allocation *allocation, xh_dma_buf *picture)
{
    if (picture == NULL)
        return XH_FAIL_NULL("picture");
    *picture = (xh_dma_buf){0};
    xh_result result = xh_check_shared(allocation, "export");
    if (result == XH_OK && !xh_is_dma_buf_picture(&xh_shared_memory_of(allocation)->record))
        return XH_FAIL(XH_ERROR_NOT_SHARED, "cannot export %s as a dma-buf: it is not from xh_create_dma_buf",
                       xh_label_of(allocation));
    xh_share_record record;
    if (result == XH_OK)
        result = xh_export(allocation, &record);
    if (result != XH_OK)
        return result;
    const xh_dma_buf_facts *layout = &record.dma_buf;
    *picture = (xh_dma_buf){record.texture.width, record.texture.height, layout->fourcc, layout->plane_count,
                            layout->modifier};
    for (uint32_t i = 0; i < layout->plane_count; i++)
        picture->planes[i] = (xh_dma_buf_plane){(int)record.handle, layout->offsets[i], layout->pitches[i]};
    return XH_OK;
}

void xh_close_dma_buf(xh_dma_buf *picture)
{
    if (picture == NULL)
        return;
    for (uint32_t i = 0; i < picture->plane_count && i < XH_MAX_DMA_BUF_PLANES; i++) {
        bool is_repeat = false;
        for (uint32_t earlier = 0; earlier < i; earlier++)
            is_repeat |= picture->planes[earlier].fd == picture->planes[i].fd;
        if (!is_repeat && picture->planes[i].fd >= 0)
            xh_close_handle(picture->planes[i].fd);
    }
    *picture = (xh_dma_buf){0};
}

xh_result xh_list_dma_buf_formats(xh_allocator *allocator, xh_texture_usage usage, xh_dma_buf_format *formats,
                                  uint32_t capacity, uint32_t *count)
{
    if (count == NULL)
        return XH_FAIL_NULL("count");
    *count = 0;
    if (allocator == NULL || (formats == NULL && capacity > 0))
        return XH_FAIL_NULL(allocator == NULL ? "allocator" : "formats");
    picture_provider provider;
    xh_share_record record;
    /* The smallest size that every format can have. */
    xh_result result = start_record(allocator, &(xh_dma_buf_desc){2, 2, .usage = usage}, &provider, &record);
    if (result != XH_OK)
        return result;
    xh_dma_buf_list list = {formats, capacity, .is_for_vkd3d = provider.allocator != allocator};
    result = provider.backend->list(provider.allocator, &record, &list);
    if (result == XH_OK)
        *count = list.count;
    return result;
}
