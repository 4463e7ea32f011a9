#include <cstdio>
#include <nvshmem_host.h>
int main() {
  int major, minor, patch;
  nvshmemx_vendor_get_version_info(&major, &minor, &patch);
  std::printf("%d.%d.%d\n", major, minor, patch);
}
