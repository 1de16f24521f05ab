#include "common/share/sync_file_handover.h"

#include "common/share/fence_uses.h"
#include "common/share/handover.h"
#include "common/share/kernel_fences.h"
#include "common/util/error.h"
#include "common/util/host.h"

/* A semaphore that lives until the one submit that names it is complete. */
typedef struct sync_semaphore {
    xh_callback callback;
    xh_allocator *provider;
    uint64_t native;
} sync_semaphore;

typedef struct sync_job {
    xh_queue *queue;
    const xh_handover_desc *handover;
    xh_shared_memory *first;
    bool has_kernel_fence;  /* false if keyed mutexes do it all */
    xh_allocator *provider; /* null if the driver cannot, so that the CPU waits */
    uint64_t deadline_ns;
    xh_os_handle sync_file; /* our own, or -1 */
} sync_job;

static const xh_sync_file_backend *backend_of(xh_allocator *provider)
{
    return xh_fence_backend_of(provider)->sync_files;
}

static xh_result start_job(xh_queue *queue, const xh_handover_desc *handover, xh_handover direction, sync_job *job)
{
    *job = (sync_job){queue,
                      handover,
                      xh_shared_memory_of(handover->items[0].allocation),
                      .has_kernel_fence = handover->sync_file != NULL,
                      .deadline_ns = xh_deadline_after(xh_timeout_or_default(handover->timeout_ns)),
                      .sync_file = -1};
    for (uint32_t i = 0; i < handover->item_count && handover->sync_file == NULL; i++) {
        const xh_share_record *record = &xh_shared_memory_of(handover->items[i].allocation)->record;
        if (!xh_is_dma_buf_picture(record) && !record->keyed_mutex)
            return XH_FAIL(
                XH_ERROR_INVALID_ARGUMENT,
                "handover.fence is null, and handover.items[%" PRIu32 "] has no implicit fence or keyed mutex", i);
        job->has_kernel_fence |= xh_is_dma_buf_picture(record);
    }
    xh_allocator *provider = NULL;
    const xh_result result = xh_fence_backend_of(queue->allocator)->find_provider(queue->allocator, &provider);
    if (result == XH_OK && job->has_kernel_fence && backend_of(provider) != NULL &&
        backend_of(provider)->supports(provider, direction))
        job->provider = provider;
    return result;
}

static xh_result destroy_semaphore(xh_callback *callback, bool is_last_chance)
{
    (void)is_last_chance;
    sync_semaphore *semaphore = (sync_semaphore *)callback;
    if (semaphore->native != 0)
        backend_of(semaphore->provider)->destroy(semaphore->provider, semaphore->native);
    xh_host_free(&semaphore->provider->settings.host, semaphore);
    return XH_OK;
}

/* Hands over in a submit that waits for a borrowed sync file, or with -1, in one that gives job->sync_file. `exported`
 * then says whether it did. */
static xh_result submit_with_semaphore(sync_job *job, xh_handover direction, xh_os_handle wait, bool *exported)
{
    sync_semaphore *semaphore = xh_host_allocate(&job->provider->settings.host, sizeof *semaphore);
    if (semaphore == NULL)
        return XH_ERROR_OUT_OF_HOST_MEMORY;
    *semaphore = (sync_semaphore){.callback.run = destroy_semaphore, .provider = job->provider};
    const xh_sync_file_backend *backend = backend_of(job->provider);
    xh_shared_memory *first = job->first;
    first->ticket = (xh_ticket){0};
    xh_result result = backend->create(job->provider, wait, &semaphore->native);
    if (result == XH_OK) {
        xh_ticket last;
        (direction == XH_HANDOVER_ACQUIRE ? &first->submit.wait : &first->submit.signal)->handle = semaphore->native;
        result = xh_start_handover(job->queue, job->handover, direction, &last);
        first->submit = (xh_submit){0};
    }
    if (result == XH_OK && exported != NULL)
        *exported = backend->export_file(job->provider, semaphore->native, &job->sync_file) == XH_OK;
    if (first->ticket.queue != NULL)
        xh_add_callbacks(first->ticket, &(xh_callback_list){&semaphore->callback, &semaphore->callback});
    else
        (void)destroy_semaphore(&semaphore->callback, true);
    return result;
}

typedef xh_result dma_buf_visitor(sync_job *job, xh_os_handle dma_buf);

static xh_result visit_picture(sync_job *job, xh_allocation *picture, dma_buf_visitor *visit)
{
    const xh_shared_memory *shared = xh_shared_memory_of(picture);
    xh_result result = XH_OK;
    for (uint32_t i = 0; result == XH_OK && i < shared->dma_buf_count; i++)
        result = visit(job, shared->dma_bufs[i]);
    if (shared->record.handle_type != XH_HANDLE_DMA_BUF)
        return result;
    /* One of our own keeps no descriptor open. */
    xh_os_handle exported = -1;
    result = xh_sharing_of(job->queue->allocator)->export_handle(picture, &exported);
    if (result != XH_OK)
        return result;
    result = visit(job, exported);
    xh_close_handle(exported);
    return result;
}

static xh_result visit_dma_bufs(sync_job *job, dma_buf_visitor *visit)
{
    xh_result result = XH_OK;
    for (uint32_t i = 0; result == XH_OK && i < job->handover->item_count; i++)
        result = visit_picture(job, job->handover->items[i].allocation, visit);
    return result;
}

/* Acquiring. */

static xh_result take_implicit_fence(sync_job *job, xh_os_handle dma_buf)
{
    const xh_result result =
        job->provider != NULL ? xh_collect_implicit_fence(dma_buf, &job->sync_file) : XH_ERROR_UNSUPPORTED;
    return result == XH_ERROR_UNSUPPORTED ? xh_wait_for_implicit_fence(dma_buf, job->deadline_ns) : result;
}

static xh_result acquire_after(sync_job *job, xh_os_handle sync_file)
{
    if (sync_file >= 0 && job->provider != NULL)
        return submit_with_semaphore(job, XH_HANDOVER_ACQUIRE, sync_file, NULL);
    xh_ticket ticket;
    const xh_result result = sync_file >= 0 ? xh_wait_for_sync_file(sync_file, job->deadline_ns) : XH_OK;
    return result == XH_OK ? xh_start_handover(job->queue, job->handover, XH_HANDOVER_ACQUIRE, &ticket) : result;
}

xh_result xh_acquire_without_fence(xh_queue *queue, const xh_handover_desc *handover)
{
    sync_job job;
    xh_result result = start_job(queue, handover, XH_HANDOVER_ACQUIRE, &job);
    /* What would be refused anyway is refused before any wait. */
    if (result == XH_OK)
        result = xh_check_items(queue, handover, XH_HANDOVER_ACQUIRE);
    if (result == XH_OK && handover->sync_file != NULL && *handover->sync_file != -1)
        result = xh_check_sync_file(*handover->sync_file);
    if (result == XH_OK && handover->sync_file == NULL)
        result = visit_dma_bufs(&job, take_implicit_fence);
    if (result == XH_OK)
        result = acquire_after(&job, handover->sync_file != NULL ? *handover->sync_file : job.sync_file);
    if (job.sync_file >= 0)
        xh_close_handle(job.sync_file);
    return result;
}

/* Releasing. */

static xh_result give_implicit_fence(sync_job *job, xh_os_handle dma_buf)
{
    return xh_attach_implicit_fence(dma_buf, job->sync_file);
}

/* Passes job->sync_file on, to the caller or to the dma-bufs. */
static bool publish_sync_file(sync_job *job)
{
    if (job->handover->sync_file != NULL) {
        *job->handover->sync_file = (int)job->sync_file;
        return true;
    }
    if (job->sync_file < 0)
        return true;
    const xh_result result = visit_dma_bufs(job, give_implicit_fence);
    xh_close_handle(job->sync_file);
    return result == XH_OK;
}

static bool is_repeat(const sync_job *job)
{
    for (uint32_t i = 0; i < job->handover->item_count; i++) {
        const xh_shared_memory *shared = xh_shared_memory_of(job->handover->items[i].allocation);
        if (shared->unfinished_on != job->queue || shared->ticket.value != job->first->ticket.value)
            return false;
    }
    return true;
}

/* Where no fence reaches the consumer, the work must be done before the call succeeds. */
static xh_result finish_on_cpu(const sync_job *job)
{
    const xh_ticket ticket = job->first->ticket;
    xh_result result = xh_check_ticket(ticket);
    if (result == XH_OK)
        result = xh_await(ticket, xh_timeout_or_default(job->handover->timeout_ns));
    for (uint32_t i = 0; i < job->handover->item_count; i++) {
        xh_shared_memory *shared = xh_shared_memory_of(job->handover->items[i].allocation);
        shared->unfinished_on = result == XH_OK ? NULL : job->queue;
        shared->ticket = ticket;
    }
    return result;
}

/* Vulkan exports a sync file only of work whose waits all have their signals submitted, and Mesa blocks until then with
 * no timeout. Only a fence's value shows that a peer has submitted its signal. */
static xh_result release_with_sync_file(sync_job *job, bool *exported)
{
    xh_result result = xh_check_items(job->queue, job->handover, XH_HANDOVER_RELEASE);
    if (result != XH_OK)
        return result;
    result = xh_wait_for_peers(job->queue, job->deadline_ns);
    if (result != XH_OK)
        return XH_FAIL(result, "the queue gives no sync file while it waits for a peer: %s", xh_last_error());
    return submit_with_semaphore(job, XH_HANDOVER_RELEASE, -1, exported);
}

xh_result xh_release_without_fence(xh_queue *queue, const xh_handover_desc *handover)
{
    sync_job job;
    xh_result result = start_job(queue, handover, XH_HANDOVER_RELEASE, &job);
    if (result != XH_OK)
        return result;
    if (is_repeat(&job))
        return finish_on_cpu(&job);
    bool exported = false;
    xh_ticket ticket;
    result = job.provider != NULL ? release_with_sync_file(&job, &exported)
                                  : xh_start_handover(queue, handover, XH_HANDOVER_RELEASE, &ticket);
    if (result != XH_OK || !job.has_kernel_fence || (exported && publish_sync_file(&job)))
        return result;
    return finish_on_cpu(&job);
}
