#include "reports.h"

static void check_count(const crowd *scene, role who, uint64_t reported)
{
    if (reported != scene->allocations)
        fail("%s reports a wrong number of allocations", scene->sides[who]->name);
}

static void our_statistics(void *context)
{
    const crowd *scene = context;
    xh_allocator_statistics statistics;
    check_xh(xh_get_statistics(our_allocator(scene->sides[OURS]), &statistics));
    check_count(scene, OURS, statistics.total.counts.allocation_count);
}

static void our_json(const crowd *scene, xh_dump_detail detail)
{
    char *json = NULL;
    check_xh(xh_dump(our_allocator(scene->sides[OURS]), detail, &json));
    xh_free_dump(json);
}

static void our_summary(void *context)
{
    our_json(context, XH_DUMP_SUMMARY);
}

static void our_dump(void *context)
{
    our_json(context, XH_DUMP_MAP);
}

#if BENCH_VMA
static void their_statistics(void *context)
{
    const crowd *scene = context;
    VmaTotalStatistics statistics;
    vmaCalculateStatistics(their_allocator(scene->sides[THEIRS]), &statistics);
    check_count(scene, THEIRS, statistics.total.statistics.allocationCount);
}

static void their_json(const crowd *scene, VkBool32 detailed)
{
    char *json = NULL;
    vmaBuildStatsString(their_allocator(scene->sides[THEIRS]), &json, detailed);
    if (!json)
        fail("VMA gave no dump");
    vmaFreeStatsString(their_allocator(scene->sides[THEIRS]), json);
}

static void their_summary(void *context)
{
    their_json(context, VK_FALSE);
}

static void their_dump(void *context)
{
    their_json(context, VK_TRUE);
}
#endif

timed_call *const statistics_calls[ROLES] = {IF_VMA(their_statistics), our_statistics};
timed_call *const summary_calls[ROLES] = {IF_VMA(their_summary), our_summary};
timed_call *const dump_calls[ROLES] = {IF_VMA(their_dump), our_dump};
