/* The part of the CUDA driver's binary interface that cuda.c uses, so that it builds with no toolkit. The layouts and
 * values are those of NVIDIA's cuda.h, version 13. With a toolkit, include that and link to libcuda. */
#ifndef INTEROP_CUDA_DRIVER_H
#define INTEROP_CUDA_DRIVER_H

#include <stddef.h>
#include <stdint.h>

enum {
    CUDA_STUB_LIBRARY = 34,
    CUDA_NO_DEVICE = 100,

    CUDA_OPAQUE_FD = 1,
    CUDA_TIMELINE_FD = 9,
    CUDA_DEDICATED = 0x1,

    CUDA_UINT8 = 0x01,
    CUDA_UINT32 = 0x03,
    CUDA_HALF = 0x10,
    CUDA_FLOAT = 0x20,

    CUDA_SURFACE = 0x02,
    CUDA_COLOR_ATTACHMENT = 0x20,

    CUDA_IN_HOST = 1,
    CUDA_IN_ARRAY = 3,
};

typedef union cuda_handle {
    int fd;
    void *win32[2];
} cuda_handle;

/* CUDA_EXTERNAL_MEMORY_HANDLE_DESC */
typedef struct cuda_memory_desc {
    uint32_t type;
    cuda_handle handle;
    uint64_t size;
    uint32_t flags, reserved[16];
} cuda_memory_desc;

/* CUDA_EXTERNAL_MEMORY_BUFFER_DESC */
typedef struct cuda_buffer_desc {
    uint64_t offset, size;
    uint32_t flags, reserved[16];
} cuda_buffer_desc;

/* CUDA_ARRAY3D_DESCRIPTOR */
typedef struct cuda_shape {
    size_t width, height, depth;
    uint32_t format, channels, flags;
} cuda_shape;

/* CUDA_EXTERNAL_MEMORY_MIPMAPPED_ARRAY_DESC */
typedef struct cuda_texture_desc {
    uint64_t offset;
    cuda_shape shape;
    uint32_t mips, reserved[16];
} cuda_texture_desc;

/* CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC */
typedef struct cuda_semaphore_desc {
    uint32_t type;
    cuda_handle handle;
    uint32_t flags, reserved[16];
} cuda_semaphore_desc;

/* CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS and CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS */
typedef struct cuda_semaphore_value {
    uint64_t value, unused[17];
} cuda_semaphore_value;

/* Either half of CUDA_MEMCPY3D */
typedef struct cuda_place {
    size_t x, y, z, lod;
    uint32_t type;
    void *host;
    uint64_t device;
    void *array, *reserved;
    size_t pitch, height;
} cuda_place;

typedef struct cuda_copy {
    cuda_place from, to;
    size_t row_bytes, height, depth;
} cuda_copy;

/* Each function's symbol and parameters. All return 0 for success. */
#define CUDA_FUNCTIONS(X)                                                                                              \
    X(cuInit, unsigned flags)                                                                                          \
    X(cuDeviceGetCount, int *count)                                                                                    \
    X(cuDeviceGet, int *device, int ordinal)                                                                           \
    X(cuDeviceGetUuid_v2, uint8_t uuid[16], int device)                                                                \
    X(cuDevicePrimaryCtxRetain, void **context, int device)                                                            \
    X(cuDevicePrimaryCtxRelease_v2, int device)                                                                        \
    X(cuCtxSetCurrent, void *context)                                                                                  \
    X(cuStreamSynchronize, void *stream)                                                                               \
    X(cuImportExternalMemory, void **memory, const cuda_memory_desc *desc)                                             \
    X(cuDestroyExternalMemory, void *memory)                                                                           \
    X(cuExternalMemoryGetMappedBuffer, uint64_t *address, void *memory, const cuda_buffer_desc *desc)                  \
    X(cuMemFree_v2, uint64_t address)                                                                                  \
    X(cuMemcpyDtoH_v2, void *bytes, uint64_t address, size_t size)                                                     \
    X(cuExternalMemoryGetMappedMipmappedArray, void **texture, void *memory, const cuda_texture_desc *desc)            \
    X(cuMipmappedArrayGetLevel, void **array, void *texture, unsigned mip)                                             \
    X(cuMipmappedArrayDestroy, void *texture)                                                                          \
    X(cuMemcpy3D_v2, const cuda_copy *copy)                                                                            \
    X(cuImportExternalSemaphore, void **semaphore, const cuda_semaphore_desc *desc)                                    \
    X(cuDestroyExternalSemaphore, void *semaphore)                                                                     \
    X(cuWaitExternalSemaphoresAsync, void **semaphores, const cuda_semaphore_value *values, unsigned count,            \
      void *stream)                                                                                                    \
    X(cuSignalExternalSemaphoresAsync, void **semaphores, const cuda_semaphore_value *values, unsigned count,          \
      void *stream)

#endif
