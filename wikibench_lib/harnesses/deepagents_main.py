"""The untuned baseline: the `deepagents` package with a plain task. Runs as a script inside the harness's sandbox."""

import os
import shutil
from pathlib import Path

FOLDER = "generated-wiki"
TASK = (
    "Document this repository. Read its code, then write a wiki for developers and coding agents as Markdown "
    f"pages under /{FOLDER}/."
)


def main() -> None:
    from deepagents import FilesystemPermission, create_deep_agent
    from deepagents.backends import CompositeBackend, FilesystemBackend, StateBackend
    from langchain_openai import ChatOpenAI

    repo = Path(os.environ["WIKIBENCH_REPO"])
    # Summaries of long histories go to the scratch route; without it they land in the repository.
    files = FilesystemBackend(root_dir=repo, virtual_mode=True)
    backend = CompositeBackend(files, {"/.scratch/": StateBackend()}, artifacts_root="/.scratch")
    permissions = [
        FilesystemPermission(operations=["write"], paths=[f"/{FOLDER}/**"], mode="allow"),
        FilesystemPermission(operations=["write"], paths=["/**"], mode="deny"),
    ]
    model = ChatOpenAI(model=os.environ["WIKIBENCH_MODEL"], use_responses_api=False, max_retries=0, timeout=86_400)
    agent = create_deep_agent(model=model, backend=backend, permissions=permissions)
    agent.invoke({"messages": [{"role": "user", "content": TASK}]})
    if (repo / FOLDER).is_dir():
        shutil.copytree(repo / FOLDER, os.environ["WIKIBENCH_OUT"], symlinks=True, dirs_exist_ok=True)


if __name__ == "__main__":
    main()
