/* A stand-in for CUDA, on host memory. GPUS sets how many there are, and
 * FAULT names a call that loses its last byte. */
#include <stdlib.h>
#include <string.h>

typedef enum { cudaSuccess, cudaErrorNoDevice, cudaErrorMismatch } cudaError_t;
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };

static int faulty(const char *call) { return getenv("FAULT") && strcmp(getenv("FAULT"), call) == 0; }
static int move(const char *call, void *to, const void *from, size_t size) { return memmove(to, from, size - faulty(call)), 0; }

#define cudaGetErrorString(error) "the driver does not match"
#define cudaDriverGetVersion(version) (*(version) = getenv("GPUS") ? 12020 : 0, cudaSuccess)
#define cudaGetDeviceCount(count) (*(count) = atoi(getenv("GPUS")), faulty("start") ? cudaErrorMismatch : cudaSuccess)
#define cudaMalloc(pointer, size) (*(pointer) = calloc(1, size), cudaSuccess)
#define cudaMallocHost cudaMalloc
#define cudaFree(pointer) (free(pointer), cudaSuccess)
#define cudaFreeHost cudaFree
#define cudaMemcpy(to, from, size, kind) move("copy", to, from, size)
#define cudaMemcpyPeer(to, to_gpu, from, from_gpu, size) move("peer", to, from, size)
#define cudaDeviceCanAccessPeer(possible, from, to) (*(possible) = 1, cudaSuccess)
#define cudaSetDevice(gpu) cudaSuccess
#define cudaDeviceSynchronize() cudaSuccess
#define cudaDeviceEnablePeerAccess(gpu, flags) cudaSuccess
#define cudaDeviceDisablePeerAccess(gpu) cudaSuccess
