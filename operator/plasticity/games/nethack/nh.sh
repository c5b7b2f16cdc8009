#!/bin/bash
# Plays this game of NetHack. See ./nh.sh help.
exec 3<>/dev/tcp/127.0.0.1/@PORT@ || exit 3
printf '%s\0' "$#" "$@" >&3
read -r status <&3 || { echo "The game gave no answer." >&2; exit 3; }
# With a count, Bash reads in blocks rather than byte by byte.
LC_ALL=C read -r -N 16000000 text <&3
if [[ $status == 0 ]]; then printf %s "$text"; else printf '%s\n' "${text%$'\n'}" >&2; fi
exit "$status"
