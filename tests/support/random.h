/* A seeded generator (SplitMix64), so that a failing test fails the same way again. */
#ifndef SUPPORT_RANDOM_H
#define SUPPORT_RANDOM_H

#include <stddef.h>
#include <stdint.h>

/* Initialise it with any seed: `rng random = {42};` */
typedef struct rng {
    uint64_t state;
} rng;

uint64_t rng_next(rng *random);

/* From 0 to bound - 1. */
uint64_t rng_below(rng *random, uint64_t bound);

/* From low to high inclusive, with each power of two between them about equally likely. low must not be 0. */
uint64_t rng_size(rng *random, uint64_t low, uint64_t high);

void rng_fill(rng *random, void *bytes, size_t size);

/* A malloc'd run of bytes that depends on the seed alone. */
uint8_t *random_bytes(uint64_t seed, size_t size);

#endif
