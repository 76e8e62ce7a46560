"""`python -m streamgrid` is the command line."""

import sys

from ._launch import main

sys.exit(main())
