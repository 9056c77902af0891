import os
import shutil
import time

import psutil
import pytest


def need(what, is_there):
    """Skip without it, but fail where CI has promised to provide it."""
    if not is_there:
        (pytest.fail if os.environ.get("REQUIRE_TEST_TOOLS") else pytest.skip)(f"needs {what}")


def need_program(name):
    need(name, shutil.which(name))
    return shutil.which(name)


def wait_for(condition, patience_s=60):
    give_up_at = time.monotonic() + patience_s
    while not (found := condition()):
        assert time.monotonic() < give_up_at, "waited in vain"
        time.sleep(0.02)
    return found


def is_alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
