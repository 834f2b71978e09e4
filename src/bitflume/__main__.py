import sys

from bitflume.cli import main

sys.exit(main())
