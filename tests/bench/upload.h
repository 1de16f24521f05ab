/* A scene to load, and the ways of loading it that the workload compares. */
#ifndef BENCH_UPLOAD_H
#define BENCH_UPLOAD_H

#include "workers.h"

#include "bench.h"

#include <pthread.h>

/* What a careful engine keeps for each loading thread: it fills one page while the GPU copies from the other. */
#define RING_PAGE_BYTES (24 * MIB)
#define RING_PAGES 2

/* A mesh if `side` is 0, else a square texture with all its mips. */
typedef struct scene_asset {
    uint32_t side;
    uint32_t mips;
    xh_format format;
    xh_access access;
    size_t size;
    const uint8_t *data;
    char name[40];
    /* Of the current load. */
    xh_allocation *ours;
    void *theirs;
    VkBuffer buffer;
    VkImage image;
} scene_asset;

typedef struct scene_load {
    const bench *run;
    scene_asset *assets;
    size_t count;
    worker_pool *workers;
    uint32_t threads;
    size_t next; /* the asset that the next thread to ask takes */
    pthread_mutex_t queue_lock;
} scene_load;

/* Null once all are taken. Any thread. */
scene_asset *take_asset(scene_load *load);

/* The rows of blocks in a mip, and the bytes of each. */
uint32_t mip_rows(const scene_asset *asset, uint32_t mip);
size_t mip_row_bytes(const scene_asset *asset, uint32_t mip);

void create_our_asset(xh_allocator *allocator, scene_asset *asset);

/* Reads some assets back and compares them. Then frees every asset that crossheap made. */
void verify_and_free(scene_load *load, xh_queue *queue);

/* Gives the seconds from before the allocator exists until the GPU has the scene. */
double load_with_uploader(scene_load *load, xh_queue *(*open)(void *device, xh_allocator **allocator), void *device);

/* Prints one row for each scene and number of threads. `turn` loads a scene, by hand or with the uploader. */
void compare_loads(const bench *run, const row *kind, double (*turn)(scene_load *load, role who, void *device),
                   void *device);

void bench_upload_d3d12(const bench *run);

#endif
