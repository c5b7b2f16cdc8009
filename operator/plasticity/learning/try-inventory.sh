#!/usr/bin/env bash
# Sends a folder to the engine, which answers with commands that write its games' feedback and print their scores.
set -e -- "${@:1:4}"
shopt -s globstar dotglob nullglob
exec 3<>/dev/tcp/127.0.0.1/@PORT@
{
    printf '%s\0' "$#" "$@"
    if [[ -d $1 ]] && CDPATH= cd -- "$1"; then
        for path in **; do
            if [[ -f $path && ! -L $path ]]; then
                [[ -x $path ]] && kind=executable || kind=file
                printf '%s\0' "$kind" "$path"
                base64 <"$path"
                printf '\0'
            elif [[ -L $path || ! -d $path ]]; then
                printf '%s\0' special "$path" ''
            fi
        done
        printf '%s\0' end
    else
        printf '%s\0' missing
    fi
} >&3
eval "$(cat <&3)"
echo 'The connection to the engine was lost.' >&2
exit 1
