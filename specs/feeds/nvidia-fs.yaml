format: 1
watch: nvidia-fs
feeds:
  - name: upstream
    kind: github-tags
    url: https://api.github.com/repos/NVIDIA/gds-nvidia-fs
    match: ^v(\d+(?:\.\d+)+)$
