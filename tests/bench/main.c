/* The benchmark's command line. docs/performance.md describes the method. */
#include "bench.h"

#include <errno.h>
#include <getopt.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct workload {
    const char *name;
    void (*measure)(const bench *run);
} workload;

/* clang-format off */
static const workload workloads[] = {
    {"frames", bench_frames},
    {"alloc", bench_alloc},
    {"buffer", bench_buffer},
    {"texture", bench_texture},
    {"slice", bench_slice},
    {"virtual", bench_virtual},
    {"threads", bench_threads},
    {"waste", bench_waste},
#if XH_D3D12
    {"d3d12", bench_d3d12},
#endif
    {"upload", bench_upload},
    {"capture", bench_capture},
    {"uniforms", bench_uniforms},
    {"share", bench_share},
    {"stream", bench_stream},
    {"defrag", bench_defrag},
    {"calls", bench_calls},
    {"million", bench_million},
    {"drop_in", bench_drop_in},
};
/* clang-format on */

static _Noreturn void exit_with_usage(int status)
{
    FILE *out = status == EXIT_SUCCESS ? stdout : stderr;
    fputs("usage: bench [--json] [--seed N] [--case TEXT] [--quick] [WORKLOAD...]\n"
          "  --json       one JSON object a line\n"
          "  --seed N     repeat the random operations of an earlier run (default: a fresh seed)\n"
          "  --case TEXT  only the cases whose name contains TEXT\n"
          "  --quick      fewer, shorter and smaller runs, for rough figures\n"
          "workloads (default: all):",
          out);
    for (size_t i = 0; i < COUNT(workloads); i++)
        fprintf(out, " %s", workloads[i].name);
    fputc('\n', out);
    exit(status);
}

static _Noreturn void refuse(const char *what, const char *argument)
{
    fprintf(stderr, "bench: %s '%s'\n", what, argument);
    exit_with_usage(2);
}

static uint64_t parse_seed(const char *text)
{
    char *end = NULL;
    errno = 0;
    const uint64_t seed = strtoull(text, &end, 10);
    if (*text < '0' || *text > '9' || *end || errno)
        refuse("--seed needs a whole number, not", text);
    return seed;
}

/* Fresh by default, so that nothing is tuned to one sequence of operations. Short, since people type it. */
static uint64_t fresh_seed(void)
{
    uint32_t bits = 0;
    if (getentropy(&bits, sizeof bits) != 0)
        fail("no random seed; give one with --seed");
    return bits % 1000000;
}

static void parse_options(bench *run, int argc, char **argv)
{
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'},  {"seed", required_argument, NULL, 's'},
        {"quick", no_argument, NULL, 'q'}, {"case", required_argument, NULL, 'c'},
        {"help", no_argument, NULL, 'h'},  {NULL, 0, NULL, 0},
    };
    for (int option = 0; (option = getopt_long(argc, argv, "h", options, NULL)) != -1;) {
        if (option == 'j')
            run->json = true;
        else if (option == 's')
            run->seed = parse_seed(optarg);
        else if (option == 'q')
            run->quick = true;
        else if (option == 'c')
            run->filter = optarg;
        else
            exit_with_usage(option == 'h' ? EXIT_SUCCESS : 2);
    }
    run->turns = run->quick ? 3 : MAX_TURNS;
    run->turn_seconds = run->quick ? 0.01 : 0.04;
}

static const workload *find_workload(const char *name)
{
    for (size_t i = 0; i < COUNT(workloads); i++)
        if (strcmp(workloads[i].name, name) == 0)
            return &workloads[i];
    refuse("unknown workload", name);
}

static uint32_t count_cores(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (uint32_t)CPU_COUNT(&allowed) : 1;
}

/* Leaves it empty where the kernel gives no name. */
static void read_processor_name(bench *run)
{
    FILE *file = fopen("/proc/cpuinfo", "r");
    if (!file)
        return;
    char line[256];
    while (fgets(line, sizeof line, file) && sscanf(line, "model name : %63[^\n]", run->processor) != 1) {
    }
    fclose(file);
}

static void warn_if_busy(const bench *run)
{
    double load = 0;
    if (getloadavg(&load, 1) == 1 && load > run->cores * 0.5)
        fprintf(stderr, "bench: the load average is %.1f; other programs will distort the figures\n", load);
}

static void run_workload(bench *run, const workload *work, bool first)
{
    run->workload = work->name;
    run->device = vulkan_open(NULL);
    if (!run->device)
        fail("no Vulkan device");
    if (first)
        print_heading(run);
    work->measure(run);
    vulkan_close(run->device);
}

/* In a process of its own, a workload inherits no heap from the one before, and its failure spares the rest. */
static bool run_apart(bench *run, const workload *work, bool first)
{
    const pid_t child = fork();
    if (child == 0) {
        run_workload(run, work, first);
        exit(EXIT_SUCCESS);
    }
    int status = 0;
    if (child > 0 && waitpid(child, &status, 0) == child && status == 0)
        return true;
    fprintf(stderr, "bench: workload %s FAILED\n", work->name);
    return false;
}

int main(int argc, char **argv)
{
    bench run = {.seed = fresh_seed(), .filter = "", .cores = count_cores()};
    parse_options(&run, argc, argv);
    for (int i = optind; i < argc; i++)
        find_workload(argv[i]);
    run.totals = mmap(NULL, sizeof *run.totals, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (run.totals == MAP_FAILED)
        fail("out of host memory");

    read_processor_name(&run);
    warn_if_busy(&run);

    const double start = seconds_now();
    const size_t count = optind < argc ? (size_t)(argc - optind) : COUNT(workloads);
    bool passed = true;
    for (size_t i = 0; i < count; i++) {
        const workload *work = optind < argc ? find_workload(argv[(size_t)optind + i]) : &workloads[i];
        if (count == 1) { /* in this process, for debuggers and profilers */
            run_workload(&run, work, true);
            break;
        }
        if (!isatty(STDOUT_FILENO))
            fprintf(stderr, "[%zu/%zu] %s, after %.0f s\n", i + 1, count, work->name, seconds_now() - start);
        passed &= run_apart(&run, work, i == 0);
    }
    if (passed && run.totals->rows == 0)
        fail("no case ran; --case is '%s'", run.filter);
    fprintf(stderr, "%u targets met, %u missed, in %.0f s\n", run.totals->met, run.totals->missed,
            seconds_now() - start);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
