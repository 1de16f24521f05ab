/* Copies that pass the CPU's caches by. They spare the read of each line that an ordinary store causes, and leave
 * the caches to data that the CPU will use again. */
#ifndef XH_COMMON_PLATFORM_STREAM_H
#define XH_COMMON_PLATFORM_STREAM_H

#include <string.h>

#include "common/os/platform_compiler.h"

#if defined(__x86_64__) || (defined(_M_X64) && !defined(_M_ARM64EC))

#include <emmintrin.h>

/* The CPU's own prefetching stops at the end of each page. */
#define XH_STREAM_LOOKAHEAD 4096

static inline void xh_stream_line(uint8_t *to, const uint8_t *from)
{
    const __m128i *source = (const __m128i *)from;
    __m128i *target = (__m128i *)to;
    const __m128i a = _mm_loadu_si128(source);
    const __m128i b = _mm_loadu_si128(source + 1);
    const __m128i c = _mm_loadu_si128(source + 2);
    const __m128i d = _mm_loadu_si128(source + 3);
    _mm_stream_si128(target, a);
    _mm_stream_si128(target + 1, b);
    _mm_stream_si128(target + 2, c);
    _mm_stream_si128(target + 3, d);
}

/* Streams whole lines only: a part of one costs a trip to memory of its own. Follow the last with xh_end_streaming. */
static inline void xh_stream(uint8_t *to, const uint8_t *from, size_t size)
{
    size_t done = (size_t)(0 - (uintptr_t)to) % XH_CACHE_LINE;
    if (size < done + XH_CACHE_LINE) {
        memcpy(to, from, size);
        return;
    }
    memcpy(to, from, done);
    for (; size - done >= XH_CACHE_LINE; done += XH_CACHE_LINE) {
        _mm_prefetch((const char *)((uintptr_t)from + done + XH_STREAM_LOOKAHEAD), _MM_HINT_T1);
        xh_stream_line(to + done, from + done);
    }
    memcpy(to + done, from + done, size - done);
}

/* Streamed and write-combined stores are not ordered by a lock's release, so each thread must drain its own. */
static inline void xh_end_streaming(void)
{
    _mm_sfence();
}

#else

static inline void xh_stream(uint8_t *to, const uint8_t *from, size_t size)
{
    memcpy(to, from, size);
}

static inline void xh_end_streaming(void)
{
}

#endif

#endif
