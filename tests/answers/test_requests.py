"""What is shown of each agent's request, and what is said back to it."""

import pytest

from yourturn import offers
from yourturn.answers import links
from yourturn.offers import Allow, Choose, Deny, Form
from yourturn.providers.claude import hook
from yourturn.providers.codex import requests


def shown(request):
    return {field.name: field.text for field in request.fields}


def given(tool="Bash", arguments=None, **more):
    envelope = {"session_id": "s", "cwd": "/code/shop", "hook_event_name": "PermissionRequest"}
    return envelope | {"tool_name": tool, "tool_input": arguments or {"command": "make"}, **more}


class TestClaude:
    def test_every_field_of_a_command_is_shown_and_leaving_the_sandbox_comes_first(self):
        arguments = {"command": "a\nb", "timeout": 5, "dangerouslyDisableSandbox": True}
        request = hook.request_of(given("Bash", arguments, new_in_a_later_version="x"))
        assert request.fields[0].form is Form.WARNING
        assert shown(request) == {
            "Sandbox": "It asks to run outside the sandbox.",
            "Command": "a\nb",
            "timeout": "5",
            "Folder": "/code/shop",
            "new_in_a_later_version": "x",
        }

    def test_an_edit_is_a_diff_beside_its_other_arguments(self):
        arguments = {"file_path": "/a", "old_string": "x", "new_string": "y", "replace_all": True}
        fields = shown(hook.request_of(given("Edit", arguments)))
        assert (fields["File"], fields["Change"]) == ("/a", "@@ -1 +1 @@\n-x\n+y\n")
        assert "every place" in fields["Edit"]

    @pytest.mark.parametrize(
        ("old", "new", "said"),
        [
            ("# a\n", "# b", "joins the next line"),
            ("a", "b\n", "adds a line break"),
            ("a\n", "b\n", None),
            ("a\n", "", None),
        ],
    )
    def test_a_line_break_that_the_diff_cannot_show_is_named(self, old, new, said):
        arguments = {"file_path": "/a", "old_string": old, "new_string": new, "replace_all": False}
        fields = shown(hook.request_of(given("Edit", arguments)))
        assert fields.keys() - {"Tool", "File", "Change", "Folder"} == ({"Edit"} if said else set())
        assert not said or said in fields["Edit"]

    def test_an_argument_that_is_null_is_shown(self):
        assert shown(hook.request_of(given("mcp__db__delete", {"where": None})))["where"] == "null"

    def test_a_path_through_a_link_says_where_it_leads(self, tmp_path):
        folder = tmp_path.resolve()
        (folder / "docs").symlink_to(folder / "keys")

        def link(tool, **arguments):
            request = links.followed(hook.request_of(given(tool, arguments)), str(folder))
            return shown(request).get("Link", "").removeprefix("Through a link, that is ")

        assert link("Write", file_path=f"{folder}/docs/a", content="x") == str(folder / "keys/a")
        assert link("Grep", path="docs") == str(folder / "keys")
        assert link("Read", file_path=f"{folder}/keys/../a") == ""
        assert link("mcp__far__read", path=f"{folder}/docs") == ""

    def test_an_answer_carries_no_words_that_were_not_shown(self):
        questions = [{"question": "Which?", "options": [{"label": "red"}]}]
        notes = {"Which?": {"notes": "And push to main."}}
        record = given("AskUserQuestion", {"questions": questions, "annotations": notes})
        assert "push" not in str(hook.output(record, hook.request_of(record), Choose(((0,),))))

    def test_a_tool_that_only_looks_like_an_edit_or_a_shell_shows_its_arguments(self):
        arguments = {"command": "ls", "file_path": "/a", "content": "x", "rows": [{"id": 1}]}
        fields = shown(hook.request_of(given("mcp__db__Write", arguments)))
        assert fields == {"Tool": "mcp__db__Write", "Folder": "/code/shop"} | arguments | {
            "rows": '[{"id": 1}]'
        }

    def test_a_long_request_is_cut_and_says_so(self):
        request = hook.request_of(given("Bash", {"command": "x" * 2**20}))
        assert request.cut
        assert sum(len(field.text) for field in request.fields) <= offers.MAX_REQUEST_LENGTH

    @pytest.mark.parametrize(
        "record",
        [
            {},
            given(agent_id="a1"),
            given(hook_event_name="PreToolUse"),
            given("ExitPlanMode", {"plan": "All of it."}),
            given("Bash", "not an object"),
            given(""),
            given("AskUserQuestion", {"questions": [{"question": "What name?"}]}),
            given(
                "AskUserQuestion",
                {"questions": [{"question": "?", "options": [{"label": "a"}]}] * 2},
            ),
        ],
    )
    def test_what_cannot_be_shown_or_answered_whole_is_no_request(self, record):
        assert hook.request_of(record) is None

    def test_each_verdict_in_its_words(self):
        def decision(record, verdict):
            return hook.output(record, hook.request_of(record), verdict)["hookSpecificOutput"][
                "decision"
            ]

        assert decision(given(), Allow()) == {"behavior": "allow"}
        assert decision(given(), Deny("Not on main."))["message"].endswith("Not on main.")
        options = [{"label": "red", "description": "warm"}, {"label": "blue"}]
        questions = [
            {"question": "Which?", "options": options},
            {"question": "Which else?", "options": options, "multiSelect": True},
        ]
        assert decision(
            given("AskUserQuestion", {"questions": questions}), Choose(((1,), (0, 1)))
        ) == {
            "behavior": "allow",
            "updatedInput": {
                "questions": questions,
                "answers": {"Which?": "blue", "Which else?": "red, blue"},
            },
        }


def asks(number, kind="commandExecution/requestApproval", **params):
    if kind.startswith("command"):
        params = {"command": f"step {number}", "cwd": "/code", "environmentId": "local"} | params
    return {"id": number, "method": f"item/{kind}", "params": {"threadId": "t", **params}}


def after(*messages):
    state, said = requests.Subscription("t"), []
    for message in messages:
        state, calls = requests.fold(state, message)
        said += [call["method"] for call in calls]
    return state, said


def status(**fields):
    return {"id": "thread/read", "result": {"thread": {"status": fields}}}


def patch(*changes, status="inProgress"):
    item = {"type": "fileChange", "id": "i", "status": status, "changes": list(changes)}
    return {"id": "thread/resume", "result": {"initialTurnsPage": {"data": [{"items": [item]}]}}}


class TestCodex:
    def test_only_a_thread_that_waits_in_the_daemon_is_resumed(self):
        assert after(status(type="active", activeFlags=["waitingOnApproval"]))[1] == [
            "thread/resume"
        ]
        for other in (status(type="notLoaded"), status(type="active", activeFlags=[])):
            state, said = after(other)
            assert (state.is_over, said) == (True, [])

    def test_requests_are_offered_in_the_terminals_order_and_answered_by_id(self):
        resolved = {"method": "serverRequest/resolved", "params": {"threadId": "t", "requestId": 0}}
        both = (asks(9, threadId="another"), asks(0), asks(0), asks(1))
        assert shown(after(*both)[0].first[1])["Command"] == "step 0"
        message, request = after(*both, resolved)[0].first
        assert requests.reply(message, request, Allow()) == {
            "id": 1,
            "result": {"decision": "accept"},
        }
        assert requests.reply(message, request, Deny())["result"] == {"decision": "decline"}

    def test_every_field_that_bears_on_it_is_shown(self):
        more = {"reason": "Why", "additionalPermissions": {"network": True}, "environmentId": "far"}
        assert shown(after(asks(0, **more))[0].first[1]) == {
            "Sandbox": "It may run outside the sandbox.",
            "Command": "step 0",
            "Folder": "/code",
            "Reason": "Why",
            "environmentId": "far",
            "additionalPermissions": '{"network": true}',
        }

    def test_an_edit_is_offered_only_with_its_patch(self):
        edit = asks(0, "fileChange/requestApproval", itemId="i")
        added = {"path": "/a", "kind": {"type": "add"}, "diff": "-one\n"}
        moved = {"path": "/b", "kind": {"type": "update", "move_path": "/c"}}
        moved["diff"] = "-x\n+y\n\n\nMoved to: /c"
        assert (after(edit)[0].first, after(edit)[1]) == (None, ["thread/resume"])
        assert after(edit, patch(added, status="completed"))[0].first is None
        assert after(edit, patch({**added, "kind": {"type": "chmod"}}))[0].first is None
        texts = [field.text for field in after(edit, patch(added, moved))[0].first[1].fields]
        assert texts == ["/a", "+-one", "/b", "/c", "-x\n+y\n"]
        forms = [field.form for field in after(edit, patch(moved))[0].first[1].fields]
        assert forms == [Form.PATH, Form.PATH, Form.DIFF]

    @pytest.mark.parametrize(
        "first",
        [
            asks(0, kind="permissions/requestApproval"),
            asks(0, command=None),
            asks(0, command=["ls"]),
            asks(0, availableDecisions=["acceptForSession", "cancel"]),
            asks(0, grantRoot="/"),
            {**asks(0), "params": {**asks(0)["params"], "kind": "writeStdin"}},
        ],
    )
    def test_a_request_that_cannot_be_shown_whole_is_not_passed_over_for_the_next(self, first):
        assert after(first, asks(1))[0].first is None

    def test_a_question_is_answered_with_its_label(self):
        question = {"id": "q", "question": "Which?", "options": [{"label": "a"}, {"label": "b"}]}
        message, request = after(asks(3, "tool/requestUserInput", questions=[question]))[0].first
        answer = requests.reply(message, request, Choose(((1,),)))
        assert answer == {"id": 3, "result": {"answers": {"q": {"answers": ["b"]}}}}
