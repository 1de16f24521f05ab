/* Loading a scene: from a new allocator until the GPU has it all, with each resource created and named on the way. */
#include "upload.h"

#include "trace.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SOURCE_BYTES (512 * MIB) /* more than a CPU's caches hold */

enum {
    TURNS = 3,
    SAMPLES = 16, /* assets that are read back after each turn */
    MANY_THREADS = 8,
};

typedef struct scene_kind {
    const char *name;
    xh_format format;
    uint32_t textures, smallest_side, largest_side;
    uint32_t meshes;
    uint64_t smallest_mesh, largest_mesh;
    double targets[2]; /* on one thread and on many */
    bool is_gpu_only;  /* else meshes are XH_ACCESS_WRITE_OR_STAGE, as the manual advises */
} scene_kind;

static const scene_kind scenes[] = {
    {"69 RGBA8, 400 meshes", XH_FORMAT_RGBA8_UNORM, 69, 1024, 1024, 400, 2 * KIB, 256 * KIB, {1.7, 4}},
    {"400 BC7, 3,000 meshes", XH_FORMAT_BC7_UNORM, 400, 256, 4096, 3000, 2 * KIB, 256 * KIB, {1.7, 3}},
    {"20,000 meshes", XH_FORMAT_UNKNOWN, 0, 0, 0, 20000, KIB, 108 * KIB, {1.7, 3}},
    {"20,000 GPU-only meshes", XH_FORMAT_UNKNOWN, 0, 0, 0, 20000, KIB, 108 * KIB, .is_gpu_only = true},
};

scene_asset *take_asset(scene_load *load)
{
    const size_t index = __atomic_fetch_add(&load->next, 1, __ATOMIC_RELAXED);
    return index < load->count ? &load->assets[index] : NULL;
}

uint32_t mip_rows(const scene_asset *asset, uint32_t mip)
{
    const uint32_t block = asset->format == XH_FORMAT_BC7_UNORM ? 4 : 1;
    return ((asset->side >> mip) + block - 1) / block;
}

size_t mip_row_bytes(const scene_asset *asset, uint32_t mip)
{
    return (size_t)mip_rows(asset, mip) * (asset->format == XH_FORMAT_BC7_UNORM ? 16 : 4);
}

static scene_asset make_texture(const scene_kind *kind, rng *random)
{
    const double side = (double)random_size(random, kind->smallest_side, kind->largest_side);
    const uint32_t side_log2 = (uint32_t)lround(log2(side));
    scene_asset asset = {.side = 1U << side_log2, .mips = side_log2 + 1, .format = kind->format};
    for (uint32_t mip = 0; mip < asset.mips; mip++)
        asset.size += mip_rows(&asset, mip) * mip_row_bytes(&asset, mip);
    return asset;
}

/* Textures lie evenly among the meshes. Gives the scene's bytes. */
static uint64_t make_scene(scene_load *load, const scene_kind *kind, const uint8_t *source)
{
    rng random = make_rng(load->run, 0);
    const size_t divisor = load->run->quick ? 40 : 1;
    const size_t textures = kind->textures / divisor;
    uint64_t bytes = 0;
    load->count = textures + kind->meshes / divisor;
    load->assets = allocate_array(load->count, sizeof *load->assets);
    for (size_t i = 0; i < load->count; i++) {
        scene_asset *asset = &load->assets[i];
        if ((i + 1) * textures / load->count > i * textures / load->count)
            *asset = make_texture(kind, &random);
        else
            asset->size = (size_t)random_size(&random, kind->smallest_mesh, kind->largest_mesh) & ~(size_t)15;
        asset->access = asset->side == 0 && !kind->is_gpu_only ? XH_ACCESS_WRITE_OR_STAGE : XH_ACCESS_NONE;
        asset->data = source + bytes % (SOURCE_BYTES - RING_PAGE_BYTES);
        (void)snprintf(asset->name, sizeof asset->name, "level_3/props/asset_%06zu", i % 1000000);
        bytes += asset->size;
    }
    return bytes;
}

void create_our_asset(xh_allocator *allocator, scene_asset *asset)
{
    const xh_allocation_desc desc = {.access = asset->access, .name = asset->name};
    const xh_buffer_desc mesh = {asset->size, XH_BUFFER_VERTEX | XH_BUFFER_INDEX};
    const xh_texture_desc texture = {asset->side, asset->side, .mips = asset->mips, .format = asset->format};
    check_xh(asset->side == 0 ? xh_create_buffer(allocator, &mesh, &desc, &asset->ours)
                              : xh_create_texture(allocator, &texture, &desc, &asset->ours));
}

static void verify_asset(xh_uploader *reader, const scene_asset *asset)
{
    uint8_t *read = allocate_array(asset->size, 1);
    const xh_texture_transfer chain = {.mips = XH_ALL_MIPS, .before = XH_STATE_READ};
    xh_ticket ticket;
    check_xh(asset->side == 0 ? xh_read_back_buffer(reader, asset->ours, NULL, read, asset->size)
                              : xh_read_back_texture(reader, asset->ours, &chain, read, asset->size));
    check_xh(xh_submit_uploads(reader, &ticket));
    check_xh(xh_wait_ticket(ticket, XH_WAIT_FOREVER));
    if (memcmp(read, asset->data, asset->size) != 0)
        fail("%s has wrong bytes after a load", asset->name);
    free(read);
}

void verify_and_free(scene_load *load, xh_queue *queue)
{
    xh_uploader *reader;
    check_xh(xh_create_uploader(&(xh_uploader_desc){.queue = queue}, &reader));
    for (size_t i = 0; i < SAMPLES; i++)
        verify_asset(reader, &load->assets[(i + 1) * (load->count - 1) / SAMPLES]);
    xh_destroy_uploader(reader);
    for (size_t i = 0; i < load->count; i++) {
        xh_free(load->assets[i].ours);
        load->assets[i].ours = NULL;
    }
}

typedef struct our_load {
    scene_load *load;
    xh_allocator *allocator;
    xh_uploader *uploader;
} our_load;

static void upload_assets(void *context, uint32_t thread)
{
    (void)thread;
    const our_load *self = context;
    for (scene_asset *asset; (asset = take_asset(self->load)) != NULL;) {
        create_our_asset(self->allocator, asset);
        check_xh(asset->side == 0 ? xh_upload_buffer(self->uploader, asset->ours, NULL, asset->data, asset->size)
                                  : xh_upload_texture(self->uploader, asset->ours, NULL, asset->data, asset->size));
    }
}

double load_with_uploader(scene_load *load, xh_queue *(*open)(void *device, xh_allocator **allocator), void *device)
{
    our_load self = {load};
    xh_ticket ticket;
    const double start = seconds_now();
    xh_queue *queue = open(device, &self.allocator);
    check_xh(xh_create_uploader(&(xh_uploader_desc){.queue = queue}, &self.uploader));
    run_workers(load->workers, upload_assets, &self);
    check_xh(xh_submit_uploads(self.uploader, &ticket));
    check_xh(xh_wait_ticket(ticket, XH_WAIT_FOREVER));
    const double seconds = seconds_now() - start;
    xh_destroy_uploader(self.uploader);
    verify_and_free(load, queue);
    xh_destroy_queue(queue);
    if (xh_destroy_allocator(self.allocator) != 0)
        fail("crossheap still counts allocations after all were freed");
    return seconds;
}

static void compare_on(scene_load *load, row result, double (*turn)(scene_load *, role, void *), void *device)
{
    double samples[ROLES][MAX_TURNS];
    const uint32_t turns = load->run->quick ? 1 : TURNS;
    load->workers = start_workers(load->threads);
    for (uint32_t i = 0; i < turns; i++) {
        for (role who = THEIRS; who <= OURS; who++) {
            load->next = 0;
            samples[who][i] = 1e3 * turn(load, who, device);
        }
        samples[DRIVER][i] = ABSENT;
    }
    stop_workers(load->workers);
    set_medians(&result, samples, turns);
    print_row(load->run, &result);
}

void compare_loads(const bench *run, const row *kind, double (*turn)(scene_load *load, role who, void *device),
                   void *device)
{
    uint8_t *source = allocate_array(SOURCE_BYTES, 1);
    for (size_t i = 0; i < (run->quick ? SOURCE_BYTES / 4 : SOURCE_BYTES) / sizeof(uint64_t); i++)
        ((uint64_t *)source)[i] = (i + run->seed) * 0x9e3779b97f4a7c15U;
    for (size_t i = 0; i < 2 * COUNT(scenes); i++) {
        const scene_kind *scene = &scenes[i / 2];
        const uint32_t many = run->cores >= MANY_THREADS ? MANY_THREADS : 2;
        scene_load load = {.run = run, .threads = i % 2 ? many : 1, .queue_lock = PTHREAD_MUTEX_INITIALIZER};
        row result = *kind;
        /* vkd3d offers no mappable device memory, so there the last two scenes are the same. */
        if (scene->is_gpu_only && kind->backend != NULL)
            continue;
        if (!begin_case(run, &result.name, "%s, %u thread%s", scene->name, load.threads, i % 2 ? "s" : ""))
            continue;
        result.unit = "ms";
        result.least_ratio = kind->backend == NULL && is_real_gpu(run) ? scene->targets[i % 2] : 0;
        add_note(&result, "%.0f MiB", (double)make_scene(&load, scene, source) / (double)MIB);
        compare_on(&load, result, turn, device);
        free(load.assets);
    }
    free(source);
}
