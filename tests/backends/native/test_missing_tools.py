"""Without the tools, HVX is unavailable, and the message says how to get them."""

import json

import pytest

from conformance.backends.native import tools


@pytest.fixture
def bare(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    for tool in (tools.HVX.compiler, tools.HVX.linker, tools.HVX.disassembler, tools.HVX.simulator("qemu-hexagon")):
        monkeypatch.delenv(tool.setting, raising=False)


@pytest.mark.usefixtures("bare")
def test_check_and_doctor_say_what_to_install(cli):
    done = cli("check", "blur", "--backend=hvx")
    assert (done.exit_code, "make hvx-tools" in done.stdout) == (3, True)
    found = json.loads(cli("doctor", "--json").stdout)
    assert (found["backends"]["replay"]["works"], found["backends"]["hvx"]["works"]) == (True, False)
    assert "clang-19" in found["tools"]["REFHALIDE_HVX_CC"]["detail"]


@pytest.mark.usefixtures("bare")
def test_tools_are_found_under_a_release_number_or_by_a_setting(tmp_path, monkeypatch):
    for name in ("clang-21", "clang-16", "my cc"):
        (tmp_path / name).touch(0o755)
    assert tools.HVX.compiler.command() == [str(tmp_path / "clang-21")]
    monkeypatch.setenv(tools.HVX.compiler.setting, "'my cc' -v")
    assert tools.HVX.compiler.command() == [str(tmp_path / "my cc"), "-v"]


@pytest.mark.parametrize("option", ["v60", "66", "missing.c", "v66:notes.txt"])
def test_a_bad_option_is_refused(cli, option):
    assert cli("check", "blur", f"--backend=hvx:{option}").exit_code == 2
