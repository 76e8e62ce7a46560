#!/usr/bin/env python3
"""Provides what compiling HiGHS needs, without root.

CMake and libclang come from the system where it has them, else from their PyPI wheels in `.tools/`.
The paths go into `.cargo/toolchain.toml`, which `.cargo/config.toml` includes, so that `make` and a bare `cargo` share
one build of HiGHS. A user's own settings in `.cargo/config.toml` are kept, and take precedence.
"""
import glob
import importlib.metadata
import json
import os
import pathlib
import re
import shutil
import subprocess
import sys

ROOT = pathlib.Path(__file__).resolve().parent.parent
TOOLS = ROOT / ".tools"
CONFIG = ROOT / ".cargo" / "config.toml"
SETTINGS = ROOT / ".cargo" / "toolchain.toml"
HEADER = "# Written by scripts/toolchain.py for this machine."
# What this script put into config.toml itself before it had a file of its own.
OLD_SETTINGS = re.compile(
    rf'{re.escape(HEADER)}\n\[env\]\n((CMAKE|LIBCLANG_PATH|BINDGEN_EXTRA_CLANG_ARGS) = ".*"\n)*'
)
FIRST_BUILD = """\
This first build compiles the HiGHS solver from C++ (`highs-sys` below), some 200 Rust crates, and then streamgrid.
It takes several minutes on 2 cores, and prints nothing for a while at `streamgrid`. It happens once: later runs of
make reuse it."""
WHEELS = {"cmake": "cmake>=3.20", "libclang": "libclang>=16"}
SYSTEM_LIBCLANG = (
    "/usr/lib/llvm-*/lib/libclang*.so*",
    "/usr/lib*/libclang*.so*",
    "/usr/lib/*/libclang*.so*",
    "/usr/local/lib/libclang*.so*",
    "/Library/Developer/CommandLineTools/usr/lib/libclang.dylib",
)
BY_HAND = (
    "Install CMake and libclang, then run make again:\n"
    "  Debian, Ubuntu: sudo apt-get install cmake libclang-dev\n"
    "  Fedora:         sudo dnf install cmake clang-devel\n"
    "  macOS:          xcode-select --install && brew install cmake"
)


def system_has_libclang() -> bool:
    # libclang-cpp is LLVM's C++ library, which bindgen cannot load.
    found = (path for pattern in SYSTEM_LIBCLANG for path in glob.glob(pattern))
    return "LIBCLANG_PATH" in os.environ or any("libclang-cpp" not in path for path in found)


def wheel_path(wheel: str, inside: str) -> pathlib.Path:
    path = TOOLS / wheel / inside
    if not path.exists():
        # `pip install .` has put the wheel into its build environment.
        for installed in importlib.metadata.distributions(name=wheel):
            if pathlib.Path(installed.locate_file(inside)).exists():
                return pathlib.Path(installed.locate_file(inside))
        print(f"{wheel} is missing: installing its wheel in {TOOLS.name}/", file=sys.stderr)
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--upgrade", "--only-binary=:all:"]
        if subprocess.run([*install, "--target", str(TOOLS / wheel), WHEELS[wheel]]).returncode or not path.exists():
            sys.exit(f"pip could not install {wheel}. {BY_HAND}")
    return path


def missing_wheels() -> list:
    return [wheel for wheel, found in (("cmake", shutil.which("cmake")), ("libclang", system_has_libclang())) if not found]


def require_compilers() -> str:
    if not shutil.which("cargo"):
        sys.exit("cargo is missing. Install Rust with rustup, then try again.")
    compiler = shutil.which(os.environ.get("CXX", "c++"))
    if not compiler:
        sys.exit("A C++ compiler is missing. Install g++ or clang++, then try again.")
    return compiler


def is_first_build() -> bool:
    target = pathlib.Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
    return not any(target.glob("release/deps/libstreamgrid-*.rlib"))


def environment() -> dict:
    compiler = require_compilers()
    variables = {"CMAKE_TOOLCHAIN_FILE": str(ROOT / "scripts" / "highs.cmake")}
    if "cmake" in missing_wheels():
        variables["CMAKE"] = str(wheel_path("cmake", "cmake/data/bin/cmake"))
    if "libclang" in missing_wheels():
        variables["LIBCLANG_PATH"] = str(wheel_path("libclang", "clang/native"))
        # The wheel has no stddef.h, so the C++ compiler's serves.
        headers = subprocess.check_output([compiler, "-print-file-name=include"], text=True).strip()
        variables["BINDGEN_EXTRA_CLANG_ARGS"] = f"-I{headers}"
    return variables


def write(path: pathlib.Path, text: str) -> None:
    if not path.exists() or path.read_bytes() != text.encode():
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(text.encode())


def include_settings() -> None:
    own = CONFIG.read_bytes().decode() if CONFIG.exists() else ""
    if SETTINGS.name in own:
        return
    if re.search(r"^\s*(\[\[)?include\b", own, re.MULTILINE):
        sys.exit(f'{CONFIG} has an `include` of its own. Add "{SETTINGS.name}" to it, then run make again.')
    own = "" if OLD_SETTINGS.fullmatch(own) else own
    write(CONFIG, f'include = [{{ path = "{SETTINGS.name}", optional = true }}]\n{own}')


def main() -> None:
    lines = [HEADER, "[env]"]
    lines += [f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in environment().items()]
    write(SETTINGS, "\n".join(lines) + "\n")
    include_settings()
    if is_first_build():
        print(FIRST_BUILD, file=sys.stderr)


if __name__ == "__main__":
    main()
