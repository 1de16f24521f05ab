/* Creating a D3D12 device with one call, on Windows and on Linux. Any other device works with crossheap too. */
#ifndef CROSSHEAP_D3D12_DEVICE_H
#define CROSSHEAP_D3D12_DEVICE_H

#include "../d3d12.h"

#ifdef __cplusplus
extern "C" {
#endif

/* PFN_vkGetInstanceProcAddr, spelt without Vulkan's header. */
struct VkInstance_T;
typedef void (*(*xh_vulkan_loader)(struct VkInstance_T *instance, const char *name))(void);

typedef struct xh_d3d12_device_desc {
    /* Default: the fastest. Otherwise its place, from 1, in the list of DXGI or of the Vulkan loader. */
    uint32_t adapter;
    D3D_FEATURE_LEVEL minimum_feature_level; /* Default: 11_0 */
    /* The rest is for the Vulkan instance and device under vkd3d. Other runtimes ignore it. */
    xh_extension_list instance_extensions; /* that you need, such as those of a swapchain */
    xh_extension_list device_extensions;
    xh_vulkan_loader get_instance_proc_addr; /* Default: that of libvulkan.so.1. Wrap it to add a layer */
} xh_d3d12_device_desc;

/* For the call below; see xh_version. */
XH_API xh_result xh_d3d12_create_device_versioned(uint32_t header_version, const xh_d3d12_device_desc *desc,
                                                  ID3D12Device **device);

/* Creates a device that has all that sharing needs, as far as the driver offers it. `desc` may be null. The caller
 * releases the device. On Linux, the HANDLE of an event is an eventfd descriptor, as `(HANDLE)(intptr_t)fd`.
 * XH_ERROR_OUT_OF_RANGE if there is no such adapter; XH_ERROR_UNSUPPORTED if the runtime or a driver is not installed,
 * or the adapter lacks the feature level or an extension. Any thread. */
static inline xh_result xh_d3d12_create_device(const xh_d3d12_device_desc *desc, ID3D12Device **device)
{
    return xh_d3d12_create_device_versioned(XH_VERSION, desc, device);
}

#ifdef __cplusplus
}
#endif

#endif
