"""Run the golden files and each command on Windows, under Wine, and on 64-bit Arm Linux, under qemu.

    python tools/other_platforms.py FOLDER [--only windows|arm]

FOLDER gets a Python for each platform, which later runs use again. This needs an x86-64 Linux with micromamba and uv
on PATH, and Debian's wine, wine64, binutils, qemu-user-static and libstdc++6-arm64-cross.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
PYTHON = "3.12"

COMMANDS = [
    "compress sample_images/rocket.jpg -o photo.isvd",
    "compress sample_images/flag-japan.png --lossless -o flag.isvd",
    "compress sample_images/indian-pines.tif --psnr 60 -o cube.isvd",
    "decompress photo.isvd flag.isvd cube.isvd",
    "info photo.isvd",
    "view photo.isvd cube.isvd",
    "sweep sample_images/camera.png -k 1,20",
    "explain sample_images/flag-sweden.png",
    "pca sample_tables/iris.csv --standardize --group species -o iris",
    "svd '3 0; 4 5'",
]
WARM_COMMAND = "decompress photo.isvd -o again.png"  # it must find all its kernels in the cache
GOLDEN_TESTS = ["tests/codec", "-k", "golden and not compilation_off"]  # those start a Python, which qemu cannot


def install(home: Path, conda_platform: str, wheel_platform: str) -> None:
    """Put another platform's Python in `home`, unless it is there, and the dependencies in its folder `packages`."""
    if not home.exists():
        create = ["micromamba", "create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge"]
        subprocess.run([*create, "--prefix", home, "--platform", conda_platform, f"python={PYTHON}"], check=True)
    target = ["--target", home / "packages", "--python-platform", wheel_platform, "--python-version", PYTHON]
    wanted = ["--requirements", ROOT / "pyproject.toml", "hypothesis", "pytest-xdist", "scikit-image"]
    pip = ["uv", "pip", "install", "--quiet", "--python", sys.executable, "--only-binary", ":all:"]
    subprocess.run([*pip, *target, *wanted], check=True)


def windows(home: Path) -> tuple[list[str], dict[str, str]]:
    """The command that starts Python there, and its environment."""
    install(home, "win-64", "x86_64-pc-windows-msvc")
    shutil.rmtree(home / "lib", ignore_errors=True)  # Windows would not know it from Lib
    # Wine 8 lacks three things: one that _wmi needs, CopyFile2, and the random numbers that Rust extensions ask for.
    (home / "DLLs/_wmi.pyd").unlink(missing_ok=True)
    (home / "packages/sitecustomize.py").write_text("import _winapi\ndel _winapi.CopyFile2\n")
    (home / "random.def").write_text("LIBRARY bcryptprimitives.dll\nEXPORTS ProcessPrng = advapi32.SystemFunction036\n")
    linker = ["ld", "-m", "i386pep", "--shared", "--entry", "0"]
    subprocess.run([*linker, "-o", "bcryptprimitives.dll", "random.def"], cwd=home, check=True)
    environment = {
        "WINEPREFIX": str(home.with_name("wine")),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree,mshtml,winedbg.exe=d",  # Microsoft's C library, and no dialogs
        "WINEPATH": f"Z:{home}/Library/bin",
        "PYTHONPATH": f"Z:{home}/packages;Z:{home}/checkout",
    }
    subprocess.run(["wine", "winecfg", "-v", "win10"], env=os.environ | environment, check=True)
    return ["wine", str(home / "python.exe")], environment


def arm(home: Path) -> tuple[list[str], dict[str, str]]:
    install(home, "linux-aarch64", "aarch64-manylinux_2_28")
    emulator = ["qemu-aarch64-static", "-cpu", "neoverse-n1", "-L", "/usr/aarch64-linux-gnu"]
    return [*emulator, str(home / f"bin/python{PYTHON}")], {"PYTHONPATH": f"{home}/packages:{home}/checkout"}


PLATFORMS = {
    "windows": (windows, [GOLDEN_TESTS, ["tests/files/test_atomic.py", "tests/cli/test_large_files.py"]]),
    "arm": (arm, [GOLDEN_TESTS]),
}


def check(name: str, home: Path) -> bool:
    """Try one platform, and print a line for each step."""
    prepare, test_runs = PLATFORMS[name]
    python, environment = prepare(home)
    checkout = home / "checkout"
    shutil.rmtree(checkout, ignore_errors=True)
    shutil.copytree(ROOT, checkout, ignore=shutil.ignore_patterns(".*", "__pycache__", "node_modules"))

    def passes(module: str, arguments: list[str], unwanted: str = "cannot be reused") -> bool:
        options = {"cwd": checkout, "env": os.environ | environment, "errors": "replace"}
        run = subprocess.run([*python, "-m", module, *arguments], input="", capture_output=True, **options)
        passed = run.returncode == 0 and unwanted not in run.stderr
        print(f"{name}: {'ok' if passed else 'FAILED'}: {module} {shlex.join(arguments)}", flush=True)
        if not passed:
            print(run.stdout, run.stderr, sep="", flush=True)
        elif module == "pytest":
            print("   ", run.stdout.splitlines()[-1], flush=True)
        return passed

    results = [passes("imgsvd", shlex.split(command)) for command in COMMANDS]
    results.append(passes("imgsvd", shlex.split(WARM_COMMAND), unwanted="compiling"))
    results += [passes("pytest", ["-q", "--tb=short", *tests]) for tests in test_runs]
    return all(results)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=PLATFORMS)
    options = parser.parse_args()
    names = [options.only] if options.only else PLATFORMS
    results = [check(name, options.folder.resolve() / name) for name in names]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
