/* The inside of the simulated Vulkan driver. All that is declared here needs the driver's lock. */
#ifndef SIM_VULKAN_OBJECTS_H
#define SIM_VULKAN_OBJECTS_H

#include "vulkan.h"

#include "common/util/arithmetic.h"

#include <stdlib.h>
#include <string.h>

#define REQUIRE(gpu, holds, ...) sim_require(&(gpu)->driver, holds, __VA_ARGS__)
#define CHECK(gpu, holds, ...) (void)REQUIRE(gpu, holds, __VA_ARGS__)
#define HANDLE_OF(type, object) ((type)(uintptr_t)(object))
#define BROKEN_RULE VK_ERROR_VALIDATION_FAILED_EXT
#define SIM_VK_D3D_RESOURCES                                                                                           \
    (VK_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_RESOURCE_BIT | VK_EXTERNAL_MEMORY_HANDLE_TYPE_D3D11_TEXTURE_BIT |            \
     VK_EXTERNAL_MEMORY_HANDLE_TYPE_D3D11_TEXTURE_KMT_BIT)
#define FIND(chain, type) sim_vk_find((chain), VK_STRUCTURE_TYPE_##type)

typedef enum sim_vk_kind {
    SIM_VK_DEAD = 0,
    SIM_VK_MEMORY,
    SIM_VK_BUFFER,
    SIM_VK_IMAGE,
    SIM_VK_FENCE,
    SIM_VK_SEMAPHORE,
    SIM_VK_COMMAND_POOL,
    SIM_VK_COMMAND_BUFFER,
} sim_vk_kind;

/* Starts every object. One that is destroyed stays readable while others refer to it, and for a while after. */
typedef struct sim_vk_object {
    sim_vk *gpu;
    sim_vk_kind kind;
    uint32_t references;
    void *host_memory; /* from its allocation callbacks, if it has any */
} sim_vk_object;

typedef struct sim_vk_memory {
    sim_vk_object object;
    sim_vk_memory_facts facts;
    VkMemoryPropertyFlags properties;
    VkExternalMemoryHandleTypeFlags import_type;
    const void *dedicated_to;
    uint64_t address;
    uint64_t map_start, map_end;
    uint8_t *device_bytes, *host_bytes; /* made when first needed; the second only if not coherent */
    int fd;                             /* -1 unless it is shared through one */
    bool nt_handle_fetched;
    sim_tenants tenants;
} sim_vk_memory;

/* Of an image with a modifier. Whatever that is, each plane holds rows of texels. */
typedef struct sim_vk_picture {
    uint64_t modifier;
    uint32_t plane_count; /* 0 for any other resource */
    VkSubresourceLayout planes[4];
    sim_vk_memory *memories[4]; /* of a disjoint image. The first is the resource's own, and stays null here */
} sim_vk_picture;

typedef struct sim_vk_resource {
    sim_vk_object object;
    sim_vk_memory *memory;
    uint64_t offset;
    bool is_tenant;
    bool was_handed_over, is_outside; /* to or from another API, device or process */
    bool is_protected, requires_dedicated;
    VkExternalMemoryHandleTypeFlags external_types;
    VkMemoryRequirements needs;
    VkFlags usage;
    uint64_t size; /* of a buffer */
    VkImageCreateInfo image;
    VkImageLayout *layouts; /* made when first needed */
    sim_vk_picture picture;
} sim_vk_resource;

/* A fence, or a semaphore of either type. */
typedef struct sim_vk_signal {
    sim_vk_object object;
    bool timeline, exportable;
    bool submitted; /* a fence, since its last reset */
    xh_atomic_u64 own_value;
    xh_atomic_u64 *value; /* own_value, or a page that other devices share */
    int fd;
    int sync_file;         /* -1, or the one that it waits for or will signal */
    bool awaits_sync_file; /* which of the two */
} sim_vk_signal;

typedef struct sim_vk_barrier {
    VkImageLayout from, to;
    uint32_t from_family, to_family;
    VkImageSubresourceRange range;
} sim_vk_barrier;

typedef enum sim_vk_verb {
    SIM_VK_BARRIER,
    SIM_VK_COPY_BUFFER,
    SIM_VK_COPY_IMAGE,
    SIM_VK_COPY_TO_IMAGE,
    SIM_VK_COPY_FROM_IMAGE,
} sim_vk_verb;

typedef struct sim_vk_command {
    sim_vk_verb verb;
    sim_vk_resource *source, *destination; /* a barrier has at most a source */
    VkImageLayout source_layout, destination_layout;
    union {
        sim_vk_barrier barrier;
        VkBufferCopy buffers;
        VkImageCopy images;
        VkBufferImageCopy mixed;
    };
} sim_vk_command;

typedef struct sim_vk_command_buffer sim_vk_command_buffer;
typedef struct sim_vk_batch sim_vk_batch;

typedef struct sim_vk_queue_state {
    sim_vk *gpu;
    uint32_t family;
    bool in_call;
} sim_vk_queue_state;

typedef struct sim_vk_entry {
    const char *name;
    PFN_vkVoidFunction function;
    uint32_t core_since; /* 0: an extension's own */
    uint32_t feature;    /* the extension that has it before then, with KHR appended */
} sim_vk_entry;

#define ENTRY(name, function, core_since, feature)                                                                     \
    {                                                                                                                  \
        "vk" #name, (PFN_vkVoidFunction)(1 ? (function) : (PFN_vk##name)NULL), core_since, feature                     \
    }
#define ENTRY_1_0(name, function) ENTRY(name, function, VK_API_VERSION_1_0, 0)
#define ENTRY_1_1(name, function) ENTRY(name, function, VK_API_VERSION_1_1, 0)

/* Each ends with a null name. */
extern const sim_vk_entry sim_vk_physical_entries[], sim_vk_memory_entries[], sim_vk_resource_entries[],
    sim_vk_command_entries[], sim_vk_queue_entries[], sim_vk_handle_entries[], sim_vk_modifier_entries[];

enum {
    SIM_VK_GRAVES = 256,
    SIM_VK_MAX_OVERRIDES = 32,
};

struct sim_vk_state {
    sim_vk *gpu; /* first, as in every dispatchable object */
    sim_vk_queue_state queues[2][SIM_VK_QUEUES_PER_FAMILY];
    sim_vk_batch *batches; /* not yet done, oldest first */
    uint64_t next_address;
    sim_vk_object *graves[SIM_VK_GRAVES];
    uint32_t next_grave;
    sim_vk_entry overrides[SIM_VK_MAX_OVERRIDES];
    uint32_t override_count;

    const char *extensions[20];
    VkPhysicalDeviceVulkan12Features vulkan12;
    VkPhysicalDeviceVulkan13Features vulkan13;
    struct {
        VkStructureType type;
        void *next;
        VkBool32 flags[4];
    } feature_structs[12];
};

static inline bool sim_vk_has(const sim_vk *gpu, uint32_t feature)
{
    return (gpu->config.features & feature) != 0;
}

/* vulkan.c */
void *sim_vk_new(sim_vk *gpu, sim_vk_kind kind, size_t size, const VkAllocationCallbacks *callbacks);
/* Null, and a broken rule, unless the handle is a live object of this kind and device. */
#define LIVE(gpu, handle, kind) sim_vk_live((gpu), (void *)(uintptr_t)(handle), (kind))
void *sim_vk_live(sim_vk *gpu, void *handle, sim_vk_kind kind);
void sim_vk_kill(sim_vk_object *object, const VkAllocationCallbacks *callbacks);
void *sim_vk_retain(void *object);
void sim_vk_release(void *object);

/* vulkan_features.c */
void sim_vk_describe_device(sim_vk *gpu);

/* vulkan_memory.c */
uint8_t *sim_vk_device_bytes(sim_vk_memory *memory);

/* vulkan_images.c */
typedef struct sim_vk_plane {
    uint64_t offset; /* in the image */
    uint64_t row_bytes, slice_bytes, layer_bytes;
    uint32_t block_bytes;
    VkExtent3D block, extent;
} sim_vk_plane;

VkImageAspectFlags sim_vk_aspects(VkFormat format); /* that a barrier names */
VkImageAspectFlags sim_vk_planes(VkFormat format);  /* that copies name */
uint64_t sim_vk_image_size(const VkImageCreateInfo *image);
sim_vk_plane sim_vk_plane_of(const VkImageCreateInfo *image, VkImageSubresource subresource);
VkImageLayout *sim_vk_layout_of(sim_vk_resource *image, VkImageSubresource subresource);
/* The first byte of a bound image's subresource. In a picture, `plane` then has the pitch as its row_bytes. */
uint8_t *sim_vk_locate(const sim_vk_resource *image, VkImageSubresource subresource, sim_vk_plane *plane);

/* vulkan_modifiers.c */
bool sim_vk_allows_modifier(sim_vk *gpu, const VkPhysicalDeviceImageFormatInfo2 *info, uint64_t modifier);
VkResult sim_vk_lay_out_picture(sim_vk *gpu, const VkImageCreateInfo *info, sim_vk_picture *picture);
/* The bytes that one plane needs of its memory, or with no aspect, that all do. */
uint64_t sim_vk_picture_size(const sim_vk_picture *picture, VkImageAspectFlags aspect);
/* False, and a broken rule, unless the aspect is that of one of its memory planes. */
bool sim_vk_find_memory_plane(const sim_vk_resource *image, VkImageAspectFlags aspect, uint32_t *index);

/* vulkan_physical.c */
VkResult sim_vk_image_limits(const sim_vk *gpu, const VkPhysicalDeviceImageFormatInfo2 *info,
                             VkImageFormatProperties *limits);
VkExternalMemoryHandleTypeFlags sim_vk_handle_types(const sim_vk *gpu);

/* vulkan_commands.c */
bool sim_vk_submit_commands(sim_vk_command_buffer *commands, uint32_t family);
void sim_vk_finish_commands(sim_vk_command_buffer *commands, bool execute);

/* vulkan_execute.c */
void sim_vk_execute(sim_vk *gpu, const sim_vk_command *command, uint32_t family);

/* vulkan_queue.c */
void sim_vk_drop_batches(sim_vk *gpu);

/* vulkan_handles.c */
/* Imports, or prepares an export, if the chain of its allocation asks for either. */
VkResult sim_vk_share_memory(sim_vk_memory *memory, const void *chain);
void sim_vk_unshare_memory(sim_vk_memory *memory);
void sim_vk_unshare_signal(sim_vk_signal *signal);

#endif
