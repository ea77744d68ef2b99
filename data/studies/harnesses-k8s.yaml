# Which harness writes the best wiki of one small repository? `harnesses` asks that of the whole suite.
suite: v1
repos: [langchain-k8s]
wikis:
  - {harness: deepagents}
  - {harness: openwiki, version: 0.2.5}
  - {harness: openwiki, version: 0.3.0}
conditions: [wiki]
