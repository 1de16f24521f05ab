// VMA itself. Its assertions are off, so that a wrong call gives the result that a released program would see.
#define VMA_IMPLEMENTATION
#define VMA_STATIC_VULKAN_FUNCTIONS 0
#define VMA_DYNAMIC_VULKAN_FUNCTIONS 1
#define VMA_ASSERT(condition)
#include <cstdio>
#include <vk_mem_alloc.h>
