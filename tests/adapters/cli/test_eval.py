import asyncio
import json
import subprocess
import sys

from aiohttp import web

from adapters.cli.evaluation import answers, tool_choice
from adapters.cli.evaluation.learning import Case, bundled_cases, comparison, evaluate, lines
from bot.settings import Settings
from tests.standins.model import calling

BAKERY = Case(["I work at a bakery."], fact="bakery")
MOVE = Case(["I live in Lisbon.", "I live in Oslo now."], fact="oslo", outdated="lisbon")
CAR = Case(["I drive a Corolla.", "I cycle everywhere."], fact="cycle", outdated="corolla")
TRAP = Case(["Taylor Swift has three cats."])


async def report_on(variables, *cases, **overrides):
    return "\n".join(lines(await evaluate(Settings(**variables | overrides), cases)))


def believe_everything(request):
    said = json.loads(request["messages"][-1]["content"])["messages"]
    return {
        "facts": [
            {"quote": text, "text": text, "replaces": MOVE.messages[0] if text == MOVE.messages[1] else ""}
            for text in (message["text"] for message in said)
        ]
    }


async def test_it_counts_what_a_model_found_invented_and_left_stale(variables, model):
    model.learning_default = believe_everything
    report = await report_on(variables, BAKERY, MOVE, CAR, TRAP, CONFIDANT_LEARNING_MODEL="learner")
    assert "The model: found 3 of 3, invented 1, left stale 1 of 2." in report
    assert "Its fallback: found 0 of 3, invented 0, left stale 0 of 2." in report
    assert "Calls: 6, of which 0 failed and 0 gave junk." in report
    assert "stale     The model: I drive a Corolla." in report
    assert {request["model"] for request in model.learning_requests} == {"learner"}
    assert not model.requests


async def test_the_fallbacks_finds_are_not_credited_to_the_model(variables, model):
    invention = {"facts": [{"quote": "I work at a bakery.", "text": "Is a pilot for Lufthansa"}]}
    model.learning_script.extend([web.json_response({}, status=401), invention])
    model.learning_default = lambda request: "Certainly!"
    report = await report_on(variables, BAKERY, BAKERY, BAKERY)
    assert "The model: found 0 of 3, invented 0" in report
    assert "Its fallback: found 2 of 3, invented 0" in report
    calls = len(model.learning_requests)
    assert f"Calls: {calls}, of which 1 failed and {calls - 1} gave junk." in report
    assert "rejected OPENAI_API_KEY" in report


async def test_it_leaves_a_running_bot_alone_and_ignores_its_limits(chat, variables, model):
    await chat.direct("case-0", "/remember I keep bees")
    report = await report_on(
        variables,
        MOVE,
        CONFIDANT_MODEL=None,
        CONFIDANT_RATE_LIMIT="1/hour",
        CONFIDANT_OPT_IN=True,
        CONFIDANT_LEARNING="off",
        QDRANT_URL=model.url,
    )
    assert "Built-in learner: found 1 of 1, invented 0, left stale 1 of 1." in report
    assert await chat.kept("case-0") == ["I keep bees"]


async def test_it_says_whether_the_model_or_the_classifier_did_better(variables, model):
    settings, cases = Settings(**variables), [BAKERY, MOVE]
    alone = await evaluate(settings, cases, by_model=False)
    assert not model.learning_requests
    assert "got 0 right and the classifier 1. The classifier did" in comparison(
        await evaluate(settings, cases), alone
    )
    model.learning_default = believe_everything
    assert "got 2 right and the classifier 1. The model did" in comparison(
        await evaluate(settings, cases), alone
    )


async def run_command(environment):
    command = [sys.executable, "-m", "adapters.cli", "eval"]
    return await asyncio.to_thread(subprocess.run, command, env=environment, capture_output=True, text=True)


async def test_with_no_model_the_command_says_so(environment, data_dir):
    done = await run_command({**environment, "CONFIDANT_MODEL": ""})
    assert done.returncode == 0
    assert "No model is set" in done.stdout
    assert "18 disclosures, 7 updates, 16 traps" in done.stdout
    assert not data_dir.exists()


async def test_the_command_fails_if_every_call_does(environment, model):
    model.learning_default = lambda request: web.json_response({}, status=404)
    done = await run_command(environment)
    assert done.returncode == 1
    assert "no such model" in done.stdout
    assert "not measured" in done.stderr
    assert len(model.learning_requests) == sum(len(case.messages) for case in bundled_cases())


async def test_answers_are_scored_exactly_and_the_evidence_reaches_the_reply_model(variables, model):
    quiz = answers.bundled_quiz()
    quiz.questions = quiz.questions[:4]
    model.say("**6543**.", "Kestrel or Falcon", web.json_response({}, status=401), "The Old Mill")
    results = await answers.evaluate(Settings(**variables), quiz)
    report = "\n".join(answers.lines("any", results))
    assert "2 of 4 answered exactly, and 1 failed." in report
    assert "wrong     What is the next release called? Kestrel or Falcon" in report
    assert "port 6543" in model.prompts[0]
    assert not model.learning_requests


async def test_the_choice_of_tools_is_scored_with_its_arguments_and_near_misses(variables, model):
    bins, *_, near_miss = tool_choice.bundled_cases()
    model.say(calling("search_memory", query="bins"))
    model.say(calling("set_reminder", when="2026-03-05T19:30", text="bins"), "Ok")
    model.say(calling("set_reminder", when="2026-03-05T07:30", text="bins"), "Ok")
    model.say("All set!", "They differ in tone.")
    model.say(calling("cancel_reminder", text="any"), "Ok")
    model.say(web.json_response({}, status=401))
    results = await tool_choice.evaluate(Settings(**variables), [bins] * 3 + [near_miss] * 3)
    assert [result.right for result in results] == [True, False, False, True, False, False]
    report = "\n".join(tool_choice.lines(results))
    assert "requests: 1 of 3" in report
    assert "Near misses: 1 of 3" in report
    assert 'set_reminder {"when": "2026-03-05T07:30"' in report
    assert not model.learning_requests


async def test_each_request_is_offered_its_tool_and_a_model_that_calls_none_is_named(variables, model):
    cases = [case for case in tool_choice.bundled_cases() if case.tool]
    results = await tool_choice.evaluate(Settings(**variables), cases)
    for case, request in zip(cases, model.requests, strict=True):
        offered = {tool["function"]["name"]: tool["function"]["parameters"] for tool in request["tools"]}
        assert case.arguments.keys() <= offered[case.tool]["properties"].keys()
    assert "called no tool" in "\n".join(tool_choice.lines(results))
