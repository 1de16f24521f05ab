/* Plain Vulkan commands, for the sides that do by hand what crossheap does for its users. */
#ifndef BENCH_COMMANDS_H
#define BENCH_COMMANDS_H

#include "bench.h"

enum {
    COMMAND_BUFFERS = 32
};

/* Command buffers for a device's graphics queue, used one after the other until the pool is reset. */
typedef struct recorder {
    const vulkan_device *device;
    VkCommandPool pool;
    VkCommandBuffer buffers[COMMAND_BUFFERS];
    uint32_t used;
    VkFence fence;
} recorder;

recorder open_recorder(const vulkan_device *device);
void close_recorder(recorder *self);

VkCommandBuffer begin_commands(recorder *self);
/* Ends the latest command buffer and submits it with whatever else `submit` holds. */
void submit_commands(recorder *self, VkSubmitInfo submit, VkFence fence);
/* Submits the latest command buffer, and waits for the queue. Every command buffer is then free again. */
void finish_commands(recorder *self);
/* Frees every command buffer. The queue must have finished with them. */
void reset_recorder(recorder *self);
/* Also resets the fence. */
void wait_for_fence(const vulkan_device *device, VkFence fence);
VkFence create_fence(const vulkan_device *device);

/* For all of a colour image, between any two uses. */
VkImageMemoryBarrier image_barrier(VkImage image, VkImageLayout from, VkImageLayout to);
void record_barriers(const vulkan_device *device, VkCommandBuffer commands, const VkImageMemoryBarrier *barriers,
                     size_t count);

/* crossheap's allocator and graphics queue, with default settings. */
typedef struct our_queue {
    xh_allocator *allocator;
    xh_queue *queue;
} our_queue;

our_queue open_our_queue(const vulkan_device *device);
void close_our_queue(our_queue *self);

#endif
