#include "driver.h"

#include "common/util/arithmetic.h"
#include "support/test.h"

#if defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define SIM_UNDER_TSAN
#endif
#endif

#if defined(__SANITIZE_THREAD__) || defined(SIM_UNDER_TSAN)
void AnnotateIgnoreSyncBegin(const char *file, int line);
void AnnotateIgnoreSyncEnd(const char *file, int line);
void AnnotateIgnoreWritesBegin(const char *file, int line);
void AnnotateIgnoreWritesEnd(const char *file, int line);
#define HIDE_FROM_TSAN(edge)                                                                                           \
    (AnnotateIgnoreSync##edge(__FILE__, __LINE__), AnnotateIgnoreWrites##edge(__FILE__, __LINE__))
#else
#define HIDE_FROM_TSAN(edge) (void)0
#endif

#define PATIENCE_NS UINT64_C(30000000000)
#define MOST_PRINTED_VIOLATIONS 5

void sim_init(sim_driver *driver)
{
    *driver = (sim_driver){0};
    xh_mutex_init(&driver->lock);
    xh_condition_init(&driver->changed);
}

void sim_finish(sim_driver *driver)
{
    (void)sim_require(driver, driver->live_memories == 0, "%.0f memory objects leaked", (double)driver->live_memories);
    (void)sim_require(driver, driver->live_objects == 0, "%.0f objects leaked", (double)driver->live_objects);
    xh_condition_destroy(&driver->changed);
    xh_mutex_destroy(&driver->lock);
}

void sim_lock(sim_driver *driver)
{
    HIDE_FROM_TSAN(Begin);
    xh_mutex_lock(&driver->lock);
}

void sim_leave(sim_driver *driver)
{
    xh_mutex_unlock(&driver->lock);
    HIDE_FROM_TSAN(End);
}

bool sim_sleep(sim_driver *driver, uint64_t deadline)
{
    const uint64_t now = xh_now_ns();
    if (now >= deadline)
        return false;
    xh_condition_wait(&driver->changed, &driver->lock, xh_min(deadline - now, PATIENCE_NS));
    return true;
}

void sim_wake(sim_driver *driver)
{
    xh_condition_wake_all(&driver->changed);
}

/* Keyed by the literal's address, which spares the long random tests a string comparison on each call. */
static void count_call(sim_driver *driver, const char *call)
{
    size_t slot = (uintptr_t)call % SIM_CALL_SLOTS;
    while (driver->counts[slot].name && driver->counts[slot].name != call)
        slot = (slot + 1) % SIM_CALL_SLOTS;
    driver->counts[slot].name = call;
    driver->counts[slot].count++;
    driver->calls++;
}

static void stay_parked(sim_driver *driver)
{
    const uint64_t deadline = xh_now_ns() + PATIENCE_NS;
    driver->parking_call = NULL;
    driver->parked = true;
    sim_wake(driver);
    while (driver->parked && sim_sleep(driver, deadline))
        continue;
    driver->parked = false;
}

void sim_enter(sim_driver *driver, const char *call)
{
    sim_lock(driver);
    count_call(driver, call);
    if (driver->parking_call && strcmp(driver->parking_call, call) == 0)
        stay_parked(driver);
}

sim_outcome sim_try(sim_driver *driver, const char *call)
{
    sim_enter(driver, call);
    driver->fallible_calls++;
    if (driver->lost)
        return SIM_DEVICE_LOST;
    if (driver->calls_to_refuse == 0 && driver->twin)
        driver = driver->twin;
    if (driver->calls_to_refuse == 0 || (driver->refused_call && strcmp(driver->refused_call, call) != 0))
        return SIM_SUCCESS;
    if (driver->calls_to_skip > 0) {
        driver->calls_to_skip--;
        return SIM_SUCCESS;
    }
    driver->calls_to_refuse--;
    driver->refusals++;
    if (driver->refusal == SIM_DEVICE_LOST) {
        driver->lost = true;
        if (driver->twin)
            driver->twin->lost = true;
        sim_wake(driver);
    }
    return driver->refusal;
}

uint64_t sim_calls(sim_driver *driver, const char *call)
{
    uint64_t count = 0;
    sim_lock(driver);
    for (size_t slot = 0; slot < SIM_CALL_SLOTS; slot++) {
        if (driver->counts[slot].name && strcmp(driver->counts[slot].name, call) == 0)
            count += driver->counts[slot].count;
    }
    sim_leave(driver);
    return count;
}

void sim_refuse_calls(sim_driver *driver, const char *call, uint64_t skipped, uint64_t count, sim_outcome outcome)
{
    sim_lock(driver);
    driver->refused_call = call;
    driver->calls_to_skip = skipped;
    driver->calls_to_refuse = count;
    driver->refusal = outcome;
    sim_leave(driver);
}

void sim_lose_device(sim_driver *driver)
{
    sim_lock(driver);
    driver->lost = true;
    sim_wake(driver);
    sim_leave(driver);
}

void sim_park(sim_driver *driver, const char *call)
{
    sim_lock(driver);
    driver->parking_call = call;
    sim_leave(driver);
}

bool sim_wait_until_parked(sim_driver *driver)
{
    const uint64_t deadline = xh_now_ns() + PATIENCE_NS;
    sim_lock(driver);
    while (!driver->parked && sim_sleep(driver, deadline))
        continue;
    const bool parked = driver->parked;
    sim_leave(driver);
    return parked;
}

bool sim_unpark(sim_driver *driver)
{
    sim_lock(driver);
    const bool was_parked = driver->parked;
    driver->parked = false;
    driver->parking_call = NULL;
    sim_wake(driver);
    sim_leave(driver);
    return was_parked;
}

void sim_violation(sim_driver *driver, const char *format, ...)
{
    char text[sizeof driver->first_violation];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments); // NOLINT(clang-analyzer-valist.Uninitialized): a false report
    va_end(arguments);
    if (driver->violations == 0)
        memcpy(driver->first_violation, text, sizeof text);
    if (driver->violations++ < MOST_PRINTED_VIOLATIONS)
        fprintf(stderr, "broken rule: %s\n", text);
}

void sim_assert_no_violation(sim_driver *driver)
{
    if (driver->violations > 0)
        fail_msg("%.0f broken rules, first: %s", (double)driver->violations, driver->first_violation);
}

void sim_expect_violation(sim_driver *driver, const char *part)
{
    assert_true(driver->violations > 0);
    assert_contains(driver->first_violation, part);
    driver->violations = 0;
}

bool sim_claim_memory(sim_driver *driver, uint32_t type, uint32_t heap, uint64_t size)
{
    const uint64_t limit = driver->heap_limits[heap];
    driver->asked_types |= 1U << type;
    driver->largest_request = xh_max(driver->largest_request, size);
    if ((driver->refused_types >> type & 1) || (driver->refused_heaps >> heap & 1) ||
        (driver->refuse_above && size > driver->refuse_above) ||
        (limit && !xh_range_fits(driver->heap_bytes[heap], size, limit)))
        return false;
    driver->memories_created++;
    driver->live_memories++;
    driver->live_bytes += size;
    driver->heap_bytes[heap] += size;
    driver->peak_heap_bytes[heap] = xh_max(driver->peak_heap_bytes[heap], driver->heap_bytes[heap]);
    return true;
}

void sim_release_memory(sim_driver *driver, uint32_t heap, uint64_t size)
{
    driver->memories_freed++;
    driver->live_memories--;
    driver->live_bytes -= size;
    driver->heap_bytes[heap] -= size;
}

void *sim_calloc(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        abort();
    return memory;
}

void *sim_grow(void *items, size_t count, size_t *capacity, size_t item_size)
{
    if (count < *capacity)
        return items;
    *capacity = count ? 2 * count : 4;
    void *grown = realloc(items, *capacity * item_size);
    if (!grown)
        abort();
    return grown;
}
