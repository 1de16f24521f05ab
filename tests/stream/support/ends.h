/* The ends of a stream in a test. Frames are drawn by the painter, with a seed that travels in their data, and are read
 * back by the fixture. Each function asserts its own success. */
#ifndef STREAM_ENDS_H
#define STREAM_ENDS_H

#include "sharing/support/side.h"
#include "support/painter.h"

/* For what must come. Only a test that fails waits this long. */
#define PATIENCE (60000 * MILLISECOND)

typedef struct stream_end {
    fixture *fixture;
    xh_queue *queue;
    painter *painter;
} stream_end;

typedef struct stream_name {
    char text[64];
} stream_name;

/* Skips the test on a device that runs no commands. */
stream_end open_end(fixture *r);
/* Leaves the fixture. */
void close_end(stream_end *end);

/* One that no other test or process has. */
stream_name new_name(void);

/* The APIs of this build, for tests of each pair. */
uint32_t api_count(void);
xh_api api_at(uint32_t index);

/* False under plain Wine. */
bool has_shared_handles(void);

xh_texture_desc picture_of(uint32_t width, uint32_t height);

xh_sender *open_sender(const stream_end *end, xh_sender_desc desc);
xh_receiver *open_receiver(const stream_end *end, xh_receiver_desc desc);

/* The seed that a frame was drawn with. */
uint64_t seed_of(const xh_stream_frame *frame);

void draw_frame(const stream_end *end, xh_stream_frame *frame);

/* Gives the frame's number. */
uint64_t send_frame(const stream_end *end, xh_sender *sender, uint32_t width, uint32_t height);

/* Tells the fixture's copies which state a texture is in. */
void expect_state(fixture *r, xh_state state);

/* Asserts that every pixel of a frame is right. */
void check_frame(const stream_end *end, const xh_stream_frame *frame);

/* Waits for a frame, checks it, gives it back and gives its number. */
uint64_t receive_frame(const stream_end *end, xh_receiver *receiver);

/* Receives until it has had this frame. An earlier one may come first, if the GPU is still drawing the later. */
void receive_up_to(const stream_end *end, xh_receiver *receiver, uint64_t number);

/* With poll or WaitForSingleObject. */
bool wait_for_handle(xh_os_handle handle, uint64_t timeout_ns);

/* Under Wine, installs the stand-in if XH_STAND_IN is set. */
void choose_stand_in(void);

#define STREAM_MAIN(...)                                                                                               \
    int main(int argc, char **argv)                                                                                    \
    {                                                                                                                  \
        static const fixture_test tests[] = {__VA_ARGS__};                                                             \
        choose_stand_in();                                                                                             \
        return fixture_run(tests, COUNT_OF(tests), false, argc, argv);                                                 \
    }

#endif
