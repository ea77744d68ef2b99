# What `make sweep MODELS=a,b` runs: each model writes wikis of the default study's repositories with Deep Agents.
repos:
  - source: pypi:langchain-k8s==0.6.0
    sha256: 775954af69f1055bf85af41d44d70261c941f7740161fe9c67e6d04eb2ddd2ad
  - source: pypi:syntagmax==2026.8.10
    sha256: 56affaa3f3ea4ba137261ae14932befe0f4862f37eac1762a3fcad60ac1f079d
wikis:
  - harness: deepagents
