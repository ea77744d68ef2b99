# US dollars per million tokens, at the providers' standard (peak) rates as listed in litellm 1.114.2.
# A study's `prices` key adds to this table and overrides it. See "Prices" in docs/study.md.
gpt-5.6-luna:
  {input: 0.20, cached: 0.02, cache_write: 0.25, output: 1.20,
   long_after: 272000, long: {input: 0.40, cached: 0.04, cache_write: 0.50, output: 1.80}}
gpt-5.6-terra:
  {input: 2.00, cached: 0.20, cache_write: 2.50, output: 12.00,
   long_after: 272000, long: {input: 4.00, cached: 0.40, cache_write: 5.00, output: 18.00}}
deepseek/deepseek-v4-flash: {input: 0.30, cached: 0.006, output: 1.20}
zai/glm-5.2: {input: 1.40, cached: 0.26, output: 4.40}
