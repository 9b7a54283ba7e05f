from yourturn.cli import main

raise SystemExit(main())
