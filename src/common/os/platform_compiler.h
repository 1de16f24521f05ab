/* Atomics, bit scans and hints, for GCC, Clang and 64-bit MSVC.
 * Loads acquire, stores release, and read-modify-writes do both. They return the value from before. */
#ifndef XH_COMMON_PLATFORM_COMPILER_H
#define XH_COMMON_PLATFORM_COMPILER_H

#include <stdbool.h>
#include <stdint.h>

#define XH_CACHE_LINE 64

#if defined(_MSC_VER) && !defined(__clang__)

#if defined(_M_IX86) || defined(_M_ARM)
#error "with MSVC, crossheap needs a 64-bit program"
#endif

#include <intrin.h>

#define XH_THREAD_LOCAL __declspec(thread)
#define XH_ALWAYS_INLINE __forceinline
#define XH_NEVER_INLINE __declspec(noinline)
#define XH_COLD
#define XH_LIKELY(condition) (condition)
#define XH_UNLIKELY(condition) (condition)
#define XH_PRINTF(format_index)

#if defined(_M_ARM64) || defined(_M_ARM64EC)
#define XH_ORDER_MEMORY() __dmb(_ARM64_BARRIER_ISH)
#define XH_RELAX_CPU() __yield()
#define XH_PREFETCH(address) __prefetch(address)
#else
#define XH_ORDER_MEMORY() _ReadWriteBarrier()
#define XH_RELAX_CPU() _mm_pause()
#define XH_PREFETCH(address) _mm_prefetch((const char *)(address), _MM_HINT_T0)
#endif

#define XH_DEFINE_ATOMIC(name, type, native, interlocked_suffix, bits)                                                 \
    typedef struct xh_atomic_##name {                                                                                  \
        volatile native value;                                                                                         \
    } xh_atomic_##name;                                                                                                \
    static inline type xh_load_##name(const xh_atomic_##name *atomic)                                                  \
    {                                                                                                                  \
        type const value = (type)__iso_volatile_load##bits((const volatile __int##bits *)&atomic->value);              \
        XH_ORDER_MEMORY();                                                                                             \
        return value;                                                                                                  \
    }                                                                                                                  \
    static inline void xh_store_##name(xh_atomic_##name *atomic, type value)                                           \
    {                                                                                                                  \
        XH_ORDER_MEMORY();                                                                                             \
        __iso_volatile_store##bits((volatile __int##bits *)&atomic->value, (__int##bits)value);                        \
    }                                                                                                                  \
    static inline type xh_exchange_##name(xh_atomic_##name *atomic, type value)                                        \
    {                                                                                                                  \
        return (type)_InterlockedExchange##interlocked_suffix(&atomic->value, (native)value);                          \
    }                                                                                                                  \
    static inline type xh_compare_exchange_##name(xh_atomic_##name *atomic, type expected, type value)                 \
    {                                                                                                                  \
        return (type)_InterlockedCompareExchange##interlocked_suffix(&atomic->value, (native)value, (native)expected); \
    }

XH_DEFINE_ATOMIC(u32, uint32_t, long, , 32)
XH_DEFINE_ATOMIC(u64, uint64_t, __int64, 64, 64)
XH_DEFINE_ATOMIC(pointer, void *, __int64, 64, 64)

static inline uint32_t xh_add_u32(xh_atomic_u32 *atomic, uint32_t amount)
{
    return (uint32_t)_InterlockedExchangeAdd(&atomic->value, (long)amount);
}

static inline uint64_t xh_add_u64(xh_atomic_u64 *atomic, uint64_t amount)
{
    return (uint64_t)_InterlockedExchangeAdd64(&atomic->value, (__int64)amount);
}

static inline uint32_t xh_lowest_bit(uint64_t nonzero)
{
    unsigned long index = 0;
    _BitScanForward64(&index, nonzero);
    return index;
}

static inline uint32_t xh_highest_bit(uint64_t nonzero)
{
    unsigned long index = 0;
    _BitScanReverse64(&index, nonzero);
    return index;
}

#else

#define XH_THREAD_LOCAL _Thread_local
#define XH_ALWAYS_INLINE inline __attribute__((always_inline))
#define XH_NEVER_INLINE __attribute__((noinline))
#define XH_COLD __attribute__((cold))
#define XH_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define XH_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define XH_PREFETCH(address) __builtin_prefetch(address)
#if defined(__MINGW32__) && !defined(__clang__)
#define XH_PRINTF(format_index) __attribute__((format(gnu_printf, format_index, (format_index) + 1)))
#else
#define XH_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#endif

#if defined(__x86_64__) || defined(__i386__)
#define XH_RELAX_CPU() __builtin_ia32_pause()
#else
#define XH_RELAX_CPU() __atomic_signal_fence(__ATOMIC_SEQ_CST)
#endif

/* 32-bit x86 would align a uint64_t to 4 bytes, and a load that crosses a cache line is not atomic. */
#define XH_DEFINE_ATOMIC(name, type)                                                                                   \
    typedef struct xh_atomic_##name {                                                                                  \
        _Alignas(sizeof(type)) type value;                                                                             \
    } xh_atomic_##name;                                                                                                \
    static inline type xh_load_##name(const xh_atomic_##name *atomic)                                                  \
    {                                                                                                                  \
        return __atomic_load_n(&atomic->value, __ATOMIC_ACQUIRE);                                                      \
    }                                                                                                                  \
    static inline void xh_store_##name(xh_atomic_##name *atomic, type value)                                           \
    {                                                                                                                  \
        __atomic_store_n(&atomic->value, value, __ATOMIC_RELEASE);                                                     \
    }                                                                                                                  \
    static inline type xh_exchange_##name(xh_atomic_##name *atomic, type value)                                        \
    {                                                                                                                  \
        return __atomic_exchange_n(&atomic->value, value, __ATOMIC_ACQ_REL);                                           \
    }                                                                                                                  \
    static inline type xh_compare_exchange_##name(xh_atomic_##name *atomic, type expected, type value)                 \
    {                                                                                                                  \
        __atomic_compare_exchange_n(&atomic->value, &expected, value, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);      \
        return expected;                                                                                               \
    }

XH_DEFINE_ATOMIC(u32, uint32_t)
XH_DEFINE_ATOMIC(u64, uint64_t)
XH_DEFINE_ATOMIC(pointer, void *)

static inline uint32_t xh_add_u32(xh_atomic_u32 *atomic, uint32_t amount)
{
    return __atomic_fetch_add(&atomic->value, amount, __ATOMIC_ACQ_REL);
}

static inline uint64_t xh_add_u64(xh_atomic_u64 *atomic, uint64_t amount)
{
    return __atomic_fetch_add(&atomic->value, amount, __ATOMIC_ACQ_REL);
}

static inline uint32_t xh_lowest_bit(uint64_t nonzero)
{
    return (uint32_t)__builtin_ctzll(nonzero);
}

static inline uint32_t xh_highest_bit(uint64_t nonzero)
{
    return 63U ^ (uint32_t)__builtin_clzll(nonzero);
}

#endif

#endif
