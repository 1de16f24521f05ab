/* What the uses of a buffer demand. Tables hold the plain ones; those for ray tracing and descriptors are worked out.
 */
#ifndef XH_COMMON_DEVICE_BUFFER_USAGE_H
#define XH_COMMON_DEVICE_BUFFER_USAGE_H

#include "common/device/backend.h"

#define XH_PLAIN_BUFFER_USAGE 0x1FFU
#define XH_RAY_TRACING_USAGE ((xh_buffer_usage)(XH_BUFFER_BUILD_INPUT | XH_BUFFER_SCRATCH | XH_BUFFER_SHADER_TABLE))
#define XH_DESCRIPTOR_USAGE ((xh_buffer_usage)(XH_BUFFER_DESCRIPTORS | XH_BUFFER_SAMPLER_DESCRIPTORS))
#define XH_ALL_BUFFER_USAGE (XH_PLAIN_BUFFER_USAGE | XH_RAY_TRACING_USAGE | XH_DESCRIPTOR_USAGE)

/* For a usage beyond the plain ones: adds the plain bits that it implies, or refuses bits that are unknown. */
xh_result xh_complete_buffer_usage(xh_buffer_usage *usage);

/* XH_ERROR_UNSUPPORTED, with the bit and what it needs, if the device lacks any of it. */
xh_result xh_check_buffer_usage(const xh_device_traits *device, xh_buffer_usage usage);

/* Of the offset and the address of bytes with this usage; at least 16. */
uint64_t xh_usage_alignment(const xh_device_traits *device, xh_buffer_usage usage);

#endif
