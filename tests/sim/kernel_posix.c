#include "kernel.h"

#include "files.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/dma-buf.h>
#include <linux/sync_file.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_FENCES = 16,
    FIRST_OWN_DESCRIPTOR = 500, /* far above those of a test */
    EXPORT_SYNC_FILE = 2,
    IMPORT_SYNC_FILE = 3,
};

static struct {
    ino_t dma_buf;
    int sync_file;
} fences[MOST_FENCES];
static size_t fence_count;
static bool is_old;

void sim_restart_kernel(bool is_before_6_0)
{
    while (fence_count > 0)
        close(fences[--fence_count].sync_file);
    is_old = is_before_6_0;
}

static struct stat status_of(int file)
{
    struct stat status = {0};
    (void)fstat(file, &status);
    return status;
}

/* fence_count if it has none. */
static size_t find_fence(int dma_buf)
{
    size_t index = 0;
    while (index < fence_count && fences[index].dma_buf != status_of(dma_buf).st_ino)
        index++;
    return index;
}

void sim_set_implicit_fence(int dma_buf, int sync_file)
{
    const size_t index = find_fence(dma_buf);
    if (index == MOST_FENCES)
        abort();
    if (index < fence_count)
        close(fences[index].sync_file);
    fence_count += index == fence_count;
    fences[index].dma_buf = status_of(dma_buf).st_ino;
    fences[index].sync_file = fcntl(sync_file, F_DUPFD_CLOEXEC, FIRST_OWN_DESCRIPTOR);
}

bool sim_is_dma_buf_idle(int dma_buf)
{
    const size_t index = find_fence(dma_buf);
    return index == fence_count || sim_has_signalled(fences[index].sync_file);
}

static int export_fence(int dma_buf)
{
    if (!sim_is_dma_buf_idle(dma_buf))
        return sim_duplicate_file(fences[find_fence(dma_buf)].sync_file);
    const int done = sim_create_sync_file();
    sim_signal_sync_file(done);
    return done;
}

/* An eventfd cannot stand for two that are pending, so then it takes the first. */
static int merge(int first, int second)
{
    return sim_duplicate_file(sim_has_signalled(first) ? second : first);
}

static int refuse(int code)
{
    errno = code;
    return -1;
}

static bool is_sync_file(int file)
{
    char path[32], target[32] = "";
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    return readlink(path, target, sizeof target - 1) > 0 && strcmp(target, "anon_inode:[eventfd]") == 0;
}

int sim_ioctl(int file, unsigned long request, void *argument)
{
    if (fcntl(file, F_GETFD) < 0)
        return -1;
    if (request == SYNC_IOC_FILE_INFO && is_sync_file(file))
        return 0;
    if (request == SYNC_IOC_MERGE && is_sync_file(file)) {
        struct sync_merge_data *data = argument;
        data->fence = merge(file, data->fd2);
        return 0;
    }
    sim_label label;
    if (is_old || _IOC_TYPE(request) != DMA_BUF_BASE || !sim_read_label(file, SIM_MEMORY_LABEL, &label))
        return refuse(ENOTTY);
    struct {
        uint32_t flags;
        int32_t fd;
    } *fence = argument;
    /* Anything less would let a reader and a writer meet. */
    if (fence->flags != DMA_BUF_SYNC_RW)
        return refuse(EINVAL);
    if (_IOC_NR(request) == EXPORT_SYNC_FILE)
        fence->fd = export_fence(file);
    else if (_IOC_NR(request) == IMPORT_SYNC_FILE && is_sync_file(fence->fd))
        sim_set_implicit_fence(file, fence->fd);
    else
        return refuse(EINVAL);
    return 0;
}

int sim_poll(struct pollfd *entry, nfds_t count, int timeout_ms)
{
    const size_t index = is_sync_file(entry->fd) ? fence_count : find_fence(entry->fd);
    if (index == fence_count)
        return poll(entry, count, timeout_ms);
    const int ready = poll(&(struct pollfd){.fd = fences[index].sync_file, .events = POLLIN}, 1, timeout_ms);
    entry->revents = (short)(ready == 1 ? entry->events : 0);
    return ready;
}
