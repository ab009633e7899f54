"""Completion, asked of real shells, and `--version`."""

import os
import pty
import re
import shlex
import shutil
import subprocess

import pytest

from needs import lacking
from support import run
from tools.locations import ROOT


def in_bash(script, line):
    words = shlex.join(re.findall(r"[^ =]+|=|(?<= )$", line))
    ask = f"COMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); _varlake"
    program = f'source {script}; {ask}; printf "%s\\n" "${{COMPREPLY[@]}}"'
    return subprocess.check_output(["bash", "--norc", "-c", program], text=True).splitlines()


def in_fish(script, line):
    program = f"source {script}; complete -C {shlex.quote(line)}"
    offered = subprocess.check_output(["fish", "--no-config", "-c", program], text=True)
    return [offer.split("\t")[0] for offer in offered.splitlines()]


# Zsh completes only in its line editor, so the line is typed, and what it would offer is printed.
ZSHRC = """
autoload -U compinit && compinit -u -D
source {script}
compadd() {{
  local -a offers
  (( ${{@[(I)-[OAD]]}} )) || builtin compadd -O offers "$@"
  print -rl -- $offers >>{offers}
  builtin compadd "$@"
}}
complete-and-leave() {{ zle complete-word; exit }}
zle -N complete-and-leave && bindkey '^I' complete-and-leave
"""


def in_zsh(script, line):
    offers = script.with_name("offers")
    offers.write_text("")
    script.with_name(".zshrc").write_text(ZSHRC.format(script=script, offers=offers))
    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"{line}\t".encode())
    environment = {**os.environ, "ZDOTDIR": str(script.parent), "TERM": "dumb"}
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    subprocess.run(
        ["zsh", "-i", "-d"], env=environment, start_new_session=True, timeout=60, **streams
    )
    os.close(terminal)
    os.close(keyboard)
    return offers.read_text().splitlines()


@pytest.fixture(params=[in_bash, in_fish, in_zsh], ids=["bash", "fish", "zsh"])
def complete(request, tmp_path, monkeypatch):
    shell = request.param.__name__.removeprefix("in_")
    if shutil.which(shell) is None:
        lacking(f"{shell} is not installed")
    script = tmp_path / "script"
    script.write_bytes(run("completion", shell).stdout)
    (tmp_path / "day one.jsonl").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    return lambda line: {offer.replace("\\", "") for offer in request.param(script, line) if offer}


def commands():
    listing = run("--help").stdout.decode().split("SUBCOMMANDS:")[1].split("EXAMPLES:")[0]
    return set(re.findall(r"^  (\w+)", listing, re.MULTILINE))


def test_commands_and_flags_are_those_of_the_help(complete):
    assert {"write", "paths", "verify"} <= commands() <= complete("varlake ")
    for command in "write", "scan", "verify":
        flags = re.findall(
            r"^ +(?:-h, +)?(--[\w-]+)(?= {2}| [A-Z]| \w+\||$)",
            run(command, "--help").stdout.decode(),
            re.MULTILINE,
        )
        assert complete(f"varlake {command} --") == set(flags)


def test_values(complete):
    assert complete("varlake write t x --type ") == {"mor", "cow"}
    assert complete("varlake write t x --shredding ") == {"auto", "off"}
    assert complete("varlake completion ") >= {"bash", "zsh", "fish"}
    assert complete("varlake scan t --limit ") == set()
    assert complete("varlake write t da") == {"day one.jsonl"}
    assert complete("varlake verify t --against x da") == {"day one.jsonl"}


def test_an_unknown_shell_is_wrong_usage():
    assert "bash|zsh|fish" in run("completion", "csh", status=2).stderr


def test_the_version_is_the_projects():
    [version] = re.findall(
        r"project\(Varlake VERSION ([\d.]+)", (ROOT / "CMakeLists.txt").read_text()
    )
    for arguments in ["--version"], ["write", "--version"]:
        assert run(*arguments).stdout.decode() == f"varlake {version}\n"
