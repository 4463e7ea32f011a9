/* A stand-in for gdrcopy 2, on the stand-in for CUDA. */
#include <stddef.h>

typedef const char *gdr_t;
typedef struct { unsigned long h; } gdr_mh_t;

#define gdr_open() "open"
#define gdr_close(gdr) 0
#define gdr_pin_buffer(gdr, address, size, token, space, handle) ((handle)->h = (address), (address) % 65536)
#define gdr_unpin_buffer(gdr, handle) 0
#define gdr_map(gdr, handle, mapping, size) (*(mapping) = (void *)(handle).h, 0)
#define gdr_unmap(gdr, handle, mapping, size) 0
#define gdr_copy_to_mapping(handle, mapping, host, size) move("write", mapping, host, size)
#define gdr_copy_from_mapping(handle, host, mapping, size) move("read", host, mapping, size)
