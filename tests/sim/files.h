/* What the simulated drivers' shared handles refer to: a memfd, or on Windows a section. It holds its bytes, and
 * a label that describes them. A memfd starts with the bytes, as a dma-buf does. A `file` is a descriptor or an NT
 * handle, both of which fit an int. These need no lock. */
#ifndef SIM_FILES_H
#define SIM_FILES_H

#include <stdbool.h>
#include <stdint.h>

enum {
    SIM_MEMORY_LABEL = 0x4D454D31,
    SIM_SEMAPHORE_LABEL = 0x53454D31,
};

typedef struct sim_label {
    uint32_t kind;
    uint32_t type; /* of memory; for a semaphore, whether it is a timeline */
    uint64_t size;
    uint32_t uuid, dedicated;
    /* Of D3D12: the resource, its number among those exported, and its D3D12_RESOURCE_DESC. */
    void *resource;
    uint64_t serial;
    uint64_t desc[7];
    uint64_t file_size; /* of a memfd, with the label. sim_create_file fills it in */
} sim_label;

int sim_create_file(sim_label label);
/* False unless it is an open file of this kind. */
bool sim_read_label(int file, uint32_t kind, sim_label *label);
/* The mapping outlives the file. Never null. */
void *sim_map_file(int file, uint64_t size);
void sim_unmap_file(void *bytes, uint64_t size);
/* -1 if too many are open. */
int sim_duplicate_file(int file);
void sim_close_file(int file);

/* What stands for a sync file: an eventfd, or on Windows an event. */
int sim_create_sync_file(void);
void sim_signal_sync_file(int file);
bool sim_has_signalled(int file);

#endif
