"""`work`: how an agent takes a run's conversations from the queue. It starts for every move, so it loads little."""

import json
import sys
import time
from argparse import Namespace
from pathlib import Path
from typing import Any

from wikibench_lib.cli import options
from wikibench_lib.cli.outcome import Outcome
from wikibench_lib.models.coding_agents.board import TaskGone, Worker, has_board, work_command
from wikibench_lib.util.errors import InputError

MAX_MOVE_BYTES = 2**22
PART_CHARS = 24_000  # an agent's shell cuts longer output, and a judge would rule on evidence that it never saw
STEPS = "areas, explore, rubric, check, presence, grounding, cause"


def add(commands: options.Commands) -> None:
    work = options.command(commands, "work", "serve the conversations of a run that has --model queue/NAME")
    work.add_argument("run", metavar="RUN", type=lambda text: Path(text).expanduser().absolute())
    actions = work.add_subparsers(dest="action", required=True, metavar="ACTION")

    take = options.command(actions, "next", "take a task, and print it with how to do it", _next)
    take.add_argument("--role", choices=["questions", "writer", "reader", "judge"])
    take.add_argument("--condition", choices=["wiki", "source", "both", "closed_book"], help="of a reader's task")
    take.add_argument("--step", default="", metavar="A,B", help=f"only these steps, such as {STEPS}")
    take.add_argument("--wait", type=float, default=0, metavar="SECONDS", help="how long to wait for a task (0)")
    options.add_json(take)

    call = options.command(actions, "call", "use one of a task's tools", _call)
    call.add_argument("task", metavar="ID")
    call.add_argument("tool", metavar="TOOL")
    call.add_argument("arguments", nargs="?", default="{}", metavar="JSON", help="an object, or - for standard input")
    options.add_json(call)

    more = options.command(actions, "more", "print the next part of a long task or result", _more)
    more.add_argument("task", metavar="ID")

    reply = options.command(actions, "reply", "end a task with the text or JSON on standard input", _reply)
    reply.add_argument("task", metavar="ID")
    options.add_json(reply)


def _next(args: Namespace) -> Outcome:
    steps = [step.strip() for step in args.step.split(",") if step.strip()]
    deadline = time.monotonic() + args.wait
    while True:
        worker = Worker(args.run) if has_board(args.run) else None
        if worker and (task := worker.take(args.role, args.condition, steps)):
            return Outcome(_first_part(_briefing(task, work_command(args.run)), worker, task["task"], args), task)
        if _has_ended(args.run, worker):
            return Outcome("Nothing waits, and the run has ended.", {"task": None, "finished": True})
        if time.monotonic() >= deadline:
            text = "Nothing waits now, but the run has not ended. Ask again with --wait 60."
            return Outcome(text, {"task": None, "finished": False})
        time.sleep(0.5)


def _has_ended(run: Path, worker: Worker | None) -> bool:
    if worker and worker.live_posters():
        return False
    try:
        return json.loads((run / "manifest.json").read_bytes())["status"] != "running"
    except (OSError, ValueError, KeyError, TypeError):
        return worker is not None  # `check-judge` and `check` keep no manifest


def _briefing(task: dict[str, Any], command: str) -> str:
    parts = [
        f"Task {task['task']}, in the role of {task['role']}. Do it yourself, from this text and the commands at its "
        "end. Open no file and use no other source, or the measurement is spoilt.",
        f"# Instructions\n\n{task['instructions']}",
        f"# Prompt\n\n{task['prompt']}",
    ]
    if task["tools"]:
        tools = "\n".join(
            f"- {tool['name']}: {tool['description']} Arguments: {json.dumps(tool['parameters'].get('properties', {}))}"
            for tool in task["tools"]
        )
        parts.append(
            f'# Tools\n\n{tools}\n\nCall a tool with:\n{command} call {task["task"]} TOOL \'{{"argument": "value"}}\'\n'
            "In place of the JSON, - reads it from standard input. Do not filter or shorten what a call prints."
        )
    ending = "Send your final text on standard input"
    if task["tools"]:
        ending = "If no tool has ended the task, send your final text on standard input"
    if task["schema"]:
        ending = f"Send one JSON object that follows this schema, on standard input:\n{json.dumps(task['schema'])}"
    parts.append(f"# To finish\n\n{ending}\n{command} reply {task['task']} <<'END'\n...\nEND")
    return "\n\n".join(parts)


def _first_part(text: str, worker: Worker, task: str, args: Namespace) -> str:
    """Plain text comes in parts, cut between lines where it can be. JSON is for programs, and comes whole."""
    if args.json:
        return text
    parts = []
    while len(text) > PART_CHARS:
        end = text.rfind("\n", PART_CHARS // 2, PART_CHARS) + 1 or PART_CHARS
        parts.append(f"{text[:end]}\n[There is more. Run this next, by itself: {work_command(args.run)} more {task}]")
        text = text[end:]
    first, *rest = [*parts, text]
    worker.keep_unread(task, rest)
    return first


def _worker(run: Path) -> Worker:
    if not has_board(run):
        raise InputError(f"{run} has no work queue")
    return Worker(run)


def _more(args: Namespace) -> Outcome:
    return Outcome(_worker(args.run).next_unread(args.task) or "There is no more.", {})


def _call(args: Namespace) -> Outcome:
    text = _standard_input() if args.arguments == "-" else args.arguments
    try:
        arguments = json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        return _refused(f"the arguments are not valid JSON ({error})")
    if not isinstance(arguments, dict):
        return _refused("the arguments must be a JSON object")
    return _move(args, args.tool, text)


def _reply(args: Namespace) -> Outcome:
    return _move(args, None, _standard_input())


def _standard_input() -> str:
    from wikibench_lib.util.files import decode

    data = sys.stdin.buffer.read(MAX_MOVE_BYTES + 1)
    if len(data) > MAX_MOVE_BYTES:
        raise InputError(f"the input is larger than the limit of {MAX_MOVE_BYTES // 2**20} MB")
    return decode(data) or ""


def _move(args: Namespace, tool: str | None, text: str) -> Outcome:
    worker = _worker(args.run)
    if worker.count_unread(args.task):
        return _refused(f"you have not read all that you were sent. Run: {work_command(args.run)} more {args.task}")
    try:
        response = worker.move(args.task, tool, text.encode("utf-8", "replace").decode())
    except TaskGone:
        return _refused(
            f"task {args.task} is not yours: it is done or was taken back, or its run stopped. Take the next"
        )
    if response["done"]:
        return Outcome(f"{response['result']} The task is done. For another: {work_command(args.run)} next", response)
    return Outcome(_first_part(response["result"], worker, args.task, args), response, 2 if "error" in response else 0)


def _refused(reason: str) -> Outcome:
    text = f"Refused, as {reason}."
    return Outcome(text, {"result": text, "done": False, "error": reason}, 2)
