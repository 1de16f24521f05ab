/* What the stand-in's files have in common. */
#ifndef SHARING_STAND_IN_PARTS_H
#define SHARING_STAND_IN_PARTS_H

#include "stand_in.h"
#include "support/fixture.h"

#include <windows.h>

#include <vulkan/vulkan_win32.h>

#define OPAQUE_MEMORY VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32_BIT
#define D3D12_MEMORY VK_EXTERNAL_MEMORY_HANDLE_TYPE_D3D12_RESOURCE_BIT
#define D3D11_MEMORY VK_EXTERNAL_MEMORY_HANDLE_TYPE_D3D11_TEXTURE_BIT
#define D3D11_KMT_MEMORY VK_EXTERNAL_MEMORY_HANDLE_TYPE_D3D11_TEXTURE_KMT_BIT

void report_broken(const char *rule);

static inline bool require(bool holds, const char *rule)
{
    if (!holds)
        report_broken(rule);
    return holds;
}

typedef enum section_kind {
    SECTION_OPAQUE_MEMORY = 1 << 0,
    SECTION_D3D12_RESOURCE = 1 << 1,
    SECTION_OPAQUE_SEMAPHORE = 1 << 2,
    SECTION_D3D12_FENCE = 1 << 3,
    SECTION_D3D11_TEXTURE = 1 << 4,
    SECTION_D3D11_KMT_TEXTURE = 1 << 5,
} section_kind;

/* A create info with no pointers and no padding. All zero for no resource. */
typedef struct resource_shape {
    VkDeviceSize buffer_size;
    uint32_t flags, usage, sharing_mode;
    uint32_t type, format, tiling;
    uint32_t width, height, depth, mips, layers, samples;
} resource_shape;

/* A section's first page, which every process sees. Device memory follows it. */
typedef struct section_header {
    uint64_t magic;
    section_kind kind;
    uint32_t memory_type;
    VkDeviceSize size;
    resource_shape dedicated;
    D3D12_RESOURCE_DESC d3d12;
    volatile LONG64 reached;  /* a fence's value */
    volatile LONG64 promised; /* the highest that a queue was told to signal */
    bool has_keyed_mutex;
    volatile LONG64 mutex_owner; /* 0 while it is released */
    uint64_t mutex_key;
} section_header;

typedef struct section {
    HANDLE handle;
    section_header *header;
} section;

section create_section(section_kind kind, VkDeviceSize size);
/* It borrows the handle. The header is null unless the handle is of one of these kinds. */
section open_section(HANDLE handle, uint32_t kinds);
HANDLE new_handle(const section *shared);
void close_section(const section *shared);

/* A Vulkan object that takes part in sharing. */
typedef struct tracked {
    struct tracked *next;
    uint64_t object;
    uint32_t handle_types; /* that a resource declares, or that memory or a semaphore exports or was imported as */
    resource_shape shape;
    uint64_t dedicated_to;
    VkDevice device; /* of memory */
    bool is_exportable;
    volatile LONG fetches;
    section shared;
    struct bridge *bridge;
} tracked;

void track(const tracked *facts);
tracked *find_tracked(uint64_t object);
/* Returns what was known, or all zero. */
tracked untrack(uint64_t object);

/* One device's end of a shared fence, made of two of the driver's own. Its queues signal `out`, from which a thread
 * copies values to the section. The same thread copies the section's value to `in`, which all waits are for. */
typedef struct bridge {
    struct bridge *next;
    section shared;
    VkDevice device;
    uint64_t in, out;
    uint64_t delivered;
    uint64_t (*read_out)(const struct bridge *);
    void (*signal_in)(const struct bridge *, uint64_t value);
} bridge;

bridge *open_bridge(const bridge *parts);
/* Closes the section too. The two fences stay the caller's. */
void close_bridge(bridge *end);
/* Copies all values now. */
void update_bridges(void);
/* No value is copied between these two. */
void lock_bridges(void);
void unlock_bridges(void);
/* Both return false if the value breaks a rule. */
bool signal_bridge(bridge *end, uint64_t value);
bool promise_signal(bridge *end, uint64_t value);

/* The bits of a device's handle_types, for the extensions that it enables. */
enum {
    ENABLES_MEMORY = 1 << 0,
    ENABLES_SEMAPHORES = 1 << 1,
    ENABLES_KEYED_MUTEX = 1 << 2,
};

typedef struct hook {
    const char *name;
    PFN_vkVoidFunction function;
} hook;

/* clang-format off */
#define HOOK(name, function) {#name, (PFN_vkVoidFunction)(function)}
/* clang-format on */

/* Each ends with a null name. */
extern const hook memory_hooks[];
extern const hook semaphore_hooks[];
extern const hook vkd3d_hooks[];

/* Wine's own entry point. One serves all instances and devices. */
PFN_vkVoidFunction wine_function(const char *name);
#define WINE(name) ((PFN_##name)wine_function(#name))

void *find_in_chain(const void *chain, VkStructureType type);
resource_shape shape_of_image(const VkImageCreateInfo *info);

/* Allocates device memory on the section's pages. The memory then owns the section, which a failure closes. */
VkResult allocate_on_section(VkDevice device, const VkMemoryAllocateInfo *info, tracked facts, VkDeviceMemory *memory);
void VKAPI_CALL free_memory(VkDevice device, VkDeviceMemory memory, const VkAllocationCallbacks *callbacks);

/* Opens the Direct3D resource that an import or a query names, as open_section does. */
section open_direct3d(VkExternalMemoryHandleTypeFlags type, HANDLE handle, LPCWSTR name);
/* Null unless D3D11 has a texture of this name. */
HANDLE find_by_name(LPCWSTR name);

/* Before and after a submit. The first gives VK_TIMEOUT if a mutex does not come in time. */
VkResult acquire_keyed_mutexes(const VkWin32KeyedMutexAcquireReleaseInfoKHR *info);
void release_keyed_mutexes(VkQueue queue, const VkWin32KeyedMutexAcquireReleaseInfoKHR *info);

void install_vulkan(LUID adapter);
PFN_vkVoidFunction VKAPI_CALL vkd3d_instance_function(VkInstance instance, const char *name);
/* Returns the adapter's LUID. */
LUID install_d3d12(void);
void install_d3d12_fences(const d3d12_device *device);
/* Null unless the object is a shared fence. */
const section *section_of_fence(const void *object);
/* It takes over the section. */
HRESULT wrap_fence(ID3D12Device *device, section shared, REFIID iid, void **fence);

/* Overwrites a function pointer in read-only memory. */
void patch(const void *slot, PFN_vkVoidFunction function);
#define PATCH(slot, function) patch(&(slot), (PFN_vkVoidFunction)(function))
/* Redirects a module's calls of a function that it imports, and returns that function. */
PFN_vkVoidFunction patch_import(HMODULE module, const char *library, const char *name, PFN_vkVoidFunction function);

#endif
