/* A script's defragmentation of resources that are made, and remade, from a native description. */
#ifndef FAULTS_REMAKE_H
#define FAULTS_REMAKE_H

#include "sweep.h"

/* Four of the resources must fill a block of 256 KiB. */
typedef struct native_resource {
    xh_pool_desc pool;
    xh_result (*create)(xh_allocator *allocator, const xh_allocation_desc *desc, xh_allocation **allocation);
    xh_result (*remake)(xh_move *move);
} native_resource;

/* Leaves one resource in each of two blocks, and brings them together. */
void play_remake(scene *s, const native_resource *resource);

#endif
