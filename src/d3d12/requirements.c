/* The size, alignment and memory types of a resource. Those of a buffer follow from its width. For a texture the
 * runtime is asked, up to twice, and its answers are kept. */
#include "d3d12/device.h"

#include "common/arithmetic.h"
#include "common/describe.h"

/* The cache. Each slot is a sequence lock: a reader takes no lock, and discards what it read if the version moved. */

#define WAYS 4
#define VALUE_SIZE_SHIFT 8 /* a value is the size, then a bit for the small alignment, then the alignment's log2 */
#define VALUE_SMALL 0x40U

typedef struct question {
    uint64_t key[3];
    uint64_t hash;
} question;

/* The shape's portable format is part of the key, since it decides which checks the description passed. */
static question question_of(const xh_request *request, const D3D12_RESOURCE_DESC *desc)
{
    const xh_texture_shape *shape = &request->shape.texture;
    question asked = {.key = {
                          shape->width | (uint64_t)shape->height << 32,
                          shape->native_format | (uint64_t)shape->native_usage << 32,
                          shape->depth_or_layers | (uint64_t)shape->mips << 16 | (uint64_t)shape->samples << 24 |
                              (uint64_t)shape->format << 32 | (uint64_t)desc->Dimension << 40 |
                              (uint64_t)desc->Layout << 44 | (uint64_t)(request->supply != NULL) << 47 |
                              (desc->Alignment / D3D12_SMALL_RESOURCE_PLACEMENT_ALIGNMENT) << 48,
                      }};
    for (size_t i = 0; i < XH_COUNT_OF(asked.key); i++) {
        asked.hash = (asked.hash ^ asked.key[i]) * UINT64_C(0x9E3779B97F4A7C15);
        asked.hash ^= asked.hash >> 32;
    }
    return asked;
}

static xh_d3d12_answer *slot_of(xh_d3d12_allocator *allocator, const question *asked, uint32_t way)
{
    return &allocator->answers[(asked->hash + way) % XH_D3D12_ANSWER_COUNT];
}

/* 0 if it is not there. */
static uint64_t recall(xh_d3d12_allocator *allocator, const question *asked)
{
    for (uint32_t way = 0; way < WAYS; way++) {
        const xh_d3d12_answer *slot = slot_of(allocator, asked, way);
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
static void remember(xh_d3d12_allocator *allocator, const question *asked, uint64_t value)
{
    xh_d3d12_answer *slot = slot_of(allocator, asked, 0);
    for (uint32_t way = 1; way < WAYS; way++) {
        xh_d3d12_answer *other = slot_of(allocator, asked, way);
        if (xh_load_u32(&other->version) < xh_load_u32(&slot->version))
            slot = other;
    }
    const uint32_t version = xh_load_u32(&slot->version);
    if (version % 2 != 0 || xh_compare_exchange_u32(&slot->version, version, version + 1) != version)
        return;
    for (size_t i = 0; i < XH_COUNT_OF(asked->key); i++)
        xh_store_u64(&slot->key[i], asked->key[i]);
    xh_store_u64(&slot->value, value);
    xh_store_u32(&slot->version, version + 2);
}

/* Asking the runtime. */

static D3D12_RESOURCE_ALLOCATION_INFO ask(const xh_d3d12_allocator *allocator, const D3D12_RESOURCE_DESC *desc,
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

static XH_NEVER_INLINE xh_result find_out(xh_d3d12_allocator *allocator, xh_request *request,
                                          const D3D12_RESOURCE_DESC *desc, uint64_t *value)
{
    const xh_result result = xh_d3d12_check_texture(allocator, request, desc);
    if (result != XH_OK)
        return result;
    D3D12_RESOURCE_ALLOCATION_INFO info = {0};
    bool is_small = may_be_small(allocator, request, desc);
    if (is_small) {
        request->backend_notes = XH_D3D12_NOTE_SMALL;
        D3D12_RESOURCE_DESC smaller;
        xh_d3d12_request_desc(request, &smaller);
        info = ask(allocator, &smaller, request->native);
        is_small = is_usable(info) && info.Alignment == smaller.Alignment;
    }
    if (!is_small)
        info = ask(allocator, desc, request->native);
    if (!is_usable(info))
        return XH_FAIL(XH_ERROR_UNSUPPORTED_FORMAT,
                       "the runtime refuses DXGI format %d with this size, layout, alignment and flags 0x%X",
                       (int)desc->Format, (unsigned)desc->Flags);
    *value = info.SizeInBytes << VALUE_SIZE_SHIFT | (is_small ? VALUE_SMALL : 0) | xh_highest_bit(info.Alignment);
    return XH_OK;
}

static xh_result prepare_texture(xh_d3d12_allocator *allocator, xh_request *request)
{
    const xh_d3d12_resource_desc *native = request->native;
    D3D12_RESOURCE_DESC desc;
    xh_d3d12_request_desc(request, &desc);
    const bool fits_key = native == NULL || (native->castable_format_count == 0 && native->mip_region[0] == 0 &&
                                             desc.SampleDesc.Quality == 0);
    const question asked = question_of(request, &desc);
    uint64_t value = fits_key ? recall(allocator, &asked) : 0;
    if (XH_UNLIKELY(value == 0)) {
        const xh_result result = find_out(allocator, request, &desc, &value);
        if (result != XH_OK)
            return result;
        if (fits_key)
            remember(allocator, &asked, value);
    }
    request->backend_notes = (value & VALUE_SMALL) != 0 ? XH_D3D12_NOTE_SMALL : 0;
    request->needs = (xh_requirements){
        .size = value >> VALUE_SIZE_SHIFT,
        .alignment = UINT64_C(1) << (value & (VALUE_SMALL - 1)),
        .memory_types = allocator->types_by_heap_type[D3D12_HEAP_TYPE_DEFAULT],
        .contents = (desc.Flags & XH_D3D12_TARGET_FLAGS) != 0 ? XH_CONTENTS_TARGETS : XH_CONTENTS_TEXTURES,
    };
    request->use = XH_GPU_USE_DIRECT;
    request->is_opaque = true;
    return XH_OK;
}

static void prepare_buffer(const xh_d3d12_allocator *allocator, xh_request *request)
{
    D3D12_RESOURCE_DESC desc;
    xh_d3d12_request_desc(request, &desc);
    const xh_buffer_usage usage = request->shape.buffer.usage;
    const bool is_tight = allocator->capabilities.tight_alignment && desc.Alignment == 0 && request->supply == NULL &&
                          (desc.Flags & D3D12_RESOURCE_FLAG_ALLOW_CROSS_ADAPTER) == 0;
    const uint64_t alignment = is_tight ? XH_D3D12_TIGHT_ALIGNMENT : D3D12_DEFAULT_RESOURCE_PLACEMENT_ALIGNMENT;
    request->backend_notes = is_tight ? XH_D3D12_NOTE_TIGHT : 0;
    request->needs = (xh_requirements){
        .size = xh_align_up(desc.Width, alignment),
        .alignment = alignment,
        .memory_types = xh_d3d12_buffer_types(&allocator->common, usage),
        .contents = XH_CONTENTS_BUFFERS,
    };
    request->use = xh_buffer_use(usage);
}

/* What a native description adds. */

static xh_result check_features(const xh_d3d12_allocator *allocator, const xh_d3d12_resource_desc *native)
{
    if (native->initial_layout != 0 && !allocator->capabilities.enhanced_barriers)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "initial_layout needs enhanced barriers, which this device lacks");
    if (native->castable_format_count != 0 && !allocator->capabilities.castable_formats)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "castable_formats needs relaxed casting, which this device lacks");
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
        request->needs.memory_types &= ~allocator->types_by_heap_type[D3D12_HEAP_TYPE_UPLOAD];
    if (gpu_writes || (state & ~(uint32_t)D3D12_RESOURCE_STATE_COPY_DEST) != 0)
        request->needs.memory_types &= ~allocator->types_by_heap_type[D3D12_HEAP_TYPE_READBACK];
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
        request->needs.memory_types = allocator->types_by_heap_type[native->heap_type];
    if (cpu_reaches || (native->castable_format_count != 0 && allocator->device12 == NULL))
        request->dedication = XH_DEDICATION_REQUIRED;
}

static xh_result prepare_native(xh_d3d12_allocator *allocator, xh_request *request)
{
    const xh_d3d12_resource_desc *native = request->native;
    uint32_t named_types = 0;
    xh_result result = xh_d3d12_types_of(allocator, native->heap_type, "heap_type", &named_types);
    if (result != XH_OK)
        return result;
    if (request->kind == XH_KIND_BUFFER) {
        prepare_buffer(allocator, request);
        apply_to_buffer(allocator, native, request);
    } else {
        result = check_features(allocator, native);
        if (result == XH_OK)
            result = prepare_texture(allocator, request);
        if (result != XH_OK)
            return result;
        apply_to_texture(allocator, native, request);
    }
    request->needs.memory_types &= named_types;
    if (request->needs.memory_types == 0)
        return XH_FAIL(XH_ERROR_CONFLICT, "heap_type UPLOAD takes only buffers that the GPU never writes, and READBACK "
                                          "only those that it copies to: see resource.Flags and initial_state");
    if ((native->heap_flags & ~XH_D3D12_CLASS_FLAGS) != 0)
        request->dedication = XH_DEDICATION_REQUIRED;
    return XH_OK;
}

xh_result xh_d3d12_prepare(xh_allocator *allocator, xh_request *request)
{
    request->backend_notes = 0;
    if (request->native != NULL)
        return prepare_native(xh_d3d12(allocator), request);
    if (request->kind == XH_KIND_TEXTURE)
        return prepare_texture(xh_d3d12(allocator), request);
    prepare_buffer(xh_d3d12(allocator), request);
    return XH_OK;
}
