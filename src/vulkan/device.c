/* Creating the Vulkan allocator: its entry points, and the device as data. */
#include "vulkan/device.h"

#include <stdio.h>

#include "common/allocation/allocator.h"
#include "common/allocation/describe.h"
#include "common/util/version.h"
#include "vulkan/buffer.h"
#include "vulkan/features.h"
#include "vulkan/format.h"
#include "vulkan/loader.h"
#include "vulkan/memory.h"
#include "vulkan/resource.h"
#include "vulkan/share.h"

/* VK_MEMORY_HEAP_TILE_MEMORY_BIT_QCOM, which older headers lack. Its contents do not outlast a submission. */
#define TILE_MEMORY_HEAP 0x8U
#define KNOWN_PROPERTIES 0xFFU

_Static_assert((int)XH_MEMORY_DEVICE_LOCAL == VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT &&
                   (int)XH_MEMORY_HOST_CACHED == VK_MEMORY_PROPERTY_HOST_CACHED_BIT &&
                   (int)XH_MEMORY_DEVICE_UNCACHED == VK_MEMORY_PROPERTY_DEVICE_UNCACHED_BIT_AMD,
               "the known properties have Vulkan's values");
_Static_assert(XH_MAX_HEAPS == VK_MAX_MEMORY_HEAPS && XH_MAX_MEMORY_TYPES == VK_MAX_MEMORY_TYPES,
               "the tables have Vulkan's sizes");

xh_result xh_vk_fail(VkResult result, const char *call)
{
    switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY:
        return XH_FAIL(XH_ERROR_OUT_OF_HOST_MEMORY, "%s gave VK_ERROR_OUT_OF_HOST_MEMORY", call);
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
        return XH_FAIL(XH_ERROR_OUT_OF_DEVICE_MEMORY, "%s gave VK_ERROR_OUT_OF_DEVICE_MEMORY", call);
    case VK_ERROR_MEMORY_MAP_FAILED: /* a smaller block, or another heap, may still fit the address space */
        return XH_FAIL(XH_ERROR_OUT_OF_DEVICE_MEMORY, "%s gave VK_ERROR_MEMORY_MAP_FAILED", call);
    case VK_ERROR_TOO_MANY_OBJECTS:
        return XH_FAIL(XH_ERROR_TOO_MANY_OBJECTS, "%s gave VK_ERROR_TOO_MANY_OBJECTS", call);
    case VK_ERROR_DEVICE_LOST:
        return XH_FAIL(XH_ERROR_DEVICE_LOST, "%s gave VK_ERROR_DEVICE_LOST", call);
    case VK_ERROR_FORMAT_NOT_SUPPORTED:
        return XH_FAIL(XH_ERROR_UNSUPPORTED_FORMAT, "%s gave VK_ERROR_FORMAT_NOT_SUPPORTED", call);
    case VK_ERROR_INVALID_EXTERNAL_HANDLE:
        return XH_FAIL(XH_ERROR_INVALID_HANDLE, "%s gave VK_ERROR_INVALID_EXTERNAL_HANDLE", call);
    case VK_ERROR_INVALID_DRM_FORMAT_MODIFIER_PLANE_LAYOUT_EXT:
        return XH_FAIL(XH_ERROR_UNSUPPORTED_FORMAT, "%s refused the offsets and pitches of the dma-buf's planes", call);
    case VK_TIMEOUT:
        return XH_FAIL(XH_ERROR_TIMEOUT, "%s gave VK_TIMEOUT", call);
    default:
        return XH_FAIL(XH_ERROR_DRIVER, "%s gave VkResult %d", call, (int)result);
    }
}

static void read_limits(xh_vk_allocator *allocator)
{
    const bool has_buffer_limit = allocator->api_version >= VK_API_VERSION_1_3 || allocator->features.maintenance4;
    VkPhysicalDeviceMaintenance4Properties buffers = {.sType =
                                                          VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_PROPERTIES};
    VkPhysicalDeviceMaintenance3Properties memory = {.sType =
                                                         VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES,
                                                     .pNext = has_buffer_limit ? &buffers : NULL};
    allocator->identity =
        (VkPhysicalDeviceIDProperties){.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES, .pNext = &memory};
    VkPhysicalDeviceProperties2 properties = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                              .pNext = &allocator->identity};
    if (allocator->vk.GetPhysicalDeviceProperties2 != NULL)
        allocator->vk.GetPhysicalDeviceProperties2(allocator->physical_device, &properties);
    else
        allocator->vk.GetPhysicalDeviceProperties(allocator->physical_device, &properties.properties);
    allocator->identity.pNext = NULL;
    allocator->limits = properties.properties.limits;

    xh_device_info *info = &allocator->common.device.info;
    (void)snprintf(info->name, sizeof info->name, "%s", properties.properties.deviceName);
    info->max_allocation_size = memory.maxMemoryAllocationSize != 0 ? memory.maxMemoryAllocationSize : UINT64_MAX;
    info->max_memory_objects = allocator->limits.maxMemoryAllocationCount;
    allocator->max_buffer_size =
        xh_min(info->max_allocation_size, buffers.maxBufferSize != 0 ? buffers.maxBufferSize : UINT64_MAX);
}

static void read_memory_types(xh_vk_allocator *allocator)
{
    VkPhysicalDeviceMemoryProperties2 properties = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MEMORY_PROPERTIES_2};
    if (allocator->vk.GetPhysicalDeviceMemoryProperties2 != NULL)
        allocator->vk.GetPhysicalDeviceMemoryProperties2(allocator->physical_device, &properties);
    else
        allocator->vk.GetPhysicalDeviceMemoryProperties(allocator->physical_device, &properties.memoryProperties);
    const VkPhysicalDeviceMemoryProperties *memory = &properties.memoryProperties;
    xh_device_traits *device = &allocator->common.device;
    const VkMemoryPropertyFlags forbidden =
        (allocator->features.protected_memory ? 0U : VK_MEMORY_PROPERTY_PROTECTED_BIT) |
        (allocator->features.device_coherent_memory ? 0U : VK_MEMORY_PROPERTY_DEVICE_COHERENT_BIT_AMD);
    device->info.heap_count = memory->memoryHeapCount;
    device->info.memory_type_count = memory->memoryTypeCount;
    for (uint32_t i = 0; i < memory->memoryHeapCount; i++) {
        const VkMemoryHeap *heap = &memory->memoryHeaps[i];
        device->info.heaps[i] = (xh_heap_info){heap->size, (heap->flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0};
    }
    for (uint32_t i = 0; i < memory->memoryTypeCount; i++) {
        const VkMemoryType *type = &memory->memoryTypes[i];
        const bool is_exotic = (type->propertyFlags & ~KNOWN_PROPERTIES) != 0 ||
                               (memory->memoryHeaps[type->heapIndex].flags & TILE_MEMORY_HEAP) != 0;
        device->info.memory_types[i].heap = type->heapIndex;
        device->info.memory_types[i].properties =
            (type->propertyFlags & KNOWN_PROPERTIES) | (is_exotic ? XH_MEMORY_EXOTIC : 0U);
        device->usable_types |= (type->propertyFlags & forbidden) == 0 ? 1U << i : 0U;
    }
    for (uint32_t contents = 0; contents < XH_CONTENTS_COUNT; contents++)
        device->types_by_contents[contents] = UINT32_MAX;
}

static void read_properties(const xh_vk_allocator *allocator, void *structure)
{
    VkPhysicalDeviceProperties2 properties = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2,
                                              .pNext = structure};
    allocator->vk.GetPhysicalDeviceProperties2(allocator->physical_device, &properties);
}

static void describe_addressed_uses(xh_vk_allocator *allocator)
{
    xh_device_traits *device = &allocator->common.device;
    if (allocator->features.acceleration_structure) {
        VkPhysicalDeviceAccelerationStructurePropertiesKHR builds = {
            .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ACCELERATION_STRUCTURE_PROPERTIES_KHR};
        read_properties(allocator, &builds);
        device->slice_usage |= XH_BUFFER_BUILD_INPUT | XH_BUFFER_SCRATCH;
        device->scratch_alignment = builds.minAccelerationStructureScratchOffsetAlignment;
    }
    if (allocator->features.ray_tracing_pipeline) {
        VkPhysicalDeviceRayTracingPipelinePropertiesKHR tables = {
            .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_PROPERTIES_KHR};
        read_properties(allocator, &tables);
        device->slice_usage |= XH_BUFFER_SHADER_TABLE;
        device->shader_table_alignment = tables.shaderGroupBaseAlignment;
    }
    if (allocator->features.descriptor_buffer) {
        VkPhysicalDeviceDescriptorBufferPropertiesEXT descriptors = {
            .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DESCRIPTOR_BUFFER_PROPERTIES_EXT};
        read_properties(allocator, &descriptors);
        device->slice_usage |= XH_DESCRIPTOR_USAGE;
        device->descriptor_alignment = descriptors.descriptorBufferOffsetAlignment;
    }
}

static void describe_device(xh_vk_allocator *allocator)
{
    read_limits(allocator);
    read_memory_types(allocator);
    const xh_vk_features *features = &allocator->features;
    const VkPhysicalDeviceLimits *limits = &allocator->limits;
    xh_device_traits *device = &allocator->common.device;
    device->info.api = XH_API_VULKAN;
    device->info.has_budget = features->memory_budget;
    device->info.has_priority = features->memory_priority;
    device->info.has_repriority = features->pageable_memory;
    device->info.has_addresses = features->buffer_device_address;
    device->has_object_names = allocator->vk.SetDebugUtilsObjectNameEXT != NULL;
    device->neighbour_granularity = xh_max(limits->bufferImageGranularity, 1);
    device->atom_size = xh_max(limits->nonCoherentAtomSize, 1);
    device->default_alignment = 1;
    device->max_alignment = XH_MAX_SIZE; /* offset 0 meets any */
    device->block_granularity = 1;
    device->slice_usage = XH_PLAIN_BUFFER_USAGE & ~(features->buffer_device_address ? 0U : XH_BUFFER_ADDRESS);
    device->uniform_alignment = xh_max(limits->minUniformBufferOffsetAlignment, 1);
    device->storage_alignment = xh_max(limits->minStorageBufferOffsetAlignment, 1);
    device->texel_alignment = xh_max(limits->minTexelBufferOffsetAlignment, 1);
    if (features->buffer_device_address && allocator->vk.GetPhysicalDeviceProperties2 != NULL)
        describe_addressed_uses(allocator);
}

/* The types of a buffer depend on its usage alone, so one small buffer answers for all that are behind each group of
 * slices. */
static xh_result probe_slices(xh_vk_allocator *allocator)
{
    static const xh_buffer_usage left_out[] = {XH_DESCRIPTOR_USAGE, XH_BUFFER_SAMPLER_DESCRIPTORS, 0};
    const xh_buffer_usage usage = allocator->common.device.slice_usage;
    xh_result result = XH_OK;
    for (size_t i = 0; result == XH_OK && i < ((usage & XH_DESCRIPTOR_USAGE) != 0 ? XH_COUNT_OF(left_out) : 1); i++) {
        xh_request request = {.kind = XH_KIND_BUFFER, .shape.buffer = {.size = 1, .usage = usage & ~left_out[i]}};
        result = xh_vk_prepare_buffer(allocator, &request);
        allocator->slice_memory_types[i] = request.requirements.memory_types;
        xh_abandon(&allocator->common, &request);
    }
    return result;
}

static uint32_t slice_memory_types(const xh_allocator *allocator, xh_buffer_usage usage)
{
    const size_t group = (usage & XH_BUFFER_SAMPLER_DESCRIPTORS) != 0 ? 2
                         : (usage & XH_BUFFER_DESCRIPTORS) != 0       ? 1
                                                                      : 0;
    return ((const xh_vk_allocator *)allocator)->slice_memory_types[group];
}

static void name_object(xh_allocator *allocator, xh_kind kind, uint64_t object, const char *name)
{
    static const VkObjectType types[] = {[XH_KIND_MEMORY] = VK_OBJECT_TYPE_DEVICE_MEMORY,
                                         [XH_KIND_BUFFER] = VK_OBJECT_TYPE_BUFFER,
                                         [XH_KIND_TEXTURE] = VK_OBJECT_TYPE_IMAGE};
    const VkDebugUtilsObjectNameInfoEXT info = {.sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT,
                                                .objectType = types[kind],
                                                .objectHandle = object,
                                                .pObjectName = name};
    (void)xh_vk(allocator)->vk.SetDebugUtilsObjectNameEXT(xh_vk(allocator)->device, &info);
}

static const xh_backend backend = {
    .prepare = xh_vk_prepare,
    .attach = xh_vk_attach,
    .destroy_resource = xh_vk_destroy_resource,
    .create_memory = xh_vk_create_memory,
    .destroy_memory = xh_vk_destroy_memory,
    .slice_memory_types = slice_memory_types,
    .format_info = xh_vk_native_format_info,
    .gpu_address = xh_vk_gpu_address,
    .flush = xh_vk_flush,
    .query_budget = xh_vk_query_budget,
    .set_priority = xh_vk_set_priority,
    .name_object = name_object,
    .sharing = &xh_vk_sharing,
    .create_shared = xh_create_shared,
    .destroy_sharing = xh_destroy_sharing,
};

xh_result xh_vk_create_with_features(const xh_vk_allocator_desc *desc, const xh_vk_features *features,
                                     xh_allocator **allocator)
{
    const size_t size = sizeof(xh_vk_allocator) + desc->function_count * sizeof(xh_vk_given_function);
    xh_result result = xh_new_allocator(&backend, &desc->settings, size, allocator);
    if (result != XH_OK)
        return result;
    xh_vk_allocator *created = xh_vk(*allocator);
    created->instance = desc->instance;
    created->physical_device = desc->physical_device;
    created->device = desc->device;
    created->get_instance_proc_addr = desc->get_instance_proc_addr;
    created->api_version = desc->api_version != 0 ? desc->api_version : VK_API_VERSION_1_1;
    created->features = *features;
    for (xh_buffer_usage usage = 0; usage <= XH_PLAIN_BUFFER_USAGE; usage++)
        created->native_buffer_usages[usage] = xh_vk_buffer_info(&(xh_buffer_shape){.usage = usage}).usage;
    if (desc->driver_callbacks != NULL) {
        created->callbacks_copy = *desc->driver_callbacks;
        created->callbacks = &created->callbacks_copy;
    }
    result = xh_vk_load_functions(created, desc);
    if (result == XH_OK) {
        describe_device(created);
        for (uint32_t i = 0; desc->export_types != NULL && i < created->common.device.info.memory_type_count; i++)
            created->export_types[i] = desc->export_types[i];
        result = probe_slices(created);
    }
    if (result == XH_OK)
        xh_start_allocator(*allocator);
    if (result != XH_OK) {
        xh_destroy_allocator(*allocator);
        *allocator = NULL;
    }
    return result;
}

xh_result xh_vk_create_allocator_versioned(uint32_t header_version, const xh_vk_allocator_desc *desc,
                                           xh_allocator **allocator)
{
    if (allocator == NULL)
        return XH_FAIL_NULL("allocator");
    *allocator = NULL;
    if (xh_check_version(header_version) != XH_OK)
        return XH_ERROR_VERSION_MISMATCH;
    if (desc == NULL)
        return XH_FAIL_NULL("desc");
    if (desc->physical_device == VK_NULL_HANDLE || desc->device == VK_NULL_HANDLE)
        return XH_FAIL_NULL(desc->physical_device == VK_NULL_HANDLE ? "desc.physical_device" : "desc.device");
    if (desc->api_version != 0 && desc->api_version < VK_API_VERSION_1_0)
        return XH_FAIL_UNKNOWN("desc.api_version", desc->api_version);
    xh_vk_features features;
    xh_result result = xh_vk_check_given_functions(desc);
    if (result == XH_OK)
        result = xh_vk_read_features(desc, &features);
    return result == XH_OK ? xh_vk_create_with_features(desc, &features, allocator) : result;
}
