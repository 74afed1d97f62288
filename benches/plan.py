"""Four independent tasks of a plan against one, when the model, a command or both take the time."""

from statistics import median
from time import sleep

from harness import Reply, Request, model, print_table, scratch

ROUNDS = 5
WORKLOADS = {  # seconds for each worker reply, and for the worker's command
    "model waits 0.3 s a reply": (0.3, 0.0),
    "command takes 1 s": (0.0, 1.0),
    "both": (0.3, 1.0),
}


def seconds_for(tasks: int, thinking: float, command: float) -> float:
    """The planner answers at once, so that its time doesn't flatter the ratio."""

    def answer(request: Request) -> Reply:
        body = request.json()
        if any(tool["function"]["name"] == "submit_plan" for tool in body["tools"]):
            plan = [{"id": f"t{n}", "description": f"part{n}", "dependencies": []} for n in range(tasks)]
            return [("submit_plan", {"summary": "Independent parts", "tasks": plan})]
        sleep(thinking)
        name = next(m["content"] for m in body["messages"] if "Your task is" in (m["content"] or "")).split()[-1]
        steps: list[Reply] = [
            [("write_file", {"path": f"{name}.txt", "content": name})],
            [("execute_command", {"command": f"sleep {command} && cp {name}.txt {name}.out"})],
            "done",
        ]
        return steps[sum(message["role"] == "assistant" for message in body["messages"])]

    with model(answer) as url, scratch() as place:
        seconds, _ = place.run(["--mode", "plan", "--approval", "auto", "-p", "build the parts"], url)
        if len(list(place.work.glob("*.out"))) != tasks:
            raise SystemExit("A task did not do its work.")
        return seconds


def main() -> None:
    rows = []
    for name, (thinking, command) in WORKLOADS.items():
        pairs = [[seconds_for(tasks, thinking, command) for tasks in (1, 4)] for _ in range(ROUNDS)]
        one, four = (median(column) for column in zip(*pairs, strict=True))
        rows.append([name, one, four, four / one])
    print_table(["Workload", "One task, s", "Four tasks, s", "Ratio (goal: 1.3 at most)"], rows)


if __name__ == "__main__":
    main()
