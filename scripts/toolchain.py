#!/usr/bin/env python3
"""Provides what compiling HiGHS needs, without root.

CMake and libclang come from the system where it has them, else from their PyPI wheels in `.tools/`.
The paths go into `.cargo/config.toml`, so that `make` and a bare `cargo` share one build of HiGHS.
"""
import glob
import json
import os
import pathlib
import shutil
import subprocess
import sys

ROOT = pathlib.Path(__file__).resolve().parent.parent
TOOLS = ROOT / ".tools"
CONFIG = ROOT / ".cargo" / "config.toml"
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
        print(f"{wheel} is missing: installing its wheel in {TOOLS.name}/", file=sys.stderr)
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--upgrade", "--only-binary=:all:"]
        if subprocess.run([*install, "--target", str(TOOLS / wheel), WHEELS[wheel]]).returncode or not path.exists():
            sys.exit(f"pip could not install {wheel}. {BY_HAND}")
    return path


def main() -> None:
    if not shutil.which("cargo"):
        sys.exit("cargo is missing. Install Rust with rustup, then run make again.")
    compiler = shutil.which(os.environ.get("CXX", "c++"))
    if not compiler:
        sys.exit("A C++ compiler is missing. Install g++ or clang++, then run make again.")
    variables = {}
    if not shutil.which("cmake"):
        variables["CMAKE"] = str(wheel_path("cmake", "cmake/data/bin/cmake"))
    if not system_has_libclang():
        variables["LIBCLANG_PATH"] = str(wheel_path("libclang", "clang/native"))
        # The wheel has no stddef.h, so the C++ compiler's serves.
        headers = subprocess.check_output([compiler, "-print-file-name=include"], text=True).strip()
        variables["BINDGEN_EXTRA_CLANG_ARGS"] = f"-I{headers}"
    lines = ["# Written by scripts/toolchain.py for this machine.", "[env]"]
    lines += [f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in variables.items()]
    text = "\n".join(lines) + "\n"
    if not CONFIG.exists() or CONFIG.read_text(encoding="utf-8") != text:
        CONFIG.parent.mkdir(exist_ok=True)
        CONFIG.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
