/* The size, alignment and memory types of a resource. Those of a buffer follow from its width. For a texture the
 * runtime is asked, up to twice, and its answers are kept. */
#include "d3d12/describe.h"

#include "common/allocation/describe.h"
#include "d3d12/format.h"
#include "d3d12/heap_types.h"
#include "d3d12/requirements.h"

/* The cache. Each slot is a sequence lock: a reader takes no lock, and discards what it read if the version moved. */

#define VALUE_SIZE_SHIFT 8 /* a value is the size, then a bit for the small alignment, then the alignment's log2 */
#define VALUE_SMALL 0x40U

typedef struct question {
    uint64_t key[3];
    xh_d3d12_answer *slots; /* where its answer may be */
} question;

/* The shape's portable format is part of the key, since it decides which checks the description passed. */
static XH_ALWAYS_INLINE question question_of(xh_d3d12_allocator *allocator, const xh_request *request,
                                             D3D12_TEXTURE_LAYOUT layout)
{
    const xh_texture_shape *shape = &request->shape.texture;
    /* Neighbours are kept apart, or the compiler would load them as one right after they were stored as two. */
    const uint64_t first = shape->width | (uint64_t)shape->native_format << 32;
    const uint64_t second = shape->height | (uint64_t)shape->native_usage << 32;
    const uint64_t rest = shape->depth_or_layers | (uint64_t)shape->mips << 16 | (uint64_t)shape->samples << 24 |
                          (uint64_t)shape->dimension << 32 | (uint64_t)shape->format << 40 |
                          (uint64_t)(request->backend_notes / D3D12_SMALL_RESOURCE_PLACEMENT_ALIGNMENT) << 48 |
                          (uint64_t)layout << 60 | (uint64_t)(request->supply != NULL) << 63;
    const uint64_t golden = UINT64_C(0x9E3779B97F4A7C15);
    const uint64_t hash = ((first * golden + second) * golden + rest) * golden;
    return (question){{first, second, rest}, &allocator->answers[hash / (UINT64_MAX / XH_D3D12_ANSWER_COUNT + 1)]};
}

/* 0 if it is not there. */
static XH_ALWAYS_INLINE uint64_t recall(const question *asked)
{
    for (const xh_d3d12_answer *slot = asked->slots; slot < asked->slots + XH_D3D12_ANSWER_WAYS; slot++) {
        const uint32_t version = xh_load_u32(&slot->version);
        if (xh_load_u64(&slot->key[0]) != asked->key[0] || xh_load_u64(&slot->key[1]) != asked->key[1] ||
            xh_load_u64(&slot->key[2]) != asked->key[2])
            continue;
        const uint64_t value = xh_load_u64(&slot->value);
        if (version % 2 == 0 && xh_load_u32(&slot->version) == version)
            return value;
    }
    return 0;
}

/* Takes the way that was written least often, which is an empty one while there is any. */
static XH_ALWAYS_INLINE void remember(const question *asked, uint64_t value)
{
    /* The way rides below the version, so that the least is found without a branch, which could not be guessed. */
    uint64_t least = UINT64_MAX;
    for (uint32_t way = 0; way < XH_D3D12_ANSWER_WAYS; way++)
        least = xh_min(least, (uint64_t)xh_load_u32(&asked->slots[way].version) * XH_D3D12_ANSWER_WAYS + way);
    xh_d3d12_answer *slot = &asked->slots[least % XH_D3D12_ANSWER_WAYS];
    const uint32_t version = (uint32_t)(least / XH_D3D12_ANSWER_WAYS);
    if (version % 2 != 0 || xh_compare_exchange_u32(&slot->version, version, version + 1) != version)
        return;
    for (size_t i = 0; i < XH_COUNT_OF(asked->key); i++)
        xh_store_u64(&slot->key[i], asked->key[i]);
    xh_store_u64(&slot->value, value);
    xh_store_u32(&slot->version, version + 2);
}

/* Asking the runtime. */

static XH_ALWAYS_INLINE D3D12_RESOURCE_ALLOCATION_INFO ask(const xh_d3d12_allocator *allocator,
                                                           const D3D12_RESOURCE_DESC *desc,
                                                           const xh_d3d12_resource_desc *native)
{
    D3D12_RESOURCE_ALLOCATION_INFO info = {0};
    if (native != NULL && native->castable_format_count != 0 && allocator->device12 != NULL) {
        const D3D12_RESOURCE_DESC1 newer = xh_d3d12_newer_desc(desc, native);
        allocator->device12->lpVtbl->GetResourceAllocationInfo3(
            allocator->device12, &info, 0, 1, &newer, &native->castable_format_count, &native->castable_formats, NULL);
    } else if (native != NULL && native->mip_region[0] != 0) {
        const D3D12_RESOURCE_DESC1 newer = xh_d3d12_newer_desc(desc, native);
        ID3D12Device8_GetResourceAllocationInfo2(allocator->device8, &info, 0, 1, &newer, NULL);
    } else {
        ID3D12Device_GetResourceAllocationInfo(allocator->device, &info, 0, 1, desc);
    }
    return info;
}

static bool is_usable(D3D12_RESOURCE_ALLOCATION_INFO info)
{
    return info.SizeInBytes != 0 && info.SizeInBytes <= UINT64_MAX >> VALUE_SIZE_SHIFT && info.Alignment != 0 &&
           xh_is_power_of_two_or_zero(info.Alignment);
}

static bool may_be_small(const xh_d3d12_allocator *allocator, const xh_request *request,
                         const D3D12_RESOURCE_DESC *desc)
{
    if (desc->Alignment != 0 || desc->Layout != D3D12_TEXTURE_LAYOUT_UNKNOWN || request->supply != NULL ||
        (desc->Flags & D3D12_RESOURCE_FLAG_ALLOW_CROSS_ADAPTER) != 0)
        return false;
    const bool kind_allows = desc->SampleDesc.Count > 1 ? allocator->capabilities.small_msaa_alignment
                                                        : (desc->Flags & XH_D3D12_TARGET_FLAGS) == 0;
    return kind_allows && xh_d3d12_is_small(desc);
}

static uint32_t small_alignment(const xh_texture_shape *shape)
{
    return shape->samples > 1 ? D3D12_SMALL_MSAA_RESOURCE_PLACEMENT_ALIGNMENT
                              : D3D12_SMALL_RESOURCE_PLACEMENT_ALIGNMENT;
}

/* The bytes of the top mip's first plane, which no runtime can do without; 0 for an unknown format. */
static uint64_t least_size(const xh_texture_shape *shape)
{
    const xh_format_info *format = xh_get_format_info((xh_format)shape->format);
    if (format == NULL)
        return 0;
    return (uint64_t)(shape->width / format->block_width) * (shape->height / format->block_height) *
           shape->depth_or_layers * format->block_bytes;
}

static xh_result refuse_size(uint64_t least)
{
    return XH_FAIL(XH_ERROR_TOO_LARGE,
                   "the texture needs at least %" PRIu64 " bytes, more than this device can give one resource", least);
}

static XH_NEVER_INLINE xh_result find_out(xh_d3d12_allocator *allocator, const xh_request *request, uint64_t *value)
{
    D3D12_RESOURCE_DESC desc;
    xh_d3d12_texture_desc(request, &desc);
    const xh_result result = xh_d3d12_check_texture(allocator, request, &desc);
    if (result != XH_OK)
        return result;
    /* vkd3d passes such a texture on to Vulkan unchecked, and some drivers then answer with a size that has wrapped. */
    const uint64_t least = least_size(&request->shape.texture);
    if (least > allocator->common.device.info.max_allocation_size)
        return refuse_size(least);
    D3D12_RESOURCE_ALLOCATION_INFO info = {0};
    bool is_small = may_be_small(allocator, request, &desc);
    if (is_small) {
        desc.Alignment = small_alignment(&request->shape.texture);
        info = ask(allocator, &desc, request->native);
        is_small = is_usable(info) && info.Alignment == desc.Alignment;
        desc.Alignment = 0;
    }
    if (!is_small)
        info = ask(allocator, &desc, request->native);
    if (!is_usable(info))
        return XH_FAIL(XH_ERROR_UNSUPPORTED_FORMAT,
                       "the runtime refuses DXGI format %d with this size, layout, alignment and flags 0x%X",
                       (int)desc.Format, (unsigned)desc.Flags);
    if (info.SizeInBytes < least)
        return refuse_size(least);
    *value = info.SizeInBytes << VALUE_SIZE_SHIFT | (is_small ? VALUE_SMALL : 0) | xh_highest_bit(info.Alignment);
    return XH_OK;
}

/* Preparing. `native` is the request's, apart so that the compiler can see where it is null. */

static XH_ALWAYS_INLINE uint32_t demanded_alignment(const xh_d3d12_resource_desc *native)
{
    return native != NULL ? (uint32_t)xh_d3d12_demanded_alignment(&native->resource) : 0;
}

/* A preference, so that a pool, an alias or XH_PLACEMENT_SUBALLOCATED still gets what it asks for. */
static XH_ALWAYS_INLINE void prefer_committed(const xh_d3d12_allocator *allocator, xh_request *request)
{
    const bool is_affected = xh_d3d12_needs(&allocator->common, XH_COMMIT_EVERYTHING) ||
                             request->shape.texture.dimension == XH_DIMENSION_2D ||
                             request->shape.texture.dimension == XH_DIMENSION_CUBE;
    if (is_affected && request->dedication == XH_DEDICATION_NONE)
        request->dedication = XH_DEDICATION_PREFERRED;
}

static XH_ALWAYS_INLINE xh_result prepare_texture(xh_d3d12_allocator *allocator, xh_request *request,
                                                  const xh_d3d12_resource_desc *native)
{
    xh_texture_shape *shape = &request->shape.texture;
    if (shape->native_format == DXGI_FORMAT_UNKNOWN)
        xh_d3d12_complete_texture(shape);
    request->backend_notes = demanded_alignment(native);
    const bool fits_key = native == NULL || (native->castable_format_count == 0 && native->mip_region[0] == 0 &&
                                             native->resource.SampleDesc.Quality == 0);
    const question asked =
        question_of(allocator, request, native != NULL ? native->resource.Layout : D3D12_TEXTURE_LAYOUT_UNKNOWN);
    uint64_t value = fits_key ? recall(&asked) : 0;
    if (XH_UNLIKELY(value == 0)) {
        const xh_result result = find_out(allocator, request, &value);
        if (result != XH_OK)
            return result;
        if (fits_key)
            remember(&asked, value);
    }
    request->backend_notes |= (value & VALUE_SMALL) != 0 ? small_alignment(shape) : 0;
    request->requirements = (xh_requirements){
        .size = value >> VALUE_SIZE_SHIFT,
        .alignment = UINT64_C(1) << (value & (VALUE_SMALL - 1)),
        .memory_types = allocator->types_by_heap_type[D3D12_HEAP_TYPE_DEFAULT],
        .contents = (shape->native_usage & XH_D3D12_TARGET_FLAGS) != 0 ? XH_CONTENTS_TARGETS : XH_CONTENTS_TEXTURES,
    };
    request->use = XH_GPU_USE_DIRECT;
    request->is_opaque = true;
    if (XH_UNLIKELY(xh_d3d12_needs(&allocator->common, XH_COMMIT_2D_TEXTURES | XH_COMMIT_EVERYTHING)))
        prefer_committed(allocator, request);
    return XH_OK;
}

static XH_ALWAYS_INLINE void prepare_buffer(const xh_d3d12_allocator *allocator, xh_request *request,
                                            const xh_d3d12_resource_desc *native)
{
    xh_buffer_shape *shape = &request->shape.buffer;
    xh_d3d12_complete_buffer(shape);
    const uint32_t demanded = demanded_alignment(native);
    const bool is_tight = allocator->capabilities.tight_alignment && demanded == 0 && request->supply == NULL &&
                          (shape->native_usage & D3D12_RESOURCE_FLAG_ALLOW_CROSS_ADAPTER) == 0;
    const uint64_t alignment = is_tight ? XH_D3D12_TIGHT_ALIGNMENT : D3D12_DEFAULT_RESOURCE_PLACEMENT_ALIGNMENT;
    request->backend_notes = is_tight ? XH_D3D12_NOTE_TIGHT : demanded;
    /* Either alignment covers the rounding in xh_d3d12_buffer_width. */
    request->requirements = (xh_requirements){
        .size = xh_align_up(shape->size + request->guard_bytes, alignment),
        .alignment = alignment,
        .memory_types = xh_d3d12_buffer_types(&allocator->common, shape->usage),
        .contents = XH_CONTENTS_BUFFERS,
    };
    request->use = xh_buffer_use(shape->usage);
    if (XH_UNLIKELY(xh_d3d12_needs(&allocator->common, XH_COMMIT_EVERYTHING)))
        prefer_committed(allocator, request);
}

/* What a native description adds. */

static xh_result check_features(const xh_d3d12_allocator *allocator, const xh_d3d12_resource_desc *native)
{
    if (native->initial_layout != 0 && !allocator->capabilities.enhanced_barriers)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "initial_layout needs enhanced barriers, which this device lacks");
    if (native->castable_format_count != 0 && !allocator->capabilities.castable_formats)
        return XH_FAIL(XH_ERROR_UNSUPPORTED,
                       "castable_formats needs relaxed casting and enhanced barriers, which this device lacks");
    if (native->mip_region[0] != 0 && allocator->device8 == NULL)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "mip_region needs ID3D12Device8, which this runtime lacks");
    return XH_OK;
}

static void apply_to_buffer(const xh_d3d12_allocator *allocator, const xh_d3d12_resource_desc *native,
                            xh_request *request)
{
    const uint32_t state = (uint32_t)native->initial_state;
    const bool gpu_writes = (native->resource.Flags & D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET) != 0;
    if (gpu_writes || (state & ~(uint32_t)D3D12_RESOURCE_STATE_GENERIC_READ) != 0)
        request->requirements.memory_types &= ~allocator->types_by_heap_type[D3D12_HEAP_TYPE_UPLOAD];
    if (gpu_writes || (state & ~(uint32_t)D3D12_RESOURCE_STATE_COPY_DEST) != 0)
        request->requirements.memory_types &= ~allocator->types_by_heap_type[D3D12_HEAP_TYPE_READBACK];
    const uint32_t copy_states = D3D12_RESOURCE_STATE_COPY_SOURCE | D3D12_RESOURCE_STATE_COPY_DEST;
    if (state != D3D12_RESOURCE_STATE_GENERIC_READ && (state & ~copy_states) != 0)
        request->use = XH_GPU_USE_DIRECT;
}

static void apply_to_texture(const xh_d3d12_allocator *allocator, const xh_d3d12_resource_desc *native,
                             xh_request *request)
{
    /* The runtime's size is that of a texture in a DEFAULT heap, and before ID3D12Device12 of one that is not cast. */
    const bool cpu_reaches =
        native->heap_type == D3D12_HEAP_TYPE_CUSTOM || native->heap_type == XH_D3D12_HEAP_TYPE_GPU_UPLOAD;
    if (cpu_reaches)
        request->requirements.memory_types = allocator->types_by_heap_type[native->heap_type];
    if (cpu_reaches || (native->castable_format_count != 0 && allocator->device12 == NULL))
        request->dedication = XH_DEDICATION_REQUIRED;
}

static XH_ALWAYS_INLINE xh_result apply_heap(const xh_d3d12_resource_desc *native, uint32_t named_types,
                                             xh_request *request)
{
    request->requirements.memory_types &= named_types;
    if (XH_UNLIKELY(request->requirements.memory_types == 0))
        return XH_FAIL(XH_ERROR_CONFLICT, "heap_type UPLOAD takes only buffers that the GPU never writes, and READBACK "
                                          "only those that it copies to: see resource.Flags and initial_state");
    if ((native->heap_flags & ~XH_D3D12_CLASS_FLAGS) != 0)
        request->dedication = XH_DEDICATION_REQUIRED;
    return XH_OK;
}

/* The four ways stay apart, so that none saves the registers that another needs. */

static XH_NEVER_INLINE xh_result prepare_native_buffer(const xh_d3d12_allocator *allocator, xh_request *request,
                                                       const xh_d3d12_resource_desc *native)
{
    uint32_t named_types = 0;
    const xh_result result = xh_d3d12_types_of(allocator, native->heap_type, "heap_type", &named_types);
    if (result != XH_OK)
        return result;
    prepare_buffer(allocator, request, native);
    apply_to_buffer(allocator, native, request);
    return apply_heap(native, named_types, request);
}

static XH_NEVER_INLINE xh_result prepare_native_texture(xh_d3d12_allocator *allocator, xh_request *request,
                                                        const xh_d3d12_resource_desc *native)
{
    uint32_t named_types = 0;
    xh_result result = xh_d3d12_types_of(allocator, native->heap_type, "heap_type", &named_types);
    if (result == XH_OK)
        result = check_features(allocator, native);
    if (result == XH_OK)
        result = prepare_texture(allocator, request, native);
    if (result != XH_OK)
        return result;
    apply_to_texture(allocator, native, request);
    return apply_heap(native, named_types, request);
}

static XH_NEVER_INLINE xh_result prepare_portable_texture(xh_d3d12_allocator *allocator, xh_request *request)
{
    return prepare_texture(allocator, request, NULL);
}

xh_result xh_d3d12_prepare(xh_allocator *allocator, xh_request *request)
{
    const xh_d3d12_resource_desc *native = request->native;
    if (request->kind == XH_KIND_TEXTURE)
        return native != NULL ? prepare_native_texture(xh_d3d12(allocator), request, native)
                              : prepare_portable_texture(xh_d3d12(allocator), request);
    if (native != NULL)
        return prepare_native_buffer(xh_d3d12(allocator), request, native);
    /* Even a tight buffer is aligned enough for ray tracing. */
    prepare_buffer(xh_d3d12(allocator), request, NULL);
    const xh_buffer_usage usage = request->shape.buffer.usage;
    return XH_LIKELY(usage <= XH_PLAIN_BUFFER_USAGE) ? XH_OK : xh_check_buffer_usage(&allocator->device, usage);
}
