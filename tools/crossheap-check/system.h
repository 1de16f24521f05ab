/* What differs between operating systems. */
#ifndef CHECK_SYSTEM_H
#define CHECK_SYSTEM_H

/* Prints the system's name, version and processor, with no newline. */
void print_system(void);

unsigned long process_id(void);

/* Sends what drivers write to the standard error to the standard output, so that a saved report has it. */
void merge_error_output(void);

#endif
