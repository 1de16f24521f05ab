/* A simulated Vulkan driver. It counts, refuses and parks as driver.h says, and fails the test on a broken rule.
 *
 *     sim_vk *gpu = sim_vk_open(SIM_NV_BAR);
 *     xh_allocator *allocator = sim_vk_allocator(gpu, NULL);
 *     gpu->driver.refused_types = 1 << 5;
 *     ...
 *     sim_vk_close(gpu, allocator);
 */
#ifndef SIM_VULKAN_H
#define SIM_VULKAN_H

#ifndef VK_NO_PROTOTYPES
#define VK_NO_PROTOTYPES
#endif

#include "driver.h"

#include <crossheap/vulkan.h>

#define SIM_VK_API_1_4 VK_MAKE_API_VERSION(0, 1, 4, 0)

typedef enum sim_vk_model {
    SIM_NV_BAR,
    SIM_NV_REBAR,
    SIM_AMD_WINDOWS,
    SIM_AMD_APU,
    SIM_INTEL_IGPU,
    SIM_INTEL_ARC,
    SIM_MALI, /* type 1 is not coherent */
    SIM_ADRENO,
    SIM_RASPBERRY_PI,
    SIM_VK_MODEL_COUNT,
} sim_vk_model;

/* What the properties of ray tracing and descriptor buffers demand of an address. */
#define SIM_VK_SCRATCH_ALIGNMENT 512
#define SIM_VK_SHADER_TABLE_ALIGNMENT 128
#define SIM_VK_DESCRIPTOR_ALIGNMENT 1024

/* Features and extensions that are on. Each is named in the device's create info as its API version demands. */
enum sim_vk_feature {
    SIM_VK_ADDRESS = 0x1,
    SIM_VK_DEVICE_COHERENT = 0x2,
    SIM_VK_PROTECTED = 0x4,
    SIM_VK_MAINTENANCE4 = 0x8,
    SIM_VK_BUDGET = 0x10,
    SIM_VK_PRIORITY = 0x20,
    SIM_VK_PAGEABLE = 0x40,
    SIM_VK_TIMELINE = 0x80,
    SIM_VK_SYNCHRONIZATION2 = 0x100,
    SIM_VK_MEMORY_FD = 0x200, /* this and the next two exist on Linux alone */
    SIM_VK_DMA_BUF = 0x400,
    SIM_VK_SEMAPHORE_FD = 0x800,
    SIM_VK_MEMORY_WIN32 = 0x1000, /* outside Windows, a HANDLE is a file descriptor cast to a pointer */
    SIM_VK_SEMAPHORE_WIN32 = 0x2000,
    SIM_VK_HOST_POINTER = 0x4000,
    SIM_VK_MODIFIERS = 0x8000,   /* and the foreign queue family. This and the next exist on Linux alone */
    SIM_VK_SYNC_FILES = 0x10000, /* with SIM_VK_SEMAPHORE_FD */
    SIM_VK_PICTURES = SIM_VK_MEMORY_FD | SIM_VK_DMA_BUF | SIM_VK_MODIFIERS,
};

/* Every colour and video format has the linear modifier, with planes in one buffer or several, and a tiled one. Those
 * with texels of four bytes also have a compressed one, which adds a plane and allows no storage. */
#define SIM_VK_TILED UINT64_C(0x0F00000000000001)
#define SIM_VK_COMPRESSED UINT64_C(0x0F00000000000002)

/* When submitted work is done. */
typedef enum sim_vk_pace {
    SIM_VK_AT_SUBMIT = 0,
    SIM_VK_WHEN_AWAITED, /* as late as can be: only as far as a wait with a timeout above 0 needs */
    SIM_VK_HELD,         /* only in sim_vk_run; waits block meanwhile, or time out */
} sim_vk_pace;

enum {
    SIM_VK_GRAPHICS_FAMILY = 0,
    SIM_VK_TRANSFER_FAMILY = 1,
    SIM_VK_QUEUES_PER_FAMILY = 2,
};

typedef struct sim_vk_config {
    /* Fixed once the device is created. */
    const char *name;
    VkPhysicalDeviceType type;
    VkPhysicalDeviceMemoryProperties memory;
    uint64_t granularity, atom, max_allocation_size;
    uint32_t max_allocation_count;
    uint32_t api_version;        /* Default: 1.2 */
    uint32_t features;           /* Default: SIM_VK_TIMELINE */
    uint8_t uuid;                /* fills the device's UUID. Default: one for each model */
    uint8_t driver_uuid;         /* likewise. Default: the same for all */
    uint64_t luid;               /* Default: none is valid */
    uint64_t offset_alignment;   /* of uniform, storage and texel buffers. Default: 64 */
    VkExtent3D transfer_granule; /* of the transfer family's image copies. Default: 1, 1, 1 */
    const char *extra_extension; /* also named in the create info */

    /* These may change while no other thread is in the driver. The library may remember earlier answers. */
    uint64_t buffer_alignment;          /* Default: 16 */
    uint64_t image_alignment;           /* Default: 512. An image's size is its texels', rounded up to this */
    uint32_t buffer_types, image_types; /* Default: all */
    uint32_t descriptor_buffer_types;   /* those alone, and no other buffer. Default: none are set apart */
    uint64_t prefer_dedicated_from;     /* resources of this size or more. 0: none */
    bool require_dedicated;             /* external resources, as told by their requirements */
    bool dedicated_only;                /* external resources, as told by the external-memory queries alone */
    VkExternalMemoryFeatureFlags external_features; /* Default: exportable and importable */
    uint32_t handle_memory_types;                   /* what the queries of a handle's properties answer. Default: all */
    bool host_pages_unmappable;                     /* host pointers import only into types that are not host-visible */
    uint32_t linear_pitch_alignment;                /* of a dma-buf. Default: 64 */
    bool ignores_plane_offsets;                     /* puts each plane right after the last, as Asahi does */
    VkFormat unsupported_format;
    uint64_t budgets[VK_MAX_MEMORY_HEAPS];       /* Default: the heap's size */
    uint64_t outside_usage[VK_MAX_MEMORY_HEAPS]; /* added to the usage that is reported */
    sim_vk_pace pace;                            /* with other threads about, use sim_vk_set_pace */
} sim_vk_config;

typedef struct sim_vk_memory_facts {
    uint64_t size;
    uint32_t type;
    bool dedicated, mapped, addressable, imported;
    VkExternalMemoryHandleTypeFlags export_types;
    bool has_win32_info; /* VkExportMemoryWin32HandleInfoKHR was chained, with this access */
    uint32_t win32_access;
    float priority;     /* 0.5 unless one was given */
    uint32_t resources; /* bound and alive */
} sim_vk_memory_facts;

typedef struct sim_vk_state sim_vk_state;

typedef struct sim_vk {
    sim_driver driver;
    sim_vk_config config;
    VkInstance instance;
    VkPhysicalDevice physical_device;
    VkDevice device;
    VkDeviceCreateInfo create_info;
    void *user; /* for overrides */

    sim_vk_memory_facts last_memory; /* as it was allocated */
    VkMappedMemoryRange last_range;  /* flushed or invalidated */
    uint64_t copied_bytes;           /* by the GPU */
    uint64_t barriers;               /* of any kind, that the GPU has passed */
    uint64_t releases, acquires;     /* barriers that changed the queue family */
    uint32_t outside_family;         /* that the last of those to or from outside the device named */
    sim_vk_state *state;
} sim_vk;

/* A real device's heaps, types and limits, with the defaults above. */
sim_vk_config sim_vk_config_of(sim_vk_model which);

sim_vk *sim_vk_create(const sim_vk_config *config);
sim_vk *sim_vk_open(sim_vk_model model);
/* Fails the test if a rule was broken or anything leaked. */
void sim_vk_destroy(sim_vk *gpu);

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL sim_vk_get_instance_proc_addr(VkInstance instance, const char *name);
xh_vk_allocator_desc sim_vk_allocator_desc(const sim_vk *gpu);

/* Creates an allocator or fails the test. The settings may be null. */
xh_allocator *sim_vk_allocator(sim_vk *gpu, const xh_allocator_settings *settings);
/* Destroys both, and fails the test if the allocator reports a leak. */
void sim_vk_close(sim_vk *gpu, xh_allocator *allocator);

/* For a test's own calls: SIM_VK_CALL(gpu, CreateBuffer)(gpu->device, ...). */
#define SIM_VK_CALL(gpu, name) ((PFN_vk##name)sim_vk_get_instance_proc_addr((gpu)->instance, "vk" #name))

/* Adds or replaces an entry point of this device, or hides it if `function` is null. Do it before the library loads its
 * entry points. The replacement finds its device with sim_vk_of, and the original with SIM_VK_BUILTIN. */
void sim_vk_override(sim_vk *gpu, const char *name, PFN_vkVoidFunction function);
PFN_vkVoidFunction sim_vk_builtin(const char *name);
#define SIM_VK_BUILTIN(name) ((PFN_vk##name)sim_vk_builtin("vk" #name))
/* The device of an instance, physical device, device, queue or command buffer. */
sim_vk *sim_vk_of(const void *dispatchable);
/* sim_try with a Vulkan result, and a sim_leave that passes one on. */
VkResult sim_vk_try(sim_vk *gpu, const char *call);
VkResult sim_vk_leave(sim_vk *gpu, VkResult result);
const void *sim_vk_find(const void *chain, VkStructureType type);

VkQueue sim_vk_queue(sim_vk *gpu, uint32_t family, uint32_t index);
void sim_vk_set_pace(sim_vk *gpu, sim_vk_pace pace);
/* Does up to `batches` submitted batches whose semaphores allow it, oldest first, and returns how many it did. */
uint64_t sim_vk_run(sim_vk *gpu, uint64_t batches);
uint64_t sim_vk_pending(sim_vk *gpu);

sim_vk_memory_facts sim_vk_inspect(sim_vk *gpu, VkDeviceMemory memory);

/* The bytes as the GPU sees them, to read or write. In memory that is not coherent the CPU has a copy of its own. An
 * image is packed tightly: planes, in each its mips, in each its layers. */
uint8_t *sim_vk_memory_bytes(sim_vk *gpu, VkDeviceMemory memory);
uint8_t *sim_vk_buffer_bytes(sim_vk *gpu, VkBuffer buffer);
uint8_t *sim_vk_image_bytes(sim_vk *gpu, VkImage image, VkImageSubresource subresource);
/* As of the last barrier that the GPU has passed. */
VkImageLayout sim_vk_image_layout(sim_vk *gpu, VkImage image, VkImageSubresource subresource);

#endif
