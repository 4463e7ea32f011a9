format: 1
input: cuda
providers:
  - name: nvidia-repo
    summary: NVIDIA's apt and yum repositories
    proof: {level: stand-in, note: "apt and dnf, against a repository on loopback"}
    # This and conda-forge give a release's newest update, so they cannot give 12.8.0.
    # Before the archives begin, this stands for a release's last update.
    when: >-
      (not cuda ~ *.*.* or cuda < 11.4 and cuda == ${cuda_last}) and cuda >= ${distro_nvidia_from} and not cuda > ${distro_nvidia_to}
      and (arch == amd64 or cuda >= 11 and distro_family != debian and distro_nvidia != rhel7)
    repos:
      - name: nvidia-cuda
        url: https://developer.download.nvidia.com/compute/cuda/repos/${distro_nvidia}/${arch_nvidia}/
        suite: ./
        keys:
          - when: distro_nvidia_fingerprint
            url: &key https://developer.download.nvidia.com/compute/cuda/repos/${distro_nvidia}/${arch_nvidia}/${distro_nvidia_key}.pub
            fingerprint: ${distro_nvidia_fingerprint}
          - {when: not distro_nvidia_fingerprint, url: *key}
    packages:
      - cuda-nvcc-${cuda_major}-${cuda_minor}
      - when: distro_format == deb or cuda < 11
        then:
          - cuda-cudart-dev-${cuda_major}-${cuda_minor}
          - cuda-driver-dev-${cuda_major}-${cuda_minor}
          - cuda-nvml-dev-${cuda_major}-${cuda_minor}
        else:
          - cuda-cudart-devel-${cuda_major}-${cuda_minor}
          - cuda-driver-devel-${cuda_major}-${cuda_minor}
          - cuda-nvml-devel-${cuda_major}-${cuda_minor}
      - {when: cuda < 11, then: "cuda-misc-headers-${cuda_major}-${cuda_minor}"}
      - {when: cuda >= 11.4 and cuda < 13, then: "cuda-cccl-${cuda_major}-${cuda_minor}"}
    toolkit_packages: ["*-${cuda_major}-${cuda_minor}", cuda-toolkit*-config-common]
    vars: &paths
      cuda_home: /usr/local/cuda-${cuda_release}
      cuda_stubs: /usr/local/cuda-${cuda_release}/lib64/stubs

  - name: nvidia-archive
    summary: NVIDIA's redistributable archives
    proof: {level: stand-in, note: a manifest on loopback}
    # The manifests have the toolkit from 11.4.2. Before 11.8 a plain release is left to the repository, where that has it.
    when: >-
      cuda >= 11.8 and not cuda > ${cuda_last}
      or cuda >= 11.4.2 and not cuda > ${cuda_last} and (cuda ~ *.*.* or providers_cuda == nvidia-archive or not cuda >= ${distro_nvidia_from})
    archives:
      - when: not cuda ~ *.*.*
        redist: &toolkit
          manifest: https://developer.download.nvidia.com/compute/cuda/redist/redistrib_${cuda}.0.json
          platform: linux-${arch_nvidia}
          components: [cuda_nvcc, cuda_cudart, "cuda_cccl?", "cccl?", cuda_nvml_dev, "cuda_crt?", "cuda_culibos?", "libnvvm?", "libnvptxcompiler?"]
      - when: cuda ~ *.*.*
        redist:
          <<: *toolkit
          manifest: https://developer.download.nvidia.com/compute/cuda/redist/redistrib_${cuda}.json
    strip: 1
    links: {lib64: lib}
    mount: /usr/local/cuda-${cuda_release}
    vars: *paths

  - name: conda-forge
    summary: conda-forge's packages of the toolkit, found by micromamba, mamba or conda
    proof: real
    when: cuda >= 12.2 and not cuda ~ *.*.*
    archives:
      conda:
        - cuda-version=${cuda_release}
        - ["cuda-nvcc-tools=${cuda_release}.*", "cuda-nvcc-impl=${cuda_release}.*", "cuda-nvcc-dev_${arch_conda}=${cuda_release}.*"]
        - ["cuda-nvvm-tools=${cuda_release}.*", "cuda-nvvm-impl=${cuda_release}.*"]
        - ["cuda-crt-tools=${cuda_release}.*", "cuda-crt-dev_${arch_conda}=${cuda_release}.*", "cuda-cccl_${arch_conda}=${cuda_release}.*"]
        - ["cuda-cudart_${arch_conda}=${cuda_release}.*", "cuda-cudart-dev_${arch_conda}=${cuda_release}.*", "cuda-cudart-static_${arch_conda}=${cuda_release}.*"]
        - ["cuda-driver-dev_${arch_conda}=${cuda_release}.*", "cuda-nvml-dev=${cuda_release}.*"]
        - {when: cuda >= 13, then: "libnvptxcompiler-dev_${arch_conda}=${cuda_release}.*"}
    links:
      include: targets/${arch_nvidia}-linux/include
      lib64: targets/${arch_nvidia}-linux/lib
      targets/x86_64-linux/nvvm: ../../nvvm
      targets/sbsa-linux/nvvm: ../../nvvm
    mount: /usr/local/cuda-${cuda_release}
    vars: *paths
