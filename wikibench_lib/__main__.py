from wikibench_lib.cli import main

raise SystemExit(main())
