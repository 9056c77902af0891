"""The readers that are written as data. The attribute nccl_tests is the one in nccl-tests.yaml."""

from pathlib import Path

from warpsweep.sdk.reader import Reader, from_yaml


def __getattr__(name: str) -> Reader:
    path = Path(__file__).with_name(f"{name.replace('_', '-')}.yaml")
    if not path.exists():
        raise AttributeError(name)
    return from_yaml(path)
