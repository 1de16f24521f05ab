/* Seeded operations, made before any clock starts. Every side of a case replays the same trace. */
#ifndef BENCH_TRACE_H
#define BENCH_TRACE_H

#include "bench.h"

typedef enum step_kind {
    STEP_FREE,
    STEP_BUFFER,
    STEP_TEXTURE,
} step_kind;

typedef struct step {
    uint32_t slot;
    uint32_t size; /* of a texture, what the Vulkan driver requires */
    uint16_t width;
    uint16_t height;
    uint8_t kind;
    uint8_t alignment_log2;
    uint8_t variant; /* an index into buffer_usages or texture_formats */
    uint8_t mips;
} step;

typedef enum mix {
    MIX_SMALL,     /* buffers of 256 B to 64 KiB */
    MIX_TINY,      /* buffers of 256 B to 1 KiB */
    MIX_TEXTURES,  /* with mips; the more are live, the smaller they are */
    MIX_BOTH,      /* MIX_SMALL and MIX_TEXTURES, half each */
    MIX_STREAMING, /* textures with mips, of 16 KiB to 16 MiB */
} mix;

typedef struct recipe {
    const char *name;
    mix mix;
    bool phases;        /* free three quarters, then load as many, in place of one at a time */
    uint32_t alignment; /* of buffers. Default: 256 */
    uint32_t sized_for; /* the live count that decides the sizes of textures. Default: that of the trace */
} recipe;

/* So many steps past the end of a trace can be read. */
enum {
    LOOK_AHEAD = 8
};

/* The first `live` steps fill every slot. The rest start and end with every slot full, so they can be repeated. */
typedef struct trace {
    step *steps;
    size_t count;
    uint32_t live;
    uint32_t period; /* steps from one full state to the next */
    uint64_t filled_bytes;
} trace;

typedef struct trace_desc {
    recipe recipe;
    uint32_t live;    /* in all streams together */
    uint32_t steps;   /* after the fill, in all streams together; rounded up to whole periods */
    uint32_t streams; /* Default: 1 */
    uint32_t stream;
} trace_desc;

typedef struct buffer_usage {
    xh_buffer_usage portable;
    VkBufferUsageFlags native;
} buffer_usage;

typedef struct texture_format {
    xh_format portable;
    VkFormat native;
    double texel_bytes;
} texture_format;

enum {
    VARIANT_RGBA8 = 0,
    VARIANT_BC7 = 3,
    VARIANTS = 4,
};

extern const buffer_usage buffer_usages[VARIANTS];
extern const texture_format texture_formats[VARIANTS];
extern const uint32_t live_counts[3];

enum {
    NAME_BYTES = 40, /* without the terminator */
    NAME_COUNT = 64,
};

extern char asset_names[NAME_COUNT][NAME_BYTES + 1];

/* Fills asset_names. */
void make_names(void);

static inline const char *name_of(const step *request)
{
    return asset_names[request->slot % NAME_COUNT];
}

/* How many of live_counts to use. */
static inline size_t live_count_choices(const bench *run)
{
    return run->quick ? 2 : COUNT(live_counts);
}

/* Steps before a timed trace repeats: too many for a branch predictor to learn. */
static inline uint32_t churn_steps(const bench *run)
{
    return run->quick ? 200000 : 1000000;
}

typedef struct rng {
    unsigned short state[3];
} rng;

rng make_rng(const bench *run, uint32_t stream);
uint32_t random_below(rng *random, uint32_t bound);
/* Log-uniform. */
double random_size(rng *random, uint64_t low, uint64_t high);

/* With all mips, and the size and alignment that the driver requires. */
step texture_step(const bench *run, uint8_t variant, uint16_t width, uint16_t height);

trace make_trace(const bench *run, const trace_desc *desc);
void free_trace(trace *steps);

static inline VkBufferCreateInfo buffer_info(const step *request)
{
    return (VkBufferCreateInfo){.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                .size = request->size,
                                .usage = buffer_usages[request->variant].native};
}

static inline VkImageCreateInfo image_info(const step *request)
{
    return (VkImageCreateInfo){.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                               .imageType = VK_IMAGE_TYPE_2D,
                               .format = texture_formats[request->variant].native,
                               .extent = {request->width, request->height, 1},
                               .mipLevels = request->mips,
                               .arrayLayers = 1,
                               .samples = VK_SAMPLE_COUNT_1_BIT,
                               .usage = VK_IMAGE_USAGE_SAMPLED_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT |
                                        VK_IMAGE_USAGE_TRANSFER_DST_BIT};
}

/* What the driver requires for a step's buffer or texture. */
VkMemoryRequirements ask_requirements(const bench *run, const step *request);

/* The memory types that can hold any buffer and any texture of a trace. */
uint32_t common_memory_types(const bench *run);

#endif
