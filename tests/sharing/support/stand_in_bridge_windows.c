/* Carries the values of shared fences between devices and processes. */
#include "stand_in_parts.h"

static SRWLOCK lock = SRWLOCK_INIT;
static bridge *bridges;
static bool has_thread;

void lock_bridges(void)
{
    AcquireSRWLockExclusive(&lock);
}

void unlock_bridges(void)
{
    ReleaseSRWLockExclusive(&lock);
}

/* Returns what was there before. */
static uint64_t raise_to(volatile LONG64 *counter, uint64_t value)
{
    for (;;) {
        const LONG64 seen = *counter;
        if ((uint64_t)seen >= value || InterlockedCompareExchange64(counter, (LONG64)value, seen) == seen)
            return (uint64_t)seen;
    }
}

static void copy_values(void)
{
    for (const bridge *end = bridges; end; end = end->next)
        raise_to(&end->shared.header->reached, end->read_out(end));
    for (bridge *end = bridges; end; end = end->next) {
        const uint64_t reached = (uint64_t)end->shared.header->reached;
        if (reached > end->delivered) {
            end->signal_in(end, reached);
            end->delivered = reached;
        }
    }
}

void update_bridges(void)
{
    lock_bridges();
    copy_values();
    unlock_bridges();
}

static DWORD WINAPI keep_copying(void *started)
{
    SetEvent(started);
    for (bool goes_on = true; goes_on; Sleep(1)) {
        lock_bridges();
        copy_values();
        goes_on = has_thread = bridges != NULL;
        unlock_bridges();
    }
    return 0;
}

/* It waits, since Wine complains if a process ends while one of its threads is starting. */
static void start_thread(void)
{
    HANDLE started = CreateEventW(NULL, TRUE, FALSE, NULL);
    CloseHandle(CreateThread(NULL, 0, keep_copying, started, 0, NULL));
    WaitForSingleObject(started, INFINITE);
    CloseHandle(started);
}

bridge *open_bridge(const bridge *parts)
{
    bridge *end = checked_calloc(1, sizeof *end);
    *end = *parts;
    lock_bridges();
    end->next = bridges;
    bridges = end;
    if (!has_thread)
        start_thread();
    has_thread = true;
    unlock_bridges();
    return end;
}

void close_bridge(bridge *end)
{
    lock_bridges();
    copy_values();
    bridge **link = &bridges;
    while (*link != end)
        link = &(*link)->next;
    *link = end->next;
    unlock_bridges();
    close_section(&end->shared);
    free(end);
}

bool signal_bridge(bridge *end, uint64_t value)
{
    section_header *header = end->shared.header;
    update_bridges();
    const uint64_t promised = (uint64_t)header->promised;
    if (!require(value < promised || promised <= (uint64_t)header->reached,
                 "a signal from the CPU stays below those that queues have yet to make") ||
        !require(raise_to(&header->reached, value) < value, "a shared fence's value rises"))
        return false;
    update_bridges();
    return true;
}

bool promise_signal(bridge *end, uint64_t value)
{
    section_header *header = end->shared.header;
    return require(value > (uint64_t)header->reached && raise_to(&header->promised, value) < value,
                   "a shared fence's value rises");
}
