/* Turns a fuzzer's bytes into field values. Once they run out, every value is 0. */
#ifndef FUZZ_INPUT_H
#define FUZZ_INPUT_H

#include <crossheap/crossheap.h>

typedef struct input {
    const uint8_t *bytes;
    size_t left;
} input;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

uint8_t take_byte(input *in);
bool take_bool(input *in);
/* Most often 0 or small; else near a power of two, or anything. */
uint64_t take_u64(input *in);
uint32_t take_u32(input *in);

xh_buffer_desc take_buffer(input *in);
xh_texture_desc take_texture(input *in);

/* A finding: prints it and aborts. */
#define DEMAND(holds) ((holds) ? (void)0 : report_finding(#holds, __FILE__, __LINE__))
_Noreturn void report_finding(const char *what, const char *file, int line);

/* Whether a call succeeded. A failure must be one that bad input can cause, with a message. */
bool accepted(xh_result result);

#endif
