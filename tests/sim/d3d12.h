/* A simulated D3D12 runtime. It counts, refuses and parks as driver.h says, and fails the test on a broken rule.
 *
 *     sim_d3d12 *gpu = sim_d3d12_open(SIM_D3D12_TIER_1);
 *     xh_allocator *allocator = sim_d3d12_allocator(gpu, NULL);
 *     sim_refuse_calls(&gpu->driver, "CreateHeap", 0, 1, SIM_OUT_OF_DEVICE_MEMORY);
 *     ...
 *     sim_d3d12_close(gpu, allocator);
 *
 * Calls have their method's name. The last release of an object is "ReleaseHeap", "ReleasePlaced", "ReleaseCommitted"
 * or "Release". Memory types and heaps are numbered as the allocator numbers them. CheckFeatureSupport never fails for
 * a feature that the device has, since a failure is how a runtime says that it lacks one. */
#ifndef SIM_D3D12_H
#define SIM_D3D12_H

#include "d3d12/com.h"
#include "driver.h"

typedef enum sim_d3d12_model {
    SIM_D3D12_TIER_1,       /* discrete, on the first runtime that had priorities */
    SIM_D3D12_TIER_2,       /* discrete, with enhanced barriers and castable formats, up to ID3D12Device10 */
    SIM_D3D12_NEWEST,       /* also ID3D12Device12, the GPU upload heap and tight alignment */
    SIM_D3D12_UMA,          /* integrated */
    SIM_D3D12_COHERENT_UMA, /* integrated, with the GPU upload heap */
    SIM_D3D12_PLAIN,        /* discrete, with ID3D12Device alone and no adapter, as on vkd3d */
    SIM_D3D12_MODEL_COUNT,
} sim_d3d12_model;

typedef struct sim_d3d12_config {
    /* Fixed once the device is created. */
    uint32_t version; /* of the newest ID3D12Device, from 0 to 12 */
    uint32_t heap_tier;
    bool uma, cache_coherent_uma;
    bool gpu_upload_heap, tight_alignment, small_msaa_alignment;
    bool options7;                /* heaps may be created not zeroed */
    bool options12;               /* enhanced barriers and castable formats */
    bool lacks_enhanced_barriers; /* with options12, castable formats alone */
    xh_d3d12_runtime runtime;     /* that the library is told */
    bool has_adapter;
    uint32_t vendor_id, device_id;
    const char *adapter_name; /* ASCII; may be null */
    uint64_t driver_version;  /* 0: the adapter does not tell */
    uint64_t luid;
    uint64_t heap_sizes[2]; /* local and non-local; a UMA device has only the first */

    /* These may change while no other thread is in the driver. The library may remember earlier answers. */
    uint64_t budgets[2];       /* Default: the heap's size */
    uint64_t outside_usage[2]; /* added to the usage that is reported */
    uint64_t tight_padding;    /* bytes added to each tightly aligned buffer */
    bool wraps_sizes;          /* to 32 bits, in what it answers */
    bool declines_small_alignment;
    bool wraps_lists; /* a list names the wrapper as its device, if that created it */
    DXGI_FORMAT unsupported_format;
} sim_d3d12_config;

typedef struct sim_d3d12 {
    sim_driver driver;
    sim_d3d12_config config;
    ID3D12Device *device;
    ID3D12Device *wrapper;        /* the device under another identity, as a capture tool gives it; no queue names it */
    struct IDXGIAdapter *adapter; /* null without config.has_adapter */
    uint64_t small_probes;        /* sizes asked for with the small alignment */
    uint64_t evicted_memories;
    uint64_t copied_bytes; /* by the GPU */
} sim_d3d12;

sim_d3d12_config sim_d3d12_config_of(sim_d3d12_model which);

sim_d3d12 *sim_d3d12_create(const sim_d3d12_config *config);
sim_d3d12 *sim_d3d12_open(sim_d3d12_model model);
/* Fails the test if a rule was broken or anything leaked, a reference to the device or the adapter included. */
void sim_d3d12_destroy(sim_d3d12 *gpu);

/* Lets it share. A resource's handle holds no reference, so open it only on this device, and while the resource lives.
 */
void sim_d3d12_add_handles(sim_d3d12 *gpu);

xh_d3d12_allocator_desc sim_d3d12_allocator_desc(const sim_d3d12 *gpu);
/* Creates an allocator or fails the test. The settings may be null. */
xh_allocator *sim_d3d12_allocator(sim_d3d12 *gpu, const xh_allocator_settings *settings);
/* Destroys both, and fails the test if the allocator reports a leak. */
void sim_d3d12_close(sim_d3d12 *gpu, xh_allocator *allocator);

/* A direct, compute or copy queue, which the device owns. It does barriers and copies at once, when they are submitted,
 * and follows each resource's state through promotion and decay. */
ID3D12CommandQueue *sim_d3d12_queue(sim_d3d12 *gpu, D3D12_COMMAND_LIST_TYPE type);

/* A heap, or the one that a committed resource has to itself. */
typedef struct sim_d3d12_heap_facts {
    D3D12_HEAP_DESC desc;
    const void *session;
    uint32_t residency; /* a count: 0 is evicted */
    D3D12_RESIDENCY_PRIORITY priority;
} sim_d3d12_heap_facts;

typedef struct sim_d3d12_resource_facts {
    D3D12_RESOURCE_DESC1 desc;
    const char *call; /* that created it */
    bool is_committed;
    uint64_t offset;
    D3D12_RESOURCE_STATES state; /* now */
    D3D12_BARRIER_LAYOUT layout; /* at creation, until sim_d3d12_move_to_common_layout */
    bool has_clear_value;
    uint32_t castable_format_count;
    uint32_t map_count;
    sim_d3d12_heap_facts heap;
} sim_d3d12_resource_facts;

sim_d3d12_heap_facts sim_d3d12_inspect_heap(ID3D12Heap *heap);
sim_d3d12_resource_facts sim_d3d12_inspect(ID3D12Resource *resource);

/* The start of what SetName gave a heap or a resource, as code points that end with 0. */
#define SIM_D3D12_NAME_SIZE 16
const uint32_t *sim_d3d12_name(const void *object);

/* Stands for the enhanced barrier of a test. */
void sim_d3d12_move_to_common_layout(ID3D12Resource *resource);

/* The bytes as the GPU sees them, to read or write. A texture is packed tightly, in the order of its subresources. */
uint8_t *sim_d3d12_bytes(ID3D12Resource *resource);
uint8_t *sim_d3d12_heap_bytes(ID3D12Heap *heap);

#endif
