from dirderive.cli import main

raise SystemExit(main())
