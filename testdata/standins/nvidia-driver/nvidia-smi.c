// Prints the release of the NVML that the loader finds. Like the real program,
// it exits 18 if a module of another release is loaded.
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

int main(void) {
  char library[32], module[32];
  void *nvml = dlopen("libnvidia-ml.so.1", RTLD_NOW);
  if (!nvml) {
    puts("no libnvidia-ml.so.1 was found");
    return 12;
  }
  ((int (*)(char *, unsigned))dlsym(nvml, "nvmlSystemGetDriverVersion"))(library, sizeof library);
  FILE *loaded = fopen("/sys/module/nvidia/version", "r");
  if (loaded && fscanf(loaded, "%31s", module) == 1 && strcmp(module, library)) {
    puts("Driver/library version mismatch");
    return 18;
  }
  printf("nvidia-smi %s, NVML %s\n", RELEASE, library);
  return 0;
}
