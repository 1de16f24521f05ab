/* The shared fence: on the GPU where the driver shares one, else on the CPU. */
#include "common/share/fence.h"

#include "common/share/cpu_fence.h"
#include "common/share/fence_uses.h"
#include "common/util/error.h"
#include "common/util/host.h"

/* A device that lacks a feature has no fence of the GPU; any other failure must not pass for that. */
static xh_result unless_missing(xh_result result)
{
    return result == XH_ERROR_UNSUPPORTED || result == XH_ERROR_DEVICE_MISMATCH ? XH_OK : result;
}

static xh_result find_exported_type(xh_allocator *allocator, xh_allocator **provider, xh_handle_type *type)
{
    xh_result result = xh_fence_backend_of(allocator)->find_provider(allocator, provider);
    if (result == XH_OK)
        result = xh_fence_backend_of(*provider)->exported_type(*provider, type);
    if (result != XH_OK)
        *type = XH_HANDLE_NONE;
    return unless_missing(result);
}

xh_result xh_find_gpu_fence_type(xh_allocator *creator, xh_allocator *importer, xh_handle_type *type)
{
    xh_allocator *provider = NULL;
    xh_result result = find_exported_type(creator, &provider, type);
    if (*type == XH_HANDLE_NONE)
        return result;
    xh_share_record record = {.handle_type = *type};
    result = xh_sharing_of(creator)->identify(creator, &record.device);
    if (result == XH_OK)
        result = xh_check_importer(importer, &record);
    if (result != XH_OK)
        *type = XH_HANDLE_NONE;
    return unless_missing(result);
}

static xh_result begin_call(const xh_allocator *allocator, xh_fence **fence)
{
    if (fence == NULL)
        return XH_FAIL_NULL("fence");
    *fence = NULL;
    return allocator != NULL ? XH_OK : XH_FAIL_NULL("allocator");
}

static xh_fence *new_fence(xh_allocator *allocator, xh_allocator *provider, xh_handle_type type)
{
    xh_fence *fence = xh_host_allocate(&allocator->settings.host, sizeof *fence);
    if (fence == NULL)
        return NULL;
    fence->allocator = allocator;
    fence->provider = provider;
    fence->type = type;
    fence->created_ns = xh_now_ns();
    xh_store_u32(&fence->references, 1);
    xh_mutex_init(&fence->handover_mutex);
    return fence;
}

static xh_result finish_fence(xh_fence *made, xh_result result, xh_fence **fence)
{
    if (result == XH_OK)
        *fence = made;
    else
        xh_destroy_fence(made);
    return result;
}

xh_result xh_create_fence(xh_allocator *allocator, const xh_fence_desc *desc, xh_fence **fence)
{
    xh_result result = begin_call(allocator, fence);
    if (result != XH_OK)
        return result;
    const xh_fence_desc given = desc != NULL ? *desc : (xh_fence_desc){0};
    if (given.initial_value == UINT64_MAX)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "desc.initial_value is UINT64_MAX, which means a lost device");
    xh_allocator *provider = NULL;
    xh_handle_type type = XH_HANDLE_NONE;
    if (!given.on_cpu)
        result = find_exported_type(allocator, &provider, &type);
    if (result != XH_OK)
        return result;

    const bool on_cpu = type == XH_HANDLE_NONE;
    xh_fence *made = new_fence(allocator, provider, on_cpu ? XH_HANDLE_CPU_FENCE : type);
    if (made == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    made->values.initial = given.initial_value;
    result = (on_cpu ? xh_create_cpu_fence : xh_fence_backend_of(provider)->create)(made, given.initial_value);
    return finish_fence(made, result, fence);
}

xh_result xh_export_fence(xh_fence *fence, xh_share_record *record)
{
    if (record == NULL)
        return XH_FAIL_NULL("record");
    *record = (xh_share_record){0};
    if (fence == NULL)
        return XH_FAIL_NULL("fence");
    if (fence->is_imported)
        return XH_FAIL(XH_ERROR_NOT_SHARED, "cannot export a fence that was imported: export its creator's");
    xh_share_record made = {.handle_type = fence->type};
    xh_result result = XH_OK;
    if (xh_is_gpu_fence(fence))
        result = xh_sharing_of(fence->provider)->identify(fence->provider, &made.device);
    if (result == XH_OK)
        result = xh_duplicate_handle(fence->handle, &made.handle);
    if (result == XH_OK)
        *record = made;
    return result;
}

xh_result xh_import_fence(xh_allocator *allocator, const xh_share_record *record, xh_fence **fence)
{
    xh_result result = begin_call(allocator, fence);
    if (result == XH_OK)
        result = xh_check_record(record);
    if (result != XH_OK)
        return result;
    if (!xh_is_fence_type(record->handle_type))
        return XH_FAIL(XH_ERROR_INVALID_HANDLE, "record.handle_type is %s, which is memory: use xh_import",
                       xh_handle_type_name(record->handle_type));
    const bool on_cpu = record->handle_type == XH_HANDLE_CPU_FENCE;
    xh_allocator *provider = NULL;
    if (!on_cpu)
        result = xh_check_importer(allocator, record);
    if (!on_cpu && result == XH_OK)
        result = xh_fence_backend_of(allocator)->find_provider(allocator, &provider);
    if (result != XH_OK)
        return result;

    xh_fence *made = new_fence(allocator, provider, record->handle_type);
    if (made == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    made->is_imported = true;
    result = (on_cpu ? xh_open_cpu_fence : xh_fence_backend_of(provider)->import)(made, record->handle);
    return finish_fence(made, result, fence);
}

static xh_result create_and_share(xh_allocator *creator, xh_allocator *importer, xh_fence_desc desc,
                                  xh_fence **in_creator, xh_fence **in_importer)
{
    xh_handle_type type = XH_HANDLE_NONE;
    xh_result result = desc.on_cpu ? XH_OK : xh_find_gpu_fence_type(creator, importer, &type);
    desc.on_cpu = type == XH_HANDLE_NONE;
    xh_fence *made = NULL;
    xh_share_record record = {0};
    if (result == XH_OK)
        result = xh_create_fence(creator, &desc, &made);
    if (result == XH_OK)
        result = xh_export_fence(made, &record);
    if (result == XH_OK)
        result = xh_import_fence(importer, &record, in_importer);
    xh_close_record(&record);
    return finish_fence(made, result, in_creator);
}

xh_result xh_create_fence_pair(xh_allocator *first, xh_allocator *second, const xh_fence_desc *desc,
                               xh_fence **in_first, xh_fence **in_second)
{
    if (in_first != NULL)
        *in_first = NULL;
    if (in_second != NULL)
        *in_second = NULL;
    if (in_first == NULL || in_second == NULL)
        return XH_FAIL_NULL(in_first == NULL ? "in_first" : "in_second");
    if (first == NULL || second == NULL)
        return XH_FAIL_NULL(first == NULL ? "first" : "second");
    const xh_fence_desc given = desc != NULL ? *desc : (xh_fence_desc){0};
    return xh_second_creates(first, second) ? create_and_share(second, first, given, in_second, in_first)
                                            : create_and_share(first, second, given, in_first, in_second);
}

void xh_destroy_fence(xh_fence *fence)
{
    if (fence == NULL)
        return;
    xh_unblock_fence(fence, UINT64_MAX);
    if (fence->has_handle)
        xh_close_handle(fence->handle);
    xh_unref_fence(fence);
}

bool xh_is_gpu_fence(const xh_fence *fence)
{
    return fence != NULL && fence->type != XH_HANDLE_CPU_FENCE;
}

xh_result xh_get_fence_value(xh_fence *fence, uint64_t *value)
{
    if (fence == NULL || value == NULL)
        return XH_FAIL_NULL(fence == NULL ? "fence" : "value");
    if (xh_is_gpu_fence(fence))
        return xh_fence_backend_of(fence->provider)->get_value(fence, value);
    *value = xh_cpu_fence_value(fence->cpu);
    return XH_OK;
}

/* XH_ERROR_TIMEOUT sets no message. */
static xh_result wait_for_value(xh_fence *fence, uint64_t value, uint64_t timeout_ns)
{
    if (xh_is_gpu_fence(fence))
        return xh_fence_backend_of(fence->provider)->wait(fence, value, timeout_ns);
    return xh_await_cpu_fence(fence->cpu, value, timeout_ns) ? XH_OK : XH_ERROR_TIMEOUT;
}

xh_result xh_wait_fence(xh_fence *fence, uint64_t value, uint64_t timeout_ns)
{
    if (fence == NULL)
        return XH_FAIL_NULL("fence");
    const xh_result result = wait_for_value(fence, value, xh_wait_time(timeout_ns));
    if (result == XH_ERROR_TIMEOUT)
        xh_set_error("nobody signalled fence value %" PRIu64 " within %" PRIu64 " ns", value, xh_wait_time(timeout_ns));
    return result;
}

/* XH_OK if the fence has not yet reached the value. It looks without reading the value, since the validation layer
 * takes a reading for a pending signal, and would then object to the real one. */
static xh_result check_unreached(xh_fence *fence, uint64_t value)
{
    if (value == UINT64_MAX)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "value is UINT64_MAX, which means a lost device");
    const xh_result result = wait_for_value(fence, value, 0);
    if (result == XH_OK)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "value is %" PRIu64 ", which the fence has reached: it must rise",
                       value);
    return result == XH_ERROR_TIMEOUT ? XH_OK : result;
}

xh_result xh_signal_fence(xh_fence *fence, uint64_t value)
{
    if (fence == NULL)
        return XH_FAIL_NULL("fence");
    const xh_result result = check_unreached(fence, value);
    if (result != XH_OK)
        return result;
    const uint64_t released = xh_highest_pending_signal(fence, value);
    if (released != 0 && wait_for_value(fence, released, 0) == XH_ERROR_TIMEOUT)
        return XH_FAIL(XH_ERROR_IN_USE, "value is %" PRIu64 ", but the release with %" PRIu64 " is still on its way",
                       value, released);
    if (xh_is_gpu_fence(fence))
        return xh_fence_backend_of(fence->provider)->signal(fence, value);
    xh_raise_cpu_fence(fence->cpu, value);
    return XH_OK;
}
