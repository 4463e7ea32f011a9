# What NVIDIA's container toolkit reads, and which of NVIDIA's files limit redistribution.
# Sources: NVIDIA/nvidia-container-toolkit, internal/config/image/cuda_image.go; NVIDIA/libnvidia-container, src/cli/configure.c.
format: 1
env:
  - when: cuda
    then:
      - NVIDIA_VISIBLE_DEVICES=all
      # compute brings libcuda, and utility brings NVML and nvidia-smi.
      - "NVIDIA_DRIVER_CAPABILITIES=compute,utility"
      # The toolkit compares this with the newest CUDA that the driver knows.
      # From 11, any driver of the same major version runs compiled code.
      - {when: cuda >= 11, then: "NVIDIA_REQUIRE_CUDA=cuda>=${cuda_major}.0", else: "NVIDIA_REQUIRE_CUDA=cuda>=${cuda_major}.${cuda_minor}"}
  # Brings /dev/gdrdrv.
  - {when: with_gdrcopy, then: NVIDIA_GDRCOPY=enabled}
limits_redistribution:
  NVIDIA's driver: ["libcuda.so.[0-9]*", "libnvidia-ml.so.[0-9]*", "gsp*.bin", nvidia-smi]
  NVIDIA's fabric manager or IMEX: [nv-fabricmanager, "libnvidia-nscq.so.*", nvidia-imex]
  the CUDA toolkit: [nvcc, "libcudart.so.*", "libcublas.so.*", "libcufile.so.*", "libnvrtc.so.*"]
  cuDNN: ["libcudnn.so.*"]
