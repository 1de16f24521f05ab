#include "reports.h"

static void check_count(const report_scene *scene, role who, uint64_t reported)
{
    if (reported != scene->allocations)
        fail("%s reports a wrong number of allocations", scene->sides[who]->name);
}

static void our_statistics(void *context)
{
    const report_scene *scene = context;
    xh_allocator_statistics statistics;
    check_xh(xh_get_statistics(our_allocator(scene->sides[OURS]), &statistics));
    check_count(scene, OURS, statistics.total.counts.allocation_count);
}

static void our_dump(void *context)
{
    const report_scene *scene = context;
    char *json = NULL;
    check_xh(xh_dump(our_allocator(scene->sides[OURS]), XH_DUMP_MAP, &json));
    xh_free_dump(json);
}

#if BENCH_VMA
static void their_statistics(void *context)
{
    const report_scene *scene = context;
    VmaTotalStatistics statistics;
    vmaCalculateStatistics(their_allocator(scene->sides[THEIRS]), &statistics);
    check_count(scene, THEIRS, statistics.total.statistics.allocationCount);
}

static void their_dump(void *context)
{
    const report_scene *scene = context;
    char *json = NULL;
    vmaBuildStatsString(their_allocator(scene->sides[THEIRS]), &json, VK_TRUE);
    if (!json)
        fail("VMA gave no dump");
    vmaFreeStatsString(their_allocator(scene->sides[THEIRS]), json);
}
#endif

timed_call *const statistics_calls[ROLES] = {IF_VMA(their_statistics), our_statistics};
timed_call *const dump_calls[ROLES] = {IF_VMA(their_dump), our_dump};
