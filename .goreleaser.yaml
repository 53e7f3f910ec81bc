version: 2
project_name: wireproof

before:
  hooks:
    - rm -rf .manual
    - go run ./scripts/manual .manual
    - sh -c 'gzip -9n .manual/man/*.1'

builds:
  - env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags:
      - -s -w
      - -X wireproof/internal/host.version={{ .Version }}
      - -X wireproof/internal/host.commit={{ .FullCommit }}
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    wrap_in_directory: true
    files:
      - LICENSE
      - "*.md"
      - docs/*
      - { src: .manual/man/*, dst: man, strip_parent: true }
      - { src: .manual/completions/*, dst: completions, strip_parent: true }

nfpms:
  - formats: [deb, rpm]
    file_name_template: "{{ .ConventionalFileName }}"
    maintainer: The wireproof authors
    license: Apache-2.0
    section: net
    description: |-
      Prove that a network path delivers bytes unchanged
      wireproof saturates TCP connections with checksummed data, verifies every
      byte, and on a mismatch shows what changed between which two nodes.
    contents:
      - { src: deploy/systemd/wireproof.service, dst: /usr/lib/systemd/system/wireproof.service }
      - { src: deploy/systemd/capture.conf, dst: /usr/share/wireproof/capture.conf }
      - src: deploy/systemd/receiver.env
        dst: /etc/wireproof/receiver.env
        type: config|noreplace
        file_info: { mode: 0600 }
      - { src: .manual/man/*, dst: /usr/share/man/man1/ }
      - { src: .manual/completions/wireproof.bash, dst: /usr/share/bash-completion/completions/wireproof }
      - { src: .manual/completions/wireproof.fish, dst: /usr/share/fish/vendor_completions.d/wireproof.fish }
      - { src: .manual/completions/_wireproof, dst: /usr/share/zsh/vendor-completions/_wireproof, packager: deb }
      - { src: .manual/completions/_wireproof, dst: /usr/share/zsh/site-functions/_wireproof, packager: rpm }
      - { src: LICENSE, dst: /usr/share/doc/wireproof/copyright }
    scripts:
      postinstall: deploy/systemd/after-install.sh
      preremove: deploy/systemd/before-removal.sh

checksum:
  name_template: checksums.txt

changelog:
  disable: true

release:
  disable: true
