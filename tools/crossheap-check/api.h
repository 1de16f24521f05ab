/* What the program needs of Vulkan and of D3D12. */
#ifndef CHECK_API_H
#define CHECK_API_H

#include <crossheap/crossheap.h>

#define DETAIL "      " /* starts each line below an adapter's name */

typedef struct graphics_api {
    const char *name;
    uint32_t (*count_adapters)(void);
    void *(*open)(uint32_t number); /* on failure, prints the cause and returns null */
    void (*close)(void *device);
    xh_result (*create_allocator)(void *device, xh_allocator **allocator);
    xh_result (*create_queue)(void *device, xh_allocator *allocator, const xh_queue_settings *settings,
                              xh_queue **queue);
    void (*describe)(void *device, xh_allocator *allocator);
} graphics_api;

extern const graphics_api vulkan_api;
extern const graphics_api d3d12_api;

#endif
