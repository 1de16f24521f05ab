/* The table of trials, with a numbered note for each reason. */
#ifndef CHECK_TABLE_H
#define CHECK_TABLE_H

#include "trial.h"

/* Tries each adapter alone and each pair in both directions, and prints as it goes. Gives the worst verdict. */
verdict print_table(const adapter *adapters, uint32_t count);

#endif
