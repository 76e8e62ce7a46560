"""Fails if the tests or the Python package turn on a feature of a dependency that the plain build lacks.

Cargo would then compile that crate and all above it a second time, streamgrid and perhaps HiGHS among them.
"""

import subprocess
import sys


def crates_with_features(*selection: str) -> set[str]:
    command = ["cargo", "tree", "--locked", "--prefix=none", "--format={p} {f}", *selection]
    return {line.removesuffix(" (*)") for line in subprocess.check_output(command, text=True).splitlines()}


def main() -> None:
    plain = crates_with_features("--edges=normal,build")
    everything = crates_with_features("--edges=normal,build,dev", "--workspace")
    names = {crate.split()[0] for crate in plain - everything}
    if names:
        wanted = sorted(crate for crate in everything - plain if crate.split()[0] in names)
        sys.exit("Turn these features on in Cargo.toml, so that all builds share their work:\n" + "\n".join(wanted))


if __name__ == "__main__":
    main()
