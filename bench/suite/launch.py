"""Runs a command, and writes its peak memory in KiB to a file.

A child inherits the peak of the process that starts it, so this small one stands between it and the benchmark.
"""

import os
import sys

if __name__ == "__main__":
    _, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
    os.write(os.open(sys.argv[1], os.O_WRONLY | os.O_CREAT), b"%d" % usage.ru_maxrss)
    sys.exit(os.waitstatus_to_exitcode(status))
