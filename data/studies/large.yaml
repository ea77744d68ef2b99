# Does its own OpenWiki wiki help a coding agent in a repository of 1,500 files? With no model, the recorded run is shown.
suite: v1
repos: [deepagents]
wikis:
  - name: openwiki
    in_repo: openwiki
conditions: [wiki, source, both, closed_book]
recording:
  pack: ../packs/large.json.gz
  by: a general-purpose coding agent on the work queue
