/* The version, results, the last error, host memory and the opaque handles. */
#ifndef CROSSHEAP_BASE_H
#define CROSSHEAP_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define XH_VERSION_MAJOR 0
#define XH_VERSION_MINOR 2
#define XH_VERSION_PATCH 0

/* A version as one number that can be compared, also in #if. */
#define XH_MAKE_VERSION(major, minor, patch) (1000000U * (major) + 1000U * (minor) + (patch))
#define XH_VERSION XH_MAKE_VERSION(XH_VERSION_MAJOR, XH_VERSION_MINOR, XH_VERSION_PATCH)

#if defined(_WIN32) && defined(XH_SHARED) && defined(XH_BUILDING)
#define XH_API __declspec(dllexport)
#elif defined(_WIN32) && defined(XH_SHARED)
#define XH_API __declspec(dllimport)
#elif !defined(_WIN32) && defined(XH_SHARED)
#define XH_API __attribute__((visibility("default")))
#else
#define XH_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct xh_allocator xh_allocator;
typedef struct xh_allocation xh_allocation;
typedef struct xh_pool xh_pool;

/* As a size: from the offset to the end. */
#define XH_WHOLE_SIZE UINT64_MAX

/* As a timeout, these mean the same in every argument and field. 0 does not: as an argument it is XH_NO_WAIT, and in a
 * field it is that field's default. */
#define XH_WAIT_FOREVER UINT64_MAX
#define XH_NO_WAIT UINT64_C(1) /* only looks, and gives XH_ERROR_TIMEOUT where it would have to wait */

typedef enum xh_result {
    XH_OK = 0,
    XH_ERROR_INVALID_ARGUMENT,     /* a null pointer, a size of zero, a bad alignment, an unknown value */
    XH_ERROR_TOO_LARGE,            /* past a limit of the device or the pool; freeing memory will not help */
    XH_ERROR_OUT_OF_RANGE,         /* an offset, size or region reaches outside its allocation */
    XH_ERROR_CONFLICT,             /* two fields contradict each other, such as shared and sub-allocated */
    XH_ERROR_UNSUPPORTED_FORMAT,   /* the device cannot give this format this shape or usage */
    XH_ERROR_UNSUPPORTED,          /* the device lacks a feature, or it is not enabled */
    XH_ERROR_NOT_MAPPABLE,         /* the CPU cannot reach this memory */
    XH_ERROR_NO_SUITABLE_MEMORY,   /* no memory type meets the demands */
    XH_ERROR_OUT_OF_DEVICE_MEMORY, /* the driver or a heap's cap refused every suitable memory type */
    XH_ERROR_OUT_OF_HOST_MEMORY,   /* the CPU's memory ran out, for crossheap or for the driver */
    XH_ERROR_OVER_BUDGET,          /* within_budget was set, and the budget is spent */
    XH_ERROR_NO_SPACE,             /* the existing blocks are full, and no other may be created */
    XH_ERROR_TOO_MANY_OBJECTS,     /* the device's limit on memory objects is reached */
    XH_ERROR_IN_USE,               /* the object still has users, or the operation is already under way */
    XH_ERROR_FREED,                /* the allocation was freed; see xh_debug_desc.track_frees */
    XH_ERROR_CORRUPTED,            /* something wrote past the end of an allocation */
    XH_ERROR_NOT_SHARED,           /* the allocation was not created as shared */
    XH_ERROR_DEVICE_MISMATCH,      /* the handle comes from another device or driver */
    XH_ERROR_INVALID_HANDLE,       /* the OS handle is closed, of the wrong kind, or refused by the driver */
    XH_ERROR_INVALID_RECORD,       /* a share record is truncated, corrupt or inconsistent */
    XH_ERROR_NEWER_VERSION,        /* a share record was written in a later format */
    XH_ERROR_TIMEOUT,              /* the wait ended first */
    XH_ERROR_DEVICE_LOST,          /* the device is gone; everything can still be freed */
    XH_ERROR_DRIVER,               /* any other failure of the driver; the message has its code */
    XH_ERROR_SYSTEM,               /* a call to the operating system failed; the message has its code */
    XH_ERROR_NO_PEER,              /* nobody is at the other end of a stream */
    XH_ERROR_PEER_LOST,            /* the other end of a stream died, or broke the protocol */
    XH_ERROR_VERSION_MISMATCH,     /* the program was compiled with the headers of another minor version */
} xh_result;

/* Where crossheap's own bookkeeping comes from. Leave both functions null for malloc and free. They may be called from
 * any thread that calls crossheap, and must not call crossheap themselves. */
typedef struct xh_host_allocator {
    void *(*allocate)(void *context, size_t size); /* aligned as malloc's result; null on failure */
    void (*free)(void *context, void *memory);     /* never given null */
    void *context;
} xh_host_allocator;

/* The XH_VERSION that the library was built with. Never fails. Any thread.
 *
 * Structs carry no size and may grow, so a program works only with a library of its headers' major and minor version.
 * The calls that a program starts with are therefore inline: each passes XH_VERSION on to its _versioned form, which
 * gives XH_ERROR_VERSION_MISMATCH before it reads a description. Call that form yourself only from another language. */
XH_API uint32_t xh_version(void);

/* One line on why this thread's latest failed call failed, or "" if none has. The library owns the text, which lasts
 * until this thread's next call. Never fails. */
XH_API const char *xh_last_error(void);

/* The name of a result as it is spelt above, or "XH_ERROR_UNKNOWN". The text is static. Any thread. */
XH_API const char *xh_result_name(xh_result result);

#ifdef __cplusplus
}
#endif

#endif
