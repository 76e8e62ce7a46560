"""Fails if the tests or the Python package turn on a feature of a dependency that the plain build lacks.

Cargo would then compile that crate and all above it a second time, streamgrid and perhaps HiGHS among them.
"""

import subprocess
import sys


def crates_with_features(*selection: str) -> set[str]:
    command = ["cargo", "tree", "--locked", "--prefix=none", "--format={p} {f}", *selection]
    return {line.removesuffix(" (*)") for line in subprocess.check_output(command, text=True).splitlines() if line}


def added_features(edges: str) -> set[str]:
    plain = crates_with_features(f"--edges={edges}")
    everything = crates_with_features(f"--edges={edges},dev", "--workspace")
    names = {crate.split()[0] for crate in plain - everything}
    return {crate for crate in everything - plain if crate.split()[0] in names}


def main() -> None:
    # A build script's copy of a crate has features of its own, and would hide a change in the program's copy.
    if wanted := sorted(added_features("normal,build") | added_features("normal,no-proc-macro")):
        sys.exit("Turn these features on in Cargo.toml, so that all builds share their work:\n" + "\n".join(wanted))


if __name__ == "__main__":
    main()
