/* What the fixture needs of each API. */
#ifndef SUPPORT_FIXTURE_BACKEND_H
#define SUPPORT_FIXTURE_BACKEND_H

#include "fixture.h"

/* The validation layer's own locks would hide our races from ThreadSanitizer, and draw its reports. */
#ifdef __SANITIZE_THREAD__
#define THREAD_SANITIZER 1
#else
#define THREAD_SANITIZER 0
#endif

/* Under an emulator the layer would take most of the time, to watch the same calls as on the host. */
static inline bool wants_validation(void)
{
    return !THREAD_SANITIZER && !under_emulator();
}

/* A subresource's size in texels, and its shape in staging memory. */
typedef struct fixture_footprint {
    fixture_subresource part;
    uint32_t width, height, depth;
    uint32_t block_width, block_height, block_bytes;
    uint32_t rows; /* of blocks, in one depth slice */
    uint32_t row_bytes;
    uint32_t row_pitch;
} fixture_footprint;

/* Mapped memory straight from the driver, so that the allocator's counts show only what the test made. */
typedef struct fixture_staging {
    fixture_resource buffer;
    VkDeviceMemory memory;
    uint8_t *bytes;
} fixture_staging;

typedef struct fixture_backend {
    void (*open)(fixture *r, const fixture_options *options);
    void (*close)(fixture *r);
    xh_result (*create_allocator)(fixture *r, const xh_allocator_settings *settings, xh_allocator **allocator);
    uint32_t (*validation_messages)(const fixture *r);
    fixture_resource (*resource)(const xh_allocation *allocation);
    fixture_staging (*create_staging)(fixture *r, size_t size, bool for_reading);
    void (*destroy_staging)(fixture *r, const fixture_staging *staging);
    void (*begin)(fixture *r);
    void (*copy_buffer)(fixture *r, const fixture_resource *to, const fixture_resource *from, uint64_t size);
    void (*copy_texture)(fixture *r, const fixture_resource *texture, const fixture_footprint *footprint,
                         const fixture_resource *buffer, bool to_texture);
    void (*submit)(fixture *r);
    void (*wait)(fixture *r);
} fixture_backend;

/* Whether a copy between two staging buffers arrives. */
bool fixture_copy_arrives(fixture *r);

extern const fixture_backend fixture_vulkan_backend;
extern const fixture_backend fixture_d3d12_backend;

#endif
