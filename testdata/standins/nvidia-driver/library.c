#include <stdio.h>

int nvmlSystemGetDriverVersion(char *version, unsigned length) {
  snprintf(version, length, "%s", RELEASE);
  return 0;
}
