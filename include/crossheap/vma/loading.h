/* Part of <crossheap/vma.h>: Vulkan's entry points and features, from what a VmaAllocatorCreateInfo says. */
#ifndef CROSSHEAP_VMA_LOADING_H
#define CROSSHEAP_VMA_LOADING_H

#include "objects.h"

/* Flags that the earlier versions of VMA do not name. */
#define XH_VMA_CREATE_MAINTENANCE4 0x80U

/* The members of VmaVulkanFunctions that are used: ROW(member, the level to ask for it). */
#define XH_VMA_FUNCTIONS_1_0(ROW)                                                                                      \
    ROW(vkGetPhysicalDeviceProperties, INSTANCE)                                                                       \
    ROW(vkGetPhysicalDeviceMemoryProperties, INSTANCE)                                                                 \
    ROW(vkAllocateMemory, DEVICE)                                                                                      \
    ROW(vkFreeMemory, DEVICE)                                                                                          \
    ROW(vkMapMemory, DEVICE)                                                                                           \
    ROW(vkUnmapMemory, DEVICE)                                                                                         \
    ROW(vkFlushMappedMemoryRanges, DEVICE)                                                                             \
    ROW(vkInvalidateMappedMemoryRanges, DEVICE)                                                                        \
    ROW(vkBindBufferMemory, DEVICE)                                                                                    \
    ROW(vkBindImageMemory, DEVICE)                                                                                     \
    ROW(vkGetBufferMemoryRequirements, DEVICE)                                                                         \
    ROW(vkGetImageMemoryRequirements, DEVICE)                                                                          \
    ROW(vkCreateBuffer, DEVICE)                                                                                        \
    ROW(vkDestroyBuffer, DEVICE)                                                                                       \
    ROW(vkCreateImage, DEVICE)                                                                                         \
    ROW(vkDestroyImage, DEVICE)                                                                                        \
    ROW(vkCmdCopyBuffer, DEVICE)

#define XH_VMA_HAS_REQUIREMENTS2 (VMA_DEDICATED_ALLOCATION || VMA_VULKAN_VERSION >= 1001000)
#define XH_VMA_HAS_BIND2 (VMA_BIND_MEMORY2 || VMA_VULKAN_VERSION >= 1001000)
#if XH_VMA_MINOR >= 4
#define XH_VMA_HAS_PROPERTIES2 VMA_GET_PHYSICAL_DEVICE_PROPERTIES2
#else
#define XH_VMA_HAS_PROPERTIES2 (VMA_MEMORY_BUDGET || VMA_VULKAN_VERSION >= 1001000)
#endif

enum {
    XH_VMA_MAX_FUNCTIONS = 32,
    XH_VMA_MAX_EXTENSIONS = 8
};

/* The lists that an xh_vk_allocator_desc points to. */
typedef struct xh_vma_lists {
    xh_vk_function functions[XH_VMA_MAX_FUNCTIONS];
    uint32_t function_count;
    const char **extensions;
    uint32_t extension_count;
} xh_vma_lists;

static uint32_t xh_vma_api_version(const VmaAllocatorCreateInfo *info)
{
    const uint32_t asked = VK_VERSION_MINOR(info->vulkanApiVersion);
    const uint32_t compiled = VMA_VULKAN_VERSION / 1000 % 1000;
    return VK_MAKE_VERSION(1U, asked < compiled ? asked : compiled, 0U);
}

static PFN_vkVoidFunction xh_vma_ask_INSTANCE(const VmaVulkanFunctions *vk, const VmaAllocatorCreateInfo *info,
                                              const char *name)
{
    return vk->vkGetInstanceProcAddr && info->instance ? vk->vkGetInstanceProcAddr(info->instance, name) : NULL;
}

static PFN_vkVoidFunction xh_vma_ask_DEVICE(const VmaVulkanFunctions *vk, const VmaAllocatorCreateInfo *info,
                                            const char *name)
{
    return vk->vkGetDeviceProcAddr ? vk->vkGetDeviceProcAddr(info->device, name) : NULL;
}

/* A loader such as glad makes each function's name a macro, so types and strings are formed before it can expand. */
#define XH_VMA_LOAD_AS(member, type, level, name)                                                                      \
    if (!vk->member)                                                                                                   \
        vk->member = (type)xh_vma_ask_##level(vk, info, name);
#define XH_VMA_LOAD(member, level) XH_VMA_LOAD_AS(member, PFN_##member, level, #member)
#define XH_VMA_LOAD_1_1(name, level) XH_VMA_LOAD_AS(name##KHR, PFN_##name##KHR, level, has_1_1 ? #name : #name "KHR")

/* Fills in what the table lacks, as far as its vkGetInstanceProcAddr and vkGetDeviceProcAddr lead. */
static void xh_vma_complete_functions(const VmaAllocatorCreateInfo *info, VmaVulkanFunctions *vk)
{
    const bool has_1_1 = xh_vma_api_version(info) >= XH_VMA_VULKAN_1_1;
    (void)has_1_1;
    XH_VMA_LOAD(vkGetDeviceProcAddr, INSTANCE)
    XH_VMA_FUNCTIONS_1_0(XH_VMA_LOAD)
#if XH_VMA_HAS_REQUIREMENTS2
    XH_VMA_LOAD_1_1(vkGetBufferMemoryRequirements2, DEVICE)
    XH_VMA_LOAD_1_1(vkGetImageMemoryRequirements2, DEVICE)
#endif
#if XH_VMA_HAS_BIND2
    XH_VMA_LOAD_1_1(vkBindBufferMemory2, DEVICE)
    XH_VMA_LOAD_1_1(vkBindImageMemory2, DEVICE)
#endif
#if XH_VMA_HAS_PROPERTIES2
    XH_VMA_LOAD_1_1(vkGetPhysicalDeviceMemoryProperties2, INSTANCE)
#endif
#if XH_VMA_HAS_PROPERTIES2 && XH_VMA_MINOR >= 4
    XH_VMA_LOAD_1_1(vkGetPhysicalDeviceProperties2, INSTANCE)
#endif
#if XH_VMA_WIN32
    XH_VMA_LOAD(vkGetMemoryWin32HandleKHR, DEVICE)
#endif
}

#define XH_VMA_LINK(member)                                                                                            \
    if (!vk->member)                                                                                                   \
        vk->member = (PFN_##member)(member);

static void xh_vma_load_functions(const VmaAllocatorCreateInfo *info, VmaVulkanFunctions *vk)
{
    if (info->pVulkanFunctions)
        *vk = *info->pVulkanFunctions;
#if VMA_STATIC_VULKAN_FUNCTIONS
    /* The device's own entry points are faster than the loader's, so only these are taken from the linker. */
    XH_VMA_LINK(vkGetInstanceProcAddr)
    XH_VMA_LINK(vkGetDeviceProcAddr)
    XH_VMA_LINK(vkGetPhysicalDeviceProperties)
    XH_VMA_LINK(vkGetPhysicalDeviceMemoryProperties)
#endif
    xh_vma_complete_functions(info, vk);
}

static void xh_vma_list_function(xh_vma_lists *lists, const char *name, PFN_vkVoidFunction function)
{
    const xh_vk_function entry = {name, function};
    lists->functions[lists->function_count++] = entry;
}

#define XH_VMA_LIST(member, level) xh_vma_list_function(lists, #member, (PFN_vkVoidFunction)vk->member);

static void xh_vma_list_functions(const VmaAllocatorCreateInfo *info, const VmaVulkanFunctions *vk, xh_vma_lists *lists)
{
    XH_VMA_LIST(vkGetDeviceProcAddr, INSTANCE)
    XH_VMA_FUNCTIONS_1_0(XH_VMA_LIST)
#if XH_VMA_HAS_REQUIREMENTS2
    XH_VMA_LIST(vkGetBufferMemoryRequirements2KHR, DEVICE)
    XH_VMA_LIST(vkGetImageMemoryRequirements2KHR, DEVICE)
#endif
#if XH_VMA_HAS_BIND2
    XH_VMA_LIST(vkBindBufferMemory2KHR, DEVICE)
    XH_VMA_LIST(vkBindImageMemory2KHR, DEVICE)
#endif
    /* A table may hold these although the instance lacks them. VMA would then not call them either. */
    if (xh_vma_api_version(info) < XH_VMA_VULKAN_1_1 && !(info->flags & VMA_ALLOCATOR_CREATE_EXT_MEMORY_BUDGET_BIT))
        return;
#if XH_VMA_HAS_PROPERTIES2
    XH_VMA_LIST(vkGetPhysicalDeviceMemoryProperties2KHR, INSTANCE)
#endif
#if XH_VMA_HAS_PROPERTIES2 && XH_VMA_MINOR >= 4
    XH_VMA_LIST(vkGetPhysicalDeviceProperties2KHR, INSTANCE)
#endif
}

/* lists->extensions has room for XH_VMA_MAX_EXTENSIONS more. */
static void xh_vma_list_extensions(const VmaAllocatorCreateInfo *info, const VmaVulkanFunctions *vk,
                                   xh_vma_lists *lists)
{
    /* VMA has no flag for those of sharing, but a device has an extension's functions only if that is enabled. */
    const struct {
        const char *name;
        VkFlags flag;
        const char *function;
    } known[XH_VMA_MAX_EXTENSIONS] = {
        {"VK_KHR_dedicated_allocation", VMA_ALLOCATOR_CREATE_KHR_DEDICATED_ALLOCATION_BIT, NULL},
        {"VK_KHR_bind_memory2", VMA_ALLOCATOR_CREATE_KHR_BIND_MEMORY2_BIT, NULL},
        {"VK_EXT_memory_budget", VMA_ALLOCATOR_CREATE_EXT_MEMORY_BUDGET_BIT, NULL},
        {"VK_KHR_external_memory_fd", 0, "vkGetMemoryFdKHR"},
        {"VK_KHR_external_memory_win32", 0, "vkGetMemoryWin32HandleKHR"},
        {"VK_EXT_external_memory_host", 0, "vkGetMemoryHostPointerPropertiesEXT"},
        {"VK_KHR_external_semaphore_fd", 0, "vkGetSemaphoreFdKHR"},
        {"VK_KHR_external_semaphore_win32", 0, "vkGetSemaphoreWin32HandleKHR"},
    };
    for (size_t i = 0; i < XH_VMA_MAX_EXTENSIONS; i++) {
        if ((info->flags & known[i].flag) || (known[i].function && xh_vma_ask_DEVICE(vk, info, known[i].function)))
            lists->extensions[lists->extension_count++] = known[i].name;
    }
}

static xh_vk_feature_flags xh_vma_features(VmaAllocatorCreateFlags flags)
{
    /* VMA leaves it to the program to use these two only where they are enabled. */
    xh_vk_feature_flags features = XH_VK_FEATURE_PROTECTED_MEMORY | XH_VK_FEATURE_MULTISAMPLED_STORAGE;
    if (flags & VMA_ALLOCATOR_CREATE_BUFFER_DEVICE_ADDRESS_BIT)
        features |= XH_VK_FEATURE_BUFFER_DEVICE_ADDRESS;
    if (flags & VMA_ALLOCATOR_CREATE_AMD_DEVICE_COHERENT_MEMORY_BIT)
        features |= XH_VK_FEATURE_DEVICE_COHERENT_MEMORY;
    if (flags & VMA_ALLOCATOR_CREATE_EXT_MEMORY_PRIORITY_BIT)
        features |= XH_VK_FEATURE_MEMORY_PRIORITY;
    if (flags & XH_VMA_CREATE_MAINTENANCE4)
        features |= XH_VK_FEATURE_MAINTENANCE4;
    return features;
}

#ifdef VOLK_HEADER_VERSION
XH_VMA_FUNCTION(VkResult)
vmaImportVulkanFunctionsFromVolk(const VmaAllocatorCreateInfo *pAllocatorCreateInfo,
                                 VmaVulkanFunctions *pDstVulkanFunctions)
{
    memset(pDstVulkanFunctions, 0, sizeof *pDstVulkanFunctions);
    pDstVulkanFunctions->vkGetInstanceProcAddr = vkGetInstanceProcAddr;
    pDstVulkanFunctions->vkGetDeviceProcAddr = vkGetDeviceProcAddr;
    xh_vma_complete_functions(pAllocatorCreateInfo, pDstVulkanFunctions);
    return VK_SUCCESS;
}
#endif

#endif
