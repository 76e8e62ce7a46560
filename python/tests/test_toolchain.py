import os
import shutil
import subprocess
import sys

from support import ROOT, Case

INCLUDE = 'include = [{ path = "toolchain.toml", optional = true }]\n'


class Toolchain(Case):
    def config_after_two_runs(self, before):
        """Returns the exit status too."""
        for folder in ("scripts", ".cargo"):
            (self.folder / folder).mkdir(exist_ok=True)
        script = shutil.copy(ROOT / "scripts" / "toolchain.py", self.folder / "scripts")
        # It then finds a `cmake` and a libclang, and installs nothing.
        (self.folder / "cmake").touch(mode=0o755)
        environment = os.environ | {"LIBCLANG_PATH": "any", "PATH": f"{self.folder}{os.pathsep}{os.environ['PATH']}"}
        config = self.folder / ".cargo" / "config.toml"
        config.write_text(before)
        runs = [subprocess.run([sys.executable, script], env=environment, capture_output=True) for _ in range(2)]
        return runs[-1].returncode, config.read_text()

    def test_a_users_own_settings_are_kept(self):
        own = '[env]\nCXX = "clang++"\n'
        self.assertEqual(self.config_after_two_runs(own), (0, INCLUDE + own))
        self.assertIn("highs.cmake", (self.folder / ".cargo" / "toolchain.toml").read_text())
        self.assertEqual(self.config_after_two_runs('include = ["mine.toml"]\n'), (1, 'include = ["mine.toml"]\n'))

    def test_what_the_first_release_wrote_there_is_replaced_unless_it_was_added_to(self):
        released = '# Written by scripts/toolchain.py for this machine.\n[env]\nCMAKE = "/old/cmake"\n'
        self.assertEqual(self.config_after_two_runs(released), (0, INCLUDE))
        added_to = released + "[build]\njobs = 1\n"
        self.assertEqual(self.config_after_two_runs(added_to), (0, INCLUDE + added_to))
