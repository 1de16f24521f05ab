/* Two simulated Vulkan devices of one GPU, which can share. Linux only, where a Win32 handle is a descriptor. */
#ifndef SHARING_SIMULATED_H
#define SHARING_SIMULATED_H

#include "sim/vulkan.h"
#include "support/os.h"

#define OPAQUE_FD VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT
#define OPAQUE_WIN32 VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_WIN32_BIT

typedef struct twins {
    sim_vk *from_gpu, *to_gpu;
    xh_allocator *from, *to;
    uint32_t handles; /* open at the start */
} twins;

twins open_twins(uint32_t features);

/* Also asserts that as many handles are open as at the start. */
void close_twins(const twins *t);

/* As another program would export it: bare memory of exactly this size and type. */
xh_share_record export_memory(const twins *t, uint64_t size, uint32_t memory_type);

/* A simulated GPU that has dma-buf pictures and these features, with an allocator and a queue. */
typedef struct picture_gpu {
    sim_vk *sim;
    xh_allocator *allocator;
    xh_queue *queue;
    uint32_t handles; /* open at the start */
} picture_gpu;

#define SIM_VK_EXPLICIT_FENCES (SIM_VK_SEMAPHORE_FD | SIM_VK_SYNC_FILES)

picture_gpu open_picture_gpu(sim_vk_model model, uint32_t features);

/* Also asserts that as many handles are open as at the start. */
void close_picture_gpu(const picture_gpu *gpu);

/* As another driver would create it. The file has a page more than these bytes. */
int make_simulated_dma_buf(const void *bytes, size_t size);

#endif
