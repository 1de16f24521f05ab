/* Creating, exporting and importing shared allocations. The backends meet through the record alone. */
#include "common/share/share.h"

#include "common/allocation/create.h"
#include "common/allocation/describe.h"
#include "common/allocation/plan.h"
#include "common/pool/label.h"
#include "common/queue/resource_state.h"
#include "common/share/fence.h"
#include "common/util/error.h"

void *xh_publish_sharing(xh_allocator *allocator, void *sharing)
{
    void *earlier = xh_compare_exchange_pointer(&allocator->sharing, NULL, sharing);
    if (earlier == NULL)
        return sharing;
    xh_sharing_of(allocator)->destroy(allocator, sharing);
    return earlier;
}

void xh_destroy_sharing(xh_allocator *allocator)
{
    void *sharing = xh_load_pointer(&allocator->sharing);
    if (sharing != NULL)
        xh_sharing_of(allocator)->destroy(allocator, sharing);
}

xh_device_id xh_get_device_id(xh_allocator *allocator)
{
    xh_device_id id = {{0}, {0}, {0}};
    if (allocator != NULL)
        (void)xh_sharing_of(allocator)->identify(allocator, &id);
    return id;
}

xh_result xh_describe_shared(const xh_allocator *allocator, const xh_allocation_desc *desc, xh_allocation_desc *shared)
{
    *shared = desc != NULL ? *desc : (xh_allocation_desc){0};
    shared->shared = true;
    return xh_check_desc(allocator, shared);
}

static xh_share_record portable_record(const xh_request *request)
{
    xh_share_record record = {.kind = request->kind};
    if (request->kind == XH_KIND_BUFFER)
        record.buffer = (xh_buffer_desc){.size = request->shape.buffer.size, .usage = request->shape.buffer.usage};
    if (request->kind == XH_KIND_TEXTURE)
        record.texture = xh_texture_desc_of(&request->shape.texture);
    return record;
}

static xh_result plan_export(xh_allocator *allocator, const xh_request *request, xh_share_record *record)
{
    *record = portable_record(request);
    if (request->kind == XH_KIND_TEXTURE && (record->texture.usage & XH_TEXTURE_TRANSIENT) != 0)
        return XH_FAIL(XH_ERROR_CONFLICT, "texture.usage is transient, so it has no contents that could be shared");
    const xh_result result = xh_sharing_of(allocator)->identify(allocator, &record->device);
    return result == XH_OK ? xh_sharing_of(allocator)->plan(allocator, request, record) : result;
}

xh_result xh_create_shared(xh_allocator *allocator, xh_request *request, const xh_allocation_desc *desc,
                           xh_allocation **allocation)
{
    xh_share_record record;
    xh_result result = xh_check_access(request, desc);
    if (result == XH_OK)
        result = plan_export(allocator, request, &record);
    return result == XH_OK ? xh_sharing_of(allocator)->create(allocator, request, &record, desc, allocation) : result;
}

xh_result xh_check_shared(const xh_allocation *allocation, const char *action)
{
    const xh_result result = xh_check_handle(allocation, action);
    if (result == XH_OK && ((allocation->traits & XH_TRAIT_SHARED) == 0 || (allocation->traits & XH_TRAIT_ALIAS) != 0))
        return XH_FAIL(XH_ERROR_NOT_SHARED, "cannot %s %s: it was not created with desc.shared", action,
                       xh_label_of(allocation));
    return result;
}

static xh_result export_record(xh_allocation *allocation, xh_share_record *record)
{
    const xh_result result = xh_check_shared(allocation, "export");
    if (result != XH_OK)
        return result;
    *record = xh_shared_memory_of(allocation)->record;
    if (record->handle_type == XH_HANDLE_NONE)
        return XH_FAIL(XH_ERROR_NOT_SHARED, "cannot export %s: it was imported, or allocated for other handle types",
                       xh_label_of(allocation));
    return xh_sharing_of(xh_allocator_of(allocation))->export_handle(allocation, &record->handle);
}

xh_result xh_export(xh_allocation *allocation, xh_share_record *record)
{
    if (record == NULL)
        return XH_FAIL_NULL("record");
    const xh_result result = export_record(allocation, record);
    if (result != XH_OK)
        *record = xh_empty_record;
    return result;
}

xh_result xh_check_importer(xh_allocator *allocator, const xh_share_record *record)
{
    xh_device_id own;
    xh_result result = xh_sharing_of(allocator)->accepts(allocator, record->handle_type);
    if (result == XH_OK)
        result = xh_sharing_of(allocator)->identify(allocator, &own);
    return result == XH_OK ? xh_check_device(record, &own) : result;
}

void xh_note_import(xh_allocation *allocation)
{
    xh_shared_memory *shared = xh_shared_memory_of(allocation);
    if (!xh_is_dma_buf_picture(&shared->record) && !shared->record.keyed_mutex)
        return;
    shared->last_handover = XH_HANDOVER_RELEASE;
    xh_note_released(allocation);
}

/* lavapipe reads a header at the file position, which all duplicates share, in any thread or process. */
static xh_result copy_for_driver(const xh_share_record *record, xh_os_handle *copy)
{
    if (record->handle_type == XH_HANDLE_OPAQUE_FD && xh_reopen_handle(record->handle, copy))
        return XH_OK;
    return xh_duplicate_handle(record->handle, copy);
}

xh_result xh_import(xh_allocator *allocator, const xh_share_record *record, const xh_allocation_desc *desc,
                    xh_allocation **allocation)
{
    xh_result result = xh_begin_call(allocator, allocation);
    if (result == XH_OK)
        result = xh_check_record(record);
    if (result != XH_OK)
        return result;
    if (xh_is_fence_type(record->handle_type))
        return XH_FAIL(XH_ERROR_INVALID_HANDLE, "record.handle_type is %s, which is a fence: use xh_import_fence",
                       xh_handle_type_name(record->handle_type));
    xh_allocation_desc shared;
    xh_share_record copy = *record;
    result = xh_describe_shared(allocator, desc, &shared);
    if (result == XH_OK)
        result = xh_check_importer(allocator, record);
    if (result == XH_OK && xh_has_closable_handle(record))
        result = copy_for_driver(record, &copy.handle);
    if (result != XH_OK)
        return result;
    result = xh_sharing_of(allocator)->import(allocator, &copy, &shared, allocation);
    if (result == XH_OK)
        xh_note_import(*allocation);
    if (xh_has_closable_handle(&copy))
        xh_close_refused_copy(copy.handle, record->handle);
    return result;
}

static xh_allocation_desc view_desc(const xh_allocation *allocation)
{
    xh_allocation_desc desc = {.shared = true, .mapped = (allocation->traits & XH_TRAIT_ALWAYS_MAPPED) != 0};
    const char *name = xh_name_of(allocation);
    desc.name = name[0] != '\0' ? name : NULL;
    desc.access = (allocation->traits & XH_TRAIT_MAPPABLE) != 0 ? XH_ACCESS_WRITE : XH_ACCESS_NONE;
    return desc;
}

xh_result xh_share(xh_allocation *allocation, xh_allocator *importer, xh_allocation **view)
{
    xh_share_record record;
    xh_result result = xh_begin_call(importer, view);
    if (result == XH_OK)
        result = xh_export(allocation, &record);
    if (result != XH_OK)
        return result;
    const xh_allocation_desc desc = view_desc(allocation);
    result = xh_import(importer, &record, &desc, view);
    xh_close_record(&record);
    return result;
}

bool xh_second_creates(const xh_allocator *first, const xh_allocator *second)
{
    return !first->device.creates_shared && second->device.creates_shared;
}

static xh_result create_and_share(xh_allocator *creator, xh_allocator *importer, const xh_texture_desc *texture,
                                  const xh_allocation_desc *desc, xh_allocation **in_creator,
                                  xh_allocation **in_importer)
{
    xh_allocation_desc shared;
    xh_allocation *created = NULL;
    xh_allocation *view = NULL;
    xh_result result = xh_describe_shared(creator, desc, &shared);
    if (result == XH_OK)
        result = xh_create_texture(creator, texture, &shared, &created);
    if (result == XH_OK)
        result = xh_share(created, importer, &view);
    if (result == XH_OK && xh_sharing_of(importer)->start_view != NULL)
        result = xh_sharing_of(importer)->start_view(view);
    if (result != XH_OK) {
        xh_free(view);
        xh_free(created);
        return result;
    }
    *in_creator = created;
    *in_importer = view;
    return XH_OK;
}

xh_result xh_create_texture_pair(xh_allocator *first, xh_allocator *second, const xh_texture_desc *texture,
                                 const xh_allocation_desc *desc, xh_allocation **in_first, xh_allocation **in_second)
{
    if (in_first != NULL)
        *in_first = NULL;
    if (in_second != NULL)
        *in_second = NULL;
    if (in_first == NULL || in_second == NULL)
        return XH_FAIL_NULL(in_first == NULL ? "in_first" : "in_second");
    if (first == NULL || second == NULL)
        return XH_FAIL_NULL(first == NULL ? "first" : "second");
    if (xh_second_creates(first, second))
        return create_and_share(second, first, texture, desc, in_second, in_first);
    const xh_result result = create_and_share(first, second, texture, desc, in_first, in_second);
    xh_share_support support;
    if (result == XH_ERROR_UNSUPPORTED && !xh_second_creates(second, first) &&
        xh_can_share_texture(first, second, texture, &support) == XH_OK && !support.first_can_create)
        return create_and_share(second, first, texture, desc, in_second, in_first);
    return result;
}

static xh_result try_direction(xh_allocator *creator, xh_allocator *importer, const xh_request *request)
{
    xh_share_record record;
    xh_result result = plan_export(creator, request, &record);
    if (result == XH_OK)
        result = xh_check_importer(importer, &record);
    return result == XH_OK ? xh_sharing_of(importer)->plan_import(importer, &record) : result;
}

/* Whether a failure says nothing about the description. */
static bool is_passing(xh_result result)
{
    return result == XH_ERROR_OUT_OF_HOST_MEMORY || result == XH_ERROR_OUT_OF_DEVICE_MEMORY ||
           result == XH_ERROR_DEVICE_LOST || result == XH_ERROR_DRIVER || result == XH_ERROR_SYSTEM;
}

static xh_result can_share(xh_allocator *first, xh_allocator *second, const xh_request *request,
                           xh_share_support *support)
{
    if (first == NULL || second == NULL)
        return XH_FAIL_NULL(first == NULL ? "first" : "second");
    const bool is_swapped = xh_second_creates(first, second);
    xh_allocator *creator = is_swapped ? second : first;
    xh_allocator *importer = is_swapped ? first : second;
    xh_handle_type fence_type = XH_HANDLE_NONE;
    const xh_result fence = xh_find_gpu_fence_type(creator, importer, &fence_type);
    if (fence != XH_OK)
        return fence;
    /* The usual direction goes last, so that its reason is the one that stays. */
    const xh_result reverse = try_direction(importer, creator, request);
    if (is_passing(reverse))
        return reverse;
    const xh_result usual = try_direction(creator, importer, request);
    if (is_passing(usual) || (usual != XH_OK && reverse != XH_OK))
        return usual;
    if (support != NULL) {
        support->first_can_create = (is_swapped ? reverse : usual) == XH_OK;
        support->second_can_create = (is_swapped ? usual : reverse) == XH_OK;
        support->gpu_fence = fence_type != XH_HANDLE_NONE;
    }
    return XH_OK;
}

xh_result xh_can_share_texture(xh_allocator *first, xh_allocator *second, const xh_texture_desc *texture,
                               xh_share_support *support)
{
    if (support != NULL)
        *support = (xh_share_support){0};
    xh_request request;
    const xh_result result = xh_describe_texture(texture, &request);
    return result == XH_OK ? can_share(first, second, &request, support) : result;
}

xh_result xh_can_share_buffer(xh_allocator *first, xh_allocator *second, const xh_buffer_desc *buffer,
                              xh_share_support *support)
{
    if (support != NULL)
        *support = (xh_share_support){0};
    xh_request request;
    const xh_result result = xh_describe_buffer(buffer, &request);
    return result == XH_OK ? can_share(first, second, &request, support) : result;
}
