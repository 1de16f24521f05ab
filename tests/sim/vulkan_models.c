/* Nine real devices. Their figures come from the Vulkan Hardware Database by Sascha Willems (vulkan.gpuinfo.org,
 * CC BY 4.0); each row gives the number of its report. */
#include "vulkan.h"

typedef struct model {
    const char *name;
    bool discrete;
    int32_t heap_mib[3]; /* negative: not device-local */
    uint16_t types[17];  /* the heap times 0x100, plus the property flags; ends with END */
    uint32_t granularity, atom, max_count, max_mib;
} model;

#define END 0xFFFF
#define AMD_TYPES 0x001, 0x106, 0x207, 0x10E, 0x0C1, 0x1C6, 0x2C7, 0x1CE

/* clang-format off */
static const model models[SIM_VK_MODEL_COUNT] = {
    [SIM_NV_BAR] = {"NVIDIA GeForce RTX 3050", true, {6002, -16348, 214}, /* 38825 */
                    {0x100, 0x001, 0x001, 0x106, 0x10E, 0x207, END}, 1024, 64, UINT32_MAX, 4094},
    [SIM_NV_REBAR] = {"NVIDIA GeForce RTX 4090", true, {24142, -48924}, /* 38870 */
                      {0x100, 0x001, 0x106, 0x10E, 0x007, END}, 1024, 64, UINT32_MAX, 4094},
    [SIM_AMD_WINDOWS] = {"AMD Radeon RX 6800 XT", true, {16112, -32710, 256}, /* 38848 */
                         {AMD_TYPES, AMD_TYPES, END}, 1, 128, UINT32_MAX, 2048},
    [SIM_AMD_APU] = {"AMD Radeon(TM) 610M", false, {256, -7789, 256}, /* 38373 */
                     {AMD_TYPES, AMD_TYPES, END}, 1, 128, UINT32_MAX, 2048},
    [SIM_INTEL_IGPU] = {"Intel(R) Graphics (ADL GT2)", false, {11783}, /* 38820 */
                        {0x01, 0x07, 0x0F, 0x21, 0x01, 0x07, 0x0F, END}, 1, 64, UINT32_MAX, 11783},
    [SIM_INTEL_ARC] = {"Intel(R) Arc(TM) A750 Graphics", true, {8096, -7988}, /* 38703 */
                       {0x001, 0x106, 0x10E, 0x007, END}, 1, 1, 2174718, 4095},
    [SIM_MALI] = {"Mali-G72 MP3", false, {7676}, /* 38763 */
                  {0x07, 0x0B, 0x11, END}, 4096, 64, UINT32_MAX, 7676},
    [SIM_ADRENO] = {"Adreno (TM) 740", false, {11294, 256}, /* 38724 */
                    {0x01, 0x01, 0x01, 0x0B, 0x07, 0x07, 0x0F, 0x121, 0x11, END}, 1, 1, UINT32_MAX, 1024},
    [SIM_RASPBERRY_PI] = {"V3D 7.1.7.0", false, {4096}, /* 38811 */
                          {0x07, END}, 256, 256, 1048576, 1024},
};
/* clang-format on */

static VkPhysicalDeviceMemoryProperties memory_of(const model *device)
{
    VkPhysicalDeviceMemoryProperties memory = {0};
    for (uint32_t i = 0; i < 3 && device->heap_mib[i] != 0; i++) {
        const int64_t mib = device->heap_mib[i];
        memory.memoryHeaps[memory.memoryHeapCount++] = (VkMemoryHeap){
            .size = (uint64_t)(mib > 0 ? mib : -mib) << 20, .flags = mib > 0 ? VK_MEMORY_HEAP_DEVICE_LOCAL_BIT : 0};
    }
    for (const uint16_t *type = device->types; *type != END; type++)
        memory.memoryTypes[memory.memoryTypeCount++] = (VkMemoryType){*type & 0xFFU, *type / 0x100U};
    return memory;
}

sim_vk_config sim_vk_config_of(sim_vk_model which)
{
    const model *device = &models[which];
    return (sim_vk_config){
        .name = device->name,
        .type = device->discrete ? VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU : VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
        .memory = memory_of(device),
        .granularity = device->granularity,
        .atom = device->atom,
        .max_allocation_size = (uint64_t)device->max_mib << 20,
        .max_allocation_count = device->max_count,
        .api_version = VK_API_VERSION_1_2,
        .features = SIM_VK_TIMELINE,
        .uuid = (uint8_t)(which + 1),
        .driver_uuid = 0xD1,
        .handle_memory_types = UINT32_MAX,
        .offset_alignment = 64,
        .transfer_granule = {1, 1, 1},
        .buffer_alignment = 16,
        .image_alignment = 512,
        .linear_pitch_alignment = 64,
        .buffer_types = UINT32_MAX,
        .image_types = UINT32_MAX,
        .external_features = VK_EXTERNAL_MEMORY_FEATURE_EXPORTABLE_BIT | VK_EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT,
    };
}
