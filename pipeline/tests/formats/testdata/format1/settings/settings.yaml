format: 1
mirrors:
  debian: https://mirror.example.org/debian
  conda-forge: file:///srv/mirrors/conda-forge
rewrites:
  https://sources.example.org/: https://mirror.example.org/sources/
proxy:
  url: http://proxy.example.org:3128
  no_proxy: [.example.net, localhost]
ca_file: site-ca.pem
credentials:
  - {host: mirror.example.org, user: inline, password: not-a-secret-1}
  - {host: "mirror.example.org:8443", user: variable, password_env: MIRROR_TOKEN}
  - {host: registry.example.org, user: file, password_file: password.txt}
