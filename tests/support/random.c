#include "random.h"

#include "test.h"

uint64_t rng_next(rng *random)
{
    random->state += 0x9e3779b97f4a7c15U;
    uint64_t value = random->state;
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9U;
    value = (value ^ (value >> 27)) * 0x94d049bb133111ebU;
    return value ^ (value >> 31);
}

uint64_t rng_below(rng *random, uint64_t bound)
{
    return rng_next(random) % bound;
}

uint64_t rng_size(rng *random, uint64_t low, uint64_t high)
{
    uint64_t octaves = 1;
    while (octaves < 63 && (high - 1) >> octaves >= low)
        octaves++;
    const uint64_t start = low << rng_below(random, octaves);
    const uint64_t room = high - start;
    return start + rng_below(random, (room < start ? room : start) + 1);
}

void rng_fill(rng *random, void *bytes, size_t size)
{
    uint8_t *cursor = bytes;
    for (size_t done = 0; done < size; done += sizeof(uint64_t)) {
        const uint64_t value = rng_next(random);
        memcpy(cursor + done, &value, size - done < sizeof value ? size - done : sizeof value);
    }
}

uint8_t *random_bytes(uint64_t seed, size_t size)
{
    uint8_t *bytes = checked_calloc(size, 1);
    rng_fill(&(rng){seed}, bytes, size);
    return bytes;
}
