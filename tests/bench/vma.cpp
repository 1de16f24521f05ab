// The peer's implementation. Like crossheap, it calls the driver through pointers from vkGetDeviceProcAddr.
#define VMA_IMPLEMENTATION
#define VMA_STATIC_VULKAN_FUNCTIONS 0
#define VMA_DYNAMIC_VULKAN_FUNCTIONS 1
#include <cstdio>
#include <vk_mem_alloc.h>
