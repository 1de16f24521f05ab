/* Brings up a D3D12 device with a queue. Several can be open at once, though Windows gives the same ID3D12Device for
 * one adapter. This also defines the IID_ID3D12... constants. */
#ifndef SUPPORT_D3D12_DEVICE_H
#define SUPPORT_D3D12_DEVICE_H

#include <crossheap/d3d12.h>

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct d3d12_options {
    bool validation;  /* Windows' debug layer, or the Khronos layer under vkd3d */
    uint32_t adapter; /* as in xh_d3d12_device_desc */
} d3d12_options;

typedef struct d3d12_device {
    ID3D12Device *device;
    ID3D12CommandQueue *queue; /* a direct queue */
    char name[256];
    ID3D12Fence *fence; /* d3d12_wait_idle's own */
    uint64_t fence_value;
} d3d12_device;

/* Opens the best device. Options may be null. On failure, prints the cause and returns null. Not thread-safe. */
d3d12_device *d3d12_open(const d3d12_options *options);
void d3d12_close(d3d12_device *device);

/* How many values d3d12_options.adapter has beside 0. Some adapters may lack D3D12. */
uint32_t d3d12_count_adapters(void);

/* The description for xh_d3d12_create_allocator. */
xh_d3d12_allocator_desc d3d12_allocator_desc(const d3d12_device *device);

/* Waits until any fence of a device opened here reaches a value. Any thread. */
bool d3d12_wait_fence(ID3D12Fence *fence, uint64_t value);

/* Waits for all that a queue of this device was given. */
bool d3d12_wait_idle(d3d12_device *device, ID3D12CommandQueue *queue);

/* The layer's errors so far. Each is also printed. Always 0 without a layer. */
uint32_t d3d12_validation_messages(const d3d12_device *device);

/* Releases any COM object. Null is ignored. */
void d3d12_release(void *object);

/* The platform's part of d3d12_open: sets up validation, or prints why it cannot. */
bool d3d12_prepare(xh_d3d12_device_desc *desc, bool validation);

#ifdef __cplusplus
}
#endif

#endif
