"""The manual page and the completions, read by the programs that they are for."""

import re
import subprocess

import pytest

COMMANDS = ["run", "chat", "ocr", "batch", "serve", "inspect", "list", "pull", "convert", "bench"]
# zsh completes only in its line editor, so one is driven through a terminal and made to print its matches.
ZSH = r"""
cat >$1/.zshrc <<'END'
fpath=($ZDOTDIR $fpath)
autoload compinit && compinit -D -u
compadd() {
  local -a found
  [[ " $* " == *" -"[OAD]" "* ]] || builtin compadd -O found "$@"
  print -l -- $found >>$ZDOTDIR/matches
  builtin compadd "$@"
}
comppostfuncs=(exit)
END
zmodload zsh/zpty
zpty shell ZDOTDIR=$1 zsh --no-globalrcs -i
zpty -w -n shell "$2"$'\t'
while zpty -r shell >/dev/null; do :; done
cat $1/matches
"""
BASH = """
source $1/_fovea
COMP_WORDS=(${2% *} "${2##* }") COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
_fovea
echo "${COMPREPLY[@]}"
"""
FISH = "source $argv[1]/_fovea; complete --do-complete $argv[2] | cut -f 1"
SHELLS = {
    "bash": ["bash", "-c", BASH, "bash"],
    "zsh": ["zsh", "-f", "-c", ZSH, "zsh"],
    "fish": ["fish", "--no-config", "-c", FISH],
}


@pytest.mark.parametrize("command", COMMANDS)
def test_the_manual_has_every_flag_of_the_help(fovea, command):
    page = fovea("--manual").stdout.replace("\\-", "-")
    general, section = (
        re.search(rf"\.SH {title}\n(.*?)\.SH", page, re.S)[1] for title in ("OPTIONS", f'"fovea {command}"')
    )
    flags = {
        flag
        for line in re.findall(r"^  (-[\w-]+(?:, -[\w-]+)*)", fovea(command, "--help").stdout, re.M)
        for flag in re.findall(r"-[\w-]+", line)
    }
    assert len(flags) > 5
    assert f"  fovea {command}" in section
    assert flags <= set(re.findall(r"-[\w-]+", general + section))


@pytest.mark.slow
def test_groff_reads_the_manual_without_a_warning(fovea):
    command = ["groff", "-man", "-ww", "-Tascii", "-P-cbou"]
    done = subprocess.run(command, input=fovea("--manual").stdout, capture_output=True, text=True)
    assert done.stderr == ""
    assert "--precision exact|fast" in done.stdout


@pytest.mark.parametrize(
    "shell", ["bash", *(pytest.param(name, marks=pytest.mark.slow) for name in ("zsh", "fish"))]
)
@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("fovea c", {"chat", "convert"}),
        ("fovea help c", {"chat", "convert"}),
        ("fovea ocr --render-", {"--render-memory", "--render-timeout"}),
        ("fovea run -p Hi --precision ", {"exact", "fast"}),
        ("fovea chat -ctk ", {"f16", "q8_0"}),
        ("fovea serve --no-cache", {"--no-cache-prompt"}),
    ],
)
def test_a_shell_completes(fovea, shell, line, words, tmp_path):
    (tmp_path / "_fovea").write_text(fovea(f"--completion-{shell}").stdout)
    done = subprocess.run([*SHELLS[shell], tmp_path, line], capture_output=True, text=True, timeout=60)
    assert set(done.stdout.split()) == words, done.stderr
