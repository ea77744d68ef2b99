"""WikiBench as a Harbor benchmark: a repository is the environment, a harness the agent, the reader the verifier."""

from pathlib import Path

# Inside the sandboxes.
WORKSPACE, WIKI, LIBRARY = Path("/workspace"), Path("/wiki"), Path("/wikibench")
TESTS, AGENT_LOGS, VERIFIER_LOGS = Path("/tests"), Path("/logs/agent"), Path("/logs/verifier")
ORDER = Path("/tmp/wikibench-order.json")  # what the agent class asks of the program that it starts there

AGENT = "wikibench_lib.harbor.agent:WikiAgent"
BUBBLEWRAP = "wikibench_lib.harbor.environment:BubblewrapEnvironment"
