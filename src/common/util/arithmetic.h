/* Sizes and alignments. Every size is checked against XH_MAX_SIZE on its way in, and no alignment is above 2^63, so the
 * sum of a size and an alignment less one cannot overflow. */
#ifndef XH_COMMON_ARITHMETIC_H
#define XH_COMMON_ARITHMETIC_H

#include "common/os/platform_compiler.h"

#define XH_KIB UINT64_C(1024)
#define XH_MIB (1024 * XH_KIB)
#define XH_MAX_SIZE (UINT64_C(1) << 63)
#define XH_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

static inline uint64_t xh_min(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static inline uint64_t xh_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static inline bool xh_is_power_of_two_or_zero(uint64_t value)
{
    return (value & (value - 1)) == 0;
}

static inline uint64_t xh_align_down(uint64_t value, uint64_t alignment)
{
    return value & ~(alignment - 1);
}

static inline uint64_t xh_align_up(uint64_t value, uint64_t alignment)
{
    return xh_align_down(value + (alignment - 1), alignment);
}

/* Whether [offset, offset + size) lies within [0, limit), for any three values. */
static inline bool xh_range_fits(uint64_t offset, uint64_t size, uint64_t limit)
{
    return offset <= limit && size <= limit - offset;
}

/* Numbers sizes like a small float: 2^step_bits steps from each power of two to the next. Rounds down. */
static inline uint32_t xh_size_step(uint64_t size, uint32_t step_bits)
{
    const uint32_t shift = xh_highest_bit(size | (UINT64_C(1) << step_bits)) - step_bits;
    return (shift << step_bits) + (uint32_t)(size >> shift);
}

/* The least size of a step. */
static inline uint64_t xh_step_size(uint32_t step, uint32_t step_bits)
{
    const uint32_t shift = (uint32_t)xh_max(step >> step_bits, 1) - 1;
    return (uint64_t)(step - (shift << step_bits)) << shift;
}

#endif
