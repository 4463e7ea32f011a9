#ifndef ARGUMENT
#define ARGUMENT int
#endif
#define EDITION "first edition"

int lower_plain(ARGUMENT value);
int lower_gpl(ARGUMENT value);
