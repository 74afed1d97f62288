#!/bin/sh
set -eu

# 把固件烧录到开发板。
flash_firmware() {
    st-flash write build/firmware.bin 0x8000000
}

# Raises the patch number in the VERSION file.
bump_version() {
    awk -F. '{ print $1 "." $2 "." $3 + 1 }' VERSION >VERSION.new
    mv VERSION.new VERSION
}

"$@"
