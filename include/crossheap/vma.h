/* The functions of VulkanMemoryAllocator 3.0 to 3.4, implemented on crossheap. In the one file of your program that
 * defines VMA_IMPLEMENTATION, remove that line and add this header, in C or in C++:
 *
 *     #include "vk_mem_alloc.h"
 *     #include <crossheap/vma.h>
 *
 * The declarations stay those of your own vk_mem_alloc.h, and the VMA_ macros that you set still count. Other files
 * need no change. <crossheap/vma_handles.h> leads from VMA's handles to crossheap's, and docs/migrating.md lists what
 * works differently. */
#ifndef CROSSHEAP_VMA_H
#define CROSSHEAP_VMA_H

#if !defined(AMD_VULKAN_MEMORY_ALLOCATOR_H)
#error "Include your vk_mem_alloc.h before <crossheap/vma.h>"
#elif defined(VMA_IMPLEMENTATION) || defined(VMA_VALIDATE)
#error "Remove VMA_IMPLEMENTATION: <crossheap/vma.h> takes the place of VMA's implementation"
#elif !defined(VMA_EXTERNAL_MEMORY)
#error "<crossheap/vma.h> needs the vk_mem_alloc.h of VMA 3.0 or later"
#else

#include "vma/configuration.h"
#include "vma_handles.h"

/* The code is C, so C++'s rules of style do not apply. A few functions are defined for all versions of VMA, although
 * only the later ones declare them. */
#if defined(__GNUC__) || defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-declarations"
#if defined(__clang__) || !defined(__cplusplus)
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#endif
#ifdef __cplusplus
#pragma GCC diagnostic ignored "-Wold-style-cast"
#pragma GCC diagnostic ignored "-Wzero-as-null-pointer-constant"
#endif
#endif

#ifdef __cplusplus
extern "C" {
#endif

#include "vma/allocations.h"
#include "vma/allocator.h"
#include "vma/defrag.h"
#include "vma/mapping.h"
#include "vma/pools.h"
#include "vma/resources.h"
#include "vma/statistics.h"
#include "vma/virtual.h"

#ifdef __cplusplus
}
#endif

#if defined(__GNUC__) || defined(__clang__)
#pragma GCC diagnostic pop
#endif

#endif
#endif
