"""Prints the multiprocessors and the free memory that CUDA's first device offers this process, as JSON.

Started by its path, with the standard library only. It prints {} where the driver's library cannot be loaded.
"""

import ctypes
import json
import sys

_MULTIPROCESSOR_COUNT = 16


def probe() -> dict[str, int]:
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return {}

    def call(name: str, *arguments: object) -> None:
        if code := getattr(driver, name)(*arguments):
            text = ctypes.c_char_p()
            driver.cuGetErrorName(code, ctypes.byref(text))
            sys.exit(f"{name} gives {(text.value or b'error').decode()}")

    context, count, free, total = ctypes.c_void_p(), ctypes.c_int(), ctypes.c_size_t(), ctypes.c_size_t()
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call("cuCtxSetCurrent", context)
    call("cuDeviceGetAttribute", ctypes.byref(count), _MULTIPROCESSOR_COUNT, 0)
    call("cuMemGetInfo_v2", ctypes.byref(free), ctypes.byref(total))
    return {"multiprocessors": count.value, "free_bytes": free.value}


if __name__ == "__main__":
    print(json.dumps(probe()))
