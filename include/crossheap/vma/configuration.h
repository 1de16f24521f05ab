/* Part of <crossheap/vma.h>: which VMA this is, and defaults for the macros that only its implementation sets. */
#ifndef CROSSHEAP_VMA_CONFIGURATION_H
#define CROSSHEAP_VMA_CONFIGURATION_H

#ifdef VMA_CONFIGURATION_USER_INCLUDES_H
#include VMA_CONFIGURATION_USER_INCLUDES_H
#endif

#include <assert.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The x of VMA 3.x, told by macros that came with each release. 3.3 counts as 3.2, since no type differs. Define it
 * yourself if a copy from between two releases does not compile. */
#ifndef XH_VMA_MINOR
#if defined(VMA_VERSION) && defined(VMA_GET_PHYSICAL_DEVICE_PROPERTIES2)
#define XH_VMA_MINOR 4
#elif defined(VMA_EXTERNAL_MEMORY_WIN32) && defined(VMA_EXTENDS_VK_STRUCT)
#define XH_VMA_MINOR 2
#elif defined(VMA_KHR_MAINTENANCE4) && defined(VMA_EXTENDS_VK_STRUCT)
#define XH_VMA_MINOR 1
#else
#define XH_VMA_MINOR 0
#endif
#endif

#if XH_VMA_MINOR >= 2 && VMA_EXTERNAL_MEMORY_WIN32
#define XH_VMA_WIN32 1
#include <windows.h>
#else
#define XH_VMA_WIN32 0
#endif

/* Reads the fields that end one of VMA's structures from `offset` on, or gives zeros if this VMA lacks them. They were
 * added between releases, so no macro tells of them. */
static inline void xh_vma_read_end(void *fields, size_t size, const void *given, size_t given_size, size_t offset)
{
    memset(fields, 0, size);
    if (offset + size <= given_size)
        memcpy(fields, (const char *)given + offset, size);
}

/* Values that the program's Vulkan header lacks if it is old, or was generated for Vulkan 1.0 alone. */
#define XH_VMA_VULKAN_1_1 VK_MAKE_VERSION(1U, 1U, 0U)
#define XH_VMA_BUFFER_USAGE_ADDRESS 0x20000U
#define XH_VMA_ERROR_UNKNOWN ((VkResult)-13)
#define XH_VMA_ERROR_INVALID_EXTERNAL_HANDLE ((VkResult)-1000072003)

/* Gets one line for each call that is refused, and for each leak. Define it to send them to your own log. */
#ifndef XH_VMA_REPORT
#define XH_VMA_REPORT(line) fprintf(stderr, "crossheap: %s\n", (line))
#endif

#ifndef VMA_ASSERT
#define VMA_ASSERT(condition) assert(condition)
#endif
#ifndef VMA_ASSERT_LEAK
#define VMA_ASSERT_LEAK(condition) VMA_ASSERT(condition)
#endif

#ifndef VMA_STATIC_VULKAN_FUNCTIONS
#ifdef VK_NO_PROTOTYPES
#define VMA_STATIC_VULKAN_FUNCTIONS 0
#else
#define VMA_STATIC_VULKAN_FUNCTIONS 1
#endif
#endif

#ifndef VMA_DEFAULT_LARGE_HEAP_BLOCK_SIZE
#define VMA_DEFAULT_LARGE_HEAP_BLOCK_SIZE (UINT64_C(256) << 20)
#endif
#if !defined(VMA_MIN_ALIGNMENT) && defined(VMA_DEBUG_ALIGNMENT)
#define VMA_MIN_ALIGNMENT VMA_DEBUG_ALIGNMENT
#elif !defined(VMA_MIN_ALIGNMENT)
#define VMA_MIN_ALIGNMENT 1
#endif
#ifndef VMA_DEBUG_MIN_BUFFER_IMAGE_GRANULARITY
#define VMA_DEBUG_MIN_BUFFER_IMAGE_GRANULARITY 1
#endif
#ifndef VMA_DEBUG_MARGIN
#define VMA_DEBUG_MARGIN 0
#endif
#ifndef VMA_DEBUG_DETECT_CORRUPTION
#define VMA_DEBUG_DETECT_CORRUPTION 0
#endif
#ifndef VMA_DEBUG_INITIALIZE_ALLOCATIONS
#define VMA_DEBUG_INITIALIZE_ALLOCATIONS 0
#endif
#ifndef VMA_DEBUG_ALWAYS_DEDICATED_MEMORY
#define VMA_DEBUG_ALWAYS_DEDICATED_MEMORY 0
#endif
#ifndef VMA_DEBUG_GLOBAL_MUTEX
#define VMA_DEBUG_GLOBAL_MUTEX 0
#endif

/* For the steps of an allocation, which takes so little time that calls between them would show. */
#ifdef _MSC_VER
#define XH_VMA_INLINE __forceinline
#else
#define XH_VMA_INLINE inline __attribute__((always_inline))
#endif

#define XH_VMA_FUNCTION(type) VMA_CALL_PRE type VMA_CALL_POST

#endif
