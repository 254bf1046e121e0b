# The deb and the rpm. packages.go sets the variables, and fills $STAGE.
name: consul-init
arch: ${GOARCH}
version: ${PACKAGE_VERSION}
version_schema: none
release: "1"
section: admin
priority: optional
maintainer: ${MAINTAINER}
# Those of all that is linked.
license: Apache-2.0 AND BSD-3-Clause AND MIT AND MPL-2.0
description: |-
  make a Consul agent start right
  It checks the agent's settings, waits for its peers and then becomes Consul.
  It also says why a cluster is unwell, and whether a server can be stopped.
  Installing it changes no running agent.
contents:
  - {src: "${STAGE}/consul-init", dst: /usr/bin/consul-init, expand: true, file_info: {mode: 0755}}
  - {src: "${STAGE}/consul-init.1.gz", dst: /usr/share/man/man1/consul-init.1.gz, expand: true}
  - {src: "${STAGE}/bash", dst: /usr/share/bash-completion/completions/consul-init, expand: true}
  - {src: "${STAGE}/fish", dst: /usr/share/fish/vendor_completions.d/consul-init.fish, expand: true}
  - {src: "${STAGE}/zsh", dst: /usr/share/zsh/vendor-completions/_consul-init, expand: true, packager: deb}
  - {src: "${STAGE}/zsh", dst: /usr/share/zsh/site-functions/_consul-init, expand: true, packager: rpm}
  - {src: deploy/systemd/consul-init-watch.service, dst: /lib/systemd/system/consul-init-watch.service, packager: deb, file_info: {mode: 0644}}
  - {src: deploy/systemd/consul-init-watch.service, dst: /usr/lib/systemd/system/consul-init-watch.service, packager: rpm, file_info: {mode: 0644}}
  - {dst: /usr/share/consul-init, type: dir, file_info: {mode: 0755}}
  - {src: "${STAGE}/consul-init.conf", dst: /usr/share/consul-init/consul-init.conf, expand: true}
  - {src: packaging/drop-in.sh, dst: /usr/share/consul-init/drop-in, file_info: {mode: 0755}}
  # Not under /usr/share/doc, which slim systems do not unpack.
  - {dst: /usr/share/licenses/consul-init, type: dir, file_info: {mode: 0755}}
  - {src: "${STAGE}/LICENSE", dst: /usr/share/licenses/consul-init/LICENSE, expand: true, packager: deb}
  - {src: "${STAGE}/LICENSE", dst: /usr/share/licenses/consul-init/LICENSE, expand: true, packager: rpm, type: license}
  - {src: "${STAGE}/THIRD-PARTY-NOTICES.txt", dst: /usr/share/licenses/consul-init/THIRD-PARTY-NOTICES.txt, expand: true, packager: deb}
  - {src: "${STAGE}/THIRD-PARTY-NOTICES.txt", dst: /usr/share/licenses/consul-init/THIRD-PARTY-NOTICES.txt, expand: true, packager: rpm, type: license}
  - {src: "${STAGE}/sbom.cdx.json", dst: /usr/share/licenses/consul-init/sbom.cdx.json, expand: true}
  - {src: "${STAGE}/copyright", dst: /usr/share/doc/consul-init/copyright, expand: true, packager: deb}
  - {src: "${STAGE}/changelog.gz", dst: /usr/share/doc/consul-init/changelog.gz, expand: true, packager: deb}
  - {src: "${STAGE}/changelog.Debian.gz", dst: /usr/share/doc/consul-init/changelog.Debian.gz, expand: true, packager: deb}
  - {src: packaging/lintian-overrides, dst: /usr/share/lintian/overrides/consul-init, packager: deb, file_info: {mode: 0644}}
scripts:
  postinstall: packaging/postinstall.sh
  preremove: packaging/preremove.sh
rpm:
  # The default is this machine's name, which would make two builds differ.
  buildhost: localhost
