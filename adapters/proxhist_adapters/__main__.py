"""`python -m proxhist_adapters` is the `proxhist` command."""

import sys

from proxhist_adapters.cli import main

sys.exit(main())
