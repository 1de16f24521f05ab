/* The simulated device's life, its objects' lives, and the lookup of entry points. */
#include "vulkan_objects.h"

#include "support/test.h"

sim_vk *sim_vk_of(const void *dispatchable)
{
    return *(sim_vk *const *)dispatchable;
}

sim_vk *sim_vk_create(const sim_vk_config *config)
{
    sim_vk *gpu = sim_calloc(1, sizeof *gpu);
    sim_init(&gpu->driver);
    gpu->config = *config;
#ifdef _WIN32
    gpu->config.features &= ~(uint32_t)(SIM_VK_PICTURES | SIM_VK_SEMAPHORE_FD | SIM_VK_SYNC_FILES);
#endif
    gpu->state = sim_calloc(1, sizeof *gpu->state);
    gpu->state->gpu = gpu;
    gpu->state->next_address = UINT64_C(1) << 40;
    gpu->instance = (VkInstance)gpu->state;
    gpu->physical_device = (VkPhysicalDevice)gpu->state;
    gpu->device = (VkDevice)gpu->state;
    for (uint32_t family = 0; family < 2; family++) {
        for (uint32_t index = 0; index < SIM_VK_QUEUES_PER_FAMILY; index++)
            gpu->state->queues[family][index] = (sim_vk_queue_state){.gpu = gpu, .family = family};
    }
    for (uint32_t heap = 0; heap < config->memory.memoryHeapCount; heap++)
        gpu->driver.heap_limits[heap] = config->memory.memoryHeaps[heap].size;
    sim_vk_describe_device(gpu);
    return gpu;
}

sim_vk *sim_vk_open(sim_vk_model model)
{
    const sim_vk_config config = sim_vk_config_of(model);
    return sim_vk_create(&config);
}

void sim_vk_destroy(sim_vk *gpu)
{
    CHECK(gpu, gpu->driver.lost || !gpu->state->batches, "the device is destroyed with work pending");
    sim_vk_drop_batches(gpu);
    sim_finish(&gpu->driver);
    sim_driver ended = gpu->driver;
    for (size_t i = 0; i < SIM_VK_GRAVES; i++)
        sim_vk_release(gpu->state->graves[i]);
    free(gpu->state);
    free(gpu);
    sim_assert_no_violation(&ended);
}

VkResult sim_vk_try(sim_vk *gpu, const char *call)
{
    static const VkResult results[] = {VK_SUCCESS, VK_ERROR_OUT_OF_DEVICE_MEMORY, VK_ERROR_OUT_OF_HOST_MEMORY,
                                       VK_ERROR_DEVICE_LOST, VK_ERROR_UNKNOWN};
    return results[sim_try(&gpu->driver, call)];
}

VkResult sim_vk_leave(sim_vk *gpu, VkResult result)
{
    sim_leave(&gpu->driver);
    return result;
}

const void *sim_vk_find(const void *chain, VkStructureType type)
{
    while (chain) {
        VkBaseInStructure head;
        memcpy(&head, chain, sizeof head);
        if (head.sType == type)
            break;
        chain = head.pNext;
    }
    return chain;
}

void *sim_vk_new(sim_vk *gpu, sim_vk_kind kind, size_t size, const VkAllocationCallbacks *callbacks)
{
    sim_vk_object *object = sim_calloc(1, size);
    *object = (sim_vk_object){.gpu = gpu, .kind = kind, .references = 1};
    if (callbacks) {
        const size_t kept = 40 * (size_t)kind;
        object->host_memory =
            callbacks->pfnAllocation(callbacks->pUserData, kept, 8, VK_SYSTEM_ALLOCATION_SCOPE_OBJECT);
        if (REQUIRE(gpu, object->host_memory, "the allocation callbacks gave no memory"))
            *(void **)memset(object->host_memory, 0xA5, kept) = object;
    }
    gpu->driver.live_objects += kind != SIM_VK_MEMORY;
    return object;
}

void *sim_vk_live(sim_vk *gpu, void *handle, sim_vk_kind kind)
{
    static const char *const names[] = {"",      "memory",    "buffer",       "image",
                                        "fence", "semaphore", "command pool", "command buffer"};
    const sim_vk_object *object = handle;
    const bool live = object && object->gpu == gpu && object->kind == kind;
    return REQUIRE(gpu, live, "a handle is no live %s of this device", names[kind]) ? handle : NULL;
}

void sim_vk_kill(sim_vk_object *object, const VkAllocationCallbacks *callbacks)
{
    sim_vk *gpu = object->gpu;
    CHECK(gpu, !object->host_memory == !callbacks, "an object is destroyed with other allocation callbacks");
    if (callbacks && object->host_memory) {
        CHECK(gpu, *(void **)object->host_memory == object, "an object's host memory was overwritten");
        callbacks->pfnFree(callbacks->pUserData, object->host_memory);
    }
    gpu->driver.live_objects -= object->kind != SIM_VK_MEMORY;
    object->kind = SIM_VK_DEAD;
    sim_vk_object **grave = &gpu->state->graves[gpu->state->next_grave++ % SIM_VK_GRAVES];
    sim_vk_release(*grave);
    *grave = object;
}

void *sim_vk_retain(void *object)
{
    if (object)
        ((sim_vk_object *)object)->references++;
    return object;
}

void sim_vk_release(void *object)
{
    if (object && --((sim_vk_object *)object)->references == 0)
        free(object);
}

static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL get_device_proc_addr(VkDevice device, const char *name)
{
    const bool of_instance = strncmp(name, "vkGetPhysicalDevice", strlen("vkGetPhysicalDevice")) == 0;
    return of_instance ? NULL : sim_vk_get_instance_proc_addr((VkInstance)device, name);
}

/* `suffix` is what follows the entry's own name: nothing, or KHR. */
static const sim_vk_entry *find_entry(const char *name, const char **suffix)
{
    static const sim_vk_entry lookups[] = {ENTRY_1_0(GetDeviceProcAddr, get_device_proc_addr), {0}};
    static const sim_vk_entry *const tables[] = {
        lookups,
        sim_vk_physical_entries,
        sim_vk_memory_entries,
        sim_vk_resource_entries,
        sim_vk_command_entries,
        sim_vk_queue_entries,
        sim_vk_handle_entries,
        sim_vk_modifier_entries,
    };
    for (size_t i = 0; i < XH_COUNT_OF(tables); i++) {
        for (const sim_vk_entry *entry = tables[i]; entry->name; entry++) {
            const size_t length = strlen(entry->name);
            if (strncmp(entry->name, name, length) != 0)
                continue;
            *suffix = name + length;
            if (**suffix == '\0' || strcmp(*suffix, "KHR") == 0)
                return entry;
        }
    }
    return NULL;
}

PFN_vkVoidFunction sim_vk_builtin(const char *name)
{
    const char *suffix = NULL;
    const sim_vk_entry *entry = find_entry(name, &suffix);
    return entry ? entry->function : NULL;
}

void sim_vk_override(sim_vk *gpu, const char *name, PFN_vkVoidFunction function)
{
    assert_true(gpu->state->override_count < SIM_VK_MAX_OVERRIDES);
    gpu->state->overrides[gpu->state->override_count++] = (sim_vk_entry){.name = name, .function = function};
}

VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL sim_vk_get_instance_proc_addr(VkInstance instance, const char *name)
{
    if (!instance)
        return NULL;
    const sim_vk *gpu = sim_vk_of(instance);
    for (uint32_t i = gpu->state->override_count; i-- > 0;) {
        if (strcmp(gpu->state->overrides[i].name, name) == 0)
            return gpu->state->overrides[i].function;
    }
    const char *suffix = NULL;
    const sim_vk_entry *entry = find_entry(name, &suffix);
    if (!entry)
        return NULL;
    const bool core = entry->core_since && gpu->config.api_version >= entry->core_since;
    const bool extension = !core && sim_vk_has(gpu, entry->feature);
    const bool under_extension_name = *suffix != '\0' || !entry->core_since;
    return (under_extension_name ? extension : core) ? entry->function : NULL;
}
