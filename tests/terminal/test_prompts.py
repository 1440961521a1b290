import sys

import pytest

from support.running import one_step


def conversation(project, cmd, *answers, **keys):
    respond = [{"match": match, "send": send} for match, send in answers]
    step = one_step(project, {"cmd": cmd, "respond": respond, "timeout": "60s"} | keys)
    assert step["status"] == "done", step
    return step["output"]


def test_prompts_are_answered_in_the_order_in_which_they_come(project):
    cmd = 'read -p "Name? " a; read -p "Town? " b </dev/tty; echo "$a of $b"'
    output = conversation(project, cmd, ("Town", "上海"), ("Never", "x"), (r"Name\? $", "Ada"))
    assert output == "Name? Ada\nTown? 上海\nAda of 上海\n"


def test_answers_to_one_prompt_take_turns_and_the_last_repeats(project):
    cmd = 'for n in 1 2 3; do read -p "> " a; all+=$a; done; echo $all'
    assert conversation(project, cmd, ("> ", "a"), ("> ", "b")).endswith("\nabb\n")


def test_the_echo_of_an_answer_is_no_prompt(project):
    cmd = 'read -p "name: " a; sleep 0.2; read -p "town: " b; echo "[$b]"'
    assert conversation(project, cmd, ("name", "no name"), ("town", "here")).endswith("[here]\n")


def test_a_prompt_in_pieces_and_colours(project):
    cmd = r"printf 'Go \033[1m'; sleep 0.05; printf 'on\033[0m? '; read a; echo [$a]"
    assert conversation(project, cmd, (r"Go on\?", "")).endswith("[]\n")


def test_a_password_is_not_echoed(project):
    cmd = f"{sys.executable} -Sc 'import getpass; print(len(getpass.getpass()))'"
    assert conversation(project, cmd, ("Password:", "sesame")) == "Password: \n6\n"


def test_a_line_editor_is_told_where_the_cursor_is(project):
    cmd = r"stty -echo -icanon; printf '\033[6n'; read -d R at; echo ${at#*[}"
    assert conversation(project, cmd, ("never", "x")) == "1;1\n"


@pytest.mark.parametrize("match", ["", "x*", "^"])
def test_a_prompt_that_matches_nothing_at_all_does_not_hang(project, match):
    assert conversation(project, 'read -p "? " a; echo "[$a]"', (match, "y")).count("[y]") == 1


def test_each_attempt_is_answered_afresh(project):
    cmd = 'read -p "> " a; echo $a >>seen; test $(wc -l <seen) = 2'
    conversation(project, cmd, ("> ", "a"), ("> ", "b"), retries=1)
    assert project.read("seen") == "a\na\n"
