"""What counts as a change, whichever way the program was watched."""

import json
import os
import shutil
import sys

import pytest
from support.tools import need_program

from warpsweep.model.job import Watched
from warpsweep.model.manifest import Manifest
from warpsweep.provenance import mounts, recording
from warpsweep.store.identity import expand, identify

SCRIPT = "#!/bin/sh\necho 1\n"
USES = {
    "on PATH": ("bench", {"bin/bench": SCRIPT}, "bin/bench"),
    "after ~": ("~/a.sh", {"home/a.sh": SCRIPT}, "home/a.sh"),
    "in a variable": ('sh "$HOME/b.sh"', {"home/b.sh": SCRIPT}, "home/b.sh"),
    "data": ("cat input.cfg", {"input.cfg": "1"}, "input.cfg"),
    "pattern": ("cat in/*.txt", {"in/a.txt": "1"}, "in/a.txt"),
    "arithmetic": ("echo $(( (1+2)*(3*(4+5)) * $(cat in/*.txt) ))", {"in/a.txt": "1"}, "in/a.txt"),
    "case": ("case 1 in 2) ;; *) cat x;; esac", {"x": "1"}, "x"),
    "after cd": ("cd sub; cat x", {"sub/x": "1"}, "sub/x"),
    "sourced": ("sub/a.sh", {"sub/a.sh": '#!/bin/sh\n. "$(dirname "$0")/b.sh"', "sub/b.sh": ":"}, "sub/b.sh"),
    "import": (
        "python -S src/a.py",
        {"src/a.py": "import os, b as c", "src/b.py": "import d", "src/d.py": ""},
        "src/d.py",
    ),
    "package": ("python -S -m p", {"p/__main__.py": "from . import (\n core,\n)", "p/core.py": ""}, "p/core.py"),
    "inline": ("python -S -c 'from p.q import V'", {"p/q.py": "V = 1"}, "p/q.py"),
    "sys.path": (
        "python -S a.py",
        {"a.py": "import sys; sys.path.append('lib')\nimport b", "lib/b.py": ""},
        "lib/b.py",
    ),
    "opened": ("python -S a.py", {"a.py": "open('conf/a.yaml')", "conf/a.yaml": ""}, "conf/a.yaml"),
    "header": ("gcc -E -Iinc -xc k.cc", {"k.cc": '#include "k.h"', "inc/k.h": ""}, "inc/k.h"),
    "makefile": ("make -s", {"Makefile": "all: k.c\n\t@true\n", "k.c": ""}, "k.c"),
}


@pytest.mark.parametrize(("script", "files", "used"), USES.values(), ids=USES)
def test_only_an_edit_to_a_used_file_is_a_change_until_it_is_undone(project, script, files, used):
    need_program("gcc" if "gcc" in script else "make" if "make" in script else "sh")
    project.write(files | {"unread.py": ""})
    project.record(script)
    project.write(files | {"unread.py": "1"})
    assert project.changes() == []
    project.write({used: files[used] + "\n\n"})
    assert project.changes() == [used]
    assert project.changes(ignore=[used]) == project.changes(ignore=[f"*{used[-1]}"]) == []
    project.write(files)
    assert project.changes() == []


MAKEFILE = "all: %s\n\t@cat $^ /dev/null\nlint:\n\t@echo *.py\n"
UNRELATED = ("README", "src/README", "src/.a.c.swp", "src/a.c~", "src/#a.c#", "src/new.h", "results/x/k.c", "plot.py")
WILDCARDS = {
    "command": ("cat src/*.c", "", "src/b.c", "src/old/b.c"),
    "prefix": ("cat src/a*.c", "", "src/ab.c", "src/b.c"),
    "make": ("make -s", "$(wildcard src/*.c)", "src/b.c", "other/b.c"),
    "first of its kind": ("make -s", "$(wildcard src/*.c src/*.cu)", "src/b.cu", "b.cu"),
    "subfolders": ("cat src/*/*.c", "", "src/new/b.c", "src/new/b.txt"),
}
SEEN_BY_A_LISTENER = {
    "variable": ("make -s D=src", "$(wildcard $(D)/*.c)", "src/b.c", "b.c"),
    "shell variable": ("d=src; cat $d/*.c", "", "src/b.c", "b.c"),
    "filtered": ("make -s", "$(filter-out %/main.c,$(wildcard src/*/*.c))", "src/lib/b.c", "b.c"),
    "find": ("make -s", "$(shell find src -name '*.c')", "src/lib/new/deep/b.c", "other/b.c"),
}


def notices_only(project, script, sources, new, unrelated):
    need_program("make")
    project.write({"Makefile": MAKEFILE % sources} if sources else {})
    project.write(dict.fromkeys(("src/a.c", "src/lib/c.c", "src/lib/main.c", "results/old"), ""))
    project.record(script, is_build=True)
    project.write(dict.fromkeys([*UNRELATED, unrelated], ""))
    assert project.changes() == []
    project.write({new: ""})
    assert project.changes() == [new]
    assert project.changes(ignore=[new]) == []


@pytest.mark.parametrize("case", WILDCARDS.values(), ids=WILDCARDS)
def test_a_new_source_that_a_wildcard_matches_is_a_change(project, case):
    notices_only(project, *case)


@pytest.mark.parametrize("case", SEEN_BY_A_LISTENER.values(), ids=SEEN_BY_A_LISTENER)
def test_a_new_source_that_a_computed_wildcard_matches_is_a_change(listened, case):
    notices_only(listened, *case)


def test_a_new_source_beside_those_that_a_makefile_names_is_no_change(listened):
    need_program("make")
    listened.write({"Makefile": MAKEFILE % "a.c", "a.c": ""})
    listened.record("make -s", is_build=True)
    listened.write({"b.c": ""})
    assert listened.changes() == []


@pytest.mark.parametrize(
    ("script", "files", "is_change"),
    [
        ("cat data/*/*.bin", ["data/a/x.bin", "data/b/x.bin"], True),
        ("for name in $(ls data); do cat data/$name/x.bin; done", ["data/a/x.bin", "data/docs/README"], True),
        ("find data -type f | xargs cat", ["data/x.bin"], True),
        ("cat data/*.bin", ["data/x.bin"], False),
        ("ls data; cat data/a/x.bin", ["data/a/x.bin", "data/b/x.bin"], False),
        ("cat data/*/*.bin; mkdir data/out; echo > data/out/y.bin", ["data/a/x.bin"], False),
    ],
)
def test_a_new_subfolder_is_a_change_if_the_program_would_read_it(listened, script, files, is_change):
    listened.write(dict.fromkeys(files, ""))
    listened.record(f"{script} || true")
    listened.write(dict.fromkeys(("data/README", "data/notes/a.md", "data/.trash/x.bin", "data/new/.x.bin"), ""))
    assert listened.changes() == []
    listened.write({"data/new/x.bin": ""})
    assert listened.changes() == ["data/new/x.bin"] * is_change


def test_a_shared_library_counts_and_the_systems_own_files_are_only_recorded(project):
    need_program("gcc")
    project.write({"v.c": "int v(){return 0;}", "m.c": "int v(); int main(){return v();}"})
    project.shell("gcc -shared -o libv.so v.c; gcc -o m m.c -L. -lv '-Wl,-rpath,$ORIGIN'")
    installed, code, *_ = project.record("./m")
    assert set(code.files) == {"m", "libv.so"}
    assert "libc.so.6" in installed.recorded
    project.shell("echo 'int w;' >> v.c; gcc -shared -o libv.so v.c")
    assert project.changes() == ["libv.so"]


def test_a_new_program_earlier_on_path_is_a_change(project):
    project.record("cat /dev/null")
    project.write({"bin/cat": SCRIPT})
    assert "cat on PATH (now bin/cat)" in project.changes()


def test_a_fresh_checkout_elsewhere_is_no_change(project):
    project.write({"a.py": "import b", "b.py": "", "bin/bench": "#!/bin/sh\npython -S a.py"})
    project.record("bench")
    clone = project.folder.with_name("clone")
    shutil.copytree(project.folder, clone, copy_function=shutil.copy)
    shutil.rmtree(project.folder)
    project.variables["PATH"] = project.variables["PATH"].replace(str(project.folder), str(clone))
    project.folder = clone
    assert project.changes() == []
    project.write({"b.py": "1"})
    assert project.changes() == ["b.py"]


@pytest.mark.parametrize("prefix", ["", "PYTHONPYCACHEPREFIX=$PWD/bytecode "])
def test_a_module_that_is_loaded_from_its_bytecode_counts_by_its_source(listened, prefix):
    listened.write({"b.py": ""})
    listened.shell(script := f"{prefix}python -S -c 'import b'")
    listened.record(script)
    listened.shell("rm -r bytecode" if prefix else "rm -r __pycache__")
    assert listened.changes() == []
    listened.write({"b.py": "1"})
    assert listened.changes() == ["b.py"]


def test_outputs_caches_and_warpsweeps_own_files_are_no_inputs(project, tmp_path):
    others = ("jit/k.so", "home/.cache/x", "home/.triton/k.cubin", ".git/HEAD", "results/old", "config.yaml", "log")
    project.write(dict.fromkeys(others, "1") | {"../temporary": "1"})
    project.variables["TRITON_CACHE_DIR"] = "jit"
    project.record(f"date +%N >> log; date +%N > out; cat out {' '.join(others)} ../temp*")
    project.write(dict.fromkeys([*others, "out", "../temporary"], "2"))
    assert project.changes() == []


def test_a_file_that_another_run_has_written_is_no_input(listened):
    listened.write({"tuned.json": "1"})
    listened.record("cat tuned.json")
    listened.record("echo 2 > new; mv new tuned.json")
    assert listened.changes() == []


@pytest.mark.parametrize(
    "script",
    ["touch k.c; cat k.c", "ln -sfn k.c link; cat link", "ln -s . here; cat here/k.c; rm here", "ln k.c b; cat k.c"],
)
def test_touching_or_linking_a_source_does_not_make_it_an_output(listened, script):
    listened.write({"k.c": "1"})
    os.utime(listened.folder / "k.c", (1, 1))
    listened.record(script)
    listened.write({"k.c": "2"})
    assert listened.changes() == ["k.c"]


def test_a_file_that_was_looked_for_is_a_change_once_it_exists(listened):
    listened.record("cat local.cfg 2>/dev/null || true")
    listened.write({"local.cfg": ""})
    assert listened.changes() == ["local.cfg"]


def test_a_package_goes_by_its_version(project):
    site = f"env/lib/python3.{sys.version_info.minor}/site-packages"
    listing = {f"{site}/fast_lib-1.0.dist-info/RECORD": "fast/__init__.py,,\n", f"{site}/fast/__init__.py": ""}
    project.write(listing | {f"{site}/idle-1.0.dist-info/RECORD": "idle.py,,\n", f"{site}/idle.py": ""})
    project.write({f"{site}/fast_lib-1.0.dist-info/METADATA": "Name: fast-lib\n"})
    project.record(f"PYTHONPATH={site} python -S -c 'import fast'")
    project.write({f"{site}/fast/__init__.py": "# installed again"})
    project.shell(f"cd {site}; mv idle-1.0.dist-info idle-2.0.dist-info")
    assert project.changes() == []
    project.shell(f"cd {site}; mv fast_lib-1.0.dist-info fast_lib-2.0.dist-info; touch -d tomorrow .")
    assert project.changes() == ["package fast-lib (1.0, now 2.0)"]


def test_a_large_file_goes_by_size_and_time(project):
    project.shell("truncate -s 65M big")
    project.record("head -c 0 big")
    assert project.changes() == []
    os.utime(project.folder / "big", (1, 1))
    assert project.changes() == ["big"]


def test_variables_count_if_they_are_known_or_named_and_never_if_secret_or_of_the_session(project):
    project.write({"a.py": "import os; [os.getenv(n) for n in ('TILE', 'HF_TOKEN', 'DB', 'SLURM_JOB_ID', 'TERM')]"})
    secrets = {"HF_TOKEN": "hunter2hunter2", "DB": "postgres://me:hunter2hunter2@db/x"}
    project.variables |= {"TILE": "sixteen", "NCCL_ALGO": "Ring"} | secrets
    manifests = project.record("python -S a.py", overridden={"MKL_NUM_THREADS"})
    stored = json.dumps([manifest.model_dump() for manifest in manifests])
    assert "Ring" in stored
    assert not any(text in stored for text in ("hunter2", "HF_TOKEN", "sixteen"))
    idle = ("SLURM_JOB_ID", "TERM", "CUDA_VISIBLE_DEVICES", "SSH_TTY", "TMPDIR", "UNNAMED", "MKL_NUM_THREADS")
    project.variables |= dict.fromkeys(idle, "1") | {name: value.replace("2", "3") for name, value in secrets.items()}
    assert project.changes() == []
    project.variables |= {"TILE": "32", "OMP_NUM_THREADS": "8", "LOADEDMODULES": "cuda/13"}
    del project.variables["NCCL_ALGO"]
    assert project.changes(ignore=["env.LOADED*"]) == [
        "variable NCCL_ALGO",
        "variable OMP_NUM_THREADS",
        "variable TILE",
    ]


def test_files_in_linked_folders_count_without_changing_the_revision(scanned):
    scanned.write({"data/README": "", "scratch/shards/a.bin": "1"})
    data = str(scanned.folder / "data")
    before = identify(data, by_content=False)
    scanned.shell("ln -s ../scratch/shards data/shards; ln -s .. data/up; ln -s ../../data scratch/shards/back")
    assert identify(data, by_content=False) == before
    assert [path.name for path in expand(data)][:2] == ["README", "a.bin"]
    scanned.record("true", declared=[Watched(path=data, by_content=False, identity=before)])
    assert scanned.changes() == []
    scanned.write({"scratch/shards/a.bin": "12"})
    assert scanned.changes() == ["a linked folder in data"]


def test_what_only_the_node_has_is_recorded_and_never_a_change(listened, monkeypatch):
    listened.write({"local/tool": SCRIPT, "a.sh": "local/tool"})
    (root,) = [mount for mount in mounts.psutil.disk_partitions(all=True) if mount.mountpoint == "/"][-1:]
    table = [root, root._replace(mountpoint=str(listened.folder / "local"), fstype="xfs")]
    with monkeypatch.context() as patch:
        patch.setattr(mounts.psutil, "disk_partitions", lambda **_: table)
        node = mounts.Node(str(listened.folder), "the login node", under_slurm=True)
    installed, *_ = listened.record("sh a.sh", node=node)
    assert str(listened.folder / "local/tool") in installed.recorded
    listened.shell("rm -r local; echo >> a.sh")
    assert listened.changes() == ["a.sh"]


def test_a_file_system_that_the_login_node_lacks_is_not_judged_there(scanned):
    scanned.manifests = [
        Manifest(files={"/gpu-only/lib.so": "1", "a": "1"}, mounts={"/gpu-only": "/export at /gpu-only"})
    ]
    assert scanned.changes() == ["a"]


def test_a_new_revision_of_a_hubs_model_is_a_change_and_clearing_the_cache_is_not(listened):
    model = "home/.cache/huggingface/hub/models--a--b"
    listened.write({f"{model}/refs/main": "1", f"{model}/snapshots/1/config.json": ""})
    listened.record(f"cd {model}; cat snapshots/$(cat refs/main)/*")
    listened.write({f"{model}/refs/main": "2"})
    assert listened.changes() == [f"{model}/refs/main"]
    listened.shell("rm -r home/.cache")
    assert listened.changes() == []


def test_many_data_files_do_not_crowd_out_the_settings(listened, monkeypatch):
    monkeypatch.setattr(recording, "MOST_DATA_FILES", 2)
    listened.write(dict.fromkeys(("data/1/a.jpg", "data/2/a.jpg", "data/3/a.jpg", "settings.json"), ""))
    listened.record("cat data/*/* settings.json")
    listened.write({"settings.json": "1"})
    assert listened.changes() == ["settings.json"]


def test_too_many_data_files_and_odd_names_are_said_to_be_unwatched(listened, monkeypatch):
    monkeypatch.setattr(recording, "MOST_DATA_FILES", 2)
    listened.shell("touch a b c $'\\xff'")
    installed, _, data = listened.record("cat *")
    assert list(data.files) == ["a", "b"]
    assert [sentence[:12] for sentence in installed.unwatched] == ["A file is no", "Only 2 of th"]
