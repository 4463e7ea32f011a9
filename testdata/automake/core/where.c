#include "config.h"
#include <stdio.h>

int main(void) { return printf("%s %d\n", PREFIX, ANSWER) < 0; }
