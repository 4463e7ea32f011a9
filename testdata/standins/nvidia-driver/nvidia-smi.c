// Ends as the real program does where there is no GPU. The release that meets
// the module is that of the NVML which the loader finds, not this program's.
#include <dlfcn.h>
#include <stdio.h>

// Two releases' programs must differ, as the real ones do.
const char release[] = RELEASE;

int main(void) {
  void *nvml = dlopen("libnvidia-ml.so.1", RTLD_NOW);
  if (!nvml) {
    puts("NVIDIA-SMI couldn't find libnvidia-ml.so library in your system.");
    return 12;
  }
  int error = ((int (*)(void))dlsym(nvml, "nvmlInit_v2"))();
  if (error == 9) {
    puts("NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver.");
    return error;
  }
  printf("Failed to initialize NVML: %s\n", ((const char *(*)(int))dlsym(nvml, "nvmlErrorString"))(error));
  // The real program, too, leaves this line open.
  if (error == 28) printf("Unable to determine the number of GPUs");
  if (error != 18) return 255;
  char version[80];
  int branch = 0, minor = 0;
  ((int (*)(char *, unsigned))dlsym(nvml, "nvmlSystemGetNVMLVersion"))(version, sizeof version);
  sscanf(version, "%*d.%d.%d", &branch, &minor);
  printf("NVML library version: %d.%d\n", branch, minor);
  return error;
}
