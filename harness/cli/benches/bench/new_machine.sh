#!/usr/bin/env bash
# The README's two commands in a minimal Debian: for an ordinary user with sudo, and in another for root.
# It needs root, and a mount namespace of its own. Rust and the certificates are this machine's.
set -euo pipefail

work=${PINPROOF_NEW_MACHINE:-$(mktemp -d)}
[ -n "${PINPROOF_NEW_MACHINE:-}" ] || trap 'rm -rf --one-file-system "$work"' EXIT
[ -d "$work/debian" ] || debootstrap --variant=minbase --include=sudo bookworm "$work/debian" >/dev/null
# The second user goes on with the first one's builds.
mkdir -p "$work/home/pinproof"
git ls-files -z | xargs -0 cp --parents --preserve=mode,timestamps --target-directory "$work/home/pinproof"

for user in ${PINPROOF_NEW_USERS:-ordinary root}; do
    root=$work/$user
    [ -d "$root" ] || cp -a "$work/debian" "$root"
    mkdir -p "$root/home/ordinary" "$root/opt/rust"
    cp /etc/ssl/certs/ca-certificates.crt "$root/opt/certificates"
    mount --bind "$root" "$root"
    mount --bind "$work/home" "$root/home/ordinary"
    mount --bind -o ro "$(rustc --print sysroot)" "$root/opt/rust"
    mount --rbind /dev "$root/dev"
    mount -t proc proc "$root/proc"
    mount -t sysfs sysfs "$root/sys"
    chroot "$root" sh -c 'id ordinary >/dev/null 2>&1 || useradd ordinary'
    echo 'ordinary ALL=(ALL) NOPASSWD: ALL' >"$root/etc/sudoers.d/ordinary"
    chroot "$root" chown -R "$user" /home/ordinary
    for task in demo test; do
        chroot --userspec "$user:$user" "$root" env -i --chdir /home/ordinary/pinproof HOME=/home/ordinary \
            PATH=/opt/rust/bin:/usr/bin:/usr/sbin SSL_CERT_FILE=/opt/certificates CARGO_HTTP_CAINFO=/opt/certificates \
            ./dev "$task" >"$work/log" 2>&1 || { tail -n 60 "$work/log" && exit 1; }
        echo "./dev $task passes for $user"
    done
    umount --recursive --lazy "$root"
done
