"""`python -m heartjax`."""

import sys

from heartjax.cli.main import main

sys.exit(main())
