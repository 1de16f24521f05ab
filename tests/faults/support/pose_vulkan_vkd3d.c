/* vkd3d's own calls, over the two simulated drivers. The program's definitions come before the real library's, and
 * before those with which crossheap asks the dynamic loader. */
#include "pose.h"

#include "d3d12/bridge.h"

#include <stdio.h>
#include <string.h>

static ID3D12DeviceVtbl posing_methods;
static sim_vk *underneath;
static uint32_t acquired_queues; /* by the type of their lists */

void pose_as_vkd3d(sim_d3d12 *d3d12, sim_vk *vulkan)
{
    posing_methods = *d3d12->device->lpVtbl;
    d3d12->device->lpVtbl = &posing_methods;
    underneath = vulkan;
}

struct vkd3d_instance *vkd3d_instance_from_device(ID3D12Device *device)
{
    return (struct vkd3d_instance *)device;
}

VkInstance vkd3d_instance_get_vk_instance(struct vkd3d_instance *instance)
{
    (void)instance;
    return underneath->instance;
}

VkPhysicalDevice vkd3d_get_vk_physical_device(ID3D12Device *device)
{
    (void)device;
    return underneath->physical_device;
}

VkDevice vkd3d_get_vk_device(ID3D12Device *device)
{
    (void)device;
    return underneath->device;
}

static D3D12_COMMAND_LIST_TYPE type_of(ID3D12CommandQueue *queue)
{
    D3D12_COMMAND_QUEUE_DESC desc;
    return ID3D12CommandQueue_GetDesc(queue, &desc)->Type;
}

uint32_t vkd3d_get_vk_queue_family_index(ID3D12CommandQueue *queue)
{
    return type_of(queue) == D3D12_COMMAND_LIST_TYPE_COPY ? SIM_VK_TRANSFER_FAMILY : SIM_VK_GRAPHICS_FAMILY;
}

static void set_acquired(ID3D12CommandQueue *queue, bool is_acquired)
{
    (void)sim_require(&underneath->driver, (acquired_queues >> type_of(queue) & 1) != is_acquired,
                      "a queue of vkd3d's is acquired or released twice");
    acquired_queues ^= 1U << type_of(queue);
}

VkQueue vkd3d_acquire_vk_queue(ID3D12CommandQueue *queue)
{
    set_acquired(queue, true);
    return sim_vk_queue(underneath, vkd3d_get_vk_queue_family_index(queue), 1);
}

void vkd3d_release_vk_queue(ID3D12CommandQueue *queue)
{
    set_acquired(queue, false);
}

/* The resource has a state of its own, and does not have the image's bytes. */
HRESULT vkd3d_create_image_resource(ID3D12Device *device, const struct vkd3d_image_resource_create_info *create_info,
                                    ID3D12Resource **resource)
{
    return ID3D12Device_CreateCommittedResource(device, &(D3D12_HEAP_PROPERTIES){D3D12_HEAP_TYPE_DEFAULT},
                                                D3D12_HEAP_FLAG_NONE, &create_info->desc, D3D12_RESOURCE_STATE_COMMON,
                                                NULL, XH_IID(Resource), (void **)resource);
}

/* vkd3d asks for Vulkan 1.0, where what the simulated driver has in its core comes from extensions. */
static VKAPI_ATTR PFN_vkVoidFunction VKAPI_CALL find_function(VkInstance instance, const char *name)
{
    if (strcmp(name, "vkGetDeviceProcAddr") == 0)
        return (PFN_vkVoidFunction)find_function;
    char core[96];
    snprintf(core, sizeof core, "%.*s", (int)strlen(name) - (strstr(name, "KHR") ? 3 : 0), name);
    const PFN_vkVoidFunction function = sim_vk_get_instance_proc_addr(instance, name);
    return function ? function : sim_vk_get_instance_proc_addr(instance, core);
}

xh_function xh_load_function(const char *library, const char *name)
{
    return xh_find_function(library, name);
}

xh_function xh_find_function(const char *library, const char *name)
{
    (void)library;
    return strcmp(name, "vkGetInstanceProcAddr") == 0 ? (xh_function)find_function : NULL;
}

/* With no version to tell, it needs every workaround. */
xh_function xh_find_function_near(const void *address, const char *name)
{
    (void)address, (void)name;
    return NULL;
}

bool xh_library_defines(const void *address, const char *name)
{
    return address == &posing_methods && strcmp(name, "vkd3d_get_vk_device") == 0;
}
