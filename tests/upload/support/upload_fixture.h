/* Queues and an uploader on a fixture's device. */
#ifndef UPLOAD_SUPPORT_UPLOAD_FIXTURE_H
#define UPLOAD_SUPPORT_UPLOAD_FIXTURE_H

#include "support/fixture.h"

typedef struct upload_fixture_options {
    uint64_t staging_size;
    bool with_copy_queue; /* transfer-only where the device has one; else any other queue, or the same one again */
    bool manual;
} upload_fixture_options;

typedef struct upload_fixture {
    xh_queue *queue;
    xh_queue *copy_queue;
    xh_uploader *uploader;
    ID3D12CommandQueue *native_copy_queue;
    test_mutex *queue_lock;
} upload_fixture;

upload_fixture upload_fixture_open(fixture *r, upload_fixture_options options);
void upload_fixture_close(upload_fixture *d);

/* Submits and waits. */
void finish_uploads(xh_uploader *uploader);

/* Tells the fixture's own copies which state textures rest in. */
void expect_state(fixture *r, xh_state state);

/* Begins the fixture's own list; end it with fixture_submit. */
xh_command_list begin_own_list(fixture *r);

#endif
