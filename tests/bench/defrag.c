/* Defragments 2 GiB of resources after a random three quarters are freed. Resources are remade, but nothing is copied.
 */
#include "player.h"

#include <stdlib.h>

enum {
    TURNS = 3
};

typedef struct outcome {
    double planning; /* seconds in the calls that begin the run and its passes */
    double ending;   /* seconds in those that end them, and in destroying the old resources */
    double reserved;
    double moved;
    bool unfinished;
} outcome;

typedef outcome defragmenter(player *holder, double deadline);

static outcome defragment_ours(player *holder, double deadline)
{
    (void)deadline;
    outcome result = {0};
    xh_defrag *run;
    double start = seconds_now();
    check_xh(xh_begin_defrag(our_allocator(holder->side), NULL, &run));
    for (;;) {
        xh_defrag_pass pass;
        check_xh(xh_begin_defrag_pass(run, &pass));
        result.planning += lap(&start);
        if (pass.finished)
            break;
        for (uint32_t i = 0; i < pass.move_count; i++)
            check_xh(xh_remake_resource(&pass.moves[i]));
        lap(&start);
        check_xh(xh_end_defrag_pass(run, NULL));
        result.ending += lap(&start);
    }
    result.moved = (double)xh_end_defrag(run).bytes_moved;
    result.ending += lap(&start);
    return result;
}

#if BENCH_VMA
static slot *slot_of(VmaAllocator allocator, const VmaDefragmentationMove *move)
{
    VmaAllocationInfo info;
    vmaGetAllocationInfo(allocator, move->srcAllocation, &info);
    return info.pUserData;
}

static void destroy_resource(const vulkan_device *device, const slot *held)
{
    if (held->kind == STEP_BUFFER)
        device->vk.vkDestroyBuffer(device->device, held->buffer, NULL);
    else
        device->vk.vkDestroyImage(device->device, held->image, NULL);
}

static void remake_resource(const player *holder, slot *held, VmaAllocation destination)
{
    const vulkan_device *device = holder->side->device;
    const step *request = &holder->trace->steps[held - holder->slots];
    if (held->kind == STEP_BUFFER) {
        const VkBufferCreateInfo info = buffer_info(request);
        check_vk(device->vk.vkCreateBuffer(device->device, &info, NULL, &held->buffer));
        check_vk(vmaBindBufferMemory(their_allocator(holder->side), destination, held->buffer));
    } else {
        const VkImageCreateInfo info = image_info(request);
        check_vk(device->vk.vkCreateImage(device->device, &info, NULL, &held->image));
        check_vk(vmaBindImageMemory(their_allocator(holder->side), destination, held->image));
    }
}

/* Gives whether more passes are needed. */
static bool run_their_pass(player *holder, VmaDefragmentationContext run, outcome *result)
{
    VmaAllocator allocator = their_allocator(holder->side);
    VmaDefragmentationPassMoveInfo pass;
    double start = seconds_now();
    VkResult status = vmaBeginDefragmentationPass(allocator, run, &pass);
    result->planning += lap(&start);
    if (status == VK_INCOMPLETE) {
        for (uint32_t i = 0; i < pass.moveCount; i++)
            destroy_resource(holder->side->device, slot_of(allocator, &pass.pMoves[i]));
        result->ending += lap(&start);
        for (uint32_t i = 0; i < pass.moveCount; i++)
            remake_resource(holder, slot_of(allocator, &pass.pMoves[i]), pass.pMoves[i].dstTmpAllocation);
        lap(&start);
        status = vmaEndDefragmentationPass(allocator, run, &pass);
        result->ending += lap(&start);
    }
    if (status != VK_INCOMPLETE)
        check_vk(status);
    return status == VK_INCOMPLETE;
}

static outcome defragment_theirs(player *holder, double deadline)
{
    VmaAllocator allocator = their_allocator(holder->side);
    for (slot *held = holder->slots; held < holder->slots + holder->trace->live; held++)
        if (held->kind != STEP_FREE)
            vmaSetAllocationUserData(allocator, held->allocation, held);
    const VmaDefragmentationInfo info = {.flags = VMA_DEFRAGMENTATION_FLAG_ALGORITHM_FULL_BIT};
    VmaDefragmentationContext run;
    double start = seconds_now();
    check_vk(vmaBeginDefragmentation(allocator, &info, &run));
    outcome result = {.planning = lap(&start)};
    do
        result.unfinished = run_their_pass(holder, run, &result);
    while (result.unfinished && seconds_now() < deadline);
    VmaDefragmentationStats totals;
    vmaEndDefragmentation(allocator, run, &totals);
    result.moved = (double)totals.bytesMoved;
    return result;
}
#endif

/* Cuts a fill off at `bytes`, and follows it with the frees. The fill must be at least twice as long as is needed. */
static uint64_t script_frees(const bench *run, trace *steps, uint64_t bytes)
{
    uint64_t live_bytes = 0;
    const uint32_t available = steps->live;
    for (steps->live = 0; live_bytes < bytes && steps->live < available / 2; steps->live++)
        live_bytes += steps->steps[steps->live].size;
    rng random = make_rng(run, 1);
    steps->count = steps->live;
    for (uint32_t i = 0; i < steps->live; i++) {
        if (random_below(&random, 4) == 0)
            continue;
        steps->steps[steps->count++] = (step){.kind = STEP_FREE, .slot = i};
        live_bytes -= steps->steps[i].size;
    }
    return live_bytes;
}

static outcome take_turn(const bench *run, role who, const trace *steps)
{
    defragmenter *const defragment[ROLES] = {IF_VMA(defragment_theirs), defragment_ours};
    if (!defragment[who])
        return (outcome){ABSENT, ABSENT, ABSENT, ABSENT};
    side *contestant = open_side(run, who, &(side_desc){.style = STYLE_PORTABLE});
    player holder = new_player(contestant, steps);
    play(&holder, steps->count);
    outcome result = defragment[who](&holder, seconds_now() + 60 * run->turn_seconds);
    result.reserved = (double)contestant->reserved.now;
    finish_player(&holder);
    close_side(contestant);
    return result;
}

static void print_time(const bench *run, row result, double samples[ROLES][MAX_TURNS], uint32_t turns, bool unfinished)
{
    result.unit = "ms";
    set_medians(&result, samples, turns);
    if (unfinished)
        add_note(&result, "VMA was stopped: its time is a lower bound");
    print_row(run, &result);
}

static void run_case(const bench *run, const char *title, trace_desc desc)
{
    case_name name;
    if (!begin_case(run, &name, "%s", title))
        return;
    trace steps = make_trace(run, &desc);
    const uint64_t live_bytes = script_frees(run, &steps, run->quick ? GIB / 2 : 2 * GIB);
    const uint32_t turns = run->quick ? 1 : TURNS;
    double planning[ROLES][MAX_TURNS], whole[ROLES][MAX_TURNS];
    outcome last[ROLES];
    for (uint32_t turn = 0; turn < turns; turn++) {
        for (role who = 0; who < ROLES; who++) {
            last[who] = take_turn(run, who, &steps);
            planning[who][turn] = last[who].planning * 1e3;
            whole[who][turn] = (last[who].planning + last[who].ending) * 1e3;
        }
    }
    const bool unfinished = last[THEIRS].unfinished;
    print_time(run, (row){.name = name_case("%s, planning", title), .least_ratio = 2}, planning, turns, unfinished);
    print_time(run, (row){.name = name_case("%s, planning and ending passes", title), .aside = true}, whole, turns,
               unfinished);

    row memory = {.name = name_case("%s, reserved at the end", title),
                  .unit = "MiB",
                  .aside = true,
                  .ours = last[OURS].reserved / MIB,
                  .theirs = last[THEIRS].reserved / MIB,
                  .driver = (double)live_bytes / MIB,
                  .least_ratio = unfinished ? 0 : 1};
    add_note(&memory, "from %u resources; moved %.0f MiB", steps.live, last[OURS].moved / MIB);
    if (BENCH_VMA)
        add_note(&memory, "VMA moved %.0f MiB%s", last[THEIRS].moved / MIB, unfinished ? " and was stopped" : "");
    print_row(run, &memory);
    free_trace(&steps);
}

void bench_defrag(const bench *run)
{
    run_case(run, "streaming", (trace_desc){{.mix = MIX_STREAMING}, 4000});
    run_case(run, "mixed", (trace_desc){{.mix = MIX_BOTH, .sized_for = 10000}, 200000});
}
