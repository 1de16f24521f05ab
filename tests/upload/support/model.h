/* A texture or buffer beside what it should hold, worked out the plain way. */
#ifndef UPLOAD_SUPPORT_MODEL_H
#define UPLOAD_SUPPORT_MODEL_H

#include "support/fixture.h"

typedef struct model {
    xh_allocation *allocation;
    xh_texture_desc desc; /* all zero for a buffer */
    const xh_format_info *format;
    uint32_t plane;
    bool stencil;
    uint8_t *bytes; /* tightly packed: layers, in each its mips */
    size_t size;
} model;

/* These take over the allocation. The bytes are random, and values that the format can hold. */
model model_of(xh_allocation *allocation, uint64_t seed);
model model_of_stencil(xh_allocation *texture, uint64_t seed);
model model_of_plane(xh_allocation *texture, const xh_format_info *format, uint32_t plane, uint64_t seed);
void model_free(model *m);

/* Queues the upload of all the bytes. */
xh_result model_upload(xh_uploader *uploader, const model *m, xh_state before, xh_state after);

/* Uploads new bytes to a random region with random pitches, and makes the same change in the model. */
xh_result model_scribble(xh_uploader *uploader, model *m, rng *random);

/* A readback on its way, with what it must give. */
typedef struct probe {
    uint8_t *actual;
    uint8_t *expected;
    size_t size;
} probe;

/* Queues the readback of a random region with random pitches. */
xh_result model_probe(xh_uploader *uploader, const model *m, rng *random, probe *p);

/* Once the ticket is complete: asserts the bytes, those between rows too, and frees them. */
void probe_check(probe *p);

/* Assert all the bytes: through the uploader, and through the fixture's own copies. */
void model_check(xh_uploader *uploader, const model *m);
void model_check_on_fixture(fixture *r, const model *m);

#endif
