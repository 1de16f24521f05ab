/* Real builds, traces and descriptor bindings from slices and a frame ring. The validation layer judges the usage and
 * the alignment of each address. */
#include "upload/support/upload_fixture.h"

#include "sim/vulkan.h"

#define assert_vk(call) assert_int_equal((call), VK_SUCCESS)

typedef struct scene {
    fixture *r;
    upload_fixture d;
    xh_frame_ring *ring; /* null: slices */
    xh_allocation *held[16];
    size_t held_count;
} scene;

static scene open_scene(uint32_t feature, const char *lack, xh_buffer_usage ring_usage, bool uses_ring)
{
    scene s = {.r = fixture_open((fixture_options){.api = XH_API_VULKAN, .with = feature})};
    if ((s.r->vulkan->features & feature) != feature) {
        fixture_close(s.r);
        skip_unless(false, lack);
    }
    s.d = upload_fixture_open(s.r, (upload_fixture_options){0});
    if (uses_ring)
        assert_ok(xh_create_frame_ring(&(xh_frame_ring_desc){.queue = s.d.queue, .usage = ring_usage}, &s.ring));
    return s;
}

static void close_scene(scene *s)
{
    xh_destroy_frame_ring(s->ring);
    while (s->held_count > 0)
        xh_free(s->held[--s->held_count]);
    upload_fixture_close(&s->d);
    fixture_close(s->r);
}

/* The address of bytes with this usage, which come right after a few others. `data` may be null. */
static VkDeviceAddress place(scene *s, xh_buffer_usage usage, const void *data, size_t size)
{
    if (s->ring != NULL) {
        xh_frame_data bytes;
        assert_ok(xh_frame_allocate(s->ring, 5, XH_BUFFER_INDEX, &bytes));
        assert_ok(xh_frame_allocate(s->ring, size, usage, &bytes));
        if (data != NULL)
            memcpy(bytes.data, data, size);
        return bytes.address;
    }
    const xh_allocation_desc slice = {.placement = XH_PLACEMENT_SLICE};
    s->held[s->held_count++] = fixture_buffer(s->r, 5, XH_BUFFER_INDEX, &slice);
    xh_allocation *buffer = s->held[s->held_count++] = fixture_buffer(s->r, size, usage, &slice);
    assert_ok(xh_upload_buffer(s->d.uploader, buffer, NULL, data, data != NULL ? size : 0));
    finish_uploads(s->d.uploader);
    return xh_gpu_address(buffer);
}

static VkAccelerationStructureKHR build_triangle(scene *s)
{
    static const float corners[] = {0, 0, 0, 1, 0, 0, 0, 1, 0};
    const vulkan_device *d = s->r->vulkan;
    const VkAccelerationStructureGeometryKHR triangle = {
        .sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_KHR,
        .geometryType = VK_GEOMETRY_TYPE_TRIANGLES_KHR,
        .geometry.triangles = {.sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_TRIANGLES_DATA_KHR,
                               .vertexFormat = VK_FORMAT_R32G32B32_SFLOAT,
                               .vertexData = {place(s, XH_BUFFER_BUILD_INPUT, corners, sizeof(corners))},
                               .vertexStride = 3 * sizeof(float),
                               .maxVertex = 2,
                               .indexType = VK_INDEX_TYPE_NONE_KHR}};
    VkAccelerationStructureBuildGeometryInfoKHR build = {
        .sType = VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_BUILD_GEOMETRY_INFO_KHR,
        .type = VK_ACCELERATION_STRUCTURE_TYPE_BOTTOM_LEVEL_KHR,
        .geometryCount = 1,
        .pGeometries = &triangle};
    const VkAccelerationStructureBuildRangeInfoKHR range = {.primitiveCount = 1};
    VkAccelerationStructureBuildSizesInfoKHR sizes = {VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_BUILD_SIZES_INFO_KHR};
    d->vk.vkGetAccelerationStructureBuildSizesKHR(d->device, VK_ACCELERATION_STRUCTURE_BUILD_TYPE_DEVICE_KHR, &build,
                                                  &range.primitiveCount, &sizes);
    const VkBufferCreateInfo storage = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                        .size = sizes.accelerationStructureSize,
                                        .usage = VK_BUFFER_USAGE_ACCELERATION_STRUCTURE_STORAGE_BIT_KHR |
                                                 VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
    assert_ok(xh_vk_create_buffer(s->r->allocator, &storage, &(xh_allocation_desc){.alignment = 256},
                                  &s->held[s->held_count]));
    const VkAccelerationStructureCreateInfoKHR info = {.sType =
                                                           VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_CREATE_INFO_KHR,
                                                       .buffer = xh_vk_buffer(s->held[s->held_count++]),
                                                       .size = storage.size,
                                                       .type = build.type};
    assert_vk(d->vk.vkCreateAccelerationStructureKHR(d->device, &info, NULL, &build.dstAccelerationStructure));
    build.scratchData.deviceAddress = place(s, XH_BUFFER_SCRATCH, NULL, (size_t)sizes.buildScratchSize);
    const VkAccelerationStructureBuildRangeInfoKHR *ranges = &range;
    d->vk.vkCmdBuildAccelerationStructuresKHR(fixture_begin_vulkan(s->r), 1, &build, &ranges);
    fixture_submit(s->r);
    return build.dstAccelerationStructure;
}

/* SPIR-V 1.4 of a ray generation shader that only returns, an instruction a line. */
/* clang-format off */
static const uint32_t empty_shader[] = {
    0x07230203, 0x00010400, 0, 5, 0,
    0x00020011, 4479,                                                               /* OpCapability RayTracingKHR */
    0x0006000A, 0x5F565053, 0x5F52484B, 0x5F796172, 0x63617274, 0x00676E69,         /* OpExtension */
    0x0003000E, 0, 1,                                                               /* OpMemoryModel */
    0x0005000F, 5313, 3, 0x6E69616D, 0,                                             /* OpEntryPoint "main" */
    0x00020013, 1,                                                                  /* OpTypeVoid */
    0x00030021, 2, 1,                                                               /* OpTypeFunction */
    0x00050036, 1, 3, 0, 2,                                                         /* OpFunction */
    0x000200F8, 4,                                                                  /* OpLabel */
    0x000100FD,                                                                     /* OpReturn */
    0x00010038,                                                                     /* OpFunctionEnd */
};
/* clang-format on */

static void trace_a_ray(scene *s)
{
    const vulkan_device *d = s->r->vulkan;
    VkPipelineShaderStageCreateInfo stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                             .stage = VK_SHADER_STAGE_RAYGEN_BIT_KHR,
                                             .pName = "main"};
    const VkShaderModuleCreateInfo code = {
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = sizeof(empty_shader), .pCode = empty_shader};
    assert_vk(d->vk.vkCreateShaderModule(d->device, &code, NULL, &stage.module));
    const VkRayTracingShaderGroupCreateInfoKHR group = {.sType =
                                                            VK_STRUCTURE_TYPE_RAY_TRACING_SHADER_GROUP_CREATE_INFO_KHR,
                                                        .closestHitShader = VK_SHADER_UNUSED_KHR,
                                                        .anyHitShader = VK_SHADER_UNUSED_KHR,
                                                        .intersectionShader = VK_SHADER_UNUSED_KHR};
    VkRayTracingPipelineCreateInfoKHR info = {.sType = VK_STRUCTURE_TYPE_RAY_TRACING_PIPELINE_CREATE_INFO_KHR,
                                              .stageCount = 1,
                                              .pStages = &stage,
                                              .groupCount = 1,
                                              .pGroups = &group};
    const VkPipelineLayoutCreateInfo layout = {VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO};
    VkPipeline pipeline = VK_NULL_HANDLE;
    uint8_t handle[32]; /* the size that Vulkan demands */
    assert_vk(d->vk.vkCreatePipelineLayout(d->device, &layout, NULL, &info.layout));
    assert_vk(
        d->vk.vkCreateRayTracingPipelinesKHR(d->device, VK_NULL_HANDLE, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    assert_vk(d->vk.vkGetRayTracingShaderGroupHandlesKHR(d->device, pipeline, 0, 1, sizeof(handle), handle));
    const VkStridedDeviceAddressRegionKHR table = {place(s, XH_BUFFER_SHADER_TABLE, handle, sizeof(handle)),
                                                   sizeof(handle), sizeof(handle)};
    const VkStridedDeviceAddressRegionKHR none = {0};
    VkCommandBuffer commands = fixture_begin_vulkan(s->r);
    d->vk.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR, pipeline);
    d->vk.vkCmdTraceRaysKHR(commands, &table, &none, &none, &none, 1, 1, 1);
    fixture_submit(s->r);
    d->vk.vkDestroyPipeline(d->device, pipeline, NULL);
    d->vk.vkDestroyPipelineLayout(d->device, info.layout, NULL);
    d->vk.vkDestroyShaderModule(d->device, stage.module, NULL);
}

static void a_structure_is_built_and_a_ray_traced(fixture *r)
{
    (void)r;
    for (int uses_ring = 0; uses_ring < 2; uses_ring++) {
        scene s = open_scene(VULKAN_RAY_TRACING | VULKAN_RAY_PIPELINES, "the device has no ray tracing pipelines",
                             XH_BUFFER_SCRATCH, uses_ring);
        s.r->vulkan->vk.vkDestroyAccelerationStructureKHR(s.r->vulkan->device, build_triangle(&s), NULL);
        trace_a_ray(&s);
        close_scene(&s);
    }
}

static void descriptor_buffers_are_bound(fixture *r)
{
    (void)r;
    for (int i = 0; i < 4; i++) {
        const bool has_samplers = i % 2 != 0;
        const xh_buffer_usage usage = XH_BUFFER_DESCRIPTORS | (has_samplers ? XH_BUFFER_SAMPLER_DESCRIPTORS : 0U);
        scene s = open_scene(VULKAN_DESCRIPTOR_BUFFERS, "the device has no descriptor buffers", usage, i >= 2);
        const VkDescriptorBufferBindingInfoEXT binding = {
            .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_BUFFER_BINDING_INFO_EXT,
            .address = place(&s, usage, NULL, 1000),
            .usage = VK_BUFFER_USAGE_RESOURCE_DESCRIPTOR_BUFFER_BIT_EXT |
                     (has_samplers ? VK_BUFFER_USAGE_SAMPLER_DESCRIPTOR_BUFFER_BIT_EXT : 0U)};
        s.r->vulkan->vk.vkCmdBindDescriptorBuffersEXT(fixture_begin_vulkan(s.r), 1, &binding);
        fixture_submit(s.r);
        close_scene(&s);
    }
}

/* lavapipe's alignments are small, and it has one memory type. Some drivers keep descriptors in a type of their own. */
static void a_demanding_driver_is_obeyed(fixture *r)
{
    (void)r;
    static const char *const extensions[] = {"VK_KHR_acceleration_structure", "VK_KHR_ray_tracing_pipeline",
                                             "VK_EXT_descriptor_buffer"};
    static const uint64_t alignments[] = {16, SIM_VK_SCRATCH_ALIGNMENT, SIM_VK_SHADER_TABLE_ALIGNMENT,
                                          SIM_VK_DESCRIPTOR_ALIGNMENT, SIM_VK_DESCRIPTOR_ALIGNMENT};
    sim_vk_config config = sim_vk_config_of(SIM_NV_BAR);
    config.features |= SIM_VK_ADDRESS;
    config.descriptor_buffer_types = 1U << (config.memory.memoryTypeCount - 1);
    sim_vk *gpu = sim_vk_create(&config);
    xh_vk_allocator_desc desc = sim_vk_allocator_desc(gpu);
    desc.extensions.names = extensions;
    desc.extensions.count = COUNT_OF(extensions);
    xh_allocator *allocator = NULL;
    assert_ok(xh_vk_create_allocator(&desc, &allocator));
    xh_allocation *buffers[120];
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        const size_t use = i % (COUNT_OF(alignments) + 1);
        const xh_buffer_usage usage =
            use < COUNT_OF(alignments) ? (xh_buffer_usage)XH_BUFFER_BUILD_INPUT << use : XH_BUFFER_INDEX;
        const xh_allocation_desc memory = {.placement = i < 90 ? XH_PLACEMENT_SLICE : XH_PLACEMENT_AUTO};
        assert_ok(xh_create_buffer(allocator, &(xh_buffer_desc){1 + 3 * i, usage}, &memory, &buffers[i]));
        const xh_allocation_info info = xh_get_info(buffers[i]);
        assert_int_equal(info.offset % (use < COUNT_OF(alignments) ? alignments[use] : 1), 0);
        assert_int_equal(1U << info.memory_type == config.descriptor_buffer_types, usage >= XH_BUFFER_DESCRIPTORS);
    }
    /* Samplers have an address space of their own, which may be small. */
    assert_true(xh_vk_buffer(buffers[3]) != xh_vk_buffer(buffers[4]));
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        xh_free(buffers[i]);
    sim_vk_close(gpu, allocator);
}

FIXTURE_MAIN(VULKAN_TEST(a_structure_is_built_and_a_ray_traced), VULKAN_TEST(descriptor_buffers_are_bound),
             VULKAN_TEST(a_demanding_driver_is_obeyed))
