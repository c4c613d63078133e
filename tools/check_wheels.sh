#!/usr/bin/env bash
# Whether imgsvd installs without a compiler on each platform and Python that it supports. Needs uv on PATH.
#
# An installer takes the newest release that fits, even if it must then be built. So each set of dependencies is
# resolved twice, the second time among wheels alone, and the two must agree.
set -euo pipefail
cd "$(dirname "$0")/.."

resolve() { uv pip compile pyproject.toml --extra heic --extra zarr --quiet --no-header --no-annotate "$@"; }

status=0
for platform in {aarch64,x86_64}-apple-darwin {aarch64,x86_64}-manylinux_2_28 x86_64-pc-windows-msvc; do
    pythons=(3.11 3.12 3.13)
    [[ $platform == x86_64-apple-darwin ]] || pythons+=(3.14 3.15)
    for python in "${pythons[@]}"; do
        target=(--python-platform "$platform" --python-version "$python")
        chosen=$(resolve "${target[@]}")
        if unbuilt=$(grep -vxFf <(resolve "${target[@]}" --only-binary :all:) <<<"$chosen"); then
            echo "$platform, Python $python: no wheel of ${unbuilt//$'\n'/, }"
            status=1
        else
            echo "$platform, Python $python: all $(wc -l <<<"$chosen") have wheels"
        fi
    done
done
exit $status
