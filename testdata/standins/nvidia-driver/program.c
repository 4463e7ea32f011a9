#include <stdio.h>

int main(void) { return puts(RELEASE) < 0; }
