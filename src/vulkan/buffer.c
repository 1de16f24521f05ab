/* Buffers, from a portable shape or a native create info. */
#include "vulkan/buffer.h"

#include <string.h>

#include "common/allocation/create.h"
#include "common/allocation/describe.h"
#include "vulkan/features.h"
#include "vulkan/resource.h"

#define TRANSFER_USAGE (VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT)

/* Acceleration structures and micromaps, which a plain copy of their bytes does not move. */
#define UNCOPYABLE_USAGE (0x100000U | 0x1000000U)
/* The second is VK_BUFFER_CREATE_DESCRIPTOR_BUFFER_CAPTURE_REPLAY_BIT_EXT, which older headers lack. */
#define CAPTURE_REPLAY_FLAGS (VK_BUFFER_CREATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT | 0x20U)
#define USAGE_OF_1_0 0x1FFU
#define MAX_PREDICTED_SIZE (256 * XH_KIB)

/* VkBufferUsageFlags2CreateInfo, which older headers lack. Its usage replaces that of the create info. */
#define STRUCTURE_TYPE_WIDE_USAGE ((VkStructureType)1000470006)
typedef struct wide_usage_info {
    VkStructureType type;
    const void *next;
    uint64_t usage;
} wide_usage_info;

#define USAGE_TABLE(ROW)                                                                                               \
    ROW(COPY_SOURCE, TRANSFER_SRC)                                                                                     \
    ROW(COPY_DESTINATION, TRANSFER_DST)                                                                                \
    ROW(VERTEX, VERTEX_BUFFER)                                                                                         \
    ROW(INDEX, INDEX_BUFFER)                                                                                           \
    ROW(UNIFORM, UNIFORM_BUFFER)                                                                                       \
    ROW(STORAGE, STORAGE_BUFFER)                                                                                       \
    ROW(INDIRECT, INDIRECT_BUFFER)                                                                                     \
    ROW(TEXEL, UNIFORM_TEXEL_BUFFER)                                                                                   \
    ROW(ADDRESS, SHADER_DEVICE_ADDRESS)

/* One way only: a native buffer with these needs nothing of crossheap's, not even that it knows the extension. */
#define ADDRESSED_USAGE_TABLE(ROW)                                                                                     \
    ROW(BUILD_INPUT, ACCELERATION_STRUCTURE_BUILD_INPUT_READ_ONLY_BIT_KHR)                                             \
    ROW(SHADER_TABLE, SHADER_BINDING_TABLE_BIT_KHR)                                                                    \
    ROW(DESCRIPTORS, RESOURCE_DESCRIPTOR_BUFFER_BIT_EXT)                                                               \
    ROW(SAMPLER_DESCRIPTORS, SAMPLER_DESCRIPTOR_BUFFER_BIT_EXT)

#define TO_EXTENSION(portable, native) | ((usage & XH_BUFFER_##portable) != 0 ? VK_BUFFER_USAGE_##native : 0U)
#define TO_NATIVE(portable, native) | ((usage & XH_BUFFER_##portable) != 0 ? VK_BUFFER_USAGE_##native##_BIT : 0U)
#define TO_PORTABLE(portable, native) | ((usage & VK_BUFFER_USAGE_##native##_BIT) != 0 ? XH_BUFFER_##portable : 0U)

static VkBufferUsageFlags native_usage(xh_buffer_usage usage)
{
    const xh_buffer_usage storage_texel = XH_BUFFER_STORAGE | XH_BUFFER_TEXEL;
    const VkBufferUsageFlags extra =
        (usage & storage_texel) == storage_texel ? VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT : 0U;
    return TRANSFER_USAGE | extra USAGE_TABLE(TO_NATIVE) ADDRESSED_USAGE_TABLE(TO_EXTENSION);
}

static XH_ALWAYS_INLINE xh_buffer_usage portable_usage(VkBufferUsageFlags usage)
{
    const xh_buffer_usage extra =
        (usage & VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT) != 0 ? XH_BUFFER_STORAGE | XH_BUFFER_TEXEL : 0U;
    return extra USAGE_TABLE(TO_PORTABLE);
}

static XH_ALWAYS_INLINE uint64_t effective_usage(const VkBufferCreateInfo *info)
{
    const void *found = info->pNext != NULL ? xh_vk_find_in_chain(info->pNext, STRUCTURE_TYPE_WIDE_USAGE) : NULL;
    if (found == NULL)
        return info->usage;
    wide_usage_info wide;
    memcpy(&wide, found, sizeof wide);
    return wide.usage;
}

static XH_ALWAYS_INLINE xh_result describe(const void *native, xh_request *request)
{
    const VkBufferCreateInfo *info = native;
    if (info == NULL)
        return XH_FAIL_NULL("info");
    if (info->sType != VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO)
        return XH_FAIL_UNKNOWN("info.sType", info->sType);
    if ((info->flags & VK_BUFFER_CREATE_SPARSE_BINDING_BIT) != 0)
        return XH_FAIL(XH_ERROR_CONFLICT,
                       "info.flags makes a sparse buffer, whose memory comes from xh_allocate_pages");
    if ((info->flags & CAPTURE_REPLAY_FLAGS) != 0)
        return XH_FAIL(XH_ERROR_UNSUPPORTED, "info.flags asks for capture and replay, which needs memory allocated "
                                             "with VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_CAPTURE_REPLAY_BIT");
    const uint64_t usage = effective_usage(info);
    if (usage == 0)
        return XH_FAIL(XH_ERROR_INVALID_ARGUMENT, "info.usage is 0");
    request->native = info;
    request->is_irregular = info->pNext != NULL || info->flags != 0 || info->sharingMode != VK_SHARING_MODE_EXCLUSIVE ||
                            (usage & UNCOPYABLE_USAGE) != 0;
    /* Most buffers have only the bits of Vulkan 1.0, and for those the compiler drops half of the table. */
    const xh_buffer_usage portable =
        usage <= USAGE_OF_1_0 ? portable_usage(usage & USAGE_OF_1_0) : portable_usage((uint32_t)usage);
    request->shape.buffer = (xh_buffer_shape){info->size, portable, (uint32_t)usage};
    return xh_check_size("info.size", info->size);
}

/* In place: a copy would load in large pieces what was just stored in small ones, which stalls. */
static XH_ALWAYS_INLINE void fill_buffer_info(const xh_buffer_shape *shape, VkBufferCreateInfo *info)
{
    memset(info, 0, sizeof *info);
    info->sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO;
    info->size = shape->size;
    info->usage = shape->native_usage;
}

VkBufferCreateInfo xh_vk_buffer_info(xh_buffer_shape *shape)
{
    if (shape->native_usage == 0)
        shape->native_usage = native_usage(shape->usage);
    VkBufferCreateInfo info;
    fill_buffer_info(shape, &info);
    return info;
}

/* A plain buffer's alignment and memory types follow from its usage, it never requires dedication, and with
 * maintenance4 it needs no more than its aligned size. So the driver is asked once for each usage, unless the buffer is
 * large enough for a wish for dedication to matter. An entry packs the types, the usage and the alignment's logarithm.
 */
static XH_ALWAYS_INLINE void find_requirements(xh_vk_allocator *allocator, const VkBufferCreateInfo *info,
                                               xh_request *request)
{
    enum {
        ALIGNMENT_BITS = 6,
        USAGE_BITS = 26
    };
    const bool is_predictable = request->may_estimate && allocator->features.maintenance4 && !request->is_irregular &&
                                info->size <= MAX_PREDICTED_SIZE && info->usage >> USAGE_BITS == 0;
    xh_atomic_u64 *slot =
        &allocator->buffer_requirements[(info->usage * 0x9E3779B1U >> 24) % XH_VK_BUFFER_REQUIREMENTS_CACHE];
    const uint64_t entry = xh_load_u64(slot);
    xh_requirements *requirements = &request->requirements;
    requirements->contents = XH_CONTENTS_BUFFERS;
    if (is_predictable && (uint32_t)entry >> ALIGNMENT_BITS == info->usage) {
        requirements->alignment = UINT64_C(1) << (entry % (1U << ALIGNMENT_BITS));
        requirements->size = xh_align_up(info->size, requirements->alignment);
        requirements->memory_types = (uint32_t)(entry >> 32);
        return;
    }
    xh_vk_query_requirements(allocator, XH_KIND_BUFFER, request->resource, request);
    if (is_predictable && entry == 0 && request->dedication == XH_DEDICATION_NONE)
        xh_store_u64(slot, (uint64_t)requirements->memory_types << 32 | info->usage << ALIGNMENT_BITS |
                               xh_lowest_bit(requirements->alignment));
}

static XH_ALWAYS_INLINE xh_result prepare(xh_vk_allocator *allocator, xh_request *request)
{
    xh_buffer_shape *shape = &request->shape.buffer;
    const VkBufferCreateInfo *info = request->native;
    VkBufferCreateInfo translated;
    if (info == NULL) {
        if (shape->native_usage == 0)
            shape->native_usage = allocator->native_buffer_usages[shape->usage & XH_PLAIN_BUFFER_USAGE];
        fill_buffer_info(shape, &translated);
        info = &translated;
        request->use = xh_buffer_use(shape->usage);
    } else {
        /* Portable shapes get both transfer bits, so those tell nothing here either. */
        request->use = (effective_usage(info) & ~(uint64_t)TRANSFER_USAGE) != 0 ? XH_GPU_USE_DIRECT : XH_GPU_USE_COPIES;
        request->required = (info->flags & VK_BUFFER_CREATE_PROTECTED_BIT) != 0 ? XH_MEMORY_PROTECTED : 0U;
    }
    if (info->size > allocator->max_buffer_size)
        return XH_FAIL(XH_ERROR_TOO_LARGE, "buffer.size is %" PRIu64 ", and the device's largest buffer %" PRIu64,
                       info->size, allocator->max_buffer_size);
    if ((shape->usage & XH_BUFFER_ADDRESS) != 0 && !allocator->features.buffer_device_address)
        return XH_FAIL(XH_ERROR_UNSUPPORTED,
                       "buffer.usage asks for an address, but device_create_info has not enabled bufferDeviceAddress");
    if (request->resource == 0) {
        VkBuffer buffer = VK_NULL_HANDLE;
        const VkResult result = allocator->vk.CreateBuffer(allocator->device, info, allocator->callbacks, &buffer);
        if (result != VK_SUCCESS)
            return xh_vk_fail(result, "vkCreateBuffer");
        request->resource = XH_VK_INTEGER(buffer);
    }
    find_requirements(allocator, info, request);
    return XH_OK;
}

xh_result xh_vk_describe_buffer(const VkBufferCreateInfo *info, xh_request *request)
{
    xh_clear_request(request, XH_KIND_BUFFER);
    return describe(info, request);
}

/* The driver's own alignment need not cover what these uses demand of an address. */
static XH_NEVER_INLINE xh_result prepare_addressed(xh_vk_allocator *allocator, xh_request *request)
{
    const xh_device_traits *device = &allocator->common.device;
    xh_buffer_shape *shape = &request->shape.buffer;
    xh_result result = xh_check_buffer_usage(device, shape->usage);
    shape->native_usage = native_usage(shape->usage);
    if (result == XH_OK)
        result = prepare(allocator, request);
    request->requirements.alignment = xh_max(request->requirements.alignment, xh_usage_alignment(device, shape->usage));
    return result;
}

xh_result xh_vk_prepare_buffer(xh_vk_allocator *allocator, xh_request *request)
{
    return XH_LIKELY(request->shape.buffer.usage <= XH_PLAIN_BUFFER_USAGE) ? prepare(allocator, request)
                                                                           : prepare_addressed(allocator, request);
}

xh_result xh_vk_create_buffer(xh_allocator *allocator, const VkBufferCreateInfo *info, const xh_allocation_desc *desc,
                              xh_allocation **allocation)
{
    xh_request request;
    xh_clear_request(&request, XH_KIND_BUFFER);
    xh_result result = xh_begin_native_call(allocator, XH_API_VULKAN, allocation);
    if (result == XH_OK)
        result = describe(info, &request);
    return result == XH_OK ? xh_create(allocator, &request, desc, allocation) : result;
}

uint64_t xh_vk_gpu_address(xh_allocator *allocator, uint64_t buffer, xh_buffer_usage usage)
{
    const xh_vk_allocator *self = xh_vk(allocator);
    const VkBufferDeviceAddressInfo info = {VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, NULL,
                                            XH_VK_HANDLE(VkBuffer, buffer)};
    if ((usage & XH_BUFFER_ADDRESS) == 0)
        return 0;
    if (self->vk.GetBufferDeviceAddress != NULL)
        return self->vk.GetBufferDeviceAddress(self->device, &info);
    xh_set_error("desc.functions had no vkGetBufferDeviceAddress");
    return 0;
}
