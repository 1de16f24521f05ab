/* Judges rows against their targets, and prints them as a table or as JSON. */
#include "bench.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#if BENCH_VMA
#define PEER_VERSION "VMA " BENCH_VMA_VERSION
#else
#define PEER_VERSION "VMA is absent"
#endif

#define COLUMNS "%-8s %-40s %9s %9s %9s %-8s %-9s %7s  %-14s %-6s %s\n"

typedef enum verdict {
    VERDICT_NONE, /* no target, or no peer to hold it against */
    VERDICT_MET,
    VERDICT_MISSED,
} verdict;

typedef struct cell {
    char text[48];
} cell;

case_name name_case(const char *format, ...)
{
    case_name name;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name.text, sizeof name.text, format, arguments);
    va_end(arguments);
    return name;
}

bool begin_case(const bench *run, case_name *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name->text, sizeof name->text, format, arguments);
    va_end(arguments);
    if (!strstr(name->text, run->filter))
        return false;
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "\033[K%s: %s\r", run->workload, name->text);
    return true;
}

void add_note(row *result, const char *format, ...)
{
    size_t length = strlen(result->note);
    if (length > 0 && length + 3 < sizeof result->note)
        length += (size_t)snprintf(result->note + length, 3, "; ");
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result->note + length, sizeof result->note - length, format, arguments);
    va_end(arguments);
}

static double ratio_of(const row *result)
{
    return result->is_rate ? result->ours / result->theirs : result->theirs / result->ours;
}

static verdict judge(const row *result)
{
    if (result->most_ours > 0)
        return result->ours <= result->most_ours ? VERDICT_MET : VERDICT_MISSED;
    if ((result->least_ratio == 0 && result->most_excess == 0) || isnan(result->theirs))
        return VERDICT_NONE;
    const bool fast_enough = ratio_of(result) >= result->least_ratio;
    const bool close_enough = result->most_excess == 0 ||
                              result->ours - result->driver <= result->most_excess * (result->theirs - result->driver);
    return fast_enough && close_enough ? VERDICT_MET : VERDICT_MISSED;
}

static cell describe_target(const row *result)
{
    cell target = {""};
    if (result->most_ours > 0)
        snprintf(target.text, sizeof target.text, "ours <= %.3g", result->most_ours);
    else if (result->most_excess > 0)
        snprintf(target.text, sizeof target.text, "excess <= %.0f%%", result->most_excess * 100);
    else if (result->least_ratio > 0)
        snprintf(target.text, sizeof target.text, "%.3gx", result->least_ratio);
    return target;
}

static cell figure(double value)
{
    cell text = {"-"};
    if (isfinite(value))
        snprintf(text.text, sizeof text.text, "%.*f", value >= 100 ? 0 : value >= 10 ? 1 : 2, value);
    return text;
}

static void print_json_text(const char *key, const char *text)
{
    printf("\"%s\": \"", key);
    for (; *text; text++) {
        if (*text == '"' || *text == '\\' || (unsigned char)*text < ' ')
            printf("\\u%04x", (unsigned)*text);
        else
            putchar(*text);
    }
    printf("\", ");
}

static void print_json_number(const char *key, double value)
{
    if (isfinite(value))
        printf("\"%s\": %.6g, ", key, value);
    else
        printf("\"%s\": null, ", key);
}

static void print_json_machine(const bench *run)
{
    VkPhysicalDeviceDriverProperties driver = {.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
    VkPhysicalDeviceProperties2 properties = {VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &driver};
    if (run->device->api_version >= VK_API_VERSION_1_2)
        vkGetPhysicalDeviceProperties2(run->device->physical_device, &properties);
    print_json_text("device", run->device->properties.deviceName);
    print_json_text("driver_version", driver.driverInfo);
    print_json_text("processor", run->processor);
}

static void print_json(const bench *run, const row *result, verdict outcome)
{
    static const char *const verdicts[] = {"null", "true", "false"};
    putchar('{');
    print_json_text("workload", run->workload);
    print_json_text("backend", result->backend ? result->backend : "vulkan");
    print_json_text("case", result->name.text);
    print_json_text("peer", result->peer);
    print_json_number("ours", result->ours);
    print_json_number("theirs", result->theirs);
    print_json_number("ratio", ratio_of(result));
    print_json_number("driver", result->driver);
    print_json_text("unit", result->unit);
    print_json_text("target", describe_target(result).text);
    printf("\"met\": %s, \"aside\": %s, ", verdicts[outcome], result->aside ? "true" : "false");
    print_json_text("note", result->note);
    print_json_machine(run);
    print_json_text("peer_version", PEER_VERSION);
    printf("\"cores\": %u, \"seed\": %" PRIu64 ", \"quick\": %s}\n", run->cores, run->seed,
           run->quick ? "true" : "false");
}

void print_heading(const bench *run)
{
    fprintf(run->json ? stderr : stdout, "%s; %u cores; %s; seed %" PRIu64 "%s\n", run->device->properties.deviceName,
            run->cores, PEER_VERSION, run->seed, run->quick ? "; quick, so the figures are rough" : "");
    if (!run->json)
        printf(COLUMNS, "workload", "case", "ours", "theirs", "driver", "unit", "peer", "ratio", "target", "", "");
    fflush(stdout);
}

void print_row(const bench *run, const row *result)
{
    static const char *const verdicts[] = {"", "met", "MISSED"};
    row shown = *result;
    if (!shown.peer)
        shown.peer = "VMA";
    if (shown.most_excess > 0 && shown.theirs > shown.driver)
        add_note(&shown, "excess %.0f%%", 100 * (shown.ours - shown.driver) / (shown.theirs - shown.driver));

    const verdict outcome = judge(&shown);
    run->totals->rows++;
    run->totals->met += outcome == VERDICT_MET;
    run->totals->missed += outcome == VERDICT_MISSED;
    if (isatty(STDERR_FILENO))
        fputs("\033[K", stderr);
    if (run->json)
        print_json(run, &shown, outcome);
    else
        printf(COLUMNS, run->workload, shown.name.text, figure(shown.ours).text, figure(shown.theirs).text,
               figure(shown.driver).text, shown.unit, shown.peer, figure(ratio_of(&shown)).text,
               describe_target(&shown).text, verdicts[outcome], shown.note);
    fflush(stdout);
}

void add_to_mean(mean *self, const row *result)
{
    self->row.unit = result->unit;
    self->row.is_rate = result->is_rate;
    self->our_logs += log(result->ours);
    self->their_logs += log(result->theirs);
    self->count++;
}

void print_mean(const bench *run, const mean *self)
{
    if (self->count == 0 || run->filter[0] != '\0')
        return;
    row result = self->row;
    result.aside = true;
    result.ours = exp(self->our_logs / self->count);
    result.theirs = exp(self->their_logs / self->count);
    result.driver = ABSENT;
    add_note(&result, "of %u cases", self->count);
    print_row(run, &result);
}
