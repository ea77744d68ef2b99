# Does a wiki help a reader that has the source, and when has it paid for itself? Needs OPENAI_API_KEY and OpenWiki 0.3.0.
repos:
  - {source: "https://github.com/psf/requests", commit: b25c87d7cb8d6a18a37fa12442b5f883f9e41741}  # Python, 2.32.5
  - {source: "https://github.com/spf13/cobra", commit: 88b30ab89da2d0d0abb153818746c5a2d30eccec}  # Go, 1.10.2
  - {source: "https://github.com/BurntSushi/ripgrep", commit: 4649aa9700619f94cf9c66876e9549d83420e16c}  # Rust, 14.1.1
  - {source: "https://github.com/google/gson", commit: 686fad782d969d8f15c7581a5435a208b810caa7}  # Java, 2.13.2
  - {source: "https://github.com/honojs/hono", commit: 5eb7c15bb11543fca0f2fb8ee0246d3cb8ec9c96}  # TypeScript, 4.10.0
wikis:
  - {harness: openwiki, version: 0.3.0}
conditions: [wiki, source, both, closed_book]
model: gpt-5.6-luna
questions: gpt-5.6-terra
