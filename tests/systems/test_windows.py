"""What Windows does differently, as far as another system can imitate it."""

import errno
import io
import os
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import prereg
import pytest
from prereg.checkout.collecting.run_folder import remove
from prereg.checkout.uncommitted import pathspecs
from prereg.cli import start
from prereg.git import disk, programs
from prereg.keystore import private_folders
from tests.support import runs
from tests.support.studies import RAW, draft_files

WINDOWS = SimpleNamespace(platform="win32")


def program(file, text=""):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"#!/bin/sh\n{text}\n")
    file.chmod(0o755)
    return str(file)


@pytest.fixture
def without_links(monkeypatch):
    def refuse(*args, **options):
        raise OSError(errno.EPERM, "A required privilege is not held by the client")

    monkeypatch.setattr(Path, "symlink_to", refuse)


@pytest.mark.slow
@pytest.mark.parametrize("entry", ["", "."])
def test_verify_runs_no_program_of_the_audited_repository(study_at, tmp_path, entry):
    repo = study_at("sealed")
    for name in ("git", "ssh-keygen"):
        program(repo.path / name, f"echo ran > {tmp_path}/ran")
    answer = repo.json("verify", env={"PATH": entry + os.pathsep + os.environ["PATH"]})
    assert answer["verdict"] == "verified"
    assert not (tmp_path / "ran").exists()


def test_a_program_has_a_suffix_and_is_not_in_the_current_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(programs, "sys", WINDOWS)
    monkeypatch.chdir(tmp_path)
    program(tmp_path / "git.exe")
    program(tmp_path / "bin/git")
    env = {"PATH": os.pathsep.join([".", str(tmp_path / "bin")])}
    assert programs.find_program("git", env=env) is None
    installed = program(tmp_path / "bin/git.exe")
    assert programs.find_program("git", env=env) == installed


def test_python3_is_the_environments_python_and_not_the_stores_alias(tmp_path, monkeypatch):
    monkeypatch.setattr(programs, "sys", WINDOWS)
    python = program(tmp_path / "Scripts/python.exe")
    program(tmp_path / "WindowsApps/python3.exe")
    env = {"PATH": os.pathsep.join([str(tmp_path / "Scripts"), str(tmp_path / "WindowsApps")])}
    assert programs.command_program("python3", tmp_path, env) == python


def test_the_users_own_command_may_lie_in_a_relative_entry_of_path(tmp_path):
    tool = program(tmp_path / "tools/knit")
    assert programs.command_program("knit", tmp_path, {"PATH": "tools"}) == tool
    assert programs.command_program("./knit", tmp_path / "tools", {"PATH": "/none"}) == tool


def test_the_key_folder_is_granted_to_the_user_by_name(tmp_path, monkeypatch):
    monkeypatch.setattr(private_folders, "sys", WINDOWS)
    program(tmp_path / "bin/icacls", f'printf "%s\\n" "$@" >> {tmp_path}/calls')
    for name, value in {"PATH": str(tmp_path / "bin"), "USERDOMAIN": "LAB", "USERNAME": "me"}.items():
        monkeypatch.setenv(name, value)
    folder = tmp_path / "keys"
    private_folders.make_private_folder(folder)
    private_folders.make_private_folder(folder)
    calls = (tmp_path / "calls").read_text().splitlines()
    assert calls == [str(folder), "/inheritance:r", "/grant:r", "LAB\\me:(OI)(CI)F"]
    assert folder.stat().st_mode == (tmp_path / "bin").stat().st_mode


def test_a_write_waits_for_a_program_that_has_the_file_open(tmp_path, monkeypatch):
    monkeypatch.setattr(disk, "sys", WINDOWS)
    replace = Path.replace
    refusals = [PermissionError(), PermissionError()]

    def once_closed(source, target):
        if refusals:
            raise refusals.pop()
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", once_closed)
    disk.write_durably(tmp_path / "out/file", b"new")
    assert [file.read_bytes() for file in (tmp_path / "out").iterdir()] == [b"new"]


def test_thousands_of_listed_files_fit_a_command_line():
    paths = [f"stimuli/picture-{number}.png" for number in range(3000)]
    assert pathspecs([], paths) == [":(top,icase)stimuli/picture-*"]
    assert len(pathspecs([], paths[:100])) == 100


@pytest.mark.parametrize("name", ["aux", "CON.v2", "com1"])
def test_init_refuses_the_name_of_a_device(repo, name):
    with pytest.raises(prereg.UsageError, match="device"):
        prereg.init(name, path=repo.path)


def test_a_pipe_gets_utf8_and_line_feeds(monkeypatch):
    pipe = io.TextIOWrapper(io.BytesIO(), encoding="cp1252", newline="\r\n", write_through=True)
    monkeypatch.setattr(start, "sys", SimpleNamespace(stdout=pipe, stderr=None))
    start._write_as_git_does()
    pipe.write("Łódź\n")
    assert pipe.buffer.getvalue() == "Łódź\n".encode()


def test_a_junction_is_a_link(tmp_path):
    folder = tmp_path.stat()
    assert not disk.is_link(folder)
    assert disk.is_link(SimpleNamespace(st_mode=folder.st_mode, st_reparse_tag=0xA0000003))


def test_a_runs_folder_goes_with_its_read_only_files_and_without_what_it_links_to(tmp_path, monkeypatch):
    unlink = Path.unlink

    def only_if_writable(file, **options):
        if not file.lstat().st_mode & 0o200:
            raise PermissionError
        unlink(file, **options)

    monkeypatch.setattr(Path, "unlink", only_if_writable)
    package = Path(program(tmp_path / "library/package"))
    Path(program(tmp_path / "copy/objects/one")).chmod(0o444)
    (tmp_path / "copy/library").symlink_to(package.parent)
    remove(tmp_path / "copy")
    assert not (tmp_path / "copy").exists()
    assert package.exists()


@pytest.mark.slow
def test_external_outcomes_and_installed_packages_need_no_links(repo, without_links, monkeypatch):
    files = draft_files()
    study_file = 'external = ["results/"]\n' + files["s1.prereg.toml"]
    files["s1.prereg.toml"] = 'environment = ["node_modules/"]\n' + study_file.replace(
        '"python3"', f'"{sys.base_prefix}/bin/python3"'
    )
    files["analysis/run.py"] += 'assert open("node_modules/tool/index.js").read() == "tool"\n'
    repo.write(files | {".gitignore": "results/\nnode_modules/\n", "node_modules/tool/index.js": "tool"})
    # With the usual PATH, the tests' own environment would be copied.
    git_folder = Path(shutil.which("git")).resolve().parent
    monkeypatch.setenv("PATH", f"{git_folder}{os.pathsep}{os.defpath}")
    study = prereg.Study(path=repo.path)
    study.freeze()
    repo.write({"results/data.csv": RAW})
    study.record()
    study.analyze()
    assert repo.read("report/final/effect.txt") == "100.0000\n"
    assert (repo.read("results/data.csv"), repo.read("node_modules/tool/index.js")) == (RAW, "tool")


@pytest.mark.slow
def test_runs_append_to_a_table_that_git_checks_out_with_crlf(repo):
    repo.git("config", "--global", "core.autocrlf", "true")
    runs.frozen(repo)
    for row in ("1,5", "2,6", "3,7"):
        runs.run(repo, f"row:{runs.ALL}:{row}")
    assert (repo.path / runs.ALL).read_bytes() == b"id,score\r\n1,5\r\n2,6\r\n3,7\r\n"
    assert runs.found(repo) == []
    repo.git("config", "--global", "core.autocrlf", "false")
    assert runs.found(repo) == []
