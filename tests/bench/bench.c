#include "bench.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("\nbench: ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    /* Other threads may be inside the driver, so its exit handlers must not run. */
    _exit(EXIT_FAILURE);
}

void check_xh(xh_result result)
{
    if (result != XH_OK)
        fail("%s: %s", xh_result_name(result), xh_last_error());
}

void *allocate_array(size_t count, size_t size)
{
    const size_t line_pair = 128;
    const size_t bytes = (count * size / line_pair + 1) * line_pair;
    void *array = aligned_alloc(line_pair, bytes);
    if (!array)
        fail("out of host memory");
    return memset(array, 0, bytes);
}

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static double seconds_waited(void)
{
    char line[128] = "";
    const int counters = open("/proc/thread-self/schedstat", O_RDONLY);
    if (counters < 0)
        return 0;
    const char *second_field = read(counters, line, sizeof line - 1) > 0 ? strchr(line, ' ') : NULL;
    close(counters);
    return second_field ? strtod(second_field, NULL) * 1e-9 : 0;
}

/* Reads the clock between two equal counts, so that a wait is in both figures or in neither. */
stopwatch start_stopwatch(void)
{
    stopwatch watch;
    do {
        watch.waited = seconds_waited();
        watch.started = seconds_now();
    } while (seconds_waited() != watch.waited);
    return watch;
}

double read_stopwatch(stopwatch watch)
{
    const stopwatch now = start_stopwatch();
    return (now.started - watch.started) - (now.waited - watch.waited);
}

double lap(double *start)
{
    const double before = *start;
    *start = seconds_now();
    return *start - before;
}

static int compare_doubles(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double median(double *values, size_t count)
{
    if (count == 0)
        return ABSENT;
    qsort(values, count, sizeof *values, compare_doubles);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

void set_medians(row *result, double samples[ROLES][MAX_TURNS], uint32_t turns)
{
    result->ours = median(samples[OURS], turns);
    result->theirs = median(samples[THEIRS], turns);
    result->driver = median(samples[DRIVER], turns);
}

bool is_real_gpu(const bench *run)
{
    return run->device->properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU;
}

uint32_t find_memory_type(const bench *run, uint32_t types, VkMemoryPropertyFlags properties)
{
    VkPhysicalDeviceMemoryProperties memory;
    vkGetPhysicalDeviceMemoryProperties(run->device->physical_device, &memory);
    for (uint32_t i = 0; i < memory.memoryTypeCount; i++)
        if ((types >> i & 1) && (memory.memoryTypes[i].propertyFlags & properties) == properties)
            return i;
    fail("no memory type among 0x%x has the properties 0x%x", types, properties);
}
