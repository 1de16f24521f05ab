/* Another API that reads one resource which crossheap exports. opengl.c and cuda.c each implement it, and a program
 * links one of them. All is for one thread. A call that returns false leaves its cause in reader_error(). */
#ifndef INTEROP_READER_H
#define INTEROP_READER_H

#include <crossheap/crossheap.h>

typedef struct reader reader;

/* llvmpipe refuses a buffer unless its memory has this much more, so end each shared buffer with bytes to spare. */
#define READER_SPARE_BYTES 48

/* The calls that differ between the APIs. */

/* Opens the device with these UUIDs. On failure it returns null, and `absent` tells whether the API merely lacks that
 * device. */
reader *reader_open(const xh_device_id *device, bool *absent);
void reader_close(reader *r);

/* Whether it can import a timeline semaphore. */
bool reader_takes_fences(const reader *r);

/* Whether it takes arrays, cubes and volumes, besides plain 2D textures. */
bool reader_takes_layers(const reader *r);

/* Both APIs consume a descriptor that they accept, so these two then empty the record. */
bool reader_import(reader *r, xh_share_record *record);
bool reader_import_fence(reader *r, xh_share_record *record);

/* Lets the imported resource go, to make room for another. */
void reader_drop(reader *r);

/* Queue a wait for the imported fence, and a signal of it. */
bool reader_wait(reader *r, uint64_t value);
bool reader_signal(reader *r, uint64_t value);

/* Copies the buffer, or one mip of every layer, to tightly packed bytes, and waits for them. */
bool reader_read(reader *r, uint32_t mip, void *bytes, size_t size);

/* The calls that are the same for both. */

/* Exports a shared allocation, and imports it. */
bool reader_share(reader *r, xh_allocation *allocation);

/* A fence on the GPU if both sides can share one, else on the CPU. The caller destroys it, also after a failure. */
bool reader_create_fence(reader *r, xh_allocator *allocator, xh_fence **fence);

/* The reader's counterparts of xh_acquire and xh_release. */
bool reader_acquire(reader *r, xh_fence *fence, uint64_t value);
bool reader_release(reader *r, xh_fence *fence, uint64_t value);

const char *reader_error(void);

/* Sets reader_error(), and returns false. */
__attribute__((format(printf, 1, 2))) bool reader_fail(const char *format, ...);

/* Whether a call of crossheap succeeded; if not, its error becomes reader_error(). */
bool reader_check(xh_result result);

#endif
