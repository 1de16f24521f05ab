#include "trace.h"

#include <stdio.h>
#include <stdlib.h>

/* The copy bits are those that crossheap adds to a portable description. */
#define COPIES (VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT)

enum {
    CATALOGUE_SIZE = 4096
};

const buffer_usage buffer_usages[VARIANTS] = {
    {XH_BUFFER_VERTEX, VK_BUFFER_USAGE_VERTEX_BUFFER_BIT | COPIES},
    {XH_BUFFER_INDEX, VK_BUFFER_USAGE_INDEX_BUFFER_BIT | COPIES},
    {XH_BUFFER_UNIFORM, VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT | COPIES},
    {XH_BUFFER_STORAGE, VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | COPIES},
};

const texture_format texture_formats[VARIANTS] = {
    {XH_FORMAT_RGBA8_UNORM, VK_FORMAT_R8G8B8A8_UNORM, 4},
    {XH_FORMAT_RG8_UNORM, VK_FORMAT_R8G8_UNORM, 2},
    {XH_FORMAT_BC1_UNORM, VK_FORMAT_BC1_RGBA_UNORM_BLOCK, 0.5},
    {XH_FORMAT_BC7_UNORM, VK_FORMAT_BC7_UNORM_BLOCK, 1},
};

const uint32_t live_counts[3] = {1000, 10000, 100000};

char asset_names[NAME_COUNT][NAME_BYTES + 1];

void make_names(void)
{
    for (unsigned i = 0; i < NAME_COUNT; i++)
        snprintf(asset_names[i], sizeof asset_names[i], "levels/harbour/props/crate_%02u_albedo.ktx", i);
}

typedef struct generator {
    const trace_desc *desc;
    rng random;
    step *catalogue; /* the textures to draw from */
    trace result;
} generator;

rng make_rng(const bench *run, uint32_t stream)
{
    const uint64_t mixed = (run->seed * 1021 + stream + 1) * 0x9e3779b97f4a7c15U;
    return (rng){{(unsigned short)(mixed >> 16), (unsigned short)(mixed >> 32), (unsigned short)(mixed >> 48)}};
}

uint32_t random_below(rng *random, uint32_t bound)
{
    return (uint32_t)(erand48(random->state) * bound);
}

double random_size(rng *random, uint64_t low, uint64_t high)
{
    return (double)low * pow((double)high / (double)low, erand48(random->state));
}

VkMemoryRequirements ask_requirements(const bench *run, const step *request)
{
    const struct VolkDeviceTable *vk = &run->device->vk;
    VkDevice device = run->device->device;
    VkMemoryRequirements requirements;
    if (request->kind == STEP_BUFFER) {
        const VkBufferCreateInfo info = buffer_info(request);
        VkBuffer buffer;
        check_vk(vk->vkCreateBuffer(device, &info, NULL, &buffer));
        vk->vkGetBufferMemoryRequirements(device, buffer, &requirements);
        vk->vkDestroyBuffer(device, buffer, NULL);
    } else {
        const VkImageCreateInfo info = image_info(request);
        VkImage image;
        check_vk(vk->vkCreateImage(device, &info, NULL, &image));
        vk->vkGetImageMemoryRequirements(device, image, &requirements);
        vk->vkDestroyImage(device, image, NULL);
    }
    return requirements;
}

uint32_t common_memory_types(const bench *run)
{
    const step texture = {.kind = STEP_TEXTURE, .width = 64, .height = 64, .mips = 1};
    uint32_t types = ask_requirements(run, &texture).memoryTypeBits;
    for (uint32_t variant = 0; variant < VARIANTS; variant++) {
        const step buffer = {.kind = STEP_BUFFER, .size = 256, .variant = (uint8_t)variant};
        types &= ask_requirements(run, &buffer).memoryTypeBits;
    }
    return types;
}

/* Outside streaming, the live textures stay under about 1 GiB, so that no side runs into a small device's budget. */
static double random_texture_bytes(generator *writer)
{
    const recipe *wanted = &writer->desc->recipe;
    const uint32_t live = wanted->sized_for ? wanted->sized_for : writer->desc->live;
    if (wanted->mix == MIX_STREAMING)
        return random_size(&writer->random, 16 * KIB, 16 * MIB);
    if (live <= 2000)
        return random_size(&writer->random, 16 * KIB, 4 * MIB);
    if (live <= 20000)
        return random_size(&writer->random, 4 * KIB, 256 * KIB);
    return random_size(&writer->random, 1 * KIB, 16 * KIB);
}

static uint16_t round_edge(double edge, bool power_of_two)
{
    return (uint16_t)fmax(4, power_of_two ? exp2(round(log2(edge))) : 4 * round(edge / 4));
}

step texture_step(const bench *run, uint8_t variant, uint16_t width, uint16_t height)
{
    step texture = {.kind = STEP_TEXTURE,
                    .variant = variant,
                    .width = width,
                    .height = height,
                    .mips = (uint8_t)(log2(fmax(width, height)) + 1)};
    const VkMemoryRequirements requirements = ask_requirements(run, &texture);
    texture.size = (uint32_t)requirements.size;
    texture.alignment_log2 = (uint8_t)log2((double)requirements.alignment);
    return texture;
}

static step random_texture(const bench *run, generator *writer)
{
    const uint32_t formats = run->device->features & VULKAN_BC ? VARIANTS : 2;
    const uint8_t variant = (uint8_t)random_below(&writer->random, formats);
    const double top_mip_texels = random_texture_bytes(writer) * 0.75 / texture_formats[variant].texel_bytes;
    const double aspect = random_size(&writer->random, 1, 4) / 2;
    const bool power_of_two = random_below(&writer->random, 4) != 0;
    const uint16_t width = round_edge(sqrt(top_mip_texels * aspect), power_of_two);
    return texture_step(run, variant, width, round_edge(top_mip_texels / width, power_of_two));
}

/* Sizes are multiples of the alignment, as drivers report them. Others leave slivers that slow VMA's search down. */
static step random_buffer(generator *writer)
{
    const recipe *wanted = &writer->desc->recipe;
    const double size = random_size(&writer->random, 256, wanted->mix == MIX_TINY ? KIB : 64 * KIB);
    const uint32_t alignment = wanted->alignment ? wanted->alignment : 256;
    return (step){.kind = STEP_BUFFER,
                  .size = (uint32_t)ceil(size / alignment) * alignment,
                  .alignment_log2 = (uint8_t)log2(alignment),
                  .variant = (uint8_t)random_below(&writer->random, VARIANTS)};
}

static void write_allocation(generator *writer, uint32_t slot)
{
    const bool is_texture =
        writer->catalogue && (writer->desc->recipe.mix != MIX_BOTH || random_below(&writer->random, 2));
    step next = is_texture ? writer->catalogue[random_below(&writer->random, CATALOGUE_SIZE)] : random_buffer(writer);
    next.slot = slot;
    writer->result.steps[writer->result.count++] = next;
}

/* Frees `count` random slots in random order, then fills them again. `order` is any permutation of the slots. */
static void write_period(generator *writer, uint32_t *order, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t pick = i + random_below(&writer->random, writer->result.live - i);
        const uint32_t slot = order[pick];
        order[pick] = order[i];
        order[i] = slot;
        writer->result.steps[writer->result.count++] = (step){.kind = STEP_FREE, .slot = slot};
    }
    for (uint32_t i = 0; i < count; i++)
        write_allocation(writer, order[i]);
}

trace make_trace(const bench *run, const trace_desc *desc)
{
    const uint32_t streams = desc->streams ? desc->streams : 1;
    const uint32_t live = desc->live / streams;
    const uint32_t period = 2 * (desc->recipe.phases ? live * 3 / 4 : 1);
    const size_t periods = (desc->steps / streams + period - 1) / period;
    generator writer = {
        .desc = desc, .random = make_rng(run, desc->stream), .result = {.live = live, .period = period}};
    writer.result.steps = allocate_array(live + periods * period + LOOK_AHEAD, sizeof(step));
    if (desc->recipe.mix != MIX_SMALL && desc->recipe.mix != MIX_TINY) {
        writer.catalogue = allocate_array(CATALOGUE_SIZE, sizeof(step));
        for (size_t i = 0; i < CATALOGUE_SIZE; i++)
            writer.catalogue[i] = random_texture(run, &writer);
    }

    uint32_t *order = allocate_array(live, sizeof *order);
    for (uint32_t slot = 0; slot < live; slot++) {
        order[slot] = slot;
        write_allocation(&writer, slot);
        writer.result.filled_bytes += writer.result.steps[slot].size;
    }
    for (size_t i = 0; i < periods; i++)
        write_period(&writer, order, period / 2);
    free(order);
    free(writer.catalogue);
    return writer.result;
}

void free_trace(trace *steps)
{
    free(steps->steps);
}
