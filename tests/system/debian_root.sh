#!/usr/bin/env bash
# Makes a bare Debian 12 in the folder given, with this machine's name servers and certificates. It needs root.
set -euo pipefail
"$(dirname "$0")/../../launch/setup.sh" debootstrap
debootstrap --variant=minbase --include=ca-certificates bookworm "$1" >/dev/null
cp /etc/resolv.conf /etc/hosts "$1/etc/"
mkdir -p "$1/usr/local/share/ca-certificates"
cp /etc/ssl/certs/ca-certificates.crt "$1/usr/local/share/ca-certificates/host.crt"
chroot "$1" update-ca-certificates >/dev/null 2>&1
printf '[global]\ncert = /usr/local/share/ca-certificates/host.crt\n' >"$1/etc/pip.conf"
