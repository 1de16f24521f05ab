/* The simulated D3D12 runtime's own objects. The driver's lock guards them all. */
#ifndef SIM_D3D12_OBJECTS_H
#define SIM_D3D12_OBJECTS_H

#include "common/util/arithmetic.h"
#include "d3d12.h"

#define SIM_D3D12_TARGET (D3D12_RESOURCE_FLAG_ALLOW_RENDER_TARGET | D3D12_RESOURCE_FLAG_ALLOW_DEPTH_STENCIL)

/* Every object starts with this, and so with its methods. */
typedef struct sim_object sim_object;
struct sim_object {
    const void *methods;
    sim_d3d12 *gpu;
    uint32_t references;
    const char *last_release;          /* its name among the calls */
    void (*destroy)(sim_object *self); /* frees what it holds, but not itself; may be null */
    IUnknown *private_data;            /* released after it */
    uint32_t name[SIM_D3D12_NAME_SIZE];
};

typedef struct sim_heap {
    sim_object object;
    sim_d3d12_heap_facts facts;
    uint32_t segment;
    uint32_t resources;
    uint8_t *pages; /* created on first use */
    uint64_t address;
    sim_tenants tenants;
} sim_heap;

typedef struct sim_resource {
    sim_object object;
    sim_d3d12_resource_facts facts;
    sim_heap *heap;
    sim_heap own_heap;
    bool is_tenant;
    bool is_promoted;
    bool awaits_clear;
    uint64_t serial; /* once it is exported */
    struct sim_resource *next_exported;
} sim_resource;

typedef struct sim_fence {
    sim_object object;
    uint64_t own_value;
    uint64_t *value; /* own_value, or that in `file` once it is shared */
    int file;
} sim_fence;

typedef struct sim_queue {
    sim_object object;
    D3D12_COMMAND_LIST_TYPE type;
} sim_queue;

typedef struct sim_device {
    sim_d3d12 gpu;
    sim_object device;
    sim_object wrapper;
    sim_object adapter;
    sim_queue queues[D3D12_COMMAND_LIST_TYPE_COPY + 1];
    xh_d3d12_device12_methods methods;
    uint64_t next_address;
    sim_resource *exported; /* and alive */
    uint64_t exports;
} sim_device;

static inline sim_d3d12 *sim_gpu_of(const void *object)
{
    return ((const sim_object *)object)->gpu;
}

/* Records a broken rule and makes the function return false. */
#define SIM_DEMAND(gpu, holds, ...)                                                                                    \
    do {                                                                                                               \
        if (!sim_require(&(gpu)->driver, holds, __VA_ARGS__))                                                          \
            return false;                                                                                              \
    } while (0)

/* d3d12.c */

/* sim_try with an HRESULT, and a sim_leave that passes one on. */
HRESULT sim_d3d12_try(sim_d3d12 *gpu, const char *call);
HRESULT sim_d3d12_leave(sim_d3d12 *gpu, HRESULT result);

/* A zeroed object with one reference, counted among the live ones. Needs the lock. */
void *sim_d3d12_new(sim_d3d12 *gpu, size_t size, const void *methods);
ULONG sim_d3d12_add_reference(void *object);
ULONG sim_d3d12_release(void *object);
HRESULT sim_d3d12_set_name(void *object, const void *name);
bool sim_d3d12_same_iid(const IID *a, const IID *b);
HRESULT sim_d3d12_get_device(ID3D12Device *parent, REFIID iid, void **device);

#define SIM_DEFINE_COUNTING(type)                                                                                      \
    static ULONG STDMETHODCALLTYPE add_##type(type *self) /* NOLINT(bugprone-macro-parentheses) */                     \
    {                                                                                                                  \
        return sim_d3d12_add_reference(self);                                                                          \
    }                                                                                                                  \
    static ULONG STDMETHODCALLTYPE release_##type(type *self) /* NOLINT(bugprone-macro-parentheses) */                 \
    {                                                                                                                  \
        return sim_d3d12_release(self);                                                                                \
    }
#define SIM_COUNTING(type) .AddRef = add_##type, .Release = release_##type

/* Each file adds its methods to a new device. */
void sim_d3d12_add_features(sim_device *device);
void sim_d3d12_add_memory(sim_device *device);
void sim_d3d12_add_resources(sim_device *device);
void sim_d3d12_add_queues(sim_device *device);
void sim_d3d12_add_commands(sim_device *device);

/* d3d12_features.c */

D3D12_FORMAT_SUPPORT1 sim_d3d12_format_support(const sim_d3d12 *gpu, DXGI_FORMAT format);

/* d3d12_layout.c */

D3D12_RESOURCE_DESC1 sim_d3d12_widen(const D3D12_RESOURCE_DESC *desc);

/* Where a subresource lies in its tightly packed texture. One past the last gives the size of all as its offset. */
typedef struct sim_subresource {
    uint64_t offset;
    uint32_t columns, rows, slices; /* in blocks */
    uint32_t block_bytes, block_width, block_height;
} sim_subresource;

uint32_t sim_d3d12_subresource_count(const D3D12_RESOURCE_DESC1 *desc);
sim_subresource sim_d3d12_subresource(const D3D12_RESOURCE_DESC1 *desc, uint32_t index);

/* A description that breaks a rule is recorded, and gets the size UINT64_MAX. Needs the lock. */
D3D12_RESOURCE_ALLOCATION_INFO sim_d3d12_measure(sim_d3d12 *gpu, const D3D12_RESOURCE_DESC1 *desc,
                                                 uint32_t castable_format_count);

/* d3d12_memory.c. These need the lock. */

HRESULT sim_d3d12_start_heap(sim_d3d12 *gpu, const D3D12_HEAP_DESC *desc, const void *session, sim_heap *heap);
void sim_d3d12_end_heap(sim_heap *heap);
bool sim_d3d12_is_cpu_visible(const D3D12_HEAP_PROPERTIES *properties);
uint8_t *sim_d3d12_pages(sim_heap *heap);

/* d3d12_queue.c. Needs the lock. */

sim_fence *sim_d3d12_new_fence(sim_d3d12 *gpu, uint64_t value);

/* d3d12_resources.c. Null for an object of another kind. */

sim_resource *sim_d3d12_as_resource(void *object);

/* d3d12_commands.c records, and d3d12_execute.c runs. */

typedef enum sim_command_kind {
    SIM_TRANSITION,
    SIM_ALIASING,
    SIM_DISCARD,
    SIM_COPY_BYTES,
    SIM_COPY_TEXELS,
    SIM_COPY_RESOURCE,
} sim_command_kind;

typedef struct sim_command {
    sim_command_kind kind;
    D3D12_TEXTURE_COPY_LOCATION to, from; /* a barrier's resource is in `to`; a buffer's offset in the footprint */
    D3D12_RESOURCE_STATES before, after;
    uint64_t size;
    uint32_t origin[3];
    bool has_box;
    D3D12_BOX box;
} sim_command;

typedef struct sim_list {
    sim_object object;
    D3D12_COMMAND_LIST_TYPE type;
    bool is_open;
    sim_command *commands;
    size_t count, capacity;
    ID3D12Device *parent;
} sim_list;

/* Needs the lock. */
void sim_d3d12_execute(const sim_queue *queue, const sim_list *list);

#endif
