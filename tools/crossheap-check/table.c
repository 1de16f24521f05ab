#include "table.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define ROW_TITLE "%-11s"
#define CELL "%-7s "

static const struct {
    const char *title;
    xh_format format;
} columns[] = {
    {"RGBA8", XH_FORMAT_RGBA8_UNORM},    {"BGRA8", XH_FORMAT_BGRA8_UNORM},
    {"sRGB", XH_FORMAT_RGBA8_SRGB},      {"RGB10A2", XH_FORMAT_RGB10A2_UNORM},
    {"RGBA16F", XH_FORMAT_RGBA16_FLOAT}, {"R8", XH_FORMAT_R8_UNORM},
    {"R32F", XH_FORMAT_R32_FLOAT},       {"D32F", XH_FORMAT_D32_FLOAT},
    {"BC7", XH_FORMAT_BC7_UNORM},        {"NV12", XH_FORMAT_NV12},
    {"buffer", XH_FORMAT_UNKNOWN},
};
#define COLUMN_COUNT (sizeof columns / sizeof columns[0])

typedef struct table {
    outcome *notes; /* with room for one from every cell */
    size_t note_count;
    verdict worst;
} table;

static size_t note_number(table *t, const outcome *cell)
{
    for (size_t i = 0; i < t->note_count; i++)
        if (strcmp(t->notes[i].reason, cell->reason) == 0)
            return i + 1;
    t->notes[t->note_count++] = *cell;
    return t->note_count;
}

static void print_cell(table *t, const outcome *cell)
{
    char text[32];
    if (cell->verdict == WORKS)
        snprintf(text, sizeof text, "%s", cell->route ? cell->route : "ok");
    else
        snprintf(text, sizeof text, "%s %zu", cell->verdict == REFUSED ? "no" : "FAIL", note_number(t, cell));
    printf(CELL, text);
    t->worst = cell->verdict > t->worst ? cell->verdict : t->worst;
}

static void print_row(table *t, const adapter *from, const adapter *to)
{
    if (t->worst == STUCK)
        return;
    char title[48];
    snprintf(title, sizeof title, "%s %s%s", from->label, to ? "-> " : "alone", to ? to->label : "");
    printf(ROW_TITLE, title);
    const char *fence = "-";
    for (size_t i = 0; i < COLUMN_COUNT && t->worst != STUCK; i++) {
        const outcome cell = run_trial(&from->writer, to ? &to->reader : &from->writer, columns[i].format);
        print_cell(t, &cell);
        fence = cell.fence ? cell.fence : fence;
    }
    printf(CELL, fence);
    if (to && t->worst != STUCK) {
        const outcome cell = run_stream_trial(&from->writer, &to->reader);
        print_cell(t, &cell);
    }
    putchar('\n');
}

verdict print_table(const adapter *adapters, uint32_t count)
{
    table t = {.notes = calloc((size_t)count * (count + 1) * (COLUMN_COUNT + 1), sizeof *t.notes)};
    if (!t.notes) {
        puts("There is no memory for the table.");
        return BROKEN;
    }
    printf(ROW_TITLE, "");
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        printf(CELL, columns[i].title);
    printf(CELL "stream\n", "fence");
    for (uint32_t from = 0; from < count; from++) {
        print_row(&t, &adapters[from], NULL);
        for (uint32_t to = 0; to < count; to++)
            print_row(&t, &adapters[from], &adapters[to]);
    }
    putchar('\n');
    for (size_t i = 0; i < t.note_count; i++)
        printf("%2zu. %s\n", i + 1, t.notes[i].reason);
    if (t.note_count)
        putchar('\n');
    free(t.notes);
    return t.worst;
}
