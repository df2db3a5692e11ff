from bagwise.cli import main

raise SystemExit(main())
