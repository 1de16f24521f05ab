/* What every workload shares: the options, the device, the clock and the rows of the table. */
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H

#include "support/vulkan_device.h"

#include <math.h>

#if BENCH_VMA
#include <vk_mem_alloc.h>
#define IF_VMA(value) (value)
#else
#define IF_VMA(value) NULL
#endif

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define KIB UINT64_C(1024)
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)
/* A figure that was not measured. */
#define ABSENT ((double)NAN)

enum {
    MAX_TURNS = 7
};

/* The order in which sides take their turns, and their index in any array of them. */
typedef enum role {
    THEIRS,
    OURS,
    DRIVER,
    ROLES,
} role;

typedef struct run_totals {
    uint32_t met;
    uint32_t missed;
    uint32_t rows;
} run_totals;

typedef struct bench {
    uint64_t seed;
    bool json;
    bool quick;
    const char *filter;  /* a part of the names of the cases to run */
    uint32_t turns;      /* timed turns of each side, up to MAX_TURNS */
    double turn_seconds; /* how long a turn of the peer should take */
    uint32_t cores;
    char processor[64];
    const char *workload; /* the one that is running */
    vulkan_device *device;
    run_totals *totals;
} bench;

typedef struct case_name {
    char text[80];
} case_name;

typedef struct row {
    case_name name;
    const char *backend; /* Default: "vulkan" */
    const char *peer;    /* Default: VMA */
    const char *unit;
    bool is_rate; /* more is better */
    bool aside;   /* compares something else than the workload's other rows, so it is no part of their range */
    double ours;
    double theirs;
    double driver;
    double least_ratio; /* a target, or 0 */
    double most_excess; /* a target, or 0: (ours - driver) / (theirs - driver) */
    double most_ours;   /* a target, or 0 */
    char note[160];
} row;

/* The geometric mean of several rows. Give `row` its name and targets, and leave the rest zero. */
typedef struct mean {
    row row;
    double our_logs;
    double their_logs;
    uint32_t count;
} mean;

/* A workload that is judged by its mean still needs this ratio in each case. */
#define LEAST_CASE_RATIO 1.3
/* For calls that are too cheap to matter: up to 1.5 times the peer's time. */
#define SMALL_CALL_RATIO (1 / 1.5)

/* Names a case and says whether to run it. If so, shows it as progress. */
bool begin_case(const bench *run, case_name *name, const char *format, ...) __attribute__((format(printf, 3, 4)));
case_name name_case(const char *format, ...) __attribute__((format(printf, 1, 2)));
void add_note(row *result, const char *format, ...) __attribute__((format(printf, 2, 3)));
void print_heading(const bench *run);
void print_row(const bench *run, const row *result);
void add_to_mean(mean *self, const row *result);
/* Prints nothing if --case may have left out some of its rows. */
void print_mean(const bench *run, const mean *self);

/* Ends the workload with a message. No figure is printed for work that failed. */
_Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
void check_xh(xh_result result);

/* Inline, so that static analysis sees that a failure ends the program. */
static inline void check_vk(VkResult result)
{
    if (result != VK_SUCCESS)
        fail("the driver or VMA returned VkResult %d", (int)result);
}

/* Zeroed, and on cache lines of its own. */
void *allocate_array(size_t count, size_t size);

double seconds_now(void);
/* Gives the seconds since `*start`, and starts again. */
double lap(double *start);

/* Leaves out the time that this thread waits for a core. Other programs would otherwise do most harm to the side with
 * the longer turns. Reading it costs some microseconds. */
typedef struct stopwatch {
    double started;
    double waited;
} stopwatch;

stopwatch start_stopwatch(void);
double read_stopwatch(stopwatch watch);

/* Sorts the values. ABSENT if there are none. */
double median(double *values, size_t count);
void set_medians(row *result, double samples[ROLES][MAX_TURNS], uint32_t turns);
bool is_real_gpu(const bench *run);
/* The first type among `types` that has all the properties. */
uint32_t find_memory_type(const bench *run, uint32_t types, VkMemoryPropertyFlags properties);

/* The workloads. */
void bench_alloc(const bench *run);
void bench_buffer(const bench *run);
void bench_texture(const bench *run);
void bench_virtual(const bench *run);
void bench_slice(const bench *run);
void bench_threads(const bench *run);
void bench_waste(const bench *run);
void bench_frames(const bench *run);
void bench_d3d12(const bench *run);
void bench_defrag(const bench *run);
void bench_calls(const bench *run);
void bench_million(const bench *run);
void bench_upload(const bench *run);
void bench_capture(const bench *run);
void bench_uniforms(const bench *run);
void bench_drop_in(const bench *run);
void bench_share(const bench *run);
void bench_stream(const bench *run);

#endif
