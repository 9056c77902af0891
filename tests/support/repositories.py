"""Real git repositories for tests."""

import os
import subprocess

_IDENTITY = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "protocol.file.allow=always")
# A commit's hash depends on its dates.
_DATES = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "1750000000 +0000")


def git(folder, *arguments, given=None):
    command = ["git", *_IDENTITY, "-C", folder, *arguments]
    done = subprocess.run(command, input=given, capture_output=True, env=os.environ | _DATES)
    assert done.returncode == 0, done.stderr
    return done.stdout.decode().strip()


def repository(folder, versions, subjects=None):
    """A commit on main for each version, which gives the texts of files. Returns the hashes, the oldest first."""
    folder.mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-q", "-b", "main")

    def data(text):
        raw = text if isinstance(text, bytes) else text.encode()
        return b"data %d\n%s\n" % (len(raw), raw)

    stream = b""
    for number, files in enumerate(versions):
        when = 1_700_000_000 + 86_400 * number
        stream += b"commit refs/heads/main\ncommitter Test <test@example.invalid> %d +0000\n" % when
        stream += data((subjects or {}).get(number, f"Change {number}"))
        stream += b"".join(b"M 755 inline %s\n%s" % (name.encode(), data(text)) for name, text in files.items())
    git(folder, "fast-import", "--quiet", given=stream)
    git(folder, "reset", "-q", "--hard")
    hashes = git(folder, "rev-list", "--reverse", "main").split()
    git(folder, "tag", "v1.0", hashes[0])
    return hashes


def commit(folder, files, subject="More"):
    for name, text in files.items():
        (folder / name).write_text(text)
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--allow-empty", "-m", subject)
    return git(folder, "rev-parse", "HEAD")
