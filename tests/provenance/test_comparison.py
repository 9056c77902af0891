from warpsweep.model.manifest import Manifest
from warpsweep.provenance import differences


def test_each_kind_of_difference_is_named():
    def manifests(version, **variables):
        return [
            Manifest(files={"lib.py": version, "same.py": "1", f"only-{version}.py": "1"}),
            Manifest(packages={"site": {"torch": version, "numpy": "2"}}, recorded={"libc.so.6": version}),
            Manifest(variables=variables, variable_patterns=("OMP_.*",)),
        ]

    assert differences(manifests("1"), manifests("2", OMP_NUM_THREADS="8")) == [
        "lib.py",
        "libc.so.6 (1, then 2)",
        "package torch (1, then 2)",
        "variable OMP_NUM_THREADS (unset, then 8)",
    ]


def test_a_touch_an_output_and_a_run_without_manifests_make_no_difference():
    old = [Manifest(files={"big.so": "abc 5:1", "out": "1"})]
    new = [Manifest(files={"big.so": "abc 5:2", "out": "2"}, written=("out",), variables={"OMP_NUM_THREADS": "1"})]
    assert differences(old, new) == differences([], new) == []


def test_the_id_follows_the_content_and_not_its_order():
    assert Manifest(files={"a": "1", "b": "2"}).id == Manifest(files={"b": "2", "a": "1"}).id
    assert Manifest(files={"a": "1"}).id != Manifest(files={"a": "2"}).id != Manifest(programs={"a": "2"}).id
