/* What the rig needs of each API. */
#ifndef SUPPORT_RIG_BACKEND_H
#define SUPPORT_RIG_BACKEND_H

#include "rig.h"

/* A subresource's size in texels, and its shape in staging memory. */
typedef struct rig_footprint {
    rig_subresource part;
    uint32_t width, height, depth;
    uint32_t block_side, block_bytes;
    uint32_t rows; /* of blocks, in one depth slice */
    uint32_t row_bytes;
    uint32_t row_pitch;
} rig_footprint;

/* Mapped memory straight from the driver, so that the allocator's counts show only what the test made. */
typedef struct rig_staging {
    rig_resource buffer;
    VkDeviceMemory memory;
    uint8_t *bytes;
} rig_staging;

typedef struct rig_backend {
    void (*open)(rig *r, const rig_options *options);
    void (*close)(rig *r);
    xh_result (*create_allocator)(rig *r, const xh_allocator_settings *settings, xh_allocator **allocator);
    uint32_t (*validation_messages)(const rig *r);
    rig_resource (*resource)(const xh_allocation *allocation);
    rig_staging (*create_staging)(rig *r, size_t size, bool for_reading);
    void (*destroy_staging)(rig *r, const rig_staging *staging);
    void (*begin)(rig *r);
    void (*copy_buffer)(rig *r, const rig_resource *to, const rig_resource *from, uint64_t size);
    void (*copy_texture)(rig *r, const rig_resource *texture, const rig_footprint *footprint,
                         const rig_resource *buffer, bool to_texture);
    void (*submit)(rig *r);
    void (*wait)(rig *r);
} rig_backend;

extern const rig_backend rig_vulkan_backend;
extern const rig_backend rig_d3d12_backend;

#endif
