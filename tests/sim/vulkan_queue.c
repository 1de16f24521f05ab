/* Simulated queues, fences and semaphores. A batch runs whole, on the thread of whichever call lets it. */
#include "vulkan_objects.h"

#include "files.h"

/* Another device signals a shared semaphore without waking this one. */
#define POLL_NS 1000000

typedef struct point {
    sim_vk_signal *signal;
    uint64_t value;
} point;

typedef struct points {
    point *items;
    size_t count, capacity;
} points;

struct sim_vk_batch {
    sim_vk_batch *next;
    const sim_vk_queue_state *queue;
    points waits, signals;
    sim_vk_command_buffer **commands;
    size_t command_count, command_capacity;
};

static void add_point(points *list, sim_vk_signal *signal, uint64_t value)
{
    if (!signal)
        return;
    list->items = sim_grow(list->items, list->count, &list->capacity, sizeof(point));
    list->items[list->count++] = (point){sim_vk_retain(signal), signal->timeline ? value : 1};
}

static void free_points(points *list)
{
    for (size_t i = 0; i < list->count; i++)
        sim_vk_release(list->items[i].signal);
    free(list->items);
}

static bool reached(const points *list, bool any)
{
    size_t count = 0;
    for (size_t i = 0; i < list->count; i++) {
        const sim_vk_signal *signal = list->items[i].signal;
        count += signal->awaits_sync_file ? sim_has_signalled(signal->sync_file)
                                          : xh_load_u64(signal->value) >= list->items[i].value;
    }
    return any ? count > 0 : count == list->count;
}

static void finish(sim_vk *gpu, sim_vk_batch *batch, bool execute)
{
    for (size_t i = 0; i < batch->command_count; i++) {
        sim_vk_finish_commands(batch->commands[i], execute);
        sim_vk_release(batch->commands[i]);
    }
    for (size_t i = 0; i < batch->waits.count && execute; i++) {
        if (!batch->waits.items[i].signal->timeline)
            xh_store_u64(batch->waits.items[i].signal->value, 0);
    }
    for (size_t i = 0; i < batch->signals.count && execute; i++) {
        const point *it = &batch->signals.items[i];
        CHECK(gpu, it->signal->object.kind != SIM_VK_DEAD, "a fence or semaphore was destroyed before its signal");
        if (REQUIRE(gpu, it->value > xh_load_u64(it->signal->value), "a signal of %.0f does not rise",
                    (double)it->value))
            xh_store_u64(it->signal->value, it->value);
        if (it->signal->sync_file >= 0)
            sim_signal_sync_file(it->signal->sync_file);
    }
    free_points(&batch->waits);
    free_points(&batch->signals);
    free(batch->commands);
    free(batch);
}

static bool first_of_its_queue(const sim_vk *gpu, const sim_vk_batch *batch)
{
    const sim_vk_batch *first = gpu->state->batches;
    while (first->queue != batch->queue)
        first = first->next;
    return first == batch;
}

static bool run_one(sim_vk *gpu)
{
    for (sim_vk_batch **link = &gpu->state->batches; *link && !gpu->driver.lost; link = &(*link)->next) {
        sim_vk_batch *batch = *link;
        if (first_of_its_queue(gpu, batch) && reached(&batch->waits, false)) {
            *link = batch->next;
            finish(gpu, batch, true);
            sim_wake(&gpu->driver);
            return true;
        }
    }
    return false;
}

static void keep_pace(sim_vk *gpu)
{
    while (gpu->config.pace == SIM_VK_AT_SUBMIT && run_one(gpu))
        continue;
}

void sim_vk_drop_batches(sim_vk *gpu)
{
    while (gpu->state->batches) {
        sim_vk_batch *batch = gpu->state->batches;
        gpu->state->batches = batch->next;
        finish(gpu, batch, false);
    }
}

VkQueue sim_vk_queue(sim_vk *gpu, uint32_t family, uint32_t index)
{
    return (VkQueue)&gpu->state->queues[family][index];
}

void sim_vk_set_pace(sim_vk *gpu, sim_vk_pace pace)
{
    sim_lock(&gpu->driver);
    gpu->config.pace = pace;
    keep_pace(gpu);
    sim_wake(&gpu->driver);
    sim_leave(&gpu->driver);
}

uint64_t sim_vk_run(sim_vk *gpu, uint64_t batches)
{
    uint64_t done = 0;
    sim_lock(&gpu->driver);
    while (done < batches && run_one(gpu))
        done++;
    sim_leave(&gpu->driver);
    return done;
}

/* Of one queue, or of all if that is null. */
static uint64_t pending(const sim_vk *gpu, const sim_vk_queue_state *queue)
{
    uint64_t count = 0;
    for (const sim_vk_batch *batch = gpu->state->batches; batch; batch = batch->next)
        count += !queue || batch->queue == queue;
    return count;
}

uint64_t sim_vk_pending(sim_vk *gpu)
{
    sim_lock(&gpu->driver);
    const uint64_t count = pending(gpu, NULL);
    sim_leave(&gpu->driver);
    return count;
}

/* Waits for the points or, if there are none, until the queue is idle. */
static VkResult await(sim_vk *gpu, const points *list, bool any, const sim_vk_queue_state *queue, uint64_t timeout)
{
    const uint64_t start = timeout ? xh_now_ns() : 0;
    while (!gpu->driver.lost) {
        keep_pace(gpu);
        if (list ? reached(list, any) : pending(gpu, queue) == 0)
            return VK_SUCCESS;
        if (timeout && gpu->config.pace == SIM_VK_WHEN_AWAITED && run_one(gpu))
            continue;
        if (timeout == 0 || xh_now_ns() - start >= timeout)
            return VK_TIMEOUT;
        sim_sleep(&gpu->driver, xh_now_ns() + xh_min(timeout, POLL_NS));
    }
    return VK_ERROR_DEVICE_LOST;
}

static sim_vk_batch *append_batch(const sim_vk_queue_state *queue)
{
    sim_vk_batch **link = &queue->gpu->state->batches;
    while (*link)
        link = &(*link)->next;
    *link = sim_calloc(1, sizeof **link);
    (*link)->queue = queue;
    queue->gpu->driver.submissions++;
    return *link;
}

static void add_commands(sim_vk_batch *batch, VkCommandBuffer handle)
{
    sim_vk_command_buffer *commands = LIVE(batch->queue->gpu, handle, SIM_VK_COMMAND_BUFFER);
    if (!commands || !sim_vk_submit_commands(commands, batch->queue->family))
        return;
    batch->commands = sim_grow(batch->commands, batch->command_count, &batch->command_capacity, sizeof commands);
    batch->commands[batch->command_count++] = sim_vk_retain(commands);
}

static sim_vk_batch *add_batch(const sim_vk_queue_state *queue, const VkSubmitInfo *info)
{
    sim_vk *gpu = queue->gpu;
    const VkTimelineSemaphoreSubmitInfo none = {0}, *values = FIND(info->pNext, TIMELINE_SEMAPHORE_SUBMIT_INFO);
    values = values ? values : &none;
    sim_vk_batch *batch = append_batch(queue);
    for (uint32_t i = 0; i < info->waitSemaphoreCount; i++)
        add_point(&batch->waits, LIVE(gpu, info->pWaitSemaphores[i], SIM_VK_SEMAPHORE),
                  i < values->waitSemaphoreValueCount ? values->pWaitSemaphoreValues[i] : 0);
    for (uint32_t i = 0; i < info->commandBufferCount; i++)
        add_commands(batch, info->pCommandBuffers[i]);
    for (uint32_t i = 0; i < info->signalSemaphoreCount; i++)
        add_point(&batch->signals, LIVE(gpu, info->pSignalSemaphores[i], SIM_VK_SEMAPHORE),
                  i < values->signalSemaphoreValueCount ? values->pSignalSemaphoreValues[i] : 0);
    return batch;
}

static sim_vk_batch *add_batch2(const sim_vk_queue_state *queue, const VkSubmitInfo2 *info)
{
    sim_vk *gpu = queue->gpu;
    sim_vk_batch *batch = append_batch(queue);
    for (uint32_t i = 0; i < info->waitSemaphoreInfoCount; i++)
        add_point(&batch->waits, LIVE(gpu, info->pWaitSemaphoreInfos[i].semaphore, SIM_VK_SEMAPHORE),
                  info->pWaitSemaphoreInfos[i].value);
    for (uint32_t i = 0; i < info->commandBufferInfoCount; i++)
        add_commands(batch, info->pCommandBufferInfos[i].commandBuffer);
    for (uint32_t i = 0; i < info->signalSemaphoreInfoCount; i++)
        add_point(&batch->signals, LIVE(gpu, info->pSignalSemaphoreInfos[i].semaphore, SIM_VK_SEMAPHORE),
                  info->pSignalSemaphoreInfos[i].value);
    return batch;
}

/* The mark is a plain write outside the lock, so that ThreadSanitizer reports two threads on one queue. */
static VkResult enter_queue(sim_vk_queue_state *queue, const char *call)
{
    const bool contended = queue->in_call;
    queue->in_call = true;
    const VkResult result = sim_vk_try(queue->gpu, call);
    CHECK(queue->gpu, !contended, "two threads use one queue at once");
    return result;
}

static VkResult leave_queue(sim_vk_queue_state *queue, sim_vk_batch *last, VkFence handle, VkResult result)
{
    sim_vk *gpu = queue->gpu;
    sim_vk_signal *fence = handle && result == VK_SUCCESS ? LIVE(gpu, handle, SIM_VK_FENCE) : NULL;
    if (fence) {
        CHECK(gpu, !fence->submitted && !xh_load_u64(fence->value), "a submitted fence is signalled or in use");
        fence->submitted = true;
        add_point(&(last ? last : append_batch(queue))->signals, fence, 1);
    }
    keep_pace(gpu);
    sim_leave(&gpu->driver);
    queue->in_call = false;
    return result;
}

static VKAPI_ATTR VkResult VKAPI_CALL submit(VkQueue handle, uint32_t count, const VkSubmitInfo *infos, VkFence fence)
{
    sim_vk_queue_state *queue = (sim_vk_queue_state *)handle;
    const VkResult result = enter_queue(queue, "vkQueueSubmit");
    sim_vk_batch *last = NULL;
    for (uint32_t i = 0; i < count && result == VK_SUCCESS; i++)
        last = add_batch(queue, &infos[i]);
    return leave_queue(queue, last, fence, result);
}

static VKAPI_ATTR VkResult VKAPI_CALL submit2(VkQueue handle, uint32_t count, const VkSubmitInfo2 *infos, VkFence fence)
{
    sim_vk_queue_state *queue = (sim_vk_queue_state *)handle;
    const VkResult result = enter_queue(queue, "vkQueueSubmit2");
    CHECK(queue->gpu, sim_vk_has(queue->gpu, SIM_VK_SYNCHRONIZATION2), "synchronization2 is off");
    sim_vk_batch *last = NULL;
    for (uint32_t i = 0; i < count && result == VK_SUCCESS; i++)
        last = add_batch2(queue, &infos[i]);
    return leave_queue(queue, last, fence, result);
}

static VKAPI_ATTR VkResult VKAPI_CALL wait_for_queue(VkQueue handle)
{
    sim_vk_queue_state *queue = (sim_vk_queue_state *)handle;
    const VkResult result = enter_queue(queue, "vkQueueWaitIdle");
    return leave_queue(queue, NULL, VK_NULL_HANDLE,
                       result ? result : await(queue->gpu, NULL, false, queue, UINT64_MAX));
}

static VKAPI_ATTR VkResult VKAPI_CALL wait_for_device(VkDevice device)
{
    sim_vk *gpu = sim_vk_of(device);
    const VkResult result = sim_vk_try(gpu, "vkDeviceWaitIdle");
    return sim_vk_leave(gpu, result ? result : await(gpu, NULL, false, NULL, UINT64_MAX));
}

static VKAPI_ATTR void VKAPI_CALL get_queue(VkDevice device, uint32_t family, uint32_t index, VkQueue *queue)
{
    *queue = sim_vk_queue(sim_vk_of(device), family, index);
}

static sim_vk_signal *new_signal(sim_vk *gpu, sim_vk_kind kind, uint64_t value, const VkAllocationCallbacks *callbacks)
{
    sim_vk_signal *signal = sim_vk_new(gpu, kind, sizeof *signal, callbacks);
    signal->own_value.value = value;
    signal->value = &signal->own_value;
    signal->fd = signal->sync_file = -1;
    return signal;
}

static void destroy_signal(sim_vk_signal *signal, const VkAllocationCallbacks *callbacks)
{
    if (!signal)
        return;
    sim_vk *gpu = signal->object.gpu;
    CHECK(gpu, signal->object.references == 1 || gpu->driver.lost, "a fence or semaphore is destroyed while in use");
    sim_vk_unshare_signal(signal);
    sim_vk_kill(&signal->object, callbacks);
}

static VKAPI_ATTR VkResult VKAPI_CALL create_fence(VkDevice device, const VkFenceCreateInfo *info,
                                                   const VkAllocationCallbacks *callbacks, VkFence *fence)
{
    sim_vk *gpu = sim_vk_of(device);
    const VkResult result = sim_vk_try(gpu, "vkCreateFence");
    if (result == VK_SUCCESS)
        *fence =
            HANDLE_OF(VkFence, new_signal(gpu, SIM_VK_FENCE, info->flags & VK_FENCE_CREATE_SIGNALED_BIT, callbacks));
    return sim_vk_leave(gpu, result);
}

static VKAPI_ATTR void VKAPI_CALL destroy_fence(VkDevice device, VkFence fence, const VkAllocationCallbacks *callbacks)
{
    sim_vk *gpu = sim_vk_of(device);
    sim_enter(&gpu->driver, "vkDestroyFence");
    destroy_signal(fence ? LIVE(gpu, fence, SIM_VK_FENCE) : NULL, callbacks);
    sim_leave(&gpu->driver);
}

static VKAPI_ATTR VkResult VKAPI_CALL reset_fences(VkDevice device, uint32_t count, const VkFence *fences)
{
    sim_vk *gpu = sim_vk_of(device);
    const VkResult result = sim_vk_try(gpu, "vkResetFences");
    for (uint32_t i = 0; i < count && result == VK_SUCCESS; i++) {
        sim_vk_signal *fence = LIVE(gpu, fences[i], SIM_VK_FENCE);
        if (fence && REQUIRE(gpu, fence->object.references == 1, "a fence is reset while it is pending or awaited")) {
            fence->submitted = false;
            xh_store_u64(fence->value, 0);
        }
    }
    return sim_vk_leave(gpu, result);
}

static VkResult await_fences(VkDevice device, const char *call, uint32_t count, const VkFence *fences, bool any,
                             uint64_t timeout)
{
    sim_vk *gpu = sim_vk_of(device);
    VkResult result = sim_vk_try(gpu, call);
    points list = {0};
    for (uint32_t i = 0; i < count; i++)
        add_point(&list, LIVE(gpu, fences[i], SIM_VK_FENCE), 1);
    if (result == VK_SUCCESS)
        result = await(gpu, &list, any, NULL, timeout);
    free_points(&list);
    return sim_vk_leave(gpu, result);
}

static VKAPI_ATTR VkResult VKAPI_CALL wait_for_fences(VkDevice device, uint32_t count, const VkFence *fences,
                                                      VkBool32 all, uint64_t timeout)
{
    return await_fences(device, "vkWaitForFences", count, fences, !all, timeout);
}

static VKAPI_ATTR VkResult VKAPI_CALL get_fence_status(VkDevice device, VkFence fence)
{
    const VkResult result = await_fences(device, "vkGetFenceStatus", 1, &fence, false, 0);
    return result == VK_TIMEOUT ? VK_NOT_READY : result;
}

static VKAPI_ATTR VkResult VKAPI_CALL create_semaphore(VkDevice device, const VkSemaphoreCreateInfo *info,
                                                       const VkAllocationCallbacks *callbacks, VkSemaphore *handle)
{
    sim_vk *gpu = sim_vk_of(device);
    const VkResult result = sim_vk_try(gpu, "vkCreateSemaphore");
    const VkSemaphoreTypeCreateInfo *type = FIND(info->pNext, SEMAPHORE_TYPE_CREATE_INFO);
    const VkExportSemaphoreCreateInfo *export_info = FIND(info->pNext, EXPORT_SEMAPHORE_CREATE_INFO);
    const bool timeline = type && type->semaphoreType == VK_SEMAPHORE_TYPE_TIMELINE;
    const bool exportable = export_info && export_info->handleTypes;
    CHECK(gpu, !timeline || sim_vk_has(gpu, SIM_VK_TIMELINE), "timeline semaphores are off");
    CHECK(gpu, !exportable || sim_vk_has(gpu, SIM_VK_SEMAPHORE_FD | SIM_VK_SEMAPHORE_WIN32),
          "semaphores cannot be exported");
    if (result == VK_SUCCESS) {
        sim_vk_signal *semaphore = new_signal(gpu, SIM_VK_SEMAPHORE, timeline ? type->initialValue : 0, callbacks);
        semaphore->timeline = timeline;
        semaphore->exportable = exportable;
        *handle = HANDLE_OF(VkSemaphore, semaphore);
    }
    return sim_vk_leave(gpu, result);
}

static VKAPI_ATTR void VKAPI_CALL destroy_semaphore(VkDevice device, VkSemaphore semaphore,
                                                    const VkAllocationCallbacks *callbacks)
{
    sim_vk *gpu = sim_vk_of(device);
    sim_enter(&gpu->driver, "vkDestroySemaphore");
    destroy_signal(semaphore ? LIVE(gpu, semaphore, SIM_VK_SEMAPHORE) : NULL, callbacks);
    sim_leave(&gpu->driver);
}

static sim_vk_signal *live_timeline(sim_vk *gpu, VkSemaphore handle)
{
    sim_vk_signal *semaphore = LIVE(gpu, handle, SIM_VK_SEMAPHORE);
    return semaphore && REQUIRE(gpu, semaphore->timeline, "a binary semaphore is used as a timeline") ? semaphore
                                                                                                      : NULL;
}

static VKAPI_ATTR VkResult VKAPI_CALL get_counter(VkDevice device, VkSemaphore handle, uint64_t *value)
{
    sim_vk *gpu = sim_vk_of(device);
    const VkResult result = sim_vk_try(gpu, "vkGetSemaphoreCounterValue");
    const sim_vk_signal *semaphore = live_timeline(gpu, handle);
    keep_pace(gpu);
    if (semaphore && result == VK_SUCCESS)
        *value = xh_load_u64(semaphore->value);
    return sim_vk_leave(gpu, result);
}

static VKAPI_ATTR VkResult VKAPI_CALL signal_semaphore(VkDevice device, const VkSemaphoreSignalInfo *info)
{
    sim_vk *gpu = sim_vk_of(device);
    const VkResult result = sim_vk_try(gpu, "vkSignalSemaphore");
    sim_vk_signal *semaphore = live_timeline(gpu, info->semaphore);
    if (semaphore && result == VK_SUCCESS &&
        REQUIRE(gpu, info->value > xh_load_u64(semaphore->value), "a signal of %.0f does not rise",
                (double)info->value))
        xh_store_u64(semaphore->value, info->value);
    keep_pace(gpu);
    sim_wake(&gpu->driver);
    return sim_vk_leave(gpu, result);
}

static VKAPI_ATTR VkResult VKAPI_CALL wait_for_semaphores(VkDevice device, const VkSemaphoreWaitInfo *info,
                                                          uint64_t timeout)
{
    sim_vk *gpu = sim_vk_of(device);
    VkResult result = sim_vk_try(gpu, "vkWaitSemaphores");
    points list = {0};
    for (uint32_t i = 0; i < info->semaphoreCount; i++)
        add_point(&list, live_timeline(gpu, info->pSemaphores[i]), info->pValues[i]);
    if (result == VK_SUCCESS)
        result = await(gpu, &list, info->flags & VK_SEMAPHORE_WAIT_ANY_BIT, NULL, timeout);
    free_points(&list);
    return sim_vk_leave(gpu, result);
}

const sim_vk_entry sim_vk_queue_entries[] = {
    ENTRY_1_0(GetDeviceQueue, get_queue),
    ENTRY_1_0(QueueSubmit, submit),
    ENTRY(QueueSubmit2, submit2, VK_API_VERSION_1_3, SIM_VK_SYNCHRONIZATION2),
    ENTRY_1_0(QueueWaitIdle, wait_for_queue),
    ENTRY_1_0(DeviceWaitIdle, wait_for_device),
    ENTRY_1_0(CreateFence, create_fence),
    ENTRY_1_0(DestroyFence, destroy_fence),
    ENTRY_1_0(ResetFences, reset_fences),
    ENTRY_1_0(WaitForFences, wait_for_fences),
    ENTRY_1_0(GetFenceStatus, get_fence_status),
    ENTRY_1_0(CreateSemaphore, create_semaphore),
    ENTRY_1_0(DestroySemaphore, destroy_semaphore),
    ENTRY(GetSemaphoreCounterValue, get_counter, VK_API_VERSION_1_2, SIM_VK_TIMELINE),
    ENTRY(SignalSemaphore, signal_semaphore, VK_API_VERSION_1_2, SIM_VK_TIMELINE),
    ENTRY(WaitSemaphores, wait_for_semaphores, VK_API_VERSION_1_2, SIM_VK_TIMELINE),
    {0},
};
