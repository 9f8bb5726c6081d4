import io
import json
import shlex
import subprocess
import sys

import pytest

import dirderive as dd
from dirderive.cli import main


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: (main(arguments), *capsys.readouterr())


@pytest.mark.parametrize(
    ("arguments", "status", "output"),
    [
        (["list"], 0, "crp                  The Chinese restaurant process (Hoppe's urn)"),
        (["show", "crp"], 0, "derive conditional of s as c -> oo"),
        (["derive", "crp"], 0, r"\frac{n_{i} + \alpha/c}{n - 1 + \alpha}"),
        (["derive", "lda", "--for", "phi", "--of", "posterior", "--format", "text"], 0, "Posterior mean"),
        (["simplify", "-x*gamma(x)", "--format", "text"], 0, "−Γ(x + 1)"),
        (["limit", "exp(x)", "x", "--to", "-oo", "--format", "text"], 0, "→ 0"),
        (["expect", "pi[1]", "--under", "Dirichlet(a, K)", "--format", "text"], 0, "1/K"),
        (["verify", "gamma(x + 1)", "x*gamma(x)"], 0, "proved"),
        (["verify", "gamma(x + 1)", "gamma(x)", "--assume", "x > 0", "--format", "json"], 1, '"x": "2"'),
        (["verify", "log(-x)", "1", "--assume", "x > 0"], 3, "unknown"),
        (["seating", "2**K"], 1, "refuted"),
        (["derive", "crq"], 2, "did you mean 'crp'"),
        (["derive", "missing.model"], 2, "cannot read missing.model"),
        (["derive", "crp", "--limit", "q"], 2, "'q' is not a size"),
        (["derive", "crp", "-o", "no/such/folder.tex"], 2, "cannot write"),
        (["derive", "crp", "-o", "page.docx"], 2, "cannot tell the format"),
        (["limit", "sin(x)", "x"], 3, "may not exist"),
    ],
)
def test_commands(run, arguments, status, output):
    found, out, err = run(*arguments)
    assert found == status and output in out + err


def test_a_file_goes_through_the_same_code_as_a_built_in(run, tmp_path):
    (tmp_path / "mine.model").write_text(run("show", "crp")[1])
    assert run("derive", "mine.model") == run("derive", "crp")


def test_a_failure_leaves_the_output_file_alone(run, tmp_path):
    (tmp_path / "bad.model").write_text("pi ~ Dirichlet(a, K)\nz ~ Categorical(pj)")
    assert run("derive", "crp", "-o", "page.tex")[0] == 0
    before = (tmp_path / "page.tex").read_text()
    status, _, err = run("derive", "bad.model", "-o", "page.tex")
    assert status == 2 and "bad.model, line 2, column 17" in err and err.endswith(" " * 18 + "^\n")
    assert (tmp_path / "page.tex").read_text() == before and r"\documentclass" in before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bad.model", "page.tex"]


def test_check(run, tmp_path, monkeypatch):
    for name, display in {
        "right": "2x = x + x",
        "wrong": r"\Gamma(x+1) = \Gamma(x)",
        "open": r"\Gamma(x) = \Gamma(y)",
    }.items():
        (tmp_path / f"{name}.md").write_text(f"$${display}$$")
    (tmp_path / "binary.md").write_bytes(b"\xff\xfe\x00")
    (tmp_path / "broken.ipynb").write_text("{")
    assert [run("check", *names.split())[0] for names in ("right.md", "wrong.md", "open.md", "open.md --strict")] == [
        0,
        1,
        0,
        3,
    ]
    status, out, err = run("check", "binary.md", "broken.ipynb", "gone.md", "wrong.md", "--format", "json")
    assert status == 2 and err.count("dirderive:") == 3
    assert [(s["file"], s["line"], s["status"]) for s in json.loads(out)["steps"]] == [("wrong.md", 1, "refuted")]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"$$2x = x + x$$")))
    assert "1 hold" in run("check")[1]


def test_help_and_derive_load_no_sympy():
    script = "import sys; from dirderive.cli import main; main(['derive', 'crp']); sys.exit('sympy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


def shell(command, folder):
    line = command.replace("dirderive", f"{shlex.quote(sys.executable)} -m dirderive")
    return subprocess.run(["bash", "-c", line], cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize("output", ["m.txt", "./m.txt", "link.txt"])
def test_the_model_is_never_overwritten(run, tmp_path, output):
    (tmp_path / "m.txt").write_text(model := run("show", "crp")[1])
    (tmp_path / "link.txt").symlink_to("m.txt")
    status, _, err = run("derive", "m.txt", "-o", output)
    assert status == 2 and "overwrite" in err and (tmp_path / "m.txt").read_text() == model


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o755])
def test_an_output_file_keeps_its_mode(run, tmp_path, mode):
    (tmp_path / "page.md").touch()
    (tmp_path / "page.md").chmod(mode)
    assert run("simplify", "x*gamma(x)", "-o", "page.md")[0] == 0
    assert (tmp_path / "page.md").stat().st_mode & 0o777 == mode and "Gamma" in (tmp_path / "page.md").read_text()


def test_a_file_name_may_start_with_a_minus(run, tmp_path):
    assert run("simplify", "-x", "-o", "-x.md")[0] == run("derive", "crp", "--output", "-y.tex")[0] == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["-x.md", "-y.tex"]
    assert run("check", "-x.md")[0] == 0


@pytest.mark.parametrize(
    ("command", "status"),
    [("verify 1 2", 1), ("verify 1 1", 0), ("check <<< '$$(n + 1)! = n!$$'", 1), ("verify 'log(-1-x**2)' 1", 3)],
)
def test_a_closed_pipe_keeps_the_status(tmp_path, command, status):
    done = shell(f"dirderive {command} | true; exit ${{PIPESTATUS[0]}}", tmp_path)
    assert (done.returncode, done.stderr) == (status, "")


@pytest.mark.parametrize(
    "command",
    [
        "ln -s loop.md loop.md; dirderive simplify x -o loop.md",
        "mkdir folder.md; dirderive simplify x -o folder.md",
        "dirderive check <&-",
        "dirderive check 0> unreadable",
        "dirderive list >&-",
        "touch file; dirderive verify 1 2 1< file",
    ],
)
def test_a_stream_that_fails_gives_a_message(tmp_path, command):
    done = shell(command, tmp_path)
    assert done.returncode == 2 and done.stderr.startswith("dirderive: cannot") and "Traceback" not in done.stderr


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-32", "utf-8-sig", "cp932"])
def test_a_model_in_another_encoding(run, tmp_path, encoding):
    text = "# 中華料理店過程のもとになる有限混合モデル\r\n" + run("show", "crp")[1].replace("alpha", "α")
    (tmp_path / "plain.model").write_text(text, encoding="utf-8")
    (tmp_path / "other.model").write_text(text, encoding=encoding)
    assert run("derive", "other.model") == run("derive", "plain.model")


@pytest.mark.parametrize("name", ["RUNNER~1/m.model", "my notes/m~", "~/m.model"])
def test_a_path_with_a_tilde(run, tmp_path, monkeypatch, name):
    monkeypatch.setenv("HOME", str(tmp_path))
    path = tmp_path / name.removeprefix("~/")
    path.parent.mkdir(exist_ok=True)
    path.write_text(run("show", "crp")[1])
    assert dd.derive(name).result == dd.derive("crp").result and run("derive", name) == run("derive", "crp")
